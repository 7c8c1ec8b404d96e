//! The readings of every look so far.

use firsthand_heap::{Heap, Matching, NodeId, Piece, Place, Places, Scan, TypeId};
use firsthand_record::Failure;
use firsthand_record::heap::Source;
use firsthand_record::leak::Metric;
use rustc_hash::FxHashMap;

use crate::gauges::{Gauge, Gauges, Readings};
use crate::judge::{History, Series};
use crate::scenario::Suspect;

/// The types that have an instance for each piece of loaded code.
const LOADED_CODE: [(&str, Metric); 2] =
    [("System.Reflection.RuntimeAssembly", Metric::Assemblies), ("java.lang.Class", Metric::Classes)];
const SCAN_BATCH: usize = 64;

/// One heap at one look.
pub(crate) struct Census<'a> {
    pub(crate) heap: &'a Heap,
    pub(crate) places: Places<'a>,
    /// The types of each suspect.
    pub(crate) suspected: Vec<Vec<TypeId>>,
}

impl<'a> Census<'a> {
    /// With suspects, only their types are traced.
    pub(crate) fn of(heap: &'a Heap, suspects: &[Suspect]) -> Result<Self, Failure> {
        let types_of = |suspect: &Suspect| heap.matching(&suspect.type_name, Matching::Subtypes);
        let suspected: Vec<_> = suspects.iter().map(types_of).collect::<Result<_, _>>()?;
        let mut is_wanted = vec![suspects.is_empty(); heap.graph().types().len()];
        suspected.iter().flatten().for_each(|&type_id| is_wanted[type_id as usize] = true);
        Ok(Self { heap, places: Places::of(heap, |type_id| is_wanted[type_id as usize])?, suspected })
    }

    /// The references of the collections in each place. A place with too many to list is judged by its instances.
    fn entries(&self) -> Result<FxHashMap<u64, u64>, Failure> {
        let Self { places, .. } = self;
        let is_listed = |place: &&Place| {
            places.graph.types()[place.type_id as usize].role.is_container()
                && places.examples(place).len() as u64 == place.instances
        };
        let listed = places.all.iter().filter(is_listed);
        let keys: FxHashMap<_, _> =
            listed.flat_map(|place| places.examples(place).iter().map(|&node| (node, place.key))).collect();
        let mut entries = FxHashMap::default();
        each_reference(self.heap, keys.keys().copied(), |from, _| *entries.entry(keys[&from]).or_default() += 1)?;
        Ok(entries)
    }

    fn loaded_code(&self) -> impl Iterator<Item = (Gauge, u64)> {
        self.places.all.iter().filter_map(|place| {
            let name = &self.places.graph.types()[place.type_id as usize].name;
            let (_, metric) = LOADED_CODE.iter().find(|(listed, _)| listed == name)?;
            Some((Gauge::of(*metric), place.instances))
        })
    }
}

/// Calls `take` with the two ends of every reference that these objects have.
pub(crate) fn each_reference(
    heap: &Heap,
    nodes: impl Iterator<Item = NodeId>,
    mut take: impl FnMut(NodeId, NodeId),
) -> Result<(), Failure> {
    let (mut pieces, mut found) = (Vec::from_iter(nodes.map(Piece::first_of)), Scan::default());
    while !pieces.is_empty() {
        let batch = pieces.split_off(pieces.len().saturating_sub(SCAN_BATCH));
        heap.graph().scan(&batch, &mut found)?;
        pieces.append(&mut found.rest);
        found.edges.drain(..).for_each(|edge| take(edge.from, edge.to));
    }
    Ok(())
}

/// Workers share their load, so the readings of all heaps are added up.
#[derive(Default)]
pub(crate) struct Tally {
    /// These three are by the key of a place.
    pub(crate) instances: History,
    pub(crate) entries: History,
    pub(crate) bytes: History,
    /// Instances by type and by loose key or, if there are suspects, by the index of each.
    pub(crate) totals: History,
    pub(crate) gauges: Gauges,
    /// The gauges as they stood before each look made the runtime collect its garbage.
    pub(crate) uncollected: Gauges,
    pub(crate) objects_reachable: Series,
    pub(crate) bytes_reachable: Series,
    /// The last heap, with the pauses and limitations of all.
    pub(crate) source: Option<Source>,
}

impl Tally {
    /// A second look after the same round replaces the first.
    pub(crate) fn record(&mut self, round: u32, heaps: &[Census<'_>], mut gauges: Readings) -> Result<(), Failure> {
        let all = || heaps.iter().flat_map(|census| census.places.all.iter().map(move |place| (census, place)));
        self.instances.record(round, all().map(|(_, place)| (place.key, place.instances)));
        if heaps.iter().all(|census| census.suspected.is_empty()) {
            let wider_keys = |(census, place): (&Census<'_>, &Place)| {
                [census.places.type_key(place.type_id), place.loose_key].map(|key| (key, place.instances))
            };
            self.totals.record(round, all().flat_map(wider_keys));
            self.bytes.record(round, all().map(|(_, place)| (place.key, place.bytes)));
            let entries: Vec<_> = heaps.iter().map(Census::entries).collect::<Result<_, _>>()?;
            self.entries.record(round, entries.into_iter().flatten());
            gauges.extend(heaps.iter().flat_map(Census::loaded_code));
        } else {
            let of_suspects = all().flat_map(|(census, place)| {
                let suspects = (0..).zip(&census.suspected).filter(|(_, types)| types.contains(&place.type_id));
                suspects.map(|(index, _)| (index, place.instances))
            });
            self.totals.record(round, of_suspects);
        }
        self.gauges.record(round, gauges);

        let samples = || heaps.iter().map(|census| &census.places.sample);
        self.objects_reachable.set(round, samples().map(|sample| sample.objects_reachable).sum());
        self.bytes_reachable.set(round, samples().map(|sample| sample.bytes_reachable).sum());
        for mut source in samples().rev().map(|sample| sample.source.clone()) {
            if let Some(earlier) = self.source.take() {
                source.paused_ms = source.paused_ms.into_iter().chain(earlier.paused_ms).reduce(|a, b| a + b);
                source.limitations.extend(earlier.limitations);
            }
            source.limitations.sort();
            source.limitations.dedup();
            self.source = Some(source);
        }
        Ok(())
    }
}
