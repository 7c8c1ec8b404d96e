// The stream of Files.list is never closed.
// After: a common kind of report
// Holder: descriptors

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

final class UnclosedListing implements Host.Case {
    @Override
    public void round(boolean fixed, int number) throws Exception {
        Stream<Path> files = Files.list(Path.of(System.getProperty("java.home"))); // <- leak
        files.findFirst().orElseThrow();
        if (fixed) {
            files.close();
        }
    }
}
