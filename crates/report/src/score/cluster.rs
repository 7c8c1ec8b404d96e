//! Which findings of one file are about one problem.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use firsthand_record::report::Finding;
use rustc_hash::FxHashMap;

use super::types::{Name, floats, is_at_site, sites};
use crate::taxonomy::UNMAPPED;

/// Findings are related when they have the same of these.
#[derive(PartialEq, Eq, Hash)]
enum Kin<'a> {
    Leak,
    Category(&'a str),
    /// Nothing shows that two unknown rules mean the same.
    Rule(&'a str),
}

fn kin(finding: &Finding) -> Kin<'_> {
    match &*finding.check {
        check if check.is_leak => Kin::Leak,
        check if &*check.category == UNMAPPED => Kin::Rule(&check.rule),
        check => Kin::Category(&check.category),
    }
}

/// For each of a file's findings, which are in order of line, the index of one finding that stands for its cluster.
pub(super) fn label(findings: &[Finding], has_file: bool, line_tol: u32) -> Vec<usize> {
    let mut labels: Vec<_> = (0..findings.len()).collect();
    let (mut firsts, mut leaked_types) = (FxHashMap::default(), BTreeMap::new());
    for (index, finding) in findings.iter().enumerate() {
        if floats(finding) {
            let name = Name::of(finding);
            if name.is_some() || has_file {
                labels[index] = *leaked_types.entry(name).or_insert(index);
            }
        } else if has_file {
            // The distance is from the first, so a chain of neighbours does not fold into one.
            let first: &mut usize = firsts.entry(kin(finding)).or_insert(index);
            let line = findings[*first].line;
            if finding.line - line > if line == 0 { 0 } else { line_tol } {
                *first = index;
            }
            labels[index] = *first;
        }
    }
    if has_file && !leaked_types.is_empty() {
        let moves = join_leaks(findings, &labels, &leaked_types, line_tol);
        labels.iter_mut().for_each(|label| *label = moves.get(label).copied().unwrap_or(*label));
    }
    labels
}

/// What a cluster of leak findings that have lines of their own is about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    /// The runtime leak with this label.
    Leaked(usize),
    /// A runtime leak of its own.
    Explained,
    AnotherType,
    Unstated,
}

/// Runtime leaks with no line of their own take in the file's other leak findings: each those that are at its
/// statements or name its type, and the remaining leaks the rest. Returns the labels that change.
fn join_leaks(
    findings: &[Finding],
    labels: &[usize],
    leaked: &BTreeMap<Option<Name>, usize>,
    line_tol: u32,
) -> HashMap<usize, usize> {
    let mut by_simple_name = HashMap::<_, Vec<_>>::new();
    for (name, &label) in leaked.iter().filter_map(|(name, label)| Some((name.as_ref()?, label))) {
        by_simple_name.entry(name.simple()).or_default().push((name, label));
    }
    let mut subjects = HashMap::new();
    let with_sites: Vec<_> = findings.iter().zip(labels).filter(|(one, _)| !sites(one).is_empty()).collect();
    for (finding, &label) in findings.iter().zip(labels).filter(|(one, _)| one.check.is_leak && !floats(one)) {
        let name = Name::of(finding);
        let twin = name.as_ref().and_then(|name| {
            name.keys().filter_map(|key| by_simple_name.get(key)).flatten().find(|(leaked, _)| name.is_of(leaked))
        });
        let at_site = with_sites.iter().find(|(leak, _)| is_at_site(finding, leak, line_tol)).map(|&(_, &label)| label);
        let subject = match (at_site.or(twin.map(|&(_, label)| label)), &name) {
            (Some(label), _) => Subject::Leaked(label),
            (None, Some(_)) if finding.check.runtime => Subject::Explained,
            (None, Some(_)) => Subject::AnotherType,
            (None, None) => Subject::Unstated,
        };
        subjects.entry(label).and_modify(|known| *known = subject.min(*known)).or_insert(subject);
    }

    let mut unclaimed: BTreeSet<_> = leaked.values().copied().collect();
    let first_leak = unclaimed.first().copied();
    for subject in subjects.values() {
        if let Subject::Leaked(label) = subject {
            unclaimed.remove(label);
        }
    }
    let taker = unclaimed.first().copied();
    let destination = |(&label, &subject): (&usize, &Subject)| match subject {
        Subject::Leaked(twin) => Some((label, twin)),
        Subject::Explained => None,
        Subject::AnotherType => Some((label, taker?)),
        Subject::Unstated => Some((label, taker.or(first_leak)?)),
    };
    let mut moves: HashMap<_, _> = subjects.iter().filter_map(destination).collect();
    if let Some(taker) = taker.filter(|taker| moves.values().any(|label| label == taker)) {
        moves.extend(unclaimed.into_iter().map(|label| (label, taker)));
    }
    moves
}
