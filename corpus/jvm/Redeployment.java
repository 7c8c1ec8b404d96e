// A cache of fields by class keeps the class loader of every deployment.
// After: https://github.com/jeyben/fixedformat4j/issues/89
// Holder: METADATA | classes
// Batch: 2

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

final class Redeployment implements Host.Case {
    static final class Invoice {
        String customer;
        long cents;
    }

    /** Has its own copy of the application's class. */
    static final class Deployment extends ClassLoader {
        Class<?> load(String name) throws IOException {
            try (InputStream file = getSystemResourceAsStream(name + ".class")) {
                byte[] code = file.readAllBytes();
                return defineClass(name, code, 0, code.length); // <- leak
            }
        }
    }

    private static final Map<Class<?>, List<Field>> METADATA = new ConcurrentHashMap<>();
    private static final ClassValue<List<Field>> ON_CLASS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            return describe(type);
        }
    };

    private Class<?> invoice;

    private static List<Field> describe(Class<?> type) {
        return List.of(type.getDeclaredFields()); // <- leak
    }

    @Override
    public void round(boolean fixed, int number) throws IOException {
        if (number % 5 == 0) {
            invoice = new Deployment().load(Invoice.class.getName()); // <- leak
        }
        List<Field> fields = fixed
                ? ON_CLASS.get(invoice)
                : METADATA.computeIfAbsent(invoice, Redeployment::describe); // <- leak
        fields.get(0).getName();
    }
}
