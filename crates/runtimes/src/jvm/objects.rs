//! Every object in the file, in order of id.

use firsthand_heap::{NodeId, Progress, TypeId};
use rayon::prelude::*;

use super::classes::{Classes, Form};
use super::file::{ClassDump, Entry, Hprof, Id, RawRoot};
use crate::content::Flaw;
use crate::parts::split;

/// Compressed references reach 32 GB.
const COMPRESSED_SPAN: u64 = 32 << 30;
const TYPE_BITS: u32 = 24;
/// A table of this many granules stays in the cache.
const GRANULE_COUNT_BITS: u32 = 12;
const USUAL_BUCKET: usize = 6;

pub(super) struct Objects {
    /// Those of the classes are not among them. They are the nodes after the last of these.
    ids: Vec<Id>,
    /// Each one's position in the file, and then its type.
    places: Vec<u64>,
    /// Where the ids of each equal part of the space that they fill begin.
    buckets: Vec<NodeId>,
    space: Space,
}

/// The range of the ids without its empty stretches. A heap can have gigabytes of those, which would crowd its buckets.
struct Space {
    lowest: Id,
    granule_bits: u32,
    /// For each granule of the range, how many before it have objects.
    filled_before: Vec<u32>,
    /// Each bucket covers 2 to this power of the space.
    bucket_bits: u32,
    bucket_count: usize,
}

impl Space {
    /// `ids` are in order.
    fn of(ids: &[Id]) -> Self {
        let (lowest, highest) = ids.first().copied().zip(ids.last().copied()).unwrap_or_default();
        let granule_bits = (highest - lowest).max(1).ilog2().saturating_sub(GRANULE_COUNT_BITS - 1);
        let (mut filled_before, mut filled, mut rest) = (Vec::new(), 0, ids);
        while let Some(granule) = rest.first().map(|id| (id - lowest) >> granule_bits) {
            filled_before.resize(granule as usize + 1, filled);
            (filled, rest) = (filled + 1, &rest[rest.partition_point(|id| (id - lowest) >> granule_bits == granule)..]);
        }
        let last = (u64::from(filled) << granule_bits).wrapping_sub(filled.min(1).into());
        let bucket_bits = ((last / (ids.len() as u64).max(1)).max(1).ilog2() + 1).min(63);
        Self { lowest, granule_bits, filled_before, bucket_bits, bucket_count: (last >> bucket_bits) as usize + 1 }
    }

    /// An id that no object has gets any bucket, or one past the last.
    #[inline]
    fn bucket_of(&self, id: Id) -> usize {
        let offset = id.wrapping_sub(self.lowest);
        let Some(&filled) = self.filled_before.get((offset >> self.granule_bits) as usize) else {
            return self.bucket_count;
        };
        ((u64::from(filled) << self.granule_bits | offset & ((1 << self.granule_bits) - 1)) >> self.bucket_bits)
            as usize
    }
}

/// What a first pass finds in a segment.
#[derive(Default)]
struct Survey {
    count: usize,
    first: Id,
    lowest: Id,
    highest: Id,
    classes: Vec<ClassDump>,
    roots: Vec<RawRoot>,
}

impl Objects {
    pub(super) fn read(hprof: &Hprof<'_>, progress: &dyn Progress) -> Result<(Self, Classes, Vec<RawRoot>), Flaw> {
        progress.begin("finding objects", 2 * hprof.bytes.len() as u64);
        let surveys = hprof.segments.par_iter().map(|segment| {
            let mut survey = Survey { lowest: Id::MAX, ..Survey::default() };
            hprof.entries(segment, |entry, _| {
                match entry {
                    Entry::Class(class) => survey.classes.push(*class),
                    Entry::Root(root) => survey.roots.push(root),
                    Entry::Instance { id, .. }
                    | Entry::ReferenceArray { id, .. }
                    | Entry::PrimitiveArray { id, .. } => {
                        survey.first = if survey.count == 0 { id } else { survey.first };
                        (survey.count, survey.lowest, survey.highest) =
                            (survey.count + 1, survey.lowest.min(id), survey.highest.max(id));
                    }
                }
                Some(())
            })?;
            progress.advance(segment.len() as u64);
            Ok((segment, survey))
        });
        let mut surveys = surveys.collect::<Result<Vec<_>, Flaw>>()?;

        let dumps = surveys.iter_mut().flat_map(|(_, survey)| survey.classes.drain(..)).collect();
        let roots = surveys.iter_mut().flat_map(|(_, survey)| survey.roots.drain(..)).collect();
        let lowest = surveys.iter().map(|(_, survey)| survey.lowest).min().unwrap_or(0);
        let span = surveys.iter().map(|(_, survey)| survey.highest).max().unwrap_or(0).saturating_sub(lowest);
        let classes = Classes::new(hprof, dumps, if span < COMPRESSED_SPAN { 4 } else { 8 })?;
        let count = surveys.iter().map(|(_, survey)| survey.count).sum::<usize>();
        if count + classes.dumps.len() >= (u32::MAX - 64) as usize || hprof.bytes.len() >> (64 - TYPE_BITS) != 0 {
            return Err(Flaw::Foreign("it has over 4.29 billion objects or a terabyte, which are the limits"));
        }

        // The JVM writes objects in order of address, so this is usually all the sorting that they need.
        surveys.sort_by_key(|(_, survey)| survey.first);
        let (mut ids, mut places) = (vec![0; count], vec![0; count]);
        let counts = || surveys.iter().map(|(_, survey)| survey.count);
        (&surveys, split(&mut ids, counts()), split(&mut places, counts())).into_par_iter().try_for_each(
            |((segment, _), ids, places)| {
                let mut slots = ids.iter_mut().zip(places);
                progress.advance(segment.len() as u64);
                hprof.entries(segment, |entry, position| {
                    let of_form = |class, form, length| {
                        let is_right = |&type_id: &TypeId| {
                            let layout = &classes.layouts[type_id as usize];
                            layout.form == form && layout.length == length
                        };
                        classes.by_id.get(&class).copied().filter(is_right)
                    };
                    let (id, type_id) = match entry {
                        Entry::Instance { id, class, length } => (id, of_form(class, Form::Instance, length)?),
                        Entry::ReferenceArray { id, class } => (id, of_form(class, Form::ReferenceArray, 0)?),
                        Entry::PrimitiveArray { id, element } => (id, classes.primitive_array(element)),
                        Entry::Class(_) | Entry::Root(_) => return Some(()),
                    };
                    let (id_slot, place) = slots.next()?;
                    (*id_slot, *place) = (id, (position as u64) << TYPE_BITS | u64::from(type_id));
                    Some(())
                })
            },
        )?;
        let is_ascending = |ids: &[Id]| ids.par_windows(2).with_min_len(1 << 16).all(|pair| pair[0] < pair[1]);
        if !is_ascending(&ids) {
            let mut pairs: Vec<_> = (ids, places).into_par_iter().collect();
            pairs.par_sort_by_key(|&(id, _)| id);
            (ids, places) = pairs.into_par_iter().unzip();
            if !is_ascending(&ids) {
                return Err(Flaw::Corrupt("two objects have one id".to_owned()));
            }
        }

        let space = Space::of(&ids);
        let (mut buckets, bucket_of) = (vec![0; space.bucket_count + 1], |id| space.bucket_of(id));
        buckets.par_chunks_mut(1 << 14).enumerate().for_each(|(chunk, buckets)| {
            let mut node = ids.partition_point(|&id| bucket_of(id) < chunk << 14);
            for (start, bucket) in buckets.iter_mut().zip(chunk << 14..) {
                node += ids[node..].iter().take_while(|&&id| bucket_of(id) < bucket).count();
                *start = node as NodeId;
            }
        });
        Ok((Self { ids, places, buckets, space }, classes, roots))
    }

    pub(super) fn types(&self) -> impl Iterator<Item = TypeId> {
        (0..self.len() as NodeId).filter_map(|node| Some(self.place(node)?.1))
    }

    pub(super) fn id(&self, node: NodeId) -> Option<Id> {
        self.ids.get(node as usize).copied()
    }

    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    /// Starts the first of the two loads of [`Self::find`].
    #[inline]
    pub(super) fn prefetch_bucket(&self, id: Id) {
        firsthand_sys::prefetch(&self.buckets, self.space.bucket_of(id));
    }

    #[inline]
    pub(super) fn prefetch_ids(&self, id: Id) {
        let start = self.buckets.get(self.space.bucket_of(id)).map_or(0, |&start| start as usize);
        firsthand_sys::prefetch(&self.ids, start);
        firsthand_sys::prefetch(&self.ids, start + USUAL_BUCKET - 1);
    }

    #[inline]
    pub(super) fn find(&self, id: Id) -> Option<NodeId> {
        let &[start, end, ..] = self.buckets.get(self.space.bucket_of(id)..)? else { return None };
        // Counting has no branch to mispredict, and a bucket rarely has more.
        let before = match self.ids[start as usize..].first_chunk::<USUAL_BUCKET>() {
            Some(ids) if end - start <= USUAL_BUCKET as u32 => ids.iter().filter(|&&other| other < id).count(),
            _ => self.ids[start as usize..end as usize].partition_point(|&other| other < id),
        };
        Some(start + before as NodeId).filter(|&node| self.ids.get(node as usize) == Some(&id))
    }

    /// Where the object's length is in the file, and its type.
    #[inline]
    pub(super) fn place(&self, node: NodeId) -> Option<(usize, TypeId)> {
        self.places
            .get(node as usize)
            .map(|place| ((place >> TYPE_BITS) as usize, *place as TypeId & ((1 << TYPE_BITS) - 1)))
    }
}
