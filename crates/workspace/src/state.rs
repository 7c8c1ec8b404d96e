//! The state folder, held under its lock.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use firsthand_record::{Classification, Failure, ReasonCode, Stage};
use firsthand_sys::files::open_for_locking;

use crate::migration::LeasesV1;
use crate::sealed::{Condition, SealedFile, seal_version};
use crate::{Leases, STATE_FOLDER, Workspace};

/// Each has the whole table. One is written after the other, so a crash or damage leaves one whole.
const LEASE_FILES: [&str; 2] = ["leases", "leases.copy"];
const LEASES_VERSION: u8 = 2;

/// Without the lock it can still be read.
pub struct State {
    pub(crate) folder: PathBuf,
    lock: Result<File, String>,
}

/// The leases, and the files that they came from.
pub struct LeaseTable {
    pub leases: Leases,
    /// In the order of writing: the one that was read comes last.
    files: [SealedFile; 2],
    sequence: u64,
}

/// Waits up to `patience` for other processes. The lock lasts until the file is closed.
pub fn lock_folder(folder: &Path, patience: Duration) -> io::Result<File> {
    let (file, started) = (open_for_locking(folder)?, Instant::now());
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if started.elapsed() < patience => {
                thread::sleep((started.elapsed() / 4).clamp(Duration::from_micros(100), Duration::from_millis(5)));
            }
            Err(TryLockError::WouldBlock) => return Err(io::Error::other("another process keeps it locked")),
            locked => return locked.map(|()| file).map_err(io::Error::from),
        }
    }
}

impl Workspace {
    /// Creates the state if there is none, and waits up to `patience` for other processes.
    pub fn lock_state(&self, patience: Duration) -> State {
        let lock = self.create_state().and_then(|folder| lock_folder(&folder, patience));
        State { folder: self.state_folder(), lock: lock.map_err(|error| error.to_string()) }
    }

    /// Fails as a change to the leases would.
    pub fn check_state(&self) -> Result<(), Failure> {
        let state = self.lock_state(Duration::from_secs(5));
        state.writable().map_err(|error| unwritable(&error)).and(state.lease_table().map(drop))
    }

    /// Waits for no one, and creates nothing that was not there before a `git clean`.
    pub fn read_state(&self) -> State {
        self.has_state();
        State { folder: self.state_folder(), lock: Err("it was opened only to be read".to_owned()) }
    }

    /// The leases that were taken in the repository's other worktrees, and hold here too.
    ///
    /// Each is stored where it was taken, since a sandbox may let a command write nowhere else.
    pub fn leases_of_siblings(&self) -> impl Iterator<Item = (&Self, Leases)> {
        let leases = |sibling: &Self| Some(sibling.read_state().lease_table().ok()?.leases.repository_wide());
        self.siblings().iter().filter_map(move |sibling| Some((sibling, leases(sibling)?)))
    }
}

impl State {
    pub(crate) fn writable(&self) -> io::Result<()> {
        self.lock.as_ref().map(drop).map_err(|cause| io::Error::other(cause.clone()))
    }

    pub fn lease_table(&self) -> Result<LeaseTable, Failure> {
        // A reader without the lock can meet a writer in each file in turn.
        let attempts = if self.lock.is_ok() { 1 } else { 3 };
        (1..attempts).fold(self.read_leases(), |table, _| table.or_else(|_| self.read_leases()))
    }

    fn read_leases(&self) -> Result<LeaseTable, Failure> {
        let unreadable = |cause, hint| {
            let detail = format!("the leases in {STATE_FOLDER} {cause}");
            Err(Failure::not_evaluated(ReasonCode::UnreadableState, Some(Stage::Prepare), detail).with_hint(hint))
        };
        let mut files = LEASE_FILES.map(|name| SealedFile::open_up_to(&self.folder.join(name), LEASES_VERSION));
        if files[0].sequence() > files[1].sequence() {
            files.swap(0, 1);
        }
        let leases = match files.each_ref().map(|file| file.condition) {
            conditions if conditions.contains(&Condition::Newer) => {
                return unreadable("were written by a newer firsthand", "upgrade firsthand");
            }
            // The copy is made once the first file is whole, so none has ever been granted.
            [_, Condition::Missing] if !self.folder.is_file() => Some(Leases::default()),
            _ => files[1].migrated_value::<LeasesV1, _>(),
        };
        match leases {
            Some(leases) => Ok(LeaseTable { leases, sequence: files[1].sequence(), files }),
            None => unreadable(
                "are damaged or unreadable",
                "have a person run `firsthand lease reset`, then take them again",
            ),
        }
    }

    /// With `is_durable`, it also survives a loss of power.
    pub fn save(&self, table: &mut LeaseTable, is_durable: bool) -> Result<(), Failure> {
        let LeaseTable { leases, files: [first, second], sequence } = table;
        *sequence += 1;
        let sealed = seal_version(LEASES_VERSION, leases, *sequence);
        self.writable().and_then(|()| first.write(&sealed, is_durable)).map_err(|error| unwritable(&error))?;
        // The change has been made by now, and the next one mends this file first.
        let _ = second.write(&sealed, is_durable);
        if is_durable && first.condition == Condition::Missing {
            let _ = self.lock.as_ref().map(File::sync_all);
        }
        Ok(())
    }

    /// Forgets every lease, readable or not.
    pub fn reset_leases(&self) -> Result<(), Failure> {
        let remove = |name: &&str| match self.folder.join(name) {
            path if path.symlink_metadata().is_err() => Ok(()),
            path => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
        };
        self.writable().and_then(|()| LEASE_FILES.iter().try_for_each(remove)).map_err(|error| unwritable(&error))
    }
}

fn unwritable(error: &io::Error) -> Failure {
    Failure::error(Classification::OutputFailed, Stage::Perform, format!("cannot write to {STATE_FOLDER}: {error}"))
        .with_hint(format!("check that {STATE_FOLDER} is a folder of yours, and that its disk has room"))
}
