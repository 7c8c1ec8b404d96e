//! How the findings of one leak become one.

use std::collections::BTreeMap;

use firsthand_record::leak::{Finding, Metric};

use crate::finding::{Draft, Standing, THREADS};

/// The drafts that the pairs of indexes join, directly or through others.
pub(crate) fn linked_groups(drafts: Vec<Draft>, links: &[(usize, usize)]) -> Vec<Vec<Draft>> {
    let mut labels = Vec::from_iter(0..drafts.len());
    for &(a, b) in links {
        let (kept, replaced) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
        labels.iter_mut().filter(|label| **label == replaced).for_each(|label| *label = kept);
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    labels.into_iter().zip(drafts).for_each(|(label, draft)| groups.entry(label).or_default().push(draft));
    groups.into_values().collect()
}

pub(crate) fn absorb(mut whole: Draft, part: Draft) -> Draft {
    // The runtime's handle for a socket or a file says less than that it is open.
    if part.finding.metric == Metric::Descriptors
        && whole.standing == Standing::LibraryType
        && whole.finding.path.len() == 1
    {
        whole.finding.held_by = Some(format!("open {}", part.finding.type_name));
    }
    whole.finding.also.push(part.finding.growth());
    whole.finding.also.extend(part.finding.also);
    whole.clues.parts.extend(part.clues.parts);
    whole
}

/// Once the drafts have their lines, each that is part of a leak which stands higher joins that.
pub(crate) fn merged(mut drafts: Vec<Draft>) -> Vec<Finding> {
    drafts.sort_by_key(|draft| (!draft.finding.leaked, draft.standing, draft.is_nameless()));
    let mut kept = Vec::<Draft>::new();
    for draft in drafts {
        let host = |joins: fn(&Draft, &Draft) -> bool| {
            kept.iter().position(|whole| draft.finding.leaked && joins(&draft, whole))
        };
        match host(shares_holder_or_line).or_else(|| host(is_explained_by)) {
            Some(host) => {
                let whole = absorb(kept.remove(host), draft);
                kept.insert(host, whole);
            }
            None => kept.push(draft),
        }
    }
    kept.into_iter().map(|draft| draft.finding).collect()
}

/// One line can well have two leaks of the application's own types, or in its own holders.
fn shares_holder_or_line(part: &Draft, whole: &Draft) -> bool {
    let has_same_line =
        || whole.finding.sites.iter().any(|site| part.finding.sites.iter().any(|own| own.location == site.location));
    match part.standing {
        Standing::HeldByApplication => {
            part.finding.metric != Metric::Instances && part.finding.held_by == whole.finding.held_by
        }
        Standing::OwnType => whole.standing == Standing::Whole && has_same_line(),
        _ => has_same_line(),
    }
}

fn is_explained_by(part: &Draft, whole: &Draft) -> bool {
    let passes = |draft: &Draft, test: fn(&str) -> bool| {
        draft.finding.path.iter().any(|hop| hop.leads_to.as_deref().is_some_and(test))
    };
    match (whole.standing, part.standing) {
        (Standing::Whole, Standing::LibraryType) => true,
        (Standing::Whole, Standing::OwnType) => {
            whole.finding.metric == Metric::Elements && passes(part, |name| name.starts_with('<'))
        }
        (Standing::Whole, Standing::Whole) => {
            whole.finding.metric == Metric::Frames && part.finding.type_name.starts_with("<iframe>")
        }
        (_, Standing::Whole) => {
            matches!(part.finding.metric, Metric::Classes | Metric::Assemblies)
                && passes(whole, |name| {
                    ["java.lang.Class", "Loader", "LoadContext", "Assembly"].iter().any(|code| name.contains(code))
                })
        }
        _ if part.finding.metric == Metric::Threads && passes(whole, |name| THREADS.contains(&name)) => true,
        (_, standing) => {
            part.finding.sites.is_empty()
                && standing >= Standing::LibraryType
                && whole.finding.metric != part.finding.metric
        }
    }
}
