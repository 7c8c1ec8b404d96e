// All that a program has printed is kept in one buffer.
// After: a common kind of report
// Holder: OUTPUT

import java.io.ByteArrayOutputStream;

final class CapturedOutput implements Host.Case {
    private static final ByteArrayOutputStream OUTPUT = new ByteArrayOutputStream();

    @Override
    public void round(boolean fixed, int number) throws Exception {
        if (fixed) {
            OUTPUT.reset();
        }
        OUTPUT.write(new byte[500]); // <- leak
    }
}
