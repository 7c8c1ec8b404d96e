//! The latest runs of each listed command and scenario, with the trees that they ran on.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use firsthand_record::verify::Kind;
use firsthand_record::{Failure, ReasonCode, Stage, Tree};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::sealed::{Condition, SealedFile, seal};
use crate::time::Moment;
use crate::{STATE_FOLDER, Workspace};

const FILE: &str = "evidence";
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

impl Subject {
    pub fn new(kind: Kind, name: &str, definition: &[u8]) -> Self {
        Self { kind, name: name.to_owned(), definition: Sha256::digest(definition).into() }
    }

    pub fn is_named_as(&self, other: &Self) -> bool {
        (self.kind, &self.name) == (other.kind, &other.name)
    }
}

impl Attempt {
    /// One that has just ended. None if it cannot be tied to a tree.
    pub fn new(subject: Subject, tree: &Tree, fault: Option<String>, report: Option<String>) -> Option<Self> {
        let Tree::Digested { before, after, changed, .. } = tree.clone() else { return None };
        Some(Self { subject, before, after, changed, ended: Moment::now(), fault, report })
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
        let file = SealedFile::open(&self.attempts_file());
        let (cause, hint) = match (file.condition, file.value()) {
            (Condition::Missing, _) => return Ok(Vec::new()),
            (_, Some(attempts)) => return Ok(attempts),
            (Condition::Newer, _) => ("was written by a newer firsthand", "upgrade firsthand"),
            _ => ("is damaged or unreadable", "run each requirement again, which starts it anew"),
        };
        let detail = format!("the evidence in {STATE_FOLDER} {cause}");
        Err(Failure::not_evaluated(ReasonCode::UnreadableState, Some(Stage::Prepare), detail).with_hint(hint))
    }

    /// Creates the state if there is none.
    pub fn keep_attempt(&self, attempt: Attempt) -> io::Result<()> {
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
        attempts.push(attempt);
        file.write(&seal(&attempts, 0), false)
    }

    fn attempts_file(&self) -> PathBuf {
        self.state_folder().join(FILE)
    }
}
