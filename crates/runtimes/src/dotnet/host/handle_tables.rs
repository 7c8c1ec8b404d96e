//! Showing the library every handle table of a server collector.
//!
//! From .NET 9 on, handles are spread over a table for each processor of the machine. The library
//! walks only as many tables as there are heaps in use, which is fewer under a CPU limit or when the
//! collector adapts to the load. The handles in the rest go missing with no error.

use memchr::memmem;

use super::{Answer, Host};
use crate::memory::{Memory, PAGE};

const MAX_TABLES: u64 = 4096;
const SEGMENT_BYTES: u64 = 1 << 16;
/// A type of handle that hardly any process has, so that listing them is quick.
const RARE_HANDLE: u32 = 8;

impl Host {
    /// Runs `work` while the library believes that there is a heap for each table.
    pub(super) fn with_all_tables<T>(&self, work: impl FnOnce() -> Answer<T>) -> Answer<T> {
        let gc = self.sos.gc()?;
        if gc.is_server == 0 {
            return work();
        }
        let tables = self.count_tables()?;
        if tables < gc.heap_count {
            return Err("could not find every table of handles".to_owned());
        }
        let address = self.find_heap_count(gc.heap_count)?;
        self.pretend(Some((address, tables)));
        let answer = work();
        self.pretend(None);
        answer
    }

    /// The list of tables has no symbol and no length. The library reads its first entry.
    fn count_tables(&self) -> Answer<u32> {
        let candidates = self.addresses_read_by(8, || self.sos.handles(&[RARE_HANDLE], |_| Ok(())))?;
        let length = |list: u64| {
            let mut tables = Vec::new();
            for table in (0..MAX_TABLES).map_while(|index| self.target.follow(list, 8 * index)) {
                if tables.contains(&table) || !self.is_table(table) {
                    break;
                }
                tables.push(table);
            }
            tables.len() as u32
        };
        Ok(candidates.into_iter().map(length).max().unwrap_or(0))
    }

    /// A table soon points to its first segment, whose header points back.
    fn is_table(&self, table: u64) -> bool {
        let points_back = |&segment: &u64| {
            let header = segment.is_multiple_of(SEGMENT_BYTES).then(|| self.target.read_vec(segment, PAGE as usize));
            header.flatten().is_some_and(|header| memmem::find(&header, &table.to_le_bytes()).is_some())
        };
        self.target.read::<[u64; 16]>(table).is_some_and(|words| words.iter().any(points_back))
    }

    /// It is the integer that the library reads and then reports.
    fn find_heap_count(&self, count: u32) -> Answer<u64> {
        let is_the_count = |&address: &u64| {
            self.target.read(address) == Some(count) && {
                self.pretend(Some((address, count + 1)));
                self.sos.gc().is_ok_and(|gc| gc.heap_count == count + 1)
            }
        };
        let found = self.addresses_read_by(4, || self.sos.gc().map(drop))?.into_iter().find(is_the_count);
        found.ok_or_else(|| "could not find the number of heaps, and so not all handles".to_owned())
    }

    /// The addresses from which `call` makes the library read exactly `size` bytes.
    fn addresses_read_by(&self, size: usize, call: impl FnOnce() -> Answer<()>) -> Answer<Vec<u64>> {
        self.pretend(None);
        self.target.reads.replace(Some(Vec::new()));
        let called = call();
        let reads = self.target.reads.take().unwrap_or_default();
        called.map(|()| reads.into_iter().filter(|&(_, length)| length == size).map(|(address, _)| address).collect())
    }

    fn pretend(&self, substitute: Option<(u64, u32)>) {
        self.target.substitute.set(substitute);
        self.sos.forget();
    }
}
