//! Where memory accumulates.

mod loaders;
mod sites;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_record::Failure;
use firsthand_record::heap::{Share, Suspect, Suspects, SuspectsScope};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::bitset::blocks;
use crate::census::{Amount, largest_shares};
use crate::describe::MAX_HOPS;
use crate::dominators::{Dominators, Rank, TOP};
use crate::path::Path;
use crate::paths::Paths;
use crate::places::{field_keys, type_keys};
use crate::{BitSet, Graph, Heap, Nature, NodeId, TypeId};

/// A suspect has more than one part in this many of the heap to itself.
const PARTS_OF_HEAP: u64 = 1000;
/// A suspect that has less than one part in this many of what it retains to itself is ranked by that part.
const PARTS_OF_OWN: u64 = 4;
const NOWHERE: u32 = u32::MAX;

/// One entry of the list, before it is put into words.
#[derive(Default)]
struct Group {
    /// The objects that it is about. Empty for a crowd, which is all the small objects of a type that have no dominator.
    heads: Vec<NodeId>,
    crowd_of: Option<TypeId>,
    instances: u64,
    /// The ranks whose subtrees are its contents, unless another group has them.
    tops: Vec<Rank>,
    retained: u64,
    own: u64,
    is_dead_loader: bool,
}

impl Group {
    fn weight(&self) -> u64 {
        if self.own >= self.retained / PARTS_OF_OWN { self.retained } else { self.own }
    }
}

/// Lists the `top` suspects that retain the most.
pub fn suspects(heap: &Heap, top: usize) -> Result<Suspects, Failure> {
    let (graph, tree) = (heap.graph(), heap.dominators()?);
    let least = tree.retained[TOP as usize] / PARTS_OF_HEAP;
    let mut groups = dead_loaders(heap)?;
    let excluded = BitSet::of(tree.nodes.len(), groups.iter().flat_map(|group| group.tops.iter().copied()));
    groups.extend(large_objects(heap, least, &excluded)?);
    let small = small_tops(tree, least, &excluded);
    groups.extend(crowds(graph, tree, &small, least));

    let suspects_found = groups.len() as u64;
    // A dead loader is a leak whatever its size, so it is the last to be left off the list.
    groups.sort_by_key(|group| Reverse((group.is_dead_loader, group.weight())));
    let unlisted = groups.split_off(top.min(groups.len()));
    groups.sort_by_key(|group| Reverse(group.weight()));

    let mut group_of_rank = vec![NOWHERE; tree.nodes.len()];
    let mut heads = FxHashMap::default();
    let crowd_numbers = crowd_numbers(graph, &groups);
    let mut traced = BitSet::new(graph.node_count());
    for (group, number) in groups.iter().zip(0..) {
        heads.extend(group.heads.iter().map(|&head| (head, number)));
        group.heads.iter().for_each(|&head| _ = traced.insert(head));
        group.tops.iter().for_each(|&rank| group_of_rank[rank as usize] = number);
    }
    for &rank in &small {
        let node = tree.nodes[rank as usize];
        group_of_rank[rank as usize] = crowd_numbers[graph.type_of(node) as usize];
        if group_of_rank[rank as usize] != NOWHERE {
            traced.insert(node);
        }
    }
    // What an unlisted suspect has is not the contents of the one above it.
    const UNLISTED: u32 = NOWHERE - 1;
    unlisted.iter().flat_map(|group| &group.tops).for_each(|&rank| group_of_rank[rank as usize] = UNLISTED);
    let group_of_head = |node| heads.get(&node).copied().unwrap_or_else(|| crowd_numbers[graph.type_of(node) as usize]);
    // Tracing uses one core.
    let (shapes, contents) =
        rayon::join(|| heap.shapes_to(&traced, group_of_head), || contents(graph, tree, group_of_rank, groups.len()));
    let shapes = shapes?;

    let (paths, mut endings) = (heap.paths()?, shapes.endings());
    endings.sort_by_key(|ending| (ending.group, Reverse(ending.count.instances)));
    endings.dedup_by_key(|ending| ending.group);
    let suspect = |((group, ending), contents): ((&Group, _), _)| {
        let path = shapes.path(ending);
        let mut shape = path.describe(MAX_HOPS);
        // Big is not leaking, so only a dead loader gets an arrow. Any other suspect is named by its own field.
        if !group.is_dead_loader {
            shape.cut = None;
            if group.instances == 1 {
                shape.held_by = Some(path.holding_field(path.steps.len()));
            }
        }
        Suspect {
            shared: group.crowd_of.is_none() && !group.is_dead_loader && is_shared(tree, paths, &path),
            id: shape.id,
            type_name: path.instance().name.clone(),
            instances: group.instances,
            retained_bytes: group.retained,
            own_bytes: Some(group.own),
            dead_loader: group.is_dead_loader,
            kind: shape.kind,
            held_by: shape.held_by,
            path: shape.path,
            cut: shape.cut,
            shown_from: shape.shown_from,
            locations: shape.locations,
            contents,
        }
    };
    let scope = SuspectsScope {
        source: graph.source().clone(),
        objects_on_heap: graph.node_count() as u64,
        objects_reachable: tree.nodes.len() as u64 - 1,
        bytes_reachable: tree.retained[TOP as usize],
        threshold_bytes: least,
        bytes_in_no_listed_suspect: tree.retained[TOP as usize]
            .saturating_sub(groups.iter().map(|group| group.own).sum()),
        suspects_found,
        top_budget: top as u64,
    };
    Ok(Suspects { scope, suspects: groups.iter().zip(&endings).zip(contents).map(suspect).collect() })
}

/// Whether the object at the end of a path would stay if the field that names it let go.
fn is_shared(tree: &Dominators, paths: &Paths, path: &Path<'_>) -> bool {
    let (node, distance) = (path.count.example, path.steps.len() - path.holding_step(path.steps.len()).unwrap_or(0));
    let owner = std::iter::successors(Some(node), |&node| paths.parent(node)).take(distance + 1).last();
    let [Some(rank), Some(owner)] = [Some(node), owner].map(|node| tree.rank_of(node?)) else { return false };
    rank != owner && !tree.dominators_of(rank).any(|above| above == owner)
}

/// For each object, a key that is equal for those of one type in one field.
fn equality_keys(heap: &Heap, nodes: &[NodeId]) -> Result<Vec<(u64, u64)>, Failure> {
    let graph = heap.graph();
    let numbers: FxHashMap<_, _> = nodes.iter().copied().zip(0..).collect();
    let shapes = heap.shapes_to(&BitSet::of(graph.node_count(), nodes.iter().copied()), |node| numbers[&node])?;
    let type_keys = type_keys(graph);
    let (field_keys, mut keys) = (field_keys(&shapes, &type_keys, false), vec![(0, 0); nodes.len()]);
    for ending in shapes.endings() {
        // All locals have one key, so their frames tell them apart.
        let frame =
            (!shapes.is_durable(ending.shape)).then(|| crate::places::key_of(shapes.path(&ending).origin.label));
        keys[ending.group as usize] =
            (field_keys[ending.shape as usize] ^ frame.unwrap_or(0), type_keys[ending.type_id as usize]);
    }
    Ok(keys)
}

/// A loader and its classes keep each other alive, so together they are one suspect, whichever is entered first.
fn dead_loaders(heap: &Heap) -> Result<Vec<Group>, Failure> {
    let (tree, loaders) = (heap.dominators()?, loaders::dead_loaders(heap)?);
    if loaders.is_empty() {
        return Ok(Vec::new());
    }
    let members = |loader: &crate::Loader| {
        Vec::from_iter(loader.classes.iter().chain([&loader.node]).filter_map(|&node| tree.rank_of(node)))
    };
    let keys = equality_keys(heap, &Vec::from_iter(loaders.iter().map(|loader| loader.node)))?;
    let mut counts = FxHashMap::<_, u32>::default();
    keys.iter().for_each(|key| *counts.entry(*key).or_default() += 1);
    // A copy that is held in a way of its own may be the one in use.
    let dead: Vec<_> = loaders.iter().zip(keys).filter(|(loader, key)| loader.is_closed || counts[key] > 1).collect();
    let all = BitSet::of(tree.nodes.len(), dead.iter().flat_map(|(loader, _)| members(loader)));
    let mut groups = BTreeMap::<_, Group>::new();
    for (loader, key) in dead {
        let group = groups.entry(key).or_insert_with(|| Group { is_dead_loader: true, ..Group::default() });
        group.heads.push(loader.node);
        group.instances += 1;
        for rank in
            members(loader).into_iter().filter(|&rank| !tree.dominators_of(rank).any(|above| all.contains(above)))
        {
            group.tops.push(rank);
            group.retained += tree.retained[rank as usize];
        }
        group.own = group.retained;
    }
    Ok(groups.into_values().collect())
}

fn large_objects(heap: &Heap, least: u64, excluded: &BitSet) -> Result<Vec<Group>, Failure> {
    let tree = heap.dominators()?;
    let sites = sites::find(heap.graph(), tree, least, excluded);
    let heads: Vec<_> = sites.iter().map(|site| tree.nodes[site.head as usize]).collect();
    let keys = equality_keys(heap, &heads)?;
    let mut groups = BTreeMap::<_, Group>::new();
    for (index, site) in sites.iter().enumerate() {
        let group = groups.entry(keys[index]).or_default();
        let is_nested =
            std::iter::successors(site.above, |&above| sites[above].above).any(|above| keys[above] == keys[index]);
        group.heads.push(heads[index]);
        group.tops.push(site.head);
        group.instances += 1;
        group.own += site.own;
        group.retained += if is_nested { 0 } else { site.retained };
    }
    // The keys are hashes, which should not decide the order of equal sizes.
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| group.heads[0]);
    Ok(groups)
}

/// The small objects that have no dominator, because several roots lead to them or a root holds them directly.
fn small_tops(tree: &Dominators, least: u64, excluded: &BitSet) -> Vec<Rank> {
    let is_small_top = |&rank: &Rank| {
        tree.dominators[rank as usize] == TOP && tree.retained[rank as usize] <= least && !excluded.contains(rank)
    };
    (1..tree.nodes.len() as Rank).into_par_iter().with_min_len(1 << 16).filter(is_small_top).collect()
}

fn crowds(graph: &dyn Graph, tree: &Dominators, small: &[Rank], least: u64) -> Vec<Group> {
    let mut by_type = vec![Amount::default(); graph.types().len()];
    for &rank in small {
        let amount = Amount { objects: 1, bytes: tree.retained[rank as usize] };
        by_type[graph.type_of(tree.nodes[rank as usize]) as usize] += amount;
    }
    let mut by_name = BTreeMap::<&str, Group>::new();
    for ((ty, amount), type_id) in
        graph.types().iter().zip(by_type).zip(0..).filter(|((_, amount), _)| amount.objects > 0)
    {
        let group = by_name.entry(&ty.name).or_insert_with(|| Group { crowd_of: Some(type_id), ..Group::default() });
        group.instances += amount.objects;
        group.retained += amount.bytes;
        group.own = group.retained;
    }
    by_name.into_values().filter(|group| group.retained > least).collect()
}

/// For each type, the number of the group that is its crowd.
fn crowd_numbers(graph: &dyn Graph, groups: &[Group]) -> Vec<u32> {
    let types = graph.types();
    let crowds =
        groups.iter().zip(0..).filter_map(|(group, number)| Some((&types[group.crowd_of? as usize].name, number)));
    let numbers: FxHashMap<_, _> = crowds.collect();
    types.iter().map(|ty| numbers.get(&ty.name).copied().unwrap_or(NOWHERE)).collect()
}

/// The largest types in each group. `group_of_rank` has numbers only for the tops of the groups.
fn contents(graph: &dyn Graph, tree: &Dominators, mut group_of_rank: Vec<u32>, groups: usize) -> Vec<Vec<Share>> {
    for rank in 1..group_of_rank.len() {
        if group_of_rank[rank] == NOWHERE {
            group_of_rank[rank] = group_of_rank[tree.dominators[rank] as usize];
        }
    }
    let empty = || (FxHashMap::<(u32, TypeId), Amount>::default(), Vec::new(), Vec::new());
    let parts = blocks(graph).with_min_len(64).fold(empty, |(mut amounts, mut types, mut sizes), block| {
        graph.types_of(block.clone(), &mut types);
        graph.sizes_of(block.clone(), &mut sizes);
        for ((node, type_id), bytes) in block.zip(types.drain(..)).zip(sizes.drain(..)) {
            let group = group_of_rank[tree.rank_of(node).unwrap_or(TOP) as usize];
            if (group as usize) < groups {
                // The bytes of an array's elements are the array's.
                let is_backing = graph.types()[type_id as usize].nature == Nature::Backing;
                let owner = is_backing.then(|| tree.dominators_of(tree.rank_of(node)?).next()).flatten();
                let type_id = owner.map_or(type_id, |owner| graph.type_of(tree.nodes[owner as usize]));
                *amounts.entry((group, type_id)).or_default() += Amount { objects: owner.is_none().into(), bytes };
            }
        }
        (amounts, types, sizes)
    });
    let mut by_name = vec![BTreeMap::<&str, Amount>::new(); groups];
    for ((group, type_id), amount) in parts.map(|(amounts, ..)| amounts).collect::<Vec<_>>().into_iter().flatten() {
        *by_name[group as usize].entry(&graph.types()[type_id as usize].name).or_default() += amount;
    }
    by_name.into_iter().map(largest_shares).collect()
}
