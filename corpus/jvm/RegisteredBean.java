// Each client registers a bean with the platform's MBean server, and closing it leaves the bean there.
// After: https://github.com/voldemort/voldemort/issues/129
// Holder: domainTb | repository | MBeanServer
// Batch: 2

import java.lang.management.ManagementFactory;
import javax.management.JMException;
import javax.management.ObjectName;

final class RegisteredBean implements Host.Case {
    public interface StoreStatsMBean {
        long getRequests();
    }

    static final class StoreStats implements StoreStatsMBean {
        private final long[] byLatency = new long[128]; // <- leak
        private long requests;

        void add(int milliseconds) {
            byLatency[Math.min(milliseconds, byLatency.length - 1)]++;
            requests++;
        }

        @Override
        public long getRequests() {
            return requests;
        }
    }

    static final class StoreClient {
        private final StoreStats stats = new StoreStats(); // <- leak
        private final ObjectName name;

        StoreClient(int id) throws JMException {
            name = new ObjectName("shop.store:type=Stats,client=" + id); // <- leak
            ManagementFactory.getPlatformMBeanServer().registerMBean(stats, name); // <- leak
        }

        void close(boolean fixed) throws JMException {
            if (fixed) {
                ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
            }
        }
    }

    @Override
    public void round(boolean fixed, int number) throws JMException {
        StoreClient client = new StoreClient(number);
        client.stats.add(number % 40);
        client.close(fixed);
    }
}
