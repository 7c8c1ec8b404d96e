//! What the file system says of a file, which stands for its content once the file has been left alone.

use std::fs::Metadata;
use std::hash::{Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use firsthand_sys::files::{self, Writers, mode, stamp_at};
use siphasher::sip::SipHasher13;

/// The longest that the clock of a file system stands still: one that keeps fractions of a second, and FAT.
const FINE_TICK: Duration = Duration::from_millis(50);
const COARSE_TICK: Duration = Duration::from_millis(2050);
/// Systems store a changed page within about half a minute, and the next write to it then sets the file's times.
const WRITEBACK: Duration = Duration::from_secs(120);

pub struct Stamp {
    pub key: u64,
    /// Unlike the time of modification, no program can set it.
    pub changed: SystemTime,
    tick: Duration,
}

impl Stamp {
    pub fn of(path: &Path, file: &Metadata) -> io::Result<Self> {
        let files::Stamp { identity: (_, number), changed } = stamp_at(path, file)?;
        let mut hasher = SipHasher13::new();
        (number, file.len(), mode(file).unwrap_or(0), file.modified().ok(), changed).hash(&mut hasher);
        let is_fine = changed.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() > 0);
        Ok(Self { key: hasher.finish(), changed, tick: if is_fine { FINE_TICK } else { COARSE_TICK } })
    }

    /// Whether a write after `moment` is certain to give another stamp. One in the same tick need not,
    /// and nor need one through a mapping that has been written to lately.
    pub fn is_settled(&self, moment: SystemTime, writers: Writers) -> bool {
        let quiet = if writers == Writers::None { self.tick } else { WRITEBACK };
        writers != Writers::Traceless && moment.duration_since(self.changed).is_ok_and(|age| age > quiet)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_stands_for_nothing_until_its_tick_is_over() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let stamp = Stamp::of(file.path(), &file.as_file().metadata().unwrap()).unwrap();
        let moments =
            [stamp.changed - FINE_TICK, stamp.changed, stamp.changed + stamp.tick, stamp.changed + 2 * stamp.tick];
        assert_eq!(moments.map(|moment| stamp.is_settled(moment, Writers::None)), [false, false, false, true]);
        let writers = [Writers::None, Writers::Possible, Writers::Traceless];
        assert_eq!(writers.map(|writers| stamp.is_settled(stamp.changed + WRITEBACK, writers)), [true, false, false]);
        assert_eq!(
            writers.map(|writers| stamp.is_settled(stamp.changed + 2 * WRITEBACK, writers)),
            [true, true, false]
        );
    }
}
