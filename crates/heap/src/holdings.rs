//! The bytes and entries under each field, and their growth from one heap to the next.
//!
//! Every object is counted once, under its shortest path. For an object with one holder that gives retained sizes.
//! An object with several, which none of them retains alone, still counts under one, so that no growth goes unseen.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::collections::KEYS;
use crate::shapes::{Ending, Shape, ShapeId};
use crate::{Nature, Places, Role, Type, TypeId};

/// A field's growth is put down to new owners while it is at most this many times what they would bring on average.
const TOLERANCE: f64 = 2.0;

/// What one field holds, in all the objects that have the field and through whatever collections.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Holding {
    /// Equal for the same field in any heap of the program.
    pub key: u64,
    /// The holding that has the field's owners. A root has none.
    pub parent: Option<u64>,
    /// How many objects have the field. 1 for a root.
    pub owners: u64,
    /// The objects directly under it, other than its collection and the parts of that.
    pub entries: u64,
    /// The size of the entries and the collections themselves.
    pub own_bytes: u64,
    /// That, with all that is under the entries.
    pub bytes: u64,
    /// How many holdings lie above it.
    depth: u32,
}

#[derive(Debug, Clone, Default)]
pub struct Holdings(FxHashMap<u64, Holding>);

/// One cause of growth.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HolderGrowth {
    pub key: u64,
    /// The holding's own growth, with what its new entries brought along. Growth that has a cause of its own
    /// further down is left out, so the figures of all causes add up.
    pub bytes: i64,
    pub entries: i64,
}

impl Places<'_> {
    /// An array or a collection is an entry where another has it, and otherwise the holding's own storage.
    pub(crate) fn is_entry(&self, shape: ShapeId, type_id: TypeId) -> bool {
        let types = self.graph.types();
        let holder = self.shapes.steps_back(shape).next().map(|(.., holder)| &types[holder as usize]);
        let is_slot =
            holder.is_some_and(|holder| holder.role == Role::Array || holder.nature == Nature::CollectionPart);
        let Type { role, nature, .. } = &types[type_id as usize];
        !matches!(nature, Nature::CollectionPart | Nature::Backing) && (!role.is_container() || is_slot)
    }

    /// Where a table does not name its slots, strings are taken for its keys.
    fn is_key(&self, ending: &Ending) -> bool {
        let Shape::Step { field: Some(field), .. } = self.shapes.shapes[ending.shape] else { return false };
        match &*self.shapes.fields[field].name {
            "" => {
                self.graph.text(ending.count.example).is_some()
                    || self.graph.partial_text(ending.count.example).is_some()
            }
            name => KEYS.contains(&name),
        }
    }

    /// Only the places that were asked for are counted, so ask for all types.
    pub fn holdings(&self) -> Holdings {
        let (shapes, keys) = (self.shapes.shapes.values(), &self.field_keys);
        let mut holdings = FxHashMap::<u64, Holding>::default();
        let (mut bytes_under, mut objects) = (vec![0; shapes.len()], FxHashMap::default());
        let mut sides = FxHashMap::<_, u64>::default();
        for ending in self.shapes.endings() {
            let holding = holdings.entry(keys[ending.shape as usize]).or_default();
            holding.own_bytes += ending.count.bytes;
            if self.is_entry(ending.shape, ending.type_id) {
                // A map's keys and values are the same entries, so the more numerous of the two count.
                let side = sides.entry((keys[ending.shape as usize], self.is_key(&ending))).or_default();
                *side += ending.count.instances;
                holding.entries = holding.entries.max(*side);
            }
            bytes_under[ending.shape as usize] += ending.count.bytes;
            objects.insert((ending.shape, ending.type_id), ending.count.instances);
        }
        // A shape is newer than the one that it goes on from.
        for (shape, step) in shapes.iter().enumerate().rev() {
            if let Shape::Step { before, .. } = step {
                bytes_under[*before as usize] += bytes_under[shape];
            }
        }

        let (mut depths, mut largest, mut counted) =
            (vec![0; shapes.len()], FxHashMap::default(), FxHashSet::default());
        for (shape, (step, &key)) in shapes.iter().zip(keys).enumerate() {
            let mut earlier = self.shapes.steps_back(shape as ShapeId).map(|(_, before, _)| keys[before as usize]);
            let (parent, owners) = match *step {
                Shape::Root(_) => (None, 0),
                Shape::Step { before, holder, .. } => {
                    depths[shape] = depths[before as usize] + u32::from(keys[before as usize] != key);
                    if earlier.any(|earlier| earlier == key) {
                        continue;
                    }
                    let owners = objects.get(&(before, holder)).filter(|_| counted.insert((key, before, holder)));
                    (Some(keys[before as usize]), owners.copied().unwrap_or(0))
                }
            };
            let holding = holdings.entry(key).or_default();
            (holding.key, holding.owners) = (key, if parent.is_none() { 1 } else { holding.owners + owners });
            holding.bytes += bytes_under[shape];
            let most = largest.entry(key).or_insert(0);
            if bytes_under[shape] >= *most {
                (*most, holding.parent, holding.depth) = (bytes_under[shape], parent, depths[shape]);
            }
        }
        Holdings(holdings)
    }
}

impl Holdings {
    /// In no order.
    pub fn all(&self) -> impl Iterator<Item = &Holding> {
        self.0.values()
    }

    pub fn get(&self, key: u64) -> Option<&Holding> {
        self.0.get(&key)
    }

    /// The holdings that grew, largest growth first.
    ///
    /// A thousand new sessions bring a thousand carts, and that is the growth of the map of sessions. A cart that
    /// grows while the sessions stay the same is a cause of its own.
    pub fn growth_since(&self, earlier: &Self) -> Vec<HolderGrowth> {
        let change = |old: u64, new: u64| new.wrapping_sub(old).cast_signed();
        let own_change = |old: Option<&Holding>, new: Option<&Holding>| {
            let [old, new] = [old, new].map(|holding| holding.copied().unwrap_or_default());
            (change(old.own_bytes, new.own_bytes), change(old.entries, new.entries))
        };
        // An object whose shortest path has changed leaves one holding and joins another, and nothing has grown.
        let mut losses = FxHashMap::<_, u32>::default();
        for old in earlier.all() {
            let (bytes, entries) = own_change(Some(old), self.get(old.key));
            if bytes < 0 {
                *losses.entry((-bytes, -entries)).or_default() += 1;
            }
        }

        let mut deepest_first: Vec<_> = self.all().collect();
        deepest_first.sort_unstable_by_key(|holding| (Reverse(holding.depth), holding.key));
        let (mut brought, mut causes) = (FxHashMap::<u64, i64>::default(), Vec::new());
        for holding in deepest_first {
            let old = earlier.get(holding.key);
            let (mut bytes, mut entries) = own_change(old, Some(holding));
            if let Some(unmatched @ 1..) = losses.get_mut(&(bytes, entries)) {
                (*unmatched, bytes, entries) = (*unmatched - 1, 0, 0);
            }
            bytes += brought.remove(&holding.key).unwrap_or(0);

            let new_owners = change(old.map_or(0, |old| old.owners), holding.owners);
            let expected = holding.bytes as f64 * new_owners as f64 / holding.owners.max(1) as f64;
            let parent = holding.parent.filter(|&parent| self.0[&parent].depth < holding.depth);
            match parent {
                Some(parent) if new_owners > 0 && bytes as f64 <= TOLERANCE * expected => {
                    *brought.entry(parent).or_default() += bytes;
                }
                _ if bytes > 0 => causes.push(HolderGrowth { key: holding.key, bytes, entries }),
                _ => {}
            }
        }
        causes.sort_by_key(|cause| Reverse(cause.bytes));
        causes
    }
}
