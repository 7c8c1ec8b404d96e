// A cancelled task stays in the queue of a scheduled executor until its time comes.
// After: https://github.com/grpc/grpc-java/issues/1307
// Holder: TIMEOUTS | workQueue | ScheduledThreadPoolExecutor

import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

final class CancelledTimeouts implements Host.Case {
    private static final ScheduledThreadPoolExecutor TIMEOUTS = new ScheduledThreadPoolExecutor(1);

    @Override
    public void round(boolean fixed, int number) throws Exception {
        TIMEOUTS.setRemoveOnCancelPolicy(fixed);
        if (number == 0) {
            TIMEOUTS.schedule(() -> number, 30, TimeUnit.MINUTES);
        }
        TIMEOUTS.schedule(() -> number, 1, TimeUnit.HOURS).cancel(false); // <- leak
    }
}
