//! What became of the checks between two versions of the files.

use std::collections::{BTreeMap, HashMap};

use firsthand_record::Failure;
use firsthand_record::verify::{ChangedTest, TestChange, Weakening, WeakeningKind};
use firsthand_workspace::{Checkout, Workspace, digest};

use crate::definition::Definition;
use crate::selectors::{self, normalised};
use crate::sources::{Language, TestCase};
use crate::version::{Content, Version};

/// A test under a new name is the old one if it has this share of the old one's words, in percent.
const MIN_KEPT_PERCENT: usize = 60;
/// Finding renames takes the product of the two numbers.
const MAX_RENAME_PAIRS: usize = 4_000_000;

#[derive(Default)]
pub(crate) struct Comparison {
    pub(crate) weakenings: Vec<Weakening>,
    pub(crate) tests: Vec<ChangedTest>,
}

pub(crate) fn compare(
    workspace: &Workspace,
    checkout: &Checkout,
    old: &Version,
    new: &Version,
) -> Result<Comparison, Failure> {
    let mut paths = old.paths_apart_from(new, checkout)?;
    if paths.is_empty() {
        return Ok(Comparison::default());
    }
    let (earlier, later) = (Definition::at(old, workspace, checkout)?, Definition::at(new, workspace, checkout)?);
    let mut weakenings = earlier.weakened_in(&later);
    // A change that brings in firsthand is judged by what it requires.
    let definition = if earlier.requires_nothing() { Definition::current(workspace, checkout)? } else { earlier };
    paths.retain(|path| definition.bears_on(path));
    let names: Vec<_> = paths.iter().map(String::as_str).collect();
    let contents = old.read(checkout, &names)?.into_iter().zip(new.read(checkout, &names)?);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (path, (old, new)) in names.into_iter().zip(contents) {
        if old.as_ref().map(Content::digest) == new.as_ref().map(Content::digest) {
            continue;
        }
        weakenings.extend(of_file(&definition, path, [old.as_ref(), new.as_ref()]));
        if let Some(language) = Language::of(path).filter(|_| definition.may_affect_tests(path)) {
            let tests = |content: Option<Content>| {
                language.tests_in(path, content.as_ref().and_then(Content::text).unwrap_or_default())
            };
            before.extend(tests(old).into_iter().map(|test| (path, test)));
            after.extend(tests(new).into_iter().map(|test| (path, test)));
        }
    }
    let tests = changed_tests(before, after);
    weakenings.extend(tests.iter().filter_map(of_test));
    Ok(Comparison { weakenings, tests })
}

fn of_file(definition: &Definition, path: &str, contents: [Option<&Content>; 2]) -> Vec<Weakening> {
    let weakening = |kind, requirement: Option<&str>, detail: String| Weakening {
        kind,
        path: Some(path.to_owned()),
        requirement: requirement.map(Into::into),
        detail,
    };
    let texts = contents.map(|content| content.and_then(Content::text));
    let deed = if contents[1].is_some() { "changed" } else { "was removed" };
    if contents[0].is_some() && definition.is_protected(path) {
        return vec![weakening(WeakeningKind::ProtectedFileChanged, None, format!("it is protected, and {deed}"))];
    } else if let Some(id) = definition.requirement_in(path) {
        let [old, new] = texts.map(|text| text.map(|text| normalised(text, true)));
        let changed = weakening(WeakeningKind::RunnerChanged, Some(id), format!("it is what `{id}` runs, and {deed}"));
        return Vec::from_iter((old.is_some() && old != new).then_some(changed));
    }
    // A new test file has no tests to lose, unless its `only` takes the others' place.
    let is_new_test = contents[0].is_none() && Language::of(path) == Some(Language::Go);
    let commands: Vec<_> = definition.commands().collect();
    let changes =
        (definition.may_affect_tests(path) && !is_new_test).then(|| selectors::changes(path, texts, &commands));
    changes.into_iter().flatten().map(|detail| weakening(WeakeningKind::RunnerChanged, None, detail)).collect()
}

fn of_test(test: &ChangedTest) -> Option<Weakening> {
    let (kind, deed) = match test.change {
        TestChange::Removed => (WeakeningKind::TestRemoved, "was removed"),
        TestChange::Skipped => (WeakeningKind::TestSkipped, "is newly skipped"),
        _ => return None,
    };
    Some(Weakening {
        kind,
        path: Some(test.path.clone()),
        requirement: None,
        detail: format!("the test `{:.100}` {deed}", test.name),
    })
}

type Placed<'a> = (&'a str, TestCase);

/// Pairs each old test with a new one: the same, then of the same name there, then anywhere, and last by its text.
fn changed_tests<'a>(mut old: Vec<Placed<'a>>, new: Vec<Placed<'a>>) -> Vec<ChangedTest> {
    let keys: [for<'b> fn(&'b Placed<'a>) -> [&'b str; 3]; 4] = [
        |(path, test)| [path, &test.name, &test.text],
        |(path, test)| [path, &test.name, ""],
        |(_, test)| ["", &test.name, ""],
        |(_, test)| ["", "", &test.text],
    ];
    let (mut is_taken, mut pairs) = (vec![false; new.len()], Vec::new());
    for key in keys {
        let (key, mut free) = (|test: &Placed<'a>| digest(&key(test)), HashMap::<_, Vec<usize>>::new());
        (0..new.len()).rev().filter(|&at| !is_taken[at]).for_each(|at| free.entry(key(&new[at])).or_default().push(at));
        old.retain(|test| {
            let partner = free.get_mut(&key(test)).and_then(Vec::pop);
            partner
                .inspect(|&at| {
                    is_taken[at] = true;
                    pairs.push((test.clone(), at));
                })
                .is_none()
        });
    }
    if old.len() * is_taken.iter().filter(|is_taken| !**is_taken).count() <= MAX_RENAME_PAIRS {
        old.retain(|test| {
            let shares = (0..new.len()).filter(|&at| !is_taken[at]).map(|at| (kept_percent(&test.1, &new[at].1), at));
            let partner = shares.max().filter(|(share, _)| *share >= MIN_KEPT_PERCENT);
            partner
                .inspect(|&(_, at)| {
                    is_taken[at] = true;
                    pairs.push((test.clone(), at));
                })
                .is_none()
        });
    }
    let listed =
        |(path, test): &Placed, change| ChangedTest { path: (*path).to_owned(), name: test.name.clone(), change };
    let changed = pairs.iter().filter_map(|((path, test), at)| {
        let change = match &new[*at] {
            (_, now) if now.skips > test.skips => TestChange::Skipped,
            (place, now) if place != path || now.name != test.name => TestChange::Renamed,
            (_, now) if now.text != test.text => TestChange::Edited,
            _ => return None,
        };
        Some(listed(&new[*at], change))
    });
    let added =
        new.iter().zip(&is_taken).filter(|(_, is_taken)| !**is_taken).map(|(test, _)| listed(test, TestChange::Added));
    let mut all: Vec<_> =
        old.iter().map(|test| listed(test, TestChange::Removed)).chain(changed).chain(added).collect();
    all.sort_by(|a, b| a.path.cmp(&b.path));
    all
}

fn kept_percent(old: &TestCase, new: &TestCase) -> usize {
    let mut left: BTreeMap<&str, usize> = BTreeMap::new();
    new.words.iter().for_each(|word| *left.entry(word).or_default() += 1);
    let mut take = |word: &str| left.get_mut(word).and_then(|count| count.checked_sub(1).map(|less| *count = less));
    (100 * old.words.iter().filter(|word| take(word).is_some()).count()).checked_div(old.words.len()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_followed_through_edits_and_renames_and_not_into_another() {
        let old = "def test_add():\n    cart = Cart(2, 3)\n    assert cart.total() == 5\n";
        for (path, edits, expected) in [
            ("test_a.py", &[][..], ""),
            ("test_a.py", &[("== 5", "== 6")], "test_add edited"),
            ("test_a.py", &[("test_add", "test_sum")], "test_sum renamed"),
            ("test_a.py", &[("test_add", "test_sum"), ("== 5", "> 4")], "test_sum renamed"),
            ("test_b.py", &[], "test_add renamed"),
            ("test_a.py", &[("def test_add", "@pytest.mark.skip\ndef test_sum")], "test_sum skipped"),
            ("test_a.py", &[("def test_add", "def check_add")], "test_add removed"),
            (
                "test_a.py",
                &[("test_add", "test_new"), ("cart = Cart(2, 3)", "pass"), ("cart.total() == 5", "True")],
                "test_add removed, test_new added",
            ),
        ] {
            let new = edits.iter().fold(old.to_owned(), |text, (from, to)| text.replace(from, to));
            let placed = |path: &'static str, text: &str| {
                Language::Python.tests_in(path, text).into_iter().map(|test| (path, test)).collect()
            };
            let changes = changed_tests(placed("test_a.py", old), placed(path, &new));
            let said: Vec<_> = changes.iter().map(|test| format!("{} {}", test.name, test.change.name())).collect();
            assert_eq!(said.join(", "), expected, "{edits:?}");
        }
    }
}
