// The values of a WeakHashMap refer to their keys, so no entry ever goes.
// After: https://github.com/eclipse-epsilon/epsilon/issues/158
// Holder: PARSERS
// Batch: 2

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

final class ValueHoldsKey implements Host.Case {
    record Token(String text, int index) {}

    static final class TokenStream {
        final List<Token> tokens = new ArrayList<>(); // <- leak

        TokenStream(String source) {
            for (String word : source.split(" ")) { // <- leak
                tokens.add(new Token(word, tokens.size())); // <- leak
            }
        }
    }

    record Parser(TokenStream input) {
        long statements() {
            return input.tokens.stream().filter(token -> token.text().equals(";")).count();
        }
    }

    private static final Map<TokenStream, Parser> PARSERS = new WeakHashMap<>();
    private static final Map<TokenStream, WeakReference<Parser>> WEAKLY = new WeakHashMap<>();

    @Override
    public void round(boolean fixed, int number) {
        TokenStream input = new TokenStream(("var total = price * " + number + " ; ").repeat(12)); // <- leak
        Parser parser = new Parser(input); // <- leak
        if (fixed) {
            WEAKLY.put(input, new WeakReference<>(parser));
        } else {
            PARSERS.put(input, parser); // <- leak
        }
        parser.statements();
    }
}
