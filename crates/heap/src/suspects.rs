//! The places in the dominator tree where memory accumulates.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_record::Failure;
use firsthand_record::heap::{Share, Suspect, Suspects, SuspectsScope};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::dominators::{Dominators, TOP};
use crate::{BitSet, Graph, NodeId, Role, Survey, TypeId};

/// A suspect retains at least one part in this many of the heap.
const PARTS_OF_HEAP: u64 = 1000;
/// An object that retains less than one part in this many of its holder is one of a crowd.
const PARTS_OF_HOLDER: u64 = 10;
/// A suspect has at least one part in this many of what it retains in no other place further down.
const PARTS_OF_OWN: u64 = 4;
/// How many holders up a type is looked for, to see whether a structure is recursive.
const RECURSION_REACH: usize = 4;
const CONTENTS: usize = 3;
const MAX_HOPS: usize = 40;
const NOWHERE: u32 = u32::MAX;

/// A large object with the parts that belong to it, or a crowd of one type below [`TOP`].
struct Place {
    type_id: TypeId,
    /// The place that it is in.
    above: u32,
    instances: u64,
    retained: u64,
    /// What is in no place further down.
    own: u64,
    head: Option<NodeId>,
    /// It leads on to more of the recursive structure that it is in, and so belongs to that.
    is_link: bool,
}

/// Lists the `top` places that retain the most.
pub fn suspects<G: Graph>(survey: &Survey<'_, G>, top: usize) -> Result<Suspects, Failure> {
    let (graph, tree) = (survey.graph, survey.dominators()?);
    let least = tree.retained[TOP as usize] / PARTS_OF_HEAP;
    let (places, place_of_rank) = find_places(graph, tree, least);
    let name = |type_id: TypeId| &graph.types()[type_id as usize].name;
    let is_suspect = |place: &Place| place.retained > least && place.own >= place.retained / PARTS_OF_OWN;
    let mut chosen: Vec<_> = (0..places.len()).filter(|&place| is_suspect(&places[place])).collect();
    chosen.sort_by_key(|&place| Reverse(places[place].retained));
    let suspects_found = chosen.len() as u64;
    chosen.truncate(top);

    // Each place's objects count towards the nearest listed suspect at or above it.
    let mut listed_as = vec![NOWHERE; places.len()];
    chosen.iter().zip(0..).for_each(|(&place, number)| listed_as[place] = number);
    let mut counts_for = listed_as.clone();
    for (index, place) in
        places.iter().enumerate().filter(|&(index, place)| listed_as[index] == NOWHERE && place.above != NOWHERE)
    {
        counts_for[index] = counts_for[place.above as usize];
    }
    let mut heads = BitSet::new(graph.node_count());
    for head in chosen.iter().filter_map(|&place| places[place].head) {
        heads.insert(head);
    }
    // A crowd has no head, and is reached at each of its members.
    for (rank, node, _) in tree.iter().filter(|&(.., holder)| holder == TOP as usize) {
        if listed_as[place_of_rank[rank] as usize] != NOWHERE {
            heads.insert(node);
        }
    }
    let number_in = |numbers: &[u32], node| {
        tree.rank_of(node).map_or(NOWHERE, |rank| numbers[place_of_rank[rank as usize] as usize])
    };
    // Tracing uses one core.
    let (shapes, contents) = rayon::join(
        || survey.shapes_to(&heads, |node| number_in(&listed_as, node)),
        || contents(graph, chosen.len(), |node| number_in(&counts_for, node)),
    );
    let shapes = shapes?;

    let mut endings = shapes.endings();
    endings.sort_by_key(|ending| (ending.group, Reverse(ending.instances)));
    endings.dedup_by_key(|ending| ending.group);
    let suspect = |((&place, ending), contents): ((&usize, _), _)| {
        let (Place { type_id, instances, retained, .. }, shape) = (&places[place], shapes.describe(ending, MAX_HOPS));
        let type_name = name(*type_id).clone();
        Suspect {
            type_name,
            instances: *instances,
            retained_bytes: *retained,
            kind: shape.kind,
            path: shape.path,
            contents,
        }
    };
    let scope = SuspectsScope {
        source: graph.source().clone(),
        objects_on_heap: graph.node_count() as u64,
        objects_reachable: tree.nodes.len() as u64 - 1,
        bytes_reachable: tree.retained[TOP as usize],
        suspects_found,
        top_budget: top as u64,
    };
    Ok(Suspects { scope, suspects: chosen.iter().zip(&endings).zip(contents).map(suspect).collect() })
}

/// The places, each after the one that it is in, and the place of each rank.
fn find_places(graph: &impl Graph, tree: &Dominators, least: u64) -> (Vec<Place>, Vec<u32>) {
    let role = |type_id: TypeId| graph.types()[type_id as usize].role;
    let (mut places, mut crowds) = (Vec::<Place>::new(), FxHashMap::default());
    let mut place_of_rank = vec![NOWHERE; tree.nodes.len()];
    // The objects that no crowd has above them.
    let mut is_prominent = BitSet::new(tree.nodes.len());
    for (rank, node, holder) in tree.iter() {
        let (retained, mut above) = (tree.retained[rank], place_of_rank[holder]);
        let stands_out = retained > least
            && (holder == TOP as usize
                || (is_prominent.contains(holder as u32) && retained >= tree.retained[holder] / PARTS_OF_HOLDER));
        place_of_rank[rank] = above;
        if !stands_out && holder != TOP as usize {
            continue;
        }

        let type_id = graph.type_of(node);
        let is_held_by_head = places.get(above as usize).is_some_and(|place| place.head == Some(tree.nodes[holder]));
        let mut add = |above, head| {
            places.push(Place { type_id, above, instances: 0, retained: 0, own: 0, head, is_link: false });
            places.len() as u32 - 1
        };
        if !stands_out {
            place_of_rank[rank] =
                *crowds.entry(&graph.types()[type_id as usize].name).or_insert_with(|| add(NOWHERE, None));
        } else {
            is_prominent.insert(rank as u32);
            let holders = std::iter::successors(Some(holder), |&holder| Some(tree.dominators[holder] as usize));
            let mut holders = holders.take_while(|&holder| holder != TOP as usize).take(RECURSION_REACH);
            let holder_type = |holder: usize| graph.type_of(tree.nodes[holder]);
            let is_part = holder != TOP as usize
                && match (role(holder_type(holder)), role(type_id)) {
                    (Role::Collection | Role::Delegate, Role::Array | Role::Collection)
                    | (Role::Array, Role::Array) => true,
                    (Role::Array, Role::Collection) => !is_held_by_head,
                    _ => false,
                };
            // A collection's storage belongs to it, and a list's second node to its first.
            let is_recursion = |&holder: &usize| role(type_id) == Role::Plain && holder_type(holder) == type_id;
            match if is_part { Some(holder) } else { holders.find(is_recursion) } {
                Some(owner) => {
                    place_of_rank[rank] = place_of_rank[owner];
                    if above != place_of_rank[rank] {
                        places[above as usize].own -= retained;
                        places[place_of_rank[rank] as usize].own += retained;
                    }
                    while above > place_of_rank[rank] && above != NOWHERE {
                        places[above as usize].is_link = true;
                        above = places[above as usize].above;
                    }
                    continue;
                }
                None => place_of_rank[rank] = add(above, Some(node)),
            }
        }
        let place = &mut places[place_of_rank[rank] as usize];
        (place.instances, place.retained, place.own) =
            (place.instances + 1, place.retained + retained, place.own + retained);
        above = place.above;
        if let Some(above) = places.get_mut(above as usize) {
            above.own -= retained;
        }
    }
    for index in (0..places.len()).rev() {
        if places[index].is_link && places[index].above != NOWHERE {
            let (own, above) = (std::mem::take(&mut places[index].own), places[index].above);
            places[above as usize].own += own;
        }
    }
    (places, place_of_rank)
}

fn contents(graph: &impl Graph, suspects: usize, suspect_of: impl Fn(NodeId) -> u32 + Sync) -> Vec<Vec<Share>> {
    let nodes = (0..graph.node_count() as NodeId).into_par_iter().with_min_len(1 << 18);
    let parts = nodes.fold(FxHashMap::<(u32, TypeId), (u64, u64)>::default, |mut tallies, node| {
        let suspect = suspect_of(node);
        if suspect != NOWHERE {
            let (count, bytes) = tallies.entry((suspect, graph.type_of(node))).or_default();
            (*count, *bytes) = (*count + 1, *bytes + graph.size_of(node));
        }
        tallies
    });
    let mut by_name = vec![BTreeMap::<&str, (u64, u64)>::new(); suspects];
    for ((suspect, type_id), (count, bytes)) in parts.collect::<Vec<_>>().into_iter().flatten() {
        let sum = by_name[suspect as usize].entry(&graph.types()[type_id as usize].name).or_default();
        *sum = (sum.0 + count, sum.1 + bytes);
    }
    let largest = |tallies: BTreeMap<&str, (u64, u64)>| {
        let share = |(name, (count, bytes)): (&str, _)| Share { type_name: name.to_owned(), count, bytes };
        let mut shares: Vec<_> = tallies.into_iter().map(share).collect();
        shares.sort_by_key(|share| Reverse(share.bytes));
        shares.truncate(CONTENTS);
        shares
    };
    by_name.into_iter().map(largest).collect()
}
