// Each call makes a thread pool and leaves it running.
// After: a common kind of report
// Holder: ThreadPoolExecutor
// Quick: yes

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

final class PoolPerCall implements Host.Case {
    @Override
    public void round(boolean fixed, int number) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(1); // <- leak
        pool.submit(() -> number).get();
        if (fixed) {
            pool.shutdown();
            pool.awaitTermination(1, TimeUnit.MINUTES);
        }
    }
}
