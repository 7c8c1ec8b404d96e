//! The roots that the collector keeps itself: handles, and the finalizer queue.

use super::sos::GENERATIONS;
use super::{Answer, Host, RootList, unreadable};
use crate::dotnet::protocol::RootSource;
use crate::memory::Memory;

/// Every `HandleType` but the weak ones, which are 0, 1, 9 and 10. Higher ones are the table's own data.
const HOLDING_HANDLES: [u32; 7] = [2, 3, 4, 5, 6, 7, 8];
const DEPENDENT_HANDLE: u32 = 6;
const MAX_QUEUED: u64 = 1 << 28;

impl Host {
    pub(super) fn add_handles(&self, roots: &mut RootList) -> Answer<()> {
        self.with_all_tables(|| {
            self.sos.handles(&HOLDING_HANDLES, |handle| {
                let object: u64 =
                    self.target.read(handle.handle).ok_or_else(|| unreadable("a handle", handle.handle))?;
                if handle.kind != DEPENDENT_HANDLE {
                    roots.add(object, RootSource::Handle(handle.kind));
                } else if object != 0 && handle.secondary != 0 {
                    roots.set.dependents.push((object, handle.secondary));
                }
                Ok(())
            })
        })?;
        // Every runtime has some, and a damaged table looks empty.
        if roots.set.roots.is_empty() { Err("found no handles at all".to_owned()) } else { Ok(()) }
    }

    pub(super) fn add_finalizer_queues(&self, roots: &mut RootList) -> Answer<()> {
        for heap in self.heaps()? {
            let ends = self.sos.finalizer_list(heap)?;
            let (start, end) = (ends[GENERATIONS - 1], ends[GENERATIONS + 1]);
            let count = Some(end.wrapping_sub(start) / 8).filter(|&count| count < MAX_QUEUED);
            let queue = count.and_then(|count| self.target.read_vec::<u64>(start, count as usize));
            for object in queue.ok_or_else(|| unreadable("a finalizer queue", start))? {
                roots.add(object, RootSource::FinalizerQueue);
            }
        }
        Ok(())
    }
}
