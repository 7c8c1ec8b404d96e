//! An attempt that is under way.
//!
//! It is marked before it starts, so that one whose result is lost cannot leave an earlier pass standing.
//! The mark is an empty file, which needs no lock and no room on the disk.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io};

use firsthand_record::{Classification, Failure, ReasonCode, Stage, Tree};

use crate::root::private_file;
use crate::time::Moment;
use crate::{Attempt, Details, STATE_FOLDER, Snapshot, Subject, TestReport, Workspace, digest};

const MARK_PREFIX: &str = "unfinished-";
const MAX_NAMED: usize = 10;
const STORING_HINT: &str = "check that .firsthand is a folder of yours, and that its disk has room";

pub struct Attempting {
    /// Where it runs, and the tree there as it began.
    before: Result<(Workspace, Snapshot), Failure>,
    /// The commit that a separate checkout is of.
    stands_for: Option<Snapshot>,
    /// Each with whether this attempt made its mark.
    subjects: Vec<(Workspace, Subject, bool)>,
    started: Instant,
}

/// It has ended, and is still to be kept.
pub struct Attempted {
    attempting: Attempting,
    after: Result<Snapshot, Failure>,
    took_ms: u64,
}

impl Workspace {
    /// Whether an attempt on that tree has begun and has no stored result.
    pub fn has_unfinished_attempt(&self, subject: &Subject, tree: &str) -> bool {
        self.mark_of(subject, tree).symlink_metadata().is_ok()
    }

    fn mark_of(&self, subject: &Subject, tree: &str) -> PathBuf {
        self.state_folder().join(format!("{MARK_PREFIX}{:016x}", digest(&[&subject.name, tree])))
    }

    /// False if the mark was there.
    fn mark(&self, subject: &Subject, tree: &str) -> io::Result<bool> {
        self.create_state()?;
        match private_file().create_new(true).open(self.mark_of(subject, tree)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            created => created.map(|_| true),
        }
    }

    fn requires(&self, subject: &Subject) -> bool {
        let is_it = |id: &String| {
            *id == subject.name || self.config().is_ok_and(|config| config.scenario(id) == Some(subject.name.as_ref()))
        };
        self.config().is_ok_and(|config| config.stop.require.iter().any(is_it))
    }
}

impl Attempting {
    /// `folder` is where it runs, and is absolute with no links in it. `subjects` are what it counts as, and where.
    pub fn begin(
        folder: &Path,
        subjects: Vec<(Workspace, Subject)>,
        stands_for: Option<Snapshot>,
    ) -> Result<Self, Failure> {
        let place = Workspace::find(folder).unwrap_or_else(|| Workspace::at(folder));
        let before = place.snapshot().map(|before| (place, before));
        let mut attempting = Self { before, stands_for, subjects: Vec::new(), started: Instant::now() };
        for (workspace, subject) in subjects {
            let Some(tree) = attempting.tree_for(&workspace, &subject) else { continue };
            let has_passed =
                |attempt: &Attempt| attempt.subject == subject && attempt.after == tree && attempt.fault.is_none();
            let marked = workspace.mark(&subject, &tree);
            if let Err(error) = &marked
                && workspace.attempts().is_ok_and(|earlier| earlier.iter().any(has_passed))
            {
                attempting.withdraw();
                let detail = format!("nothing was run, since a failure could not be stored in {STATE_FOLDER}: {error}");
                return Err(Failure::not_evaluated(ReasonCode::UnreadableState, Some(Stage::Prepare), detail)
                    .with_hint(STORING_HINT));
            }
            attempting.subjects.push((workspace, subject, marked.unwrap_or(false)));
        }
        Ok(attempting)
    }

    /// The digest that it is evidence of.
    fn tree_for(&self, workspace: &Workspace, subject: &Subject) -> Option<String> {
        let (place, before) = self.before.as_ref().ok()?;
        let scoped = match &self.stands_for {
            Some(commit) => commit.for_subject(workspace, subject),
            None => before.for_subject(place, subject),
        };
        Some(scoped.digest().to_owned())
    }

    /// For one that was interrupted, or never started. It says nothing of the tree.
    pub fn withdraw(&self) {
        for (workspace, subject, _) in self.subjects.iter().filter(|(.., has_marked)| *has_marked) {
            let _ = self.tree_for(workspace, subject).map(|tree| fs::remove_file(workspace.mark_of(subject, &tree)));
        }
    }

    pub fn end(self) -> Attempted {
        let took_ms = self.started.elapsed().as_millis() as u64;
        let after =
            self.before.as_ref().map_err(Failure::clone).and_then(|(place, before)| place.snapshot_after(Some(before)));
        Attempted { attempting: self, after, took_ms }
    }
}

impl Attempted {
    pub fn tree(&self) -> Tree {
        match (&self.attempting.before, &self.after) {
            (Ok((_, before)), Ok(after)) => Tree::Digested {
                before: before.digest().to_owned(),
                after: after.digest().to_owned(),
                files: after.file_count(),
                changed: changed(before, after),
            },
            (Err(failure), _) | (_, Err(failure)) => Tree::Unknown { unknown: failure.detail().to_owned() },
        }
    }

    /// The files of the tree as it ended, by their absolute paths.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.after.iter().flat_map(Snapshot::absolute_paths)
    }

    pub fn withdraw(&self) {
        self.attempting.withdraw();
    }

    /// `fault` says what happened, unless it was clean. It fails only for something that is required.
    pub fn keep(self, fault: Option<String>, report: Option<String>, tests: Option<TestReport>) -> Result<(), Failure> {
        let Self { attempting, after, took_ms } = self;
        let (Ok((place, before)), Ok(after)) = (&attempting.before, after) else { return Ok(()) };
        let (details, mut outcome) = (Details { took_ms, tests }, Ok(()));
        for (workspace, subject, _) in &attempting.subjects {
            let Some(tree) = attempting.tree_for(workspace, subject) else { continue };
            let after = after.for_subject(place, subject);
            let changed = changed(&before.for_subject(place, subject), &after);
            let trees = [tree.clone(), if changed.is_empty() { tree } else { after.digest().to_owned() }];
            let [before, after] = trees.clone();
            let (fault, report) = (fault.clone(), report.clone());
            let attempt =
                Attempt { subject: subject.clone(), before, after, changed, ended: Moment::now(), fault, report };
            match workspace.keep_attempt(attempt, &details) {
                Ok(()) => drop(fs::remove_file(workspace.mark_of(subject, &trees[0]))),
                Err(error) => {
                    // Another attempt may have removed the mark meanwhile.
                    trees.iter().for_each(|tree| drop(workspace.mark(subject, tree)));
                    if workspace.requires(subject) {
                        let detail = format!("its result could not be stored in {STATE_FOLDER}: {error}");
                        outcome = Err(Failure::error(Classification::OutputFailed, Stage::WriteRecord, detail)
                            .with_hint(STORING_HINT));
                    }
                }
            }
        }
        outcome
    }
}

fn changed(before: &Snapshot, after: &Snapshot) -> Vec<String> {
    after.changed_since(before).take(if after.digest() == before.digest() { 0 } else { MAX_NAMED }).collect()
}
