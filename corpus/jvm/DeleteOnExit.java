// deleteOnExit lists a name for good, even once the file is deleted.
// After: https://github.com/apache/iceberg/issues/13738
// Holder: DeleteOnExitHook

import java.io.File;

final class DeleteOnExit implements Host.Case {
    @Override
    public void round(boolean fixed, int number) throws Exception {
        File part = new File(System.getProperty("java.io.tmpdir"), "part-" + number); // <- leak
        if (!fixed) {
            part.deleteOnExit(); // <- leak
        }
        part.delete();
    }
}
