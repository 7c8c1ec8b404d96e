//! Matching and overlap, against another library's matcher and every short path.

use std::sync::LazyLock;

use firsthand_record::gate::LeaseKind;
use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{Lease, LeaseIndex, Pattern, Workspace};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn words(letters: &[&str], joint: &str, longest: usize) -> Vec<String> {
    let longer = |words: &Vec<String>| {
        Some(words.iter().flat_map(|word| letters.iter().map(move |letter| format!("{word}{joint}{letter}"))).collect())
    };
    std::iter::successors(Some(letters.iter().map(|letter| (*letter).to_owned()).collect()), longer)
        .take(longest)
        .flatten()
        .collect()
}

/// Long and deep enough to have a path of any two patterns below that share one.
static PATHS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let names = words(&["a", "b", "c"], "", 2);
    words(&names.iter().map(String::as_str).collect::<Vec<_>>(), "/", 4)
});

fn pattern() -> impl Strategy<Value = String> {
    let name = prop::sample::select(vec![
        "a", "b", "ab", "*", "?", "a*", "*b", "??", "[ab]", "[!a]", "[b-c]*", "{a,ba}", "**", "**",
    ]);
    prop::collection::vec(name, 1..=3).prop_map(|names| names.join("/")).prop_filter(
        "a tree has one name at most after it",
        |text| {
            text.split('/').filter(|name| *name != "**").count() + usize::from(text.ends_with("**")) <= 2
                || !text.contains("**")
        },
    )
}

fn matched_by_another_library(text: &str) -> Vec<bool> {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let mut spellings = vec![text.to_owned()];
    while spellings[0].contains('{') {
        spellings =
            spellings.iter().flat_map(|text| ["a", "ba"].map(|choice| text.replacen("{a,ba}", choice, 1))).collect();
    }
    spellings.extend((!text.contains(['*', '?', '[', '{'])).then(|| format!("{text}/**")));
    let globs: Vec<_> = spellings.iter().map(|text| glob::Pattern::new(text).unwrap()).collect();
    PATHS.iter().map(|path| globs.iter().any(|glob| glob.matches_with(path, options))).collect()
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_index_has_every_lease_that_overlaps_once(held in prop::collection::vec(pattern(), 0..20), wanted in pattern()) {
        let lease = |text: &String| Lease::new("h", text.parse().unwrap(), LeaseKind::Exclusive, Span(1), Moment(0));
        let (leases, wanted): (Vec<_>, _) = (held.iter().map(lease).collect(), lease(&wanted));
        let near = LeaseIndex::of(&leases).near(&wanted.pattern).filter(|lease| lease.excludes(&wanted)).count();
        prop_assert_eq!(near, leases.iter().filter(|lease| lease.excludes(&wanted)).count());
    }

    #[test]
    fn patterns_overlap_exactly_when_a_path_matches_both(a in pattern(), b in pattern()) {
        let (first, second): (Pattern, Pattern) = (a.parse().unwrap(), b.parse().unwrap());
        let (in_first, in_second) = (matched_by_another_library(&a), matched_by_another_library(&b));
        for (path, is_in) in PATHS.iter().zip(&in_first).step_by(23) {
            prop_assert_eq!(first.matches(path), *is_in, "{}", path);
        }
        prop_assert_eq!(first.overlaps(&second), in_first.iter().zip(&in_second).any(|(a, b)| *a && *b));
    }
}

#[test]
fn a_typed_pattern_is_read_in_the_light_of_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    std::fs::create_dir_all(root.join("app/[id]")).unwrap();
    std::os::unix::fs::symlink("app", root.join("link")).unwrap();
    ["firsthand.toml", "Makefile"].iter().for_each(|name| std::fs::write(root.join(name), "").unwrap());
    let workspace = Workspace::find(&root).unwrap();
    let overlap =
        |a: &str, b: &str| workspace.pattern(a, &root).unwrap().overlaps(&workspace.pattern(b, &root).unwrap());
    let absolute = root.join("app").display().to_string();
    for (a, b) in [
        ("./app/", "**/*.md"),
        ("app/[id]/*.ts", "app/[id]/a.ts"),
        ("link/x", "app"),
        (&absolute, "app/x"),
        (".", "a"),
        ("a/*/", "a/b/c"),
    ] {
        assert!(overlap(a, b), "{a} {b}");
    }
    for (a, b) in [
        ("src/api", "src/api2"),
        ("**/*.md", "**/*.py"),
        ("Makefile", "**/*.md"),
        ("new.py", "**/*.md"),
        ("app/[id]", "app/i"),
    ] {
        assert!(!overlap(a, b), "{a} {b}");
    }
    let from_app = ["[id]", "Makefile", ".", "../new", "new"]
        .map(|typed| workspace.pattern(typed, &root.join("app")).unwrap().to_string());
    assert_eq!(from_app, ["app/[id]", "Makefile", "app", "new", "new"]);
    for refused in ["", "../x", "/etc", "a/[b", "a{b", "src\\api", "[z-a]", &"{a,b}".repeat(30)] {
        assert!(workspace.pattern(refused, &root).is_err(), "{refused}");
    }
}
