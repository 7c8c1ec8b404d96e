// Has something for each question about the inside of a heap, as Inside.cs and inside.js do, and says "ready".
// It answers each line with "pong": "grow" adds 4 MB to one buffer, and any other line is a path to dump the heap to.

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.ByteArrayOutputStream;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

final class Inside {
    abstract static class Handler {}

    static final class Order extends Handler {}

    static final class Session {
        final String user;
        final int visits = -42;
        final byte[] cart = new byte[1000];

        Session(String user) {
            this.user = user;
        }
    }

    static final class Row {
        final List<Object> tags = new ArrayList<>(64);
        final int[] pixels = {7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7};
        final Object weight = Double.valueOf(1234.5);
    }

    static final class Report {
        final byte[] pages = new byte[1_000_000];
    }

    static final class Letter {}

    static final class Parser {}

    static final class Plan {}

    public static final class Watcher {
        public Watcher() {}
    }

    static final class Samples {
        final ArrayDeque<Integer> queue = new ArrayDeque<>(4);
        final Set<Integer> set = new HashSet<>(List.of(1, 3, 4));
        final List<String> linked = new LinkedList<>(List.of("a", "b", "c"));
        final Map<Integer, String> concurrent = new ConcurrentHashMap<>(Map.of(1, "a", 2, "b", 3, "c"));
        final double[] array = {0.5, 1.5, 2.5};
    }

    static final List<Order> ORDERS = new ArrayList<>();
    static final List<Runnable> CHANGED = new ArrayList<>();
    static final Map<String, Session> SESSIONS = new HashMap<>();
    static final List<Row> ROWS = new ArrayList<>();
    static final List<Object> WATCHERS = new ArrayList<>();
    static final Samples SAMPLES = new Samples();
    static final ByteArrayOutputStream LOG = new ByteArrayOutputStream();
    static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(20_000_000);
    static final ByteBuffer SLICE = DIRECT.slice();
    static final ThreadLocal<Parser> PARSER = ThreadLocal.withInitial(Parser::new);
    static final Semaphore STARTED = new Semaphore(0);
    static final Semaphore NEVER = new Semaphore(0);
    static final ClassValue<Plan> PLANS = new ClassValue<>() {
        @Override
        protected Plan computeValue(Class<?> type) {
            return new Plan();
        }
    };

    public static void main(String[] arguments) throws Exception {
        plant();
        System.out.println("ready");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
            String line = input.nextLine();
            if (line.equals("grow")) {
                LOG.write(new byte[4_000_000]);
            } else {
                ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(line, true);
            }
            System.out.println("pong");
        }
        System.exit(0);
    }

    static void plant() throws Exception {
        for (int index = 0; index < 120; index++) {
            Order order = new Order();
            ORDERS.add(order);
            CHANGED.add(index < 100 ? () -> order.hashCode() : null);
        }
        for (int index = 0; index < 300; index++) {
            SESSIONS.put("secret key " + index, new Session("secret user " + index));
        }
        for (int index = 0; index < 4000; index++) {
            ROWS.add(new Row());
        }
        for (int index = 0; index < 6; index++) {
            SAMPLES.queue.add(index);
            SAMPLES.queue.remove(index - 3);
        }
        PLANS.get(Inside.class);
        for (int index = 0; index < 3; index++) {
            start(new Thread(Inside::export, "exporter"));
            redeploy();
            if (Runtime.version().feature() >= 21) {
                Runnable deliver = Inside::deliver;
                awaitParking((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, deliver));
            }
        }
    }

    static void start(Thread thread) throws InterruptedException {
        thread.start();
        awaitParking(thread);
    }

    static void awaitParking(Thread thread) throws InterruptedException {
        STARTED.acquire();
        while (thread.getState() != Thread.State.WAITING || thread.toString().contains("@")) {
            Thread.sleep(1);
        }
    }

    static void export() {
        Report report = new Report();
        PARSER.get();
        STARTED.release();
        NEVER.acquireUninterruptibly();
        Reference.reachabilityFence(report);
    }

    static void deliver() {
        Letter letter = new Letter();
        STARTED.release();
        NEVER.acquireUninterruptibly();
        Reference.reachabilityFence(letter);
    }

    static void redeploy() throws Exception {
        URL[] path = {Inside.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            WATCHERS.add(loader.loadClass("Inside$Watcher").getConstructor().newInstance());
        }
    }
}
