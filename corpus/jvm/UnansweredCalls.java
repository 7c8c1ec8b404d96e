// The one remote call in twenty that times out goes on waiting for its reply.
// After: https://github.com/rabbitmq/rabbitmq-java-client/pull/376
// Holder: awaiting
// Batch: 2

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

final class UnansweredCalls implements Host.Case {
    private final Map<String, CompletableFuture<String>> awaiting = new ConcurrentHashMap<>();

    private void deliver(String correlation, String body) {
        CompletableFuture<String> reply = awaiting.remove(correlation);
        if (reply != null) {
            reply.complete(body);
        }
    }

    @Override
    public void round(boolean fixed, int number) throws InterruptedException, ExecutionException {
        String correlation = "call-" + number; // <- leak
        CompletableFuture<String> reply = new CompletableFuture<>(); // <- leak
        awaiting.put(correlation, reply); // <- leak
        if (number % 20 != 7) {
            deliver(correlation, "in stock");
        }
        try {
            reply.get(1, TimeUnit.MILLISECONDS);
        } catch (TimeoutException lost) {
            if (fixed) {
                awaiting.remove(correlation);
            }
        }
    }
}
