// An ObjectOutputStream keeps all that was written to it. The twin resets it after every 100 commands.
// After: https://github.com/keva-dev/keva/issues/101
// Holder: journal | handles
// Batch: 2

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;

final class AppendOnlyLog implements Host.Case {
    record Command(String key, byte[] value) implements Serializable {}

    private final ObjectOutputStream journal;

    AppendOnlyLog() throws IOException {
        journal = new ObjectOutputStream(OutputStream.nullOutputStream());
    }

    @Override
    public void round(boolean fixed, int number) throws IOException {
        byte[] value = ("item " + number + ";").repeat(30).getBytes(StandardCharsets.UTF_8); // <- leak
        journal.writeObject(new Command("basket:" + number % 50, value)); // <- leak
        journal.flush();
        if (fixed && number % 100 == 99) {
            journal.reset();
        }
    }
}
