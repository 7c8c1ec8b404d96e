//! Class loaders and load contexts that should have been unloaded.

use firsthand_record::Failure;

use crate::paths::Tier;
use crate::search::Search;
use crate::{BitSet, Heap, Loader};

/// A loader is dead if the program has closed it, or if it is one of several copies and only its own classes keep it.
pub(super) fn dead_loaders(heap: &Heap) -> Result<Vec<Loader>, Failure> {
    let (graph, paths) = (heap.graph(), heap.paths()?);
    let mut loaders = graph.loaders();
    loaders.retain(|loader| (loader.is_closed || loader.is_copy) && paths.strongly_reached().contains(loader.node));
    if loaders.iter().all(|loader| loader.is_closed) {
        return Ok(loaders);
    }
    let open = loaders.iter().filter(|loader| !loader.is_closed);
    let classes = BitSet::of(graph.node_count(), open.flat_map(|loader| loader.classes.iter().copied()));
    let mut search = Search::new(graph, heap.progress());
    for tier in Tier::ALL {
        search.add_roots(tier);
        search.run_through(|word| word.bits & !classes.words[word.index as usize])?;
    }
    loaders.retain(|loader| loader.is_closed || !search.reached().contains(loader.node));
    Ok(loaders)
}
