// What each request adds to a thread-local list is never removed.
// After: a common kind of report
// Holder: EVENTS

import java.util.ArrayList;
import java.util.List;

final class ThreadLocalList implements Host.Case {
    record Event(int request, long time) {}

    private static final ThreadLocal<List<Event>> EVENTS = ThreadLocal.withInitial(ArrayList::new);

    @Override
    public void round(boolean fixed, int number) throws Exception {
        EVENTS.get().add(new Event(number, System.nanoTime())); // <- leak
        if (fixed) {
            EVENTS.remove();
        }
    }
}
