import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** Plays one round of a case for each line of input. Its arguments are the case's class, and `leaky` or `fixed`. */
public final class Host {
    interface Case {
        void round(boolean fixed, int number) throws Exception;
    }

    private static Case played;

    private Host() {}

    public static void main(String[] arguments) throws Exception {
        played = (Case) Class.forName(arguments[0]).getDeclaredConstructor().newInstance();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("ready");
        for (int number = 0; input.readLine() != null; number++) {
            played.round(arguments[1].equals("fixed"), number);
            System.out.println("done");
        }
        System.exit(0);
    }
}
