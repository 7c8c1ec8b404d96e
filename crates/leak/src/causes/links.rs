//! Which causes are one leak: the objects that pile up in one refer to those that pile up in the other.

use firsthand_heap::{NodeId, Place};
use firsthand_record::Failure;
use firsthand_record::leak::{Metric, Verdict};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Cause;
use crate::tally::{Census, each_reference};

/// How many of a cause's objects are followed, and through how many references at the most.
const STARTS: usize = 64;
const MAX_DISTANCE: usize = 8;

/// Pairs of indexes into `causes`.
pub(crate) fn links(census: &Census<'_>, causes: &[Cause]) -> Result<Vec<(usize, usize)>, Failure> {
    let leaks: Vec<_> = causes.iter().enumerate().filter(|(_, cause)| cause.verdict == Verdict::Leaking).collect();
    if leaks.len() < 2 {
        return Ok(Vec::new());
    }
    let objects = |place: &Place| census.places.examples(place).to_vec();
    let heads = |cause: &Cause| [cause.named, cause.main.chain[cause.main.head], *cause.main.place()];
    let growing: FxHashSet<_> = leaks.iter().flat_map(|(_, cause)| cause.places.iter().flat_map(objects)).collect();
    // Two leaks may well share their strings.
    let is_shared = |&node: &NodeId| census.places.graph.text(node).is_some();
    let owners_of = |places: &dyn Fn(&Cause) -> Vec<Place>| -> FxHashMap<NodeId, usize> {
        let of_cause = |&(index, cause): &(usize, &Cause)| {
            Vec::from_iter(places(cause).iter().flat_map(objects).map(|node| (node, index)))
        };
        leaks.iter().flat_map(of_cause).filter(|(node, _)| !is_shared(node)).collect()
    };
    let (of_heads, of_parts) = (owners_of(&|cause| heads(cause).to_vec()), owners_of(&|cause| cause.places.clone()));

    let mut links = Vec::new();
    for &(index, cause) in &leaks {
        // A collection that has no objects of its own is a second holder of whatever it refers to.
        let owners = if cause.main.metric == Metric::Entries { &of_parts } else { &of_heads };
        let spread =
            |nodes: Vec<NodeId>| nodes.iter().copied().step_by(nodes.len().div_ceil(STARTS).max(1)).collect::<Vec<_>>();
        let mut frontier: Vec<_> = heads(cause).iter().map(objects).flat_map(spread).collect();
        let (mut seen, mut hits) = (FxHashSet::from_iter(frontier.iter().copied()), FxHashMap::<_, usize>::default());
        for _ in 0..MAX_DISTANCE {
            each_reference(census.heap, std::mem::take(&mut frontier).into_iter(), |_, to| {
                if growing.contains(&to) && seen.insert(to) {
                    frontier.push(to);
                    owners.get(&to).into_iter().for_each(|&other| *hits.entry(other).or_default() += 1);
                }
            })?;
        }
        // One or two references may be chance, such as a field for the latest object.
        links.extend(
            hits.into_iter().filter(|&(other, count)| other != index && count > 2).map(|(other, _)| (index, other)),
        );
    }
    Ok(links)
}
