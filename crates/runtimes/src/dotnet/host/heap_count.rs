//! Showing the library every handle table of a server collector.
//!
//! There is a table for each heap that the collector could use. When it adapts to the load by using
//! fewer, the library walks only that many tables, and the handles in the rest go missing.

use super::{Answer, Host};
use crate::memory::Memory;

/// What the collector writes over the regions of a heap that it has put out of use.
const DECOMMISSIONED: u64 = 0xdec0_dec0_dec0_dec0;
const MAX_HEAPS: u32 = 1024;

impl Host {
    /// Runs `work` while the library believes that all heaps are in use.
    pub(super) fn with_all_heaps<T>(&self, work: impl FnOnce() -> Answer<T>) -> Answer<T> {
        let gc = self.sos.gc()?;
        if gc.is_server == 0 {
            return work();
        }
        let address = self.find_heap_count(gc.heap_count)?;
        let has_idle_heap = |index: u32| {
            self.pretend(Some((address, index + 1)));
            let heaps = self.sos.server_heaps(index + 1).unwrap_or_default();
            // What follows the end of the list is not a heap, or one that came before.
            heaps.split_last().is_some_and(|(&last, others)| {
                !others.contains(&last)
                    && self.sos.generations(Some(last)).is_ok_and(|all| all[0].first_segment == DECOMMISSIONED)
            })
        };
        let total = (gc.heap_count..MAX_HEAPS).find(|&index| !has_idle_heap(index)).unwrap_or(MAX_HEAPS);
        self.pretend(Some((address, total)));
        let answer = work();
        self.pretend(None);
        answer
    }

    /// The count has no symbol. It is the integer that the library reads and then reports.
    fn find_heap_count(&self, count: u32) -> Answer<u64> {
        self.pretend(None);
        self.target.integer_reads.replace(Some(Vec::new()));
        self.sos.gc()?;
        let candidates = self.target.integer_reads.take().unwrap_or_default();
        let is_the_count = |&address: &u64| {
            self.pretend(Some((address, count + 1)));
            self.sos.gc().is_ok_and(|gc| gc.heap_count == count + 1)
        };
        let found =
            candidates.into_iter().filter(|&address| self.target.read(address) == Some(count)).find(is_the_count);
        found.ok_or_else(|| "could not find the number of heaps, and so not all handles".to_owned())
    }

    fn pretend(&self, substitute: Option<(u64, u32)>) {
        self.target.substitute.set(substitute);
        self.sos.forget();
    }
}
