// Each client adds a shutdown hook, and closing it does not remove that.
// After: https://github.com/apache/pekko-http/pull/177
// Holder: ApplicationShutdownHooks

final class ShutdownHook implements Host.Case {
    static final class Client {
        final byte[] buffer = new byte[2048];
        final Thread hook = new Thread(this::flush); // <- leak

        void flush() {
            buffer[0] = 0;
        }
    }

    @Override
    public void round(boolean fixed, int number) throws Exception {
        Client client = new Client(); // <- leak
        Runtime.getRuntime().addShutdownHook(client.hook); // <- leak
        if (fixed) {
            Runtime.getRuntime().removeShutdownHook(client.hook);
        }
    }
}
