import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** An editor that never forgets a document that it has closed, unless it is run with {@code --fixed}. */
public final class Editor {
    private final Map<String, Document> documents = new HashMap<>();
    private int opened;

    private Editor() {}

    record Document(String name, StringBuilder text) {}

    public static void main(String[] arguments) throws IOException {
        boolean isFixed = List.of(arguments).contains("--fixed");
        Editor editor = new Editor();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("ready");
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            if (line.equals("open")) {
                String name = "untitled-" + ++editor.opened;
                editor.documents.put(name, new Document(name, new StringBuilder("Dear reader,")));
                System.out.println("opened");
            } else {
                if (isFixed) {
                    editor.documents.remove("untitled-" + editor.opened);
                }
                System.out.println("closed");
            }
        }
    }
}
