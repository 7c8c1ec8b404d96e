//! What was decided and done, a line of JSON each. It is only ever appended to, and the hook never reads it.

use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::time::Duration;

use firsthand_record::gate::{Entry, Event, Log};
use serde_json::Value;

use crate::root::private_file;
use crate::time::Moment;
use crate::{State, Workspace};

/// The older and the current. When that is full, it takes the older one's place.
const FILES: [&str; 2] = ["journal.1.jsonl", "journal.jsonl"];
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_RECORD_BYTES: usize = 32 << 10;
const ENVELOPE: [&str; 4] = ["schema", "execution", "collector", "verdict"];

impl State {
    pub fn journal(&self, event: Event, now: Moment) -> io::Result<()> {
        if self.folder.is_symlink() {
            return Err(ErrorKind::NotADirectory.into());
        }
        let [older, current] = FILES.map(|name| self.folder.join(name));
        let mut file = private_file().append(true).create(true).open(&current)?;
        let length = file.metadata()?.len();
        // A line that a full disk cut short must not swallow this one.
        let mut last = [b'\n'];
        firsthand_sys::files::read_at(&file, &mut last, length.saturating_sub(1))?;
        let line = serde_json::to_string(&Entry { time: now.to_string(), event })?;
        file.write_all(format!("{}{line}\n", if last == [b'\n'] { "" } else { "\n" }).as_bytes())?;
        if length > MAX_FILE_BYTES && self.writable().is_ok() { fs::rename(current, older) } else { Ok(()) }
    }

    /// The last `limit` entries that `is_wanted` picks.
    pub fn log(&self, limit: usize, is_wanted: impl Fn(&Entry) -> bool) -> io::Result<Log> {
        let mut log = Log { entries: Vec::new(), unlisted: 0, damaged_lines: 0 };
        for name in FILES {
            let file = match private_file().write(false).open(self.folder.join(name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened?,
            };
            for line in BufReader::new(file).split(b'\n') {
                match serde_json::from_slice(&line?) {
                    Ok(entry) => log.entries.extend(Some(entry).filter(&is_wanted)),
                    Err(_) => log.damaged_lines += 1,
                }
            }
        }
        log.unlisted = log.entries.drain(..log.entries.len().saturating_sub(limit)).count() as u64;
        Ok(log)
    }
}

impl Workspace {
    /// Adds a command's record to the journal, if the workspace has state.
    pub fn journal_record(&self, record: impl FnOnce() -> Option<Value>, is_private: bool) -> io::Result<()> {
        let Some(Value::Object(mut keys)) = self.has_state().then(record).flatten() else { return Ok(()) };
        if let Some(Value::Object(observations)) = keys.get_mut("observations") {
            // A command's output is in its artifacts, and nowhere else.
            observations.retain(|key, _| !key.ends_with("_excerpt"));
        }
        if is_private || serde_json::to_string(&keys)?.len() > MAX_RECORD_BYTES {
            keys.retain(|key, _| ENVELOPE.contains(&key.as_str()));
        }
        let state = self.lock_state(Duration::from_secs(1));
        state.journal(Event::Ran { record: keys.into() }, Moment::now()).map(|()| self.refresh_backup())
    }
}
