//! Growth between two heaps, which need not be open at once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use firsthand_record::Failure;
use firsthand_record::heap::{Diff, DiffScope, GrownHolder, Sample, ShapeGrowth, TypeGrowth};
use rustc_hash::FxHashMap;

use crate::census::Amount;
use crate::{Heap, HolderGrowth, Holdings, Maker, Place, Places};

const SHAPES_PER_TYPE: usize = 3;

/// What a comparison needs from the earlier heap.
#[derive(Debug, Clone)]
pub struct Profile {
    sample: Sample,
    /// What is reachable, by the name of its type and by the key of its place.
    types: BTreeMap<String, Amount>,
    places: FxHashMap<u64, Amount>,
    holdings: Holdings,
}

impl Profile {
    pub fn of(heap: &Heap) -> Result<Self, Failure> {
        Ok(Self::of_places(&every_place(heap)?))
    }

    fn of_places(places: &Places<'_>) -> Self {
        let mut types = BTreeMap::<&str, Amount>::new();
        places.all.iter().for_each(|place| *types.entry(type_name(places, place)).or_default() += amount(place));
        Self {
            sample: places.sample.clone(),
            types: types.into_iter().map(|(name, amount)| (name.to_owned(), amount)).collect(),
            places: places.all.iter().map(|place| (place.key, amount(place))).collect(),
            holdings: places.holdings(),
        }
    }
}

fn every_place(heap: &Heap) -> Result<Places<'_>, Failure> {
    Places::of_objects(heap, &heap.paths()?.reached)
}

fn type_name<'a>(places: &Places<'a>, place: &Place) -> &'a str {
    &places.graph.types()[place.type_id as usize].name
}

fn amount(place: &Place) -> Amount {
    Amount { objects: place.instances, bytes: place.bytes }
}

fn change(old: u64, new: u64) -> i64 {
    new.wrapping_sub(old).cast_signed()
}

/// The `top` holders and the `top` types that grew most.
pub fn diff(before: &Profile, later_heap: &Heap, top: usize) -> Result<Diff, Failure> {
    let [ours, theirs] = [&before.sample.source, later_heap.graph().source()].map(|source| &source.runtime);
    // Heaps of two runtimes have no type in common, so everything would seem to have grown.
    if ours.split(' ').next() != theirs.split(' ').next() {
        return Err(Failure::usage(format!("one heap is from {ours} and the other from {theirs}"))
            .with_hint("pass two dumps of one app"));
    }
    let places = every_place(later_heap)?;
    let after = Profile::of_places(&places);

    let names: BTreeSet<_> = before.types.keys().chain(after.types.keys()).collect();
    let type_growth = |name: &String| {
        let [old, new] = [before, &after].map(|profile| profile.types.get(name).copied().unwrap_or_default());
        (old != new).then(|| TypeGrowth {
            type_name: name.clone(),
            count_before: old.objects,
            count_after: new.objects,
            count_growth: change(old.objects, new.objects),
            bytes_growth: change(old.bytes, new.bytes),
            shapes: Vec::new(),
        })
    };
    let mut types: Vec<_> = names.into_iter().filter_map(type_growth).collect();
    types.sort_by_key(|ty| Reverse(ty.bytes_growth));
    let causes = after.holdings.growth_since(&before.holdings);
    let scope = DiffScope {
        before: before.sample.clone(),
        after: after.sample.clone(),
        types_changed: types.len() as u64,
        holders_grown: causes.len() as u64,
        top_budget: top as u64,
    };

    types.truncate(top);
    for ty in types.iter_mut().filter(|ty| ty.bytes_growth > 0 || ty.count_growth > 0) {
        ty.shapes = grown_shapes(before, &places, &ty.type_name)?;
    }
    let holders = causes.iter().take(top).filter_map(|cause| grown_holder(before, &after, &places, cause).transpose());
    Ok(Diff { scope, holders: holders.collect::<Result<_, _>>()?, types })
}

fn grown_shapes(before: &Profile, places: &Places<'_>, name: &str) -> Result<Vec<ShapeGrowth>, Failure> {
    let of_type = places.all.iter().filter(|place| type_name(places, place) == name);
    let mut grown: Vec<_> =
        of_type.map(|place| (place, before.places.get(&place.key).copied().unwrap_or_default())).collect();
    grown.retain(|(place, old)| place.bytes > old.bytes);
    grown.sort_by_key(|(place, old)| Reverse(place.bytes - old.bytes));
    let shape = |(place, old): (&Place, Amount)| {
        Ok(ShapeGrowth {
            shape: places.describe(place)?,
            instances_before: old.objects,
            growth: place.instances.saturating_sub(old.objects),
            bytes_growth: place.bytes - old.bytes,
        })
    };
    grown.into_iter().take(SHAPES_PER_TYPE).map(shape).collect()
}

fn grown_holder(
    before: &Profile,
    after: &Profile,
    places: &Places<'_>,
    cause: &HolderGrowth,
) -> Result<Option<GrownHolder>, Failure> {
    let Some(place) = places.main_place(cause.key) else { return Ok(None) };
    let [old, new] = [before, after].map(|profile| profile.holdings.get(cause.key).copied().unwrap_or_default());
    let mut shape = places.describe(place)?;
    // Where no entries were added, the objects themselves grew, and nothing on their path is to blame.
    // Nor is anything to blame for what the runtime compiles.
    if cause.entries <= 0 || places.graph.maker(place.type_id) == Maker::Runtime {
        (shape.held_by, shape.cut) = (Some(places.holding_field(place)), None);
    }
    Ok(Some(GrownHolder {
        type_name: type_name(places, place).to_owned(),
        shape,
        bytes_growth: cause.bytes.unsigned_abs(),
        retained_bytes_before: old.bytes,
        retained_bytes_after: new.bytes,
        entries_before: old.entries,
        entries_after: new.entries,
    }))
}
