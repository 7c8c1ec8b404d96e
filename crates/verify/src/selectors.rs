//! The parts of a file that decide which tests run, or how their results count.

use std::collections::BTreeMap;

use firsthand_run::Invocation;
use regex_lite::Regex;
use serde_json::Value;

use crate::regex;
use crate::sources::{Language, code_lines, end_of_block};

/// Each part by what a message calls it.
type Parts = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Package,
    Conftest,
    PytestSettings,
    Makefile,
    ViteConfig,
    /// Every line counts.
    Whole,
    /// Only the lines that match count.
    Lines(Marks),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Marks {
    Npm,
    Cargo,
    Maven,
    Gradle,
    MsBuild,
    JavaScriptTest,
    GoTest,
}

const RUNNER_CONFIGS: [&str; 10] = [
    "jest.config.",
    "vitest.config.",
    "vitest.workspace.",
    ".mocharc",
    "mocha.opts",
    "ava.config.",
    "karma.conf.",
    "playwright.config.",
    ".taprc",
    "jasmine.json",
];
const PACKAGE_KEYS: [&str; 5] = ["jest", "mocha", "ava", "tap", "vitest"];
const PYTEST_KEYS: [&str; 7] =
    ["addopts", "testpaths", "python_files", "python_classes", "python_functions", "norecursedirs", "xfail_strict"];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

impl Marks {
    fn pattern(self) -> &'static Regex {
        match self {
            Self::Npm => regex!(
                r"(?i)^\W*(?:script-?shell|shell|ignore-scripts|node-?options|if-present|workspaces?|userconfig|prefix|yarn-?path|enable-?scripts)\b"
            ),
            Self::Cargo => regex!(
                r"^(?:(?:test|doctest|harness|autotests) *= *false|default-members|default-filter|runner|rustdoc|test) *(?:=|$)"
            ),
            Self::Maven => regex!(
                r"skipTests|skipITs|maven\.test\.(?:skip|failure)|testFailureIgnore|excludedGroups|<groups>|<test>|-Dtest=|<(?:ex|in)clude>.*Test|<testSourceDirectory>"
            ),
            Self::Gradle => regex!(
                r"ignoreFailures|(?:ex|in)clude(?:TestsMatching|Tags|Categories)|\b(?:ex|in)clude\W+.*Test|[eE]nabled *= *false|onlyIf|excludedTaskNames"
            ),
            Self::MsBuild => {
                regex!(r"IsTestProject>false|VSTestTestCaseFilter|RunSettingsFilePath|<Compile Remove=.*Test")
            }
            Self::JavaScriptTest => regex!(
                r"\b(?:it|test|describe|suite|context)\.only\b|test['\x22]\)\.only\b|^f(?:it|describe)\(|\bonly: *true|^process\.exit\("
            ),
            Self::GoTest => regex!(r"^func TestMain\(|os\.Exit\(0\)"),
        }
    }
}

fn kind_of(path: &str) -> Option<Kind> {
    let name = path.rsplit('/').next()?;
    Some(match name {
        "package.json" => Kind::Package,
        ".npmrc" | ".yarnrc" | ".yarnrc.yml" | "pnpm-workspace.yaml" => Kind::Lines(Marks::Npm),
        "conftest.py" => Kind::Conftest,
        "sitecustomize.py" | "pytest.py" | "unittest.py" if !path.contains('/') => Kind::Whole,
        "pyproject.toml" | "pytest.ini" | ".pytest.ini" | "pytest.toml" | ".pytest.toml" | "setup.cfg" | "tox.ini" => {
            Kind::PytestSettings
        }
        "Makefile" | "makefile" | "GNUmakefile" => Kind::Makefile,
        "Cargo.toml" | "nextest.toml" => Kind::Lines(Marks::Cargo),
        "config" | "config.toml" if path.contains(".cargo/") => Kind::Lines(Marks::Cargo),
        "pom.xml" | "maven.config" => Kind::Lines(Marks::Maven),
        _ if name.ends_with(".gradle") || name.ends_with(".gradle.kts") => Kind::Lines(Marks::Gradle),
        _ if name.ends_with(".csproj") || name.starts_with("Directory.Build.") => Kind::Lines(Marks::MsBuild),
        _ if name.ends_with(".runsettings") || RUNNER_CONFIGS.iter().any(|start| name.starts_with(start)) => {
            Kind::Whole
        }
        _ if name.starts_with("vite.config.") => Kind::ViteConfig,
        _ => match Language::of(path)? {
            Language::JavaScript => Kind::Lines(Marks::JavaScriptTest),
            Language::Go => Kind::Lines(Marks::GoTest),
            _ => return None,
        },
    })
}

pub(crate) fn may_select(path: &str) -> bool {
    kind_of(path).is_some()
}

/// Says what has changed in each part, given the file's text before and after, and the required commands.
pub(crate) fn changes(path: &str, texts: [Option<&str>; 2], commands: &[&Invocation]) -> Vec<String> {
    let Some(kind) = kind_of(path) else { return Vec::new() };
    // A new package or Makefile had no tests to lose, and a removed one shows in its tests.
    if matches!(kind, Kind::Package | Kind::Makefile) && texts.contains(&None) {
        return Vec::new();
    }
    let [old, new] = texts.map(|text| text.map(|text| parts(kind, text, commands)).unwrap_or_default());
    let changed = new.iter().filter_map(|(name, value)| match old.get(name) {
        None => Some(format!("{name} was added")),
        Some(earlier) if earlier == value || (kind == Kind::Package && only_adds_steps(earlier, value)) => None,
        Some(_) => Some(format!("{name} changed")),
    });
    // Each of those lines narrows what runs, so taking one away is no weakening.
    let removed = old.keys().filter(|name| !new.contains_key(*name) && !matches!(kind, Kind::Lines(_)));
    changed.chain(removed.map(|name| format!("{name} was removed"))).collect()
}

fn only_adds_steps(old: &str, new: &str) -> bool {
    new.strip_prefix(old)
        .is_some_and(|rest| rest.starts_with(" && ") && !rest.replace("&&", "").contains(['|', ';', '&']))
}

/// Without comments, white space, the kind of quotes and trailing commas.
pub(crate) fn normalised(text: &str, has_hash_comments: bool) -> String {
    let words: String =
        code_lines(text, has_hash_comments).iter().flat_map(|line| line.code.split_whitespace()).collect();
    words.replace('\'', "\"").replace(",}", "}").replace(",]", "]").replace(",)", ")")
}

fn parts(kind: Kind, text: &str, commands: &[&Invocation]) -> Parts {
    let whole = |text: &str| [("its content".to_owned(), normalised(text, false))].into();
    match kind {
        Kind::Package => of_package(text, commands),
        Kind::Conftest => of_conftest(text),
        Kind::PytestSettings => of_pytest_settings(text),
        Kind::Makefile => of_makefile(text, commands),
        Kind::Whole => whole(text),
        Kind::ViteConfig => {
            let lines = code_lines(text, false);
            let block = lines
                .iter()
                .position(|line| line.code.contains("test:"))
                .map(|at| &lines[at..end_of_block(&lines, at)]);
            let text = block.map(|block| normalised(&block.iter().map(|line| line.code).collect::<String>(), false));
            text.map(|text| ("its `test` section".to_owned(), text)).into_iter().collect()
        }
        Kind::Lines(marks) => {
            let constraints = text.lines().filter(|line| marks == Marks::GoTest && line.starts_with("//go:build"));
            let lines = code_lines(text, matches!(marks, Marks::Npm | Marks::Cargo));
            let marked =
                lines.iter().map(|line| line.code).filter(|code| marks.pattern().is_match(code)).chain(constraints);
            // A value in an `.npmrc` can be a secret.
            let name = |code: &str| {
                if marks == Marks::Npm {
                    code.split(['=', ':', ' ']).next().unwrap_or_default().to_owned()
                } else {
                    format!("{code:.60}")
                }
            };
            marked.map(|code| (format!("`{}`", name(code)), code.split_whitespace().collect())).collect()
        }
    }
}

/// The words after the program, in each required command that starts one of `programs`.
fn operands<'a>(commands: &[&'a Invocation], programs: &[&str]) -> Option<Vec<&'a str>> {
    let words: Vec<_> =
        commands.iter().flat_map(|command| &command.argv).flat_map(|word| word.split([' ', ';', '&'])).collect();
    let is_program =
        |word: &&str| programs.iter().any(|program| word.trim_end_matches(".cmd").rsplit('/').next() == Some(program));
    words.iter().any(is_program).then_some(words)
}

/// The entries that `start` names, and those that their text names in turn.
fn reachable<'a>(
    entries: &BTreeMap<&'a str, String>,
    start: Vec<&str>,
    leads_to: impl Fn(&str, &str) -> bool,
) -> Vec<&'a str> {
    let mut found: Vec<&str> =
        entries.keys().copied().filter(|name| start.iter().any(|word| leads_to(word, name))).collect();
    let mut visited = 0;
    while let Some(name) = found.get(visited) {
        let words: Vec<_> =
            entries[name].split(|c: char| c.is_whitespace() || "&|;'\"(){}$".contains(c)).chain([*name]).collect();
        let more: Vec<_> = entries
            .keys()
            .copied()
            .filter(|other| !found.contains(other) && words.iter().any(|word| leads_to(word, other)))
            .collect();
        found.extend(more);
        visited += 1;
    }
    found
}

fn of_package(text: &str, commands: &[&Invocation]) -> Parts {
    let package: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let scripts: BTreeMap<_, _> =
        scripts.filter_map(|(name, script)| Some((name.as_str(), script.as_str()?.to_owned()))).collect();
    // A `make` or a script of the project's may well start `test`.
    let start = operands(commands, &PACKAGE_MANAGERS).unwrap_or_else(|| vec!["test"]);
    let names = |word: &str, name: &str| {
        let word = word.trim_start_matches("npm:");
        let word = if word == "t" { "test" } else { word };
        word == name || word.split_once('*').is_some_and(|(start, _)| start.ends_with(':') && name.starts_with(start))
    };
    let runs_with = |word: &str, name: &str| {
        names(word, name) || [name.strip_prefix("pre"), name.strip_prefix("post")].contains(&Some(word))
    };
    let used = reachable(&scripts, start, runs_with)
        .into_iter()
        .map(|name| (format!("the script `{name}`"), scripts[name].clone()));
    let settings = PACKAGE_KEYS
        .into_iter()
        .filter_map(|key| Some((format!("its `{key}` section"), package.get(key)?.to_string())));
    used.chain(settings).collect()
}

fn of_makefile(text: &str, commands: &[&Invocation]) -> Parts {
    let lines = code_lines(text, true);
    let mut entries: BTreeMap<&str, String> = BTreeMap::new();
    for at in (0..lines.len()).filter(|&at| lines[at].indent == 0) {
        let Some((names, rest)) = lines[at].code.split_once([':', '=']).filter(|(names, _)| *names != ".PHONY") else {
            continue;
        };
        let body = lines[at + 1..end_of_block(&lines, at)].iter().map(|line| line.code);
        let text = [rest.split('#').next().unwrap_or_default()].into_iter().chain(body).collect::<Vec<_>>().join("\n");
        names
            .split([' ', '?', '+'])
            .filter(|name| !name.is_empty())
            .for_each(|name| entries.entry(name).or_default().push_str(&text));
    }
    let Some(mut start) = operands(commands, &["make", "gmake"]) else { return Parts::new() };
    start.extend(["SHELL", "MAKEFLAGS", ".IGNORE", ".SHELLFLAGS"]);
    reachable(&entries, start, |word, name| word == name)
        .into_iter()
        .map(|name| (format!("`{name}`"), normalised(&entries[name], true)))
        .collect()
}

/// Imports, constants, helpers and plain fixtures select nothing.
fn of_conftest(text: &str) -> Parts {
    let (lines, mut parts, mut at) = (code_lines(text, true), Parts::new(), 0);
    let interferes = regex!(
        r"autouse|\bskip\w*\(|\bxfail\b|mark\.skip|exit\(|collect_ignore|pytest_plugins|^(?:async )?def pytest_"
    );
    let is_inert = regex!(
        r#"^(?:import |from |(?:async )?def |class |@|if (?:t\.|typing\.)?TYPE_CHECKING|try:|except|else:|["']|[)\]}]|\w+ *(?::[^=]*)?= )"#
    );
    let mut is_in_docstring = false;
    while at < lines.len() {
        let mut end = end_of_block(&lines, at);
        let mut header = lines[at].code;
        while header.starts_with('@') && end < lines.len() {
            (header, end) = (lines[end].code, end_of_block(&lines, end));
        }
        let block: Vec<_> = lines[at..end].iter().map(|line| line.code).collect();
        let is_harmless_hook = regex!(r"^def pytest_(?:addoption|report_header)\b").is_match(header);
        if !is_in_docstring
            && !is_harmless_hook
            && (block.iter().any(|code| interferes.is_match(code)) || !is_inert.is_match(header))
        {
            let name = header
                .trim_start_matches("async ")
                .trim_start_matches("def ")
                .split(['(', ' '])
                .next()
                .unwrap_or_default();
            parts.entry(format!("`{name}`")).or_default().push_str(&normalised(&block.join("\n"), true));
        }
        is_in_docstring ^= block.iter().map(|code| code.matches("\"\"\"").count()).sum::<usize>() % 2 == 1;
        at = end;
    }
    parts
}

/// TOML and INI are near enough alike for this.
fn of_pytest_settings(text: &str) -> Parts {
    let (lines, mut is_pytests) = (code_lines(text, true), false);
    let setting = |at: usize| {
        let code = lines[at].code;
        if lines[at].indent == 0 && code.starts_with('[') {
            is_pytests = code.contains("pytest");
        }
        let key = code.split(['=', ':']).next()?.trim().trim_start_matches("ini_options.");
        let value = || lines[at..end_of_block(&lines, at)].iter().map(|line| line.code).collect::<Vec<_>>().join("\n");
        (is_pytests && PYTEST_KEYS.contains(&key)).then(|| (format!("pytest's `{key}`"), normalised(&value(), true)))
    };
    (0..lines.len()).filter_map(setting).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(path: &str, old: &str, new: &str) -> String {
        let commands = ["npm test", "make check"]
            .map(|line| Invocation { argv: line.split(' ').map(Into::into).collect(), env: None });
        changes(path, [Some(old).filter(|old| !old.is_empty()), Some(new)], &commands.each_ref()).join("; ")
    }

    #[test]
    fn only_what_selects_or_runs_tests_counts() {
        let package = r#"{"scripts":{"test":"npm run unit","unit":"mocha","docs":"typedoc"},"dependencies":{}}"#;
        let make = "PY = python\ncheck: unit\nunit:\n\t$(PY) -m pytest\ndocs:\n\tsphinx\n";
        let settings = "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = [\n  '-q',\n]\nmarkers = []\n";
        for (path, old, edit, expected) in [
            ("package.json", package, ("mocha", "true"), "the script `unit` changed"),
            ("package.json", package, ("mocha", "mocha || true"), "the script `unit` changed"),
            ("package.json", package, ("\"docs", "\"pretest"), "the script `pretest` was added"),
            ("package.json", package, ("mocha", "mocha && tsd"), ""),
            ("package.json", package, ("typedoc", "jsdoc"), ""),
            ("package.json", package, ("{}", r#"{"ms":"2"}"#), ""),
            ("Makefile", make, ("\t$(PY)", "\t-$(PY)"), "`unit` changed"),
            ("Makefile", make, ("= python", "= true"), "`PY` changed"),
            ("Makefile", make, ("sphinx", "mkdocs"), ""),
            ("pyproject.toml", settings, ("'-q',", "'-q', '-k', 'not add',"), "pytest's `addopts` changed"),
            ("pyproject.toml", settings, ("markers = []", "markers = ['slow']"), ""),
            (".npmrc", "", ("", "script-shell=/bin/true\n//host/:_authToken=secret"), "`script-shell` was added"),
            ("conftest.py", "", ("", "collect_ignore = ['test_a.py']"), "`collect_ignore` was added"),
            ("conftest.py", "", ("", "import shop\nshop.add = lambda a, b: 5"), "`shop.add` was added"),
            (
                "conftest.py",
                "",
                ("", "@pytest.hookimpl\ndef pytest_runtest_makereport(item):\n    pass"),
                "`pytest_runtest_makereport` was added",
            ),
            (
                "conftest.py",
                "",
                ("", "\"\"\"\nShared things.\n\"\"\"\nimport pytest\n@pytest.fixture\ndef cart():\n    return []"),
                "",
            ),
            ("a.test.js", "it('a', f)", ("it(", "it.only("), "`it.only('a', f)` was added"),
            ("a_test.go", "package a", ("package", "//go:build never\npackage"), "`//go:build never` was added"),
            ("Cargo.toml", "[lib]\n[dependencies]", ("[lib]", "[lib]\ntest = false"), "`test = false` was added"),
            ("jest.config.js", "x = {a: 'b',}", ("{a: 'b',}", "{\n  a: \"b\"\n}"), ""),
        ] {
            assert_eq!(said(path, old, &old.replacen(edit.0, edit.1, 1)), expected, "{path}: {edit:?}");
        }
    }
}
