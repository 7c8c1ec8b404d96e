//! All of the .NET reader that needs no debugging library, for the crate in `fuzz`.

use std::hint::black_box;
use std::ops::Range;
use std::path::Path;

use firsthand_heap::{NodeId, Piece, Scan};

use super::identify::Runtime;
use super::index::Region;
use super::pdb::Pdb;
use super::protocol::{AllocationGap, Regions};
use super::scan::Scanner;
use super::{type_names, walk};
use crate::dump::MemoryDump;
use crate::{Target, content};

pub fn identify_runtime(path: &Path) -> bool {
    let Some(dump) = content::open(path).ok().and_then(|file| MemoryDump::parse(file).ok()) else { return false };
    Runtime::find(&Target::Dump(path.into()), &dump, &dump.mappings).is_ok_and(|runtime| runtime.version().is_some())
}

/// Offsets in `memory` are addresses. The ranges and gaps are as sound as the library's host makes sure they are.
pub fn walk_objects(memory: &[u8], ranges: Vec<Range<u64>>, gaps: &[(Range<u64>, bool)], free: u64) -> bool {
    let placed = ranges.iter().map(|range| Region { addresses: range.clone(), position: range.start as usize });
    let placed = placed.collect();
    let gaps = gaps.iter().cloned().map(|(addresses, is_in_use)| AllocationGap { addresses, is_in_use }).collect();
    let regions = Regions { ranges, gaps, free_method_table: free };
    let Ok(objects) = walk::walk(memory, placed, &regions, &memory, &()) else { return false };
    black_box(
        regions
            .ranges
            .iter()
            .flat_map(|range| [range.start, range.end - 1])
            .filter_map(|at| objects.containing(at))
            .max(),
    );

    let (scanner, mut found) = (Scanner::new(&objects, vec![None; objects.layouts.len()]), Scan::default());
    let nodes: Vec<_> = (0..objects.index.node_count() as NodeId).map(Piece::first_of).collect();
    scanner.scan(&objects, &nodes, &mut found).is_ok()
        && scanner.scan(&objects, &std::mem::take(&mut found.rest), &mut found).is_ok()
}

pub fn read_pdb(assembly: &Path, methods: &[u32]) -> bool {
    Pdb::of(assembly).and_then(|pdb| pdb.earliest(methods)).is_some()
}

pub fn read_name(raw: &str) -> bool {
    let name = type_names::of_type(raw);
    black_box((type_names::of_field(raw), type_names::of_method(raw), type_names::without_arguments(&name)));
    black_box((type_names::maker(&name), type_names::role(&name)));
    !name.is_empty()
}
