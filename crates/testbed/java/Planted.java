import com.sun.management.HotSpotDiagnosticMXBean;
import java.beans.PropertyChangeSupport;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Plants one known retention for each class below, and says "ready". After that it answers each line
 * with "pong": "grow" leaks 100 more listeners, and any other line is a path to write a dump to.
 */
public final class Planted {
    abstract static class View {
        void draw() {}
    }

    static final class Listening extends View {
        final byte[] pixels = new byte[1000];
    }

    static final class Scheduled extends View {}

    static final class Ticking extends TimerTask {
        @Override
        public void run() {}
    }

    static final class InStatic {}

    static final class InList {}

    static final class InMap {}

    static final class InLinkedList {}

    static final class InThreadLocal {}

    static final class InPlugin {}

    static final class OnStack {}

    static final class WeaklyHeld {}

    static final class SoftlyHeld {}

    static final class PhantomHeld {}

    static final class NeverMade extends View {}

    record Ticket(String status) {}

    record Label(String text) {}

    /** Loaded a second time, by a loader that could be unloaded. */
    public static final class Plugin {
        public static Object kept;

        private Plugin() {}
    }

    static final PropertyChangeSupport BUS = new PropertyChangeSupport(Planted.class);
    static final List<InList> LIST = new ArrayList<>();
    static final Map<Integer, InMap> MAP = new HashMap<>();
    static final List<InLinkedList> LINKED = new LinkedList<>();
    static final ThreadLocal<InThreadLocal> PER_THREAD = new ThreadLocal<>();
    static final List<Reference<?>> REFERENCES = new ArrayList<>();
    static final List<Ticket> TICKETS = new ArrayList<>();
    static final List<Label> LABELS = new ArrayList<>();
    static final List<long[]> HOARD = new ArrayList<>();
    static final Semaphore PARKED = new Semaphore(0);
    static Object direct;
    static Object loader;
    static Class<?> loaded = NeverMade.class;

    private Planted() {}

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        plant();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            if (line.equals("grow")) {
                repeat(100, Planted::listen);
            } else {
                ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(line, false);
            }
            System.out.println("pong");
        }
        System.exit(0);
    }

    static void listen() {
        Listening view = new Listening();
        BUS.addPropertyChangeListener(change -> view.draw());
    }

    static void plant() throws ReflectiveOperationException {
        repeat(1000, Planted::listen);
        direct = new InStatic();
        for (int index = 0; index < 1500; index++) {
            LIST.add(new InList());
            MAP.put(index / 2 + (index % 2 << 11), new InMap());
            LINKED.add(new InLinkedList());
        }
        Timer timer = new Timer();
        repeat(40, () -> timer.schedule(new Ticking(), 100_000_000L));
        ScheduledExecutorService executor = Executors.newScheduledThreadPool(1);
        repeat(6, () -> executor.schedule(new Scheduled()::draw, 1, TimeUnit.DAYS));
        repeat(3, () -> park(() -> PER_THREAD.set(new InThreadLocal())));
        park(Planted::holdOnStack);

        URL[] classPath = {Planted.class.getProtectionDomain().getCodeSource().getLocation()};
        ClassLoader plugins = new URLClassLoader(classPath, null);
        plugins.loadClass("Planted$Plugin").getField("kept").set(null, new InPlugin());
        loader = plugins;

        repeat(5000, () -> TICKETS.add(new Ticket(new String("waiting for the secret courier".toCharArray()))));
        repeat(3000, () -> LABELS.add(new Label(new String("\u4ef7\u683c \u20ac".toCharArray()))));
        repeat(2000, () -> HOARD.add(new long[1000]));
        // No collection may follow this.
        System.gc();
        repeat(9, () -> REFERENCES.add(new WeakReference<>(new WeaklyHeld())));
        repeat(8, () -> REFERENCES.add(new SoftReference<>(new SoftlyHeld())));
        repeat(7, () -> REFERENCES.add(new PhantomReference<>(new PhantomHeld(), null)));
    }

    static void holdOnStack() {
        OnStack local = new OnStack();
        rest();
        Reference.reachabilityFence(local);
    }

    static void park(Runnable work) {
        new Thread(() -> {
            work.run();
            rest();
        }).start();
        PARKED.acquireUninterruptibly();
    }

    static void rest() {
        PARKED.release();
        new Semaphore(0).acquireUninterruptibly();
    }

    static void repeat(int times, Runnable action) {
        for (int time = 0; time < times; time++) {
            action.run();
        }
    }
}
