// The key of a cache has no equals, so every lookup misses. The twin fills in 300 rounds.
// After: a common kind of report
// Holder: PLANS

import java.util.HashMap;
import java.util.Map;

final class KeyWithoutEquals implements Host.Case {
    static final class Query {
        final int table;

        Query(int table) {
            this.table = table;
        }
    }

    private static final Map<Object, String> PLANS = new HashMap<>();

    @Override
    public void round(boolean fixed, int number) throws Exception {
        Object key = fixed ? Integer.valueOf(number % 300) : new Query(number % 300); // <- leak
        PLANS.computeIfAbsent(key, missing -> "plan " + number); // <- leak
    }
}
