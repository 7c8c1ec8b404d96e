import java.beans.PropertyChangeSupport;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Each line of input names a cycle to run once, and is answered with "done". */
public final class Cycles {
    private static final Map<String, View> steady = new LinkedHashMap<>();
    private static final List<View> bursty = new ArrayList<>();
    private static final ArrayDeque<View> cache = new ArrayDeque<>();
    private static final List<byte[]> buffers = new ArrayList<>();
    private static final Map<View, Part> notes = new WeakHashMap<>();
    private static final PropertyChangeSupport bus = new PropertyChangeSupport("bus");
    private static final ScheduledExecutorService timers = Executors.newScheduledThreadPool(1);

    private Cycles() {}

    public static void main(String[] arguments) throws IOException {
        List<View> local = new ArrayList<>();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("ready");
        int round = 0;
        for (String cycle = input.readLine(); cycle != null; cycle = input.readLine()) {
            run(cycle, round++, local);
            System.out.println("done");
        }
        timers.shutdownNow();
    }

    private static void run(String cycle, int round, List<View> local) {
        View view = new View();
        switch (cycle) {
            case "steady" -> steady.put("view-" + round, view);
            case "bursty" -> {
                for (int index = 0; round % 3 == 2 && index < 6; index++) {
                    bursty.add(new View());
                }
            }
            case "stack" -> local.add(view);
            case "cache" -> {
                cache.add(view);
                if (cache.size() > 6) {
                    cache.remove();
                }
            }
            case "event" -> bus.addPropertyChangeListener(event -> view.pixels[0]++);
            case "timer" -> timers.scheduleAtFixedRate(() -> view.pixels[0]++, 1, 1, TimeUnit.HOURS);
            case "buffers" -> buffers.add(new byte[64]);
            default -> {
                view.next = view;
                notes.put(view, new Part());
            }
        }
    }
}

final class View {
    final byte[] pixels = new byte[64];
    final List<Part> parts = List.of(new Part(), new Part());
    View next;
}

final class Part {}
