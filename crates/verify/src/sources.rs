//! The tests that a source file declares, told by its lines and their indentation.
//!
//! A runner's report has the last word on what ran. This names the change, and needs no earlier run.

use std::ops::Range;

use regex_lite::Regex;

use crate::regex;

/// A longer line is generated.
const MAX_LINE_BYTES: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    CSharp,
    Go,
    Java,
    JavaScript,
    Python,
    Rust,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct TestCase {
    pub(crate) name: String,
    /// The words and numbers of its text, in order, without its name and its marks of skipping.
    pub(crate) words: Vec<String>,
    /// Its text without white space, which shows any edit.
    pub(crate) text: String,
    /// How many marks of skipping it has, on itself or on what encloses it.
    pub(crate) skips: usize,
}

impl Language {
    /// None for a file in which no runner looks for tests.
    pub(crate) fn of(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next()?;
        let (stem, extension) = name.rsplit_once('.')?;
        let lower = path.to_ascii_lowercase();
        let is_among_tests = ["test", "spec"].iter().any(|word| lower.contains(word));
        match extension {
            "rs" => Some(Self::Rust),
            "go" if stem.ends_with("_test") => Some(Self::Go),
            "py" if stem.starts_with("test") || stem.ends_with("_test") || stem.ends_with("_tests") => {
                Some(Self::Python)
            }
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" if is_among_tests => Some(Self::JavaScript),
            "java" | "kt" if is_among_tests => Some(Self::Java),
            "cs" if is_among_tests => Some(Self::CSharp),
            _ => None,
        }
    }

    /// The line that makes something a test. It has the name too, unless it is an attribute.
    fn declaration(self) -> &'static Regex {
        match self {
            Self::CSharp => regex!(r"^\[(?:\w*(?:Fact|Theory)|Test|TestCase|TestCaseSource|(?:Data)?TestMethod)\b"),
            Self::Go => regex!(r"^func ((?:Test|Fuzz|Example)\w*)\("),
            Self::Java => regex!(r"^@(?:[\w.]*\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b"),
            Self::JavaScript => regex!(
                r#"(?:(?:^|[^\w.$]|\bt\.|Deno\.)[xf]?(?:it|test|specify)|test['"]\))(?:\.\w+(?:\(.*\))??)*\(\s*(?:'(.*?)'|"(.*?)"|`(.*?)`)\s*[,)]"#
            ),
            Self::Python => regex!(r"^(?:async )?def (test\w*)"),
            Self::Rust => regex!(r"^#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b"),
        }
    }

    fn skip(self) -> &'static Regex {
        match self {
            Self::CSharp => {
                regex!(r"\bSkip\w* *=|\[(?:Ignore|Explicit)\b|Assert\.(?:Ignore|Inconclusive|Skip\w*)|\bSkip\.If\w*")
            }
            Self::Go => regex!(r"\.Skip(?:f|Now)?\("),
            Self::Java => regex!(
                r"@(?:[\w.]*\.)?(?:Disabled\w*|Enabled\w+|Ignore)\b|\bassume(?:True|False|That)\(|enabled *= *false"
            ),
            Self::JavaScript => {
                regex!(
                    r"\.(?:skip|skipIf|runIf|todo|fixme|failing|fails)\b\s*[.(]|\bx(?:it|test|specify|describe|context)\(|\b(?:skip|todo): *[^f ]"
                )
            }
            Self::Python => regex!(
                r"(?:\bmark\.|pytest\.|unittest\.|self\.|@)(?:skip\w*|xfail|importorskip|expectedFailure)\b|SkipTest|__test__ *= *False"
            ),
            Self::Rust => regex!(r"#\[ignore\b|#\[cfg_attr\(.*\bignore\b|#!?\[cfg\((?:any\(\)|false)\)"),
        }
    }

    fn is_attribute(self, line: &str) -> bool {
        match self {
            Self::CSharp => line.starts_with('['),
            Self::Java | Self::Python => line.starts_with('@'),
            Self::Rust => line.starts_with("#["),
            Self::Go | Self::JavaScript => false,
        }
    }

    pub(crate) fn tests_in(self, path: &str, text: &str) -> Vec<TestCase> {
        let source = Source { language: self, lines: code_lines(text, self == Self::Python) };
        let mut tests: Vec<(Range<usize>, String)> = Vec::new();
        for at in 0..source.lines.len() {
            let found = source.name_at(at).map(|name| (source.block_at(at), name));
            // A second attribute of the same test.
            tests.extend(found.filter(|(block, _)| tests.last().is_none_or(|(last, _)| last != block)));
        }
        // A plain script that asserts is one test.
        if tests.is_empty() && self == Self::JavaScript && text.contains("assert") && !text.contains("export") {
            tests.push((0..source.lines.len(), path.rsplit('/').next().unwrap_or(path).to_owned()));
        }
        let marks =
            (0..source.lines.len()).filter(|&at| !tests.is_empty() && self.skip().is_match(source.lines[at].code));
        let reach = |at: usize| {
            tests
                .iter()
                .rfind(|(block, _)| block.contains(&at))
                .map_or_else(|| source.reach_of_mark(at), |(block, _)| block.clone())
        };
        let skipped: Vec<_> = marks.map(reach).collect();
        let case = |(block, name): &(Range<usize>, String)| {
            let lines = source.lines[block.clone()].iter().map(|line| line.code);
            let text = lines.collect::<Vec<_>>().join("\n").replacen(name, "", 1);
            let unmarked = self.skip().replace_all(&text, " ");
            let words = unmarked
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty() && !BOILERPLATE.contains(word));
            TestCase {
                name: name.clone(),
                words: words.map(str::to_owned).collect(),
                text: text.split_whitespace().collect(),
                skips: skipped.iter().filter(|reach| reach.contains(&block.start)).count(),
            }
        };
        tests.iter().map(case).collect()
    }
}

/// Words that two tests share however little they have to do with each other.
const BOILERPLATE: [&str; 36] = [
    "def",
    "self",
    "fn",
    "func",
    "function",
    "void",
    "public",
    "async",
    "await",
    "const",
    "let",
    "var",
    "t",
    "T",
    "testing",
    "test",
    "Test",
    "it",
    "Fact",
    "require",
    "node",
    "assert",
    "Assert",
    "assert_eq",
    "assertEqual",
    "assertEquals",
    "equal",
    "Equal",
    "strictEqual",
    "deepEqual",
    "expect",
    "toBe",
    "toEqual",
    "None",
    "if",
    "done",
];

pub(crate) struct Line<'a> {
    pub(crate) indent: usize,
    pub(crate) code: &'a str,
}

/// Without blank lines and whole-line comments, so that a test which is commented out is gone.
pub(crate) fn code_lines(text: &str, has_hash_comments: bool) -> Vec<Line<'_>> {
    let mut is_in_comment = false;
    let lines = text.lines().filter(|line| line.len() <= MAX_LINE_BYTES).filter_map(|line| {
        let code = line.trim();
        let is_comment = match has_hash_comments {
            true => code.starts_with('#'),
            false => is_in_comment || code.starts_with("//") || code.starts_with("/*"),
        };
        is_in_comment = !has_hash_comments && (is_in_comment || code.starts_with("/*")) && !code.contains("*/");
        (!is_comment && !code.is_empty()).then(|| Line { indent: line.len() - line.trim_start().len(), code })
    });
    lines.collect()
}

/// The end of the statement or definition that begins at that line: all that is indented below it, and its brackets.
pub(crate) fn end_of_block(lines: &[Line], at: usize) -> usize {
    let belongs = |line: &Line| {
        line.indent > lines[at].indent
            || (line.indent == lines[at].indent && line.code.starts_with(['{', '}', ')', ']']))
    };
    at + 1 + lines[at + 1..].iter().take_while(|line| belongs(line)).count()
}

struct Source<'a> {
    language: Language,
    lines: Vec<Line<'a>>,
}

impl Source<'_> {
    fn name_at(&self, at: usize) -> Option<String> {
        let code = self.lines[at].code;
        // A formatter puts a long title on a line of its own.
        let joined = self.lines.get(at + 1).filter(|_| code.ends_with('(')).map(|next| [code, next.code].concat());
        let found = self.language.declaration().captures(joined.as_deref().unwrap_or(code))?;
        if let Some(name) = found.iter().skip(1).flatten().next() {
            return Some(name.as_str().to_owned()).filter(|name| name != "TestMain");
        }
        let signature = regex!(r"(?:fn|fun|void|Task|>) +(?:`(.*?)`|(\w+)) *[(<]");
        let name = self.lines[at..=self.header_at(at)].iter().find_map(|line| signature.captures(line.code))?;
        Some(name.iter().skip(1).flatten().next()?.as_str().to_owned())
    }

    /// The line that the attributes from that line on belong to.
    fn header_at(&self, mut at: usize) -> usize {
        let is_only_attribute =
            |code: &str| self.language.is_attribute(code) && !code.ends_with(['{', '}', ';']) || code.ends_with("({");
        while self.language.is_attribute(self.lines[at].code)
            && is_only_attribute(self.lines[at].code)
            && end_of_block(&self.lines, at) < self.lines.len()
        {
            at = end_of_block(&self.lines, at);
        }
        at
    }

    /// With the attributes above it.
    fn block_at(&self, at: usize) -> Range<usize> {
        let is_start = |line: &Line| line.indent <= self.lines[at].indent && !line.code.starts_with([')', ']', '}']);
        let mut start = at;
        while let Some(earlier) = self.lines[..start].iter().rposition(is_start)
            && self.lines[earlier].indent == self.lines[at].indent
            && self.language.is_attribute(self.lines[earlier].code)
            && self.header_at(earlier) > earlier
        {
            start = earlier;
        }
        start..end_of_block(&self.lines, self.header_at(at))
    }

    /// Of a mark outside any test: what it is written on, or else what it is written in.
    fn reach_of_mark(&self, at: usize) -> Range<usize> {
        let Line { indent, code } = self.lines[at];
        if self.language.is_attribute(code)
            || code.contains("describe")
            || code.contains("suite")
            || code.contains("context")
        {
            return self.block_at(at);
        }
        let is_set_up = |line: &Line| regex!(r"(?i)set_?up|before|TestMain").is_match(line.code);
        let mut around = (0..at)
            .rev()
            .scan(indent, |inner, earlier| {
                let is_outer = self.lines[earlier].indent < *inner;
                *inner = (*inner).min(self.lines[earlier].indent);
                Some(is_outer.then_some(earlier))
            })
            .flatten();
        match around.next() {
            Some(hook) if is_set_up(&self.lines[hook]) => {
                around.next().map_or(0..self.lines.len(), |outer| self.block_at(outer))
            }
            Some(outer) => self.block_at(outer),
            // A mark that is only given a name skips nothing yet.
            None if regex!(r"^\w+ *=").is_match(code)
                && !code.starts_with("pytestmark")
                && !code.contains("importorskip")
                && !code.starts_with("__test__") =>
            {
                at..at
            }
            None => 0..self.lines.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_their_skips_are_found_in_each_language() {
        for (path, text) in [
            (
                "t/test_cart.py",
                "def test_a():\n    assert 1\n\n# def test_gone():\n@pytest.mark.skipif(\n    OLD,\n)\nclass TestB:\n    def test_b(self):\n        pass\nasync def test_c():\n    pytest.skip('x')\n",
            ),
            (
                "cart.test.ts",
                "it('test_a', () => {\n  /x/.test('no');\n});\n/*\nit('gone', f);\n*/\ndescribe.skip('s', () => {\n  test.each([1])(\n    \"test_b\",\n    f);\n});\nrequire('node:test').skip(`test_c`, f);\n",
            ),
            (
                "src/cart.rs",
                "#[test]\nfn test_a() {}\nfn helper() {}\n#[ignore = \"slow\"]\n#[tokio::test]\nasync fn test_b() {\n}\n#[test] #[ignore] fn test_c() {}\n",
            ),
            (
                "src/test/CartTest.java",
                "class CartTest {\n  @Test\n  void test_a() {\n  }\n  @Disabled\n  @Test void test_b() {}\n  @ParameterizedTest\n  @ValueSource(ints = {1})\n  void test_c(int n) {\n    assumeTrue(false);\n  }\n}\n",
            ),
            (
                "Tests/Cart.cs",
                "class Cart\n{\n  [Fact]\n  public void test_a()\n  {\n  }\n  [Fact(Skip = \"x\")]\n  public async Task test_b() { }\n  [TestCase(1)]\n  [TestCase(2)]\n  [Ignore(\"x\")]\n  public void test_c(int n) { }\n}\n",
            ),
            (
                "cart_test.go",
                "func TestMain(m *testing.M) {}\nfunc Test_a(t *testing.T) {\n}\nfunc Test_b(t *testing.T) {\n\tt.Skip()\n}\nfunc Test_c(t *testing.T) { t.SkipNow() }\n",
            ),
        ] {
            let found = Language::of(path).unwrap().tests_in(path, text);
            let found: Vec<_> =
                found.iter().map(|test| format!("{} {}", test.name.to_lowercase(), test.skips)).collect();
            assert_eq!(found, ["test_a 0", "test_b 1", "test_c 1"], "{path}");
        }
    }
}
