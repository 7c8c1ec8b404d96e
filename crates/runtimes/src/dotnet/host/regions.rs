//! Where the objects are.

use rustc_hash::FxHashSet;

use super::{Answer, Host};
use crate::dotnet::protocol::{AllocationGap, Regions};

/// The collector keeps room for one free object past the limit of each allocation context.
const MIN_OBJECT_BYTES: u64 = 24;
const MAX_REGION_BYTES: u64 = 1 << 40;
/// `TS_Dead` and `TS_Unstarted`.
const NOT_RUNNING: u32 = 0x800 | 0x400;

impl Host {
    pub(super) fn regions(&mut self) -> Answer<Option<Regions>> {
        if self.sos.gc()?.is_walkable == 0 {
            return Ok(None);
        }
        let mut gaps = Vec::new();
        let mut add_gap = |start: u64, limit: u64, is_in_use| {
            if start != 0 {
                gaps.push(AllocationGap { addresses: start..limit.saturating_add(MIN_OBJECT_BYTES), is_in_use });
            }
        };
        let (start, limit) = self.sos.shared_allocation()?;
        add_gap(start, limit, true);

        self.threads.clear();
        let mut seen = FxHashSet::default();
        let mut address = self.sos.first_thread()?;
        while address != 0 && seen.insert(address) {
            let thread = self.sos.thread(address)?;
            add_gap(thread.allocation_start, thread.allocation_limit, thread.is_cooperative != 0);
            if thread.state & NOT_RUNNING == 0 {
                self.threads.push((address, thread));
            }
            address = thread.next;
        }

        let mut ranges = Vec::new();
        for heap in self.heaps()? {
            let details = self.sos.heap_details(heap)?;
            for generation in self.sos.generations(heap)? {
                add_gap(generation.allocation_start, generation.allocation_limit, false);
                // With segments instead of regions, several generations share one list.
                let mut address = generation.first_segment;
                while address != 0 && seen.insert(address) {
                    let segment = self.sos.segment(address)?;
                    let end = if address == details.ephemeral_segment { details.allocated } else { segment.allocated };
                    if end != segment.start {
                        ranges.push(segment.start..end);
                    }
                    address = segment.next;
                }
            }
        }

        ranges.sort_by_key(|range| range.start);
        gaps.sort_by_key(|gap| gap.addresses.start);
        let is_sound = |range: &std::ops::Range<u64>| {
            (range.start | range.end).is_multiple_of(8)
                && range.start < range.end
                && range.end - range.start < MAX_REGION_BYTES
        };
        if ranges.is_empty() || !ranges.iter().all(is_sound) || !ranges.is_sorted_by(|a, b| a.end <= b.start) {
            return Err("describes regions of the heap that cannot exist".to_owned());
        }
        // A thread that is taking new space has written only one end of its context.
        if !gaps.iter().all(|gap| is_sound(&gap.addresses)) {
            return Ok(None);
        }
        Ok(Some(Regions { ranges, gaps, free_method_table: self.sos.globals()?.free }))
    }

    /// The heaps in use. The workstation collector has one, without an address.
    pub(super) fn heaps(&self) -> Answer<Vec<Option<u64>>> {
        let gc = self.sos.gc()?;
        Ok(if gc.is_server == 0 {
            vec![None]
        } else {
            self.sos.server_heaps(gc.heap_count)?.into_iter().map(Some).collect()
        })
    }
}
