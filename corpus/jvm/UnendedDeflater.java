// A Deflater that is not ended keeps its native memory until a collection, which seldom comes.
// After: https://github.com/depsypher/pngtastic/issues/9
// Holder: native

import java.util.zip.Deflater;

final class UnendedDeflater implements Host.Case {
    @Override
    public void round(boolean fixed, int number) throws Exception {
        for (int reply = 0; reply < 4; reply++) {
            Deflater zip = new Deflater(); // <- leak
            zip.setInput(new byte[100]);
            zip.finish();
            zip.deflate(new byte[100]);
            if (fixed) {
                zip.end();
            }
        }
    }
}
