//! The latest runs of each listed command and scenario, with the trees that they ran on.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use firsthand_record::verify::{Kind, TestCounts};
use firsthand_record::{Failure, ReasonCode, Stage};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::Scope;
use crate::root::create_private_folder;
use crate::sealed::{Condition, SealedFile, seal};
use crate::time::Moment;
use crate::{STATE_FOLDER, Workspace, digest};

const FILE: &str = "evidence";
const ACCEPTED_FILE: &str = "accepted";
pub(crate) const DETAILS_FOLDER: &str = "details";
/// Going back to an earlier tree brings its evidence back, for this many runs.
const MAX_OF_A_SUBJECT: usize = 20;
const MAX_ATTEMPTS: usize = 2000;
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_SCENARIO_BYTES: u64 = 2 << 20;

/// A command or scenario, as it is defined at some moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub kind: Kind,
    /// A command's id, or a scenario's path as the config has it.
    pub name: String,
    pub definition: [u8; 32],
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub subject: Subject,
    /// The digests of the tree.
    pub before: String,
    pub after: String,
    pub changed: Vec<String>,
    pub ended: Moment,
    /// What happened, unless it was clean.
    pub fault: Option<String>,
    pub report: Option<String>,
}

/// What else is known of an attempt. It has a file of its own, since it can name thousands of tests.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    pub took_ms: u64,
    pub tests: Option<TestReport>,
}

/// What a test runner said of its own run.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestReport {
    pub counts: TestCounts,
    /// The names of the tests that ran, and of those that were skipped, where the runner gives them.
    pub ran: Vec<String>,
    pub skipped: Vec<String>,
}

impl Attempt {
    fn details_name(&self) -> String {
        format!("{:016x}", digest(&[&self.subject.name, &self.after, &self.ended.0.to_string()]))
    }
}

impl Subject {
    pub fn new(kind: Kind, name: &str, definition: &[u8]) -> Self {
        Self { kind, name: name.to_owned(), definition: Sha256::digest(definition).into() }
    }

    pub fn is_named_as(&self, other: &Self) -> bool {
        (self.kind, &self.name) == (other.kind, &other.name)
    }
}

impl Workspace {
    /// A scenario that the config lists under that path.
    pub fn scenario(&self, listed: &Path) -> io::Result<Subject> {
        let (path, mut bytes) = (self.root().join(listed), Vec::new());
        if !fs::metadata(&path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        fs::File::open(path)?.take(MAX_SCENARIO_BYTES).read_to_end(&mut bytes)?;
        Ok(Subject::new(Kind::Leak, &listed.to_string_lossy(), &bytes))
    }

    /// The oldest first.
    pub fn attempts(&self) -> Result<Vec<Attempt>, Failure> {
        let _unchanging = self.has_state().then(|| self.lock_state(PATIENCE));
        Ok(self
            .read_sealed(FILE, "the evidence", "run each requirement again, which starts it anew")?
            .unwrap_or_default())
    }

    /// Creates the state if there is none.
    pub(crate) fn keep_attempt(&self, attempt: Attempt, details: &Details) -> io::Result<()> {
        let state = self.lock_state(PATIENCE);
        state.writable()?;
        let mut file = SealedFile::open(&self.attempts_file());
        if file.condition == Condition::Newer {
            return Err(io::Error::other("it was written by a newer firsthand"));
        }
        let mut attempts: Vec<Attempt> = file.value().unwrap_or_default();
        let is_earlier = |earlier: &Attempt| earlier.subject.is_named_as(&attempt.subject);
        let excess = attempts.iter().filter(|earlier| is_earlier(earlier)).count().saturating_sub(MAX_OF_A_SUBJECT - 1);
        attempts.extract_if(.., |earlier| is_earlier(earlier)).take(excess).for_each(drop);
        attempts.drain(..attempts.len().saturating_sub(MAX_ATTEMPTS - 1));
        let folder = self.state_folder().join(DETAILS_FOLDER);
        create_private_folder(&folder)?;
        SealedFile::open(&folder.join(attempt.details_name())).write(&seal(details, 0), false)?;
        attempts.push(attempt);
        file.write(&seal(&attempts, 0), false)?;
        let kept: HashSet<OsString> = attempts.iter().map(|attempt| attempt.details_name().into()).collect();
        let forgotten = fs::read_dir(folder)?.flatten().filter(|entry| !kept.contains(&entry.file_name()));
        forgotten.for_each(|entry| drop(fs::remove_file(entry.path())));
        Ok(())
    }

    pub fn details_of(&self, attempt: &Attempt) -> Option<Details> {
        SealedFile::open(&self.state_folder().join(DETAILS_FOLDER).join(attempt.details_name())).value()
    }

    /// What the config says that it depends on.
    pub fn scope_of(&self, subject: &Subject) -> Option<&Scope> {
        let config = self.config().ok()?;
        let is_its_id = |id: &str| match config.scenario(id) {
            Some(path) => subject.kind == Kind::Leak && path == Path::new(&subject.name),
            None => subject.kind == Kind::Run && id == subject.name,
        };
        config.stop.paths.iter().find(|(id, _)| is_its_id(id)).map(|(_, scope)| scope)
    }

    /// The checks that later ones are compared with. `verify` owns their layout.
    pub fn accepted<T: DeserializeOwned>(&self) -> Result<Option<T>, Failure> {
        self.read_sealed(ACCEPTED_FILE, "the accepted state of the checks", "have a person run `firsthand accept`")
    }

    /// It replaces the file whole, since a torn one would lose what nothing else has.
    pub fn keep_accepted(&self, accepted: &impl Serialize) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.create_state()?)?;
        io::Write::write_all(&mut file, &seal(accepted, 0))?;
        file.persist(self.state_folder().join(ACCEPTED_FILE))
            .map(|_| self.refresh_backup())
            .map_err(|failed| failed.error)
    }

    fn read_sealed<T: DeserializeOwned>(&self, name: &str, what: &str, remedy: &str) -> Result<Option<T>, Failure> {
        let file = SealedFile::open(&self.state_folder().join(name));
        let (cause, hint) = match (file.condition, file.value()) {
            (Condition::Missing, _) => return Ok(None),
            (_, Some(value)) => return Ok(Some(value)),
            (Condition::Newer, _) => ("was written by a newer firsthand", "upgrade firsthand"),
            _ => ("is damaged or unreadable", remedy),
        };
        let detail = format!("{what} in {STATE_FOLDER} {cause}");
        Err(Failure::not_evaluated(ReasonCode::UnreadableState, Some(Stage::Prepare), detail).with_hint(hint))
    }

    fn attempts_file(&self) -> PathBuf {
        self.state_folder().join(FILE)
    }
}
