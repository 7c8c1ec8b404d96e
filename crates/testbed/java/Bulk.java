import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.WeakHashMap;

/**
 * Writes a dump for the benchmark. Its arguments are about how many objects to make, a shape, and the file.
 * The shapes are like those of Bulk.cs, and each leaks 1,000 CartViews.
 */
public final class Bulk {
    /** A customer, its entry, name, list and their arrays, and three orders with a note each. */
    private static final int OBJECTS_PER_CUSTOMER = 15;
    private static final Map<String, Customer> CUSTOMERS = new HashMap<>();
    private static final List<Runnable> LISTENERS = new ArrayList<>();
    private static final Map<Object, Link> NOTES = new WeakHashMap<>();
    private static Object[] kept;
    private static Link head;

    record Link(Link next) {}

    static final class Tag {}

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

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        int objects = Integer.parseInt(arguments[0]);
        switch (arguments[1]) {
            case "types" -> fillWithTypes(objects);
            case "list" -> {
                for (int count = 0; count < objects; count++) {
                    head = new Link(head);
                }
            }
            case "array" -> fillArray(objects);
            case "handles" -> {
                fillArray(objects / 2);
                for (Object key : kept) {
                    NOTES.put(key, new Link(null));
                }
            }
            default -> fill(objects / OBJECTS_PER_CUSTOMER);
        }
        for (int view = 0; view < 1000; view++) {
            LISTENERS.add(new CartView()::redraw);
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(arguments[2], true);
    }

    private static void fillArray(int count) {
        kept = new Object[count];
        Arrays.setAll(kept, index -> new Object());
    }

    private static void fillWithTypes(int count) throws IOException, ReflectiveOperationException {
        kept = new Object[count];
        try (InputStream file = Bulk.class.getResourceAsStream("Bulk$Tag.class")) {
            byte[] code = file.readAllBytes();
            for (int type = 0; type < 50_000; type++) {
                var make = MethodHandles.lookup().defineHiddenClass(code, true).lookupClass().getDeclaredConstructor();
                for (int index = type; index < count; index += 50_000) {
                    kept[index] = make.newInstance();
                }
            }
        }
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
    }
}
