//! A heap file is read as the commands read it, and then asked all that they ask.

use std::hint::black_box;

use firsthand_heap::{self as heap, CensusQuery, DupsQuery, Graph, Places, Profile, Progress, RootsQuery, Survey};
use firsthand_record::Failure;
use firsthand_runtimes::{Options, Question, Target, examine};

use crate::jail;

/// Each costs a search of the heap.
const TYPES_TRACED: usize = 2;

struct Everything;

impl Question for Everything {
    type Answer = ();

    fn ask(&self, graph: &impl Graph, progress: &dyn Progress) -> Result<(), Failure> {
        heap::census(graph, &CensusQuery { top: 5, limits: Vec::new() }, progress)?;
        for node in (0..graph.node_count()).rev().step_by(3).take(TYPES_TRACED) {
            let type_name = graph.types()[graph.type_of(node as heap::NodeId) as usize].name.clone();
            black_box(graph.locate(&type_name));
            // A name can be ambiguous, which says nothing against the heap.
            black_box(heap::roots(graph, &RootsQuery { type_name, sample: 3, max_hops: 4 }, progress).ok());
        }
        let survey = Survey::of(graph, progress)?;
        heap::suspects(&survey, 5)?;
        heap::dups(&survey, &DupsQuery { min_wasted_bytes: 0, top: 5, shows_values: true })?;
        heap::picture(&survey)?;
        black_box((Profile::of(&survey), Places::of(&survey, |_| true)?));
        Ok(())
    }
}

pub fn read(input: &[u8]) -> bool {
    let options = Options { helper: "/no-helper".into(), debugging_library: None, force: false };
    examine(&Target::Dump(jail::write("/heap", input).into()), &options, &(), &Everything).is_ok()
}
