//! Dividing the dominator tree into the sites at which memory accumulates.
//!
//! Every byte belongs to exactly one site, so nothing large can go unreported: a site that is too small to list
//! gives its bytes to the one above it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::dominators::{Dominators, Rank, TOP};
use crate::{BitSet, Graph, Nature, Role, Type};

/// An entry that retains less than one part in this many of itself and its smaller peers is one of a crowd.
const CROWD: u64 = 10;
/// How many levels down a type is looked for, to see whether a structure is recursive.
const RECURSION_REACH: usize = 3;
/// Objects without a type of their own are taken for one structure only if they are nested deeper than this.
const CHAIN_HEIGHT: u32 = 32;

/// A large object, with its parts and with all below it that is in no site of its own.
pub(super) struct Site {
    pub(super) head: Rank,
    pub(super) above: Option<usize>,
    pub(super) retained: u64,
    /// What is in no site further down.
    pub(super) own: u64,
}

/// The objects that retain more than a threshold. They are the top of the dominator tree.
struct LargeObjects<'a> {
    graph: &'a dyn Graph,
    tree: &'a Dominators,
    /// In order, so each comes after its dominator. The other lists, and every `usize` here, index this one.
    ranks: Vec<Rank>,
    first_child: Vec<Option<u32>>,
    next_sibling: Vec<Option<u32>>,
    heights: Vec<u32>,
}

impl<'a> LargeObjects<'a> {
    /// What lies under one of `excluded` is left out.
    fn of(graph: &'a dyn Graph, tree: &'a Dominators, least: u64, excluded: &BitSet) -> Self {
        let is_large = |&rank: &Rank| rank == TOP || (tree.retained[rank as usize] > least && !excluded.contains(rank));
        let ranks: Vec<_> =
            (0..tree.nodes.len() as Rank).into_par_iter().with_min_len(1 << 16).filter(is_large).collect();
        let (mut first_child, mut next_sibling) = (vec![None; ranks.len()], vec![None; ranks.len()]);
        let mut heights = vec![0; ranks.len()];
        for index in (1..ranks.len()).rev() {
            let dominator = tree.dominators[ranks[index] as usize];
            // In a long list, the dominator is the entry just before.
            let found = if ranks[index - 1] == dominator { Ok(index - 1) } else { ranks.binary_search(&dominator) };
            if let Ok(holder) = found {
                next_sibling[index] = first_child[holder].replace(index as u32);
                heights[holder] = heights[holder].max(heights[index] + 1);
            }
        }
        Self { graph, tree, ranks, first_child, next_sibling, heights }
    }

    fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        let siblings = std::iter::successors(self.first_child[index], |&child| self.next_sibling[child as usize]);
        siblings.map(|child| child as usize)
    }

    fn type_of(&self, index: usize) -> &'a Type {
        &self.graph.types()[self.graph.type_of(self.tree.nodes[self.ranks[index] as usize]) as usize]
    }

    fn retained(&self, index: usize) -> u64 {
        self.tree.retained[self.ranks[index] as usize]
    }

    /// A collection's storage belongs to the collection, and the rest of a list or tree to its first node.
    fn is_part(&self, head: usize, holder: usize, child: usize) -> bool {
        let (holder_type, child_type) = (self.type_of(holder), self.type_of(child));
        let is_inner = child_type.nature == Nature::CollectionPart;
        let is_storage = match (holder_type.role, child_type.role) {
            _ if child_type.nature == Nature::Backing => true,
            _ if holder_type.nature == Nature::EventTable => false,
            (Role::Collection, Role::Collection) => holder == head || is_inner,
            (Role::Collection | Role::Delegate, Role::Array) => true,
            (Role::Array, Role::Collection) => is_inner,
            _ => false,
        };
        let is_recursive = self.type_of(head).role == Role::Plain || self.heights[head] > CHAIN_HEIGHT;
        is_storage || (is_recursive && self.leads_to(child, self.type_of(head), RECURSION_REACH))
    }

    fn leads_to(&self, index: usize, wanted: &Type, reach: usize) -> bool {
        self.type_of(index).name == wanted.name
            || (reach > 0 && self.children(index).any(|child| self.leads_to(child, wanted, reach - 1)))
    }

    /// The objects just below the head and its parts that get sites of their own.
    fn prominent_below(&self, head: usize) -> Vec<usize> {
        let (mut parts, mut by_type) = (vec![head], BTreeMap::<&str, Vec<usize>>::new());
        while let Some(holder) = parts.pop() {
            for child in self.children(holder) {
                if self.is_part(head, holder, child) {
                    parts.push(child);
                } else {
                    by_type.entry(&self.type_of(child).name).or_default().push(child);
                }
            }
        }
        let mut prominent = Vec::new();
        for mut peers in by_type.into_values() {
            peers.sort_by_key(|&peer| Reverse(self.retained(peer)));
            let mut rest: u64 = peers.iter().map(|&peer| self.retained(peer)).sum();
            for peer in peers {
                if self.retained(peer) * CROWD <= rest {
                    break;
                }
                rest -= self.retained(peer);
                prominent.push(peer);
            }
        }
        prominent
    }
}

/// The sites that have more than `least` bytes of their own, each after the one above it.
///
/// `excluded` has the ranks of objects that are reported in another way, with all that they retain.
pub(super) fn find(graph: &dyn Graph, tree: &Dominators, least: u64, excluded: &BitSet) -> Vec<Site> {
    let large = LargeObjects::of(graph, tree, least, excluded);
    let site = |index: usize, above| {
        (index, Site { head: large.ranks[index], above, retained: large.retained(index), own: large.retained(index) })
    };
    let mut sites: Vec<_> = large.children(0).map(|index| site(index, None)).collect();
    let mut next = 0;
    while let Some(&(head, _)) = sites.get(next) {
        for child in large.prominent_below(head) {
            sites[next].1.own -= large.retained(child);
            sites.push(site(child, Some(next)));
        }
        next += 1;
    }
    let mut sites: Vec<_> = sites.into_iter().map(|(_, site)| site).collect();

    let by_head: FxHashMap<_, _> = sites.iter().enumerate().map(|(index, site)| (site.head, index)).collect();
    for rank in excluded.iter() {
        let nearest = tree.dominators_of(rank).find_map(|above| by_head.get(&above));
        if let Some(&index) = nearest {
            sites[index].own = sites[index].own.saturating_sub(tree.retained[rank as usize]);
        }
    }
    without_small(sites, least)
}

fn without_small(mut sites: Vec<Site>, least: u64) -> Vec<Site> {
    for index in (0..sites.len()).rev() {
        if let Some(above) = sites[index].above.filter(|_| sites[index].own <= least) {
            sites[above].own += std::mem::take(&mut sites[index].own);
        }
    }
    // Each site's number among those that are kept, or else that of the nearest kept one above it.
    let (mut kept, mut numbers) = (Vec::new(), Vec::<Option<usize>>::new());
    for site in sites {
        let above = site.above.and_then(|above| numbers[above]);
        numbers.push(if site.own > least { Some(kept.len()) } else { above });
        kept.extend((site.own > least).then_some(Site { above, ..site }));
    }
    kept
}
