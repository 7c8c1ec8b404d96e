import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * Writes a dump for the benchmark. Its arguments are about how many objects to make, and the file.
 * It has maps, lists, strings and random cross-references, and leaks 1,000 CartViews.
 */
public final class Bulk {
    /** A customer, its entry, name, list and their arrays, and three orders with a note each. */
    private static final int OBJECTS_PER_CUSTOMER = 15;
    private static final Map<String, Customer> CUSTOMERS = new HashMap<>();
    private static final List<Runnable> LISTENERS = new ArrayList<>();

    static final class Customer {
        final List<Order> orders = new ArrayList<>(4);
        String name;
        Customer referrer;
    }

    static final class Order {
        Customer customer;
        String note;
        Order related;
    }

    static final class CartView {
        final byte[] pixels = new byte[200];

        void redraw() {
            pixels[0]++;
        }
    }

    private Bulk() {}

    public static void main(String[] arguments) throws IOException {
        fill(Integer.parseInt(arguments[0]) / OBJECTS_PER_CUSTOMER);
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(arguments[1], true);
    }

    private static void fill(int count) {
        Random random = new Random(1);
        Customer[] all = new Customer[count];
        for (int id = 0; id < count; id++) {
            Customer customer = new Customer();
            customer.name = "c-" + id;
            for (int left = 1 + random.nextInt(5); left > 0; left--) {
                Order order = new Order();
                order.customer = customer;
                order.note = "o-" + random.nextInt(1_000_000);
                customer.orders.add(order);
            }
            CUSTOMERS.put(customer.name, customer);
            all[id] = customer;
        }
        for (Customer customer : all) {
            customer.referrer = all[random.nextInt(count)];
            customer.orders.forEach(order -> order.related = all[random.nextInt(count)].orders.get(0));
        }
        for (int view = 0; view < 1000; view++) {
            LISTENERS.add(new CartView()::redraw);
        }
    }
}
