//! A heap file is read as the commands read it, and then asked all that they ask.

use std::hint::black_box;
use std::sync::Arc;

use firsthand_heap::{self as heap, CensusQuery, DupsQuery, Heap, Profile, RootsQuery, ShowQuery, Subject, WasteQuery};
use firsthand_record::Failure;
use firsthand_runtimes::{Options, Target, open_and_ask};

use crate::jail;

/// Each costs a search of the heap.
const TYPES_TRACED: usize = 2;

fn ask_everything(opened: &Heap) -> Result<(), Failure> {
    let graph = opened.graph();
    heap::census(opened, &CensusQuery::default())?;
    for node in (0..graph.node_count() as heap::NodeId).rev().step_by(3).take(TYPES_TRACED) {
        let type_name = &graph.types()[graph.type_of(node) as usize].name;
        black_box(graph.locate(type_name));
        // A name can be ambiguous, which says nothing against the heap.
        black_box(heap::roots(opened, &RootsQuery { sample: 3, max_hops: 4, ..RootsQuery::of(type_name) }).ok());
    }
    for suspect in heap::suspects(opened, 5)?.suspects {
        let id = suspect.id.unwrap_or_default();
        black_box(heap::holders(opened, &Subject::Object(id.clone()), 5).ok());
        black_box(heap::show(opened, &ShowQuery { id, top: 5, shows_values: true }).ok());
    }
    black_box(heap::threads(opened, 5).ok());
    heap::waste(opened, &WasteQuery { min_wasted_bytes: 0, top: 5 })?;
    heap::dups(opened, &DupsQuery { min_wasted_bytes: 0, top: 5, shows_values: true })?;
    heap::picture(opened)?;
    black_box(heap::diff(&Profile::of(opened)?, opened, 5)?);
    Ok(())
}

pub fn read(input: &[u8]) -> bool {
    let options = Options { helper: "/no-helper".into(), debugging_library: None, force: false };
    open_and_ask(&Target::Dump(jail::write("/heap", input).into()), &options, Arc::new(()), ask_everything).is_ok()
}
