//! A run's three files, which are private, and never replace another's or go through a link.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use firsthand_record::run::Report;
use firsthand_record::{Classification, Failure, Stage};
use firsthand_sys::files::{
    create_private_file, create_private_folders, is_marked_in_use, leads_to, mark_in_use, plain_file,
};
use firsthand_sys::paths;
use tempfile::NamedTempFile;

use crate::refusal;

pub(crate) const EXTENSIONS: [&str; 3] = ["json", "stdout", "stderr"];

/// Where the files of a run will be.
pub(crate) struct Place {
    folder: PathBuf,
    run_id: String,
    /// Those made for this run, deepest first.
    new_folders: Vec<PathBuf>,
}

/// The files of a run whose id has been claimed.
pub(crate) struct Artifacts {
    place: Place,
    /// It is locked for as long as the run lasts.
    report: Artifact,
    pub(crate) streams: [Artifact; 2],
}

pub(crate) struct Artifact {
    path: PathBuf,
    file: File,
    /// How much has been written, or why no more can be.
    written: io::Result<u64>,
}

impl Place {
    pub(crate) fn prepare(given: &Path, run_id: &str) -> Result<Self, Failure> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && folder.symlink_metadata().is_err();
        let new_folders: Vec<_> = given.ancestors().take_while(is_missing).map(Path::to_owned).collect();
        let mut place = Self { folder: given.to_owned(), run_id: run_id.to_owned(), new_folders };
        place.folder = match create_private_folders(given).and_then(|()| paths::real(given)) {
            Ok(folder) if folder.to_str().is_some() => folder,
            Ok(_) => return Err(place.refuse(&io::Error::other("a report cannot name a path that is not UTF-8"))),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Err(place.refuse(&io::Error::other("it is not a directory")));
            }
            Err(error) => return Err(place.refuse(&error)),
        };
        Ok(place)
    }

    /// Those of the report, standard output and standard error.
    pub(crate) fn paths(&self) -> [PathBuf; 3] {
        EXTENSIONS.map(|extension| self.folder.join(format!("{}.{extension}", self.run_id)))
    }

    /// Of all who claim one id, one succeeds. The report appears whole, and is what stays if we are killed.
    pub(crate) fn claim(self, unfinished: &Report) -> Result<Artifacts, Failure> {
        let mut created = Vec::new();
        match self.create_files(unfinished, &mut created) {
            Ok([report, streams @ ..]) => Ok(Artifacts { place: self, report, streams }),
            Err(error) => {
                created.iter().rev().for_each(|file| drop(fs::remove_file(file)));
                Err(self.refuse(&error))
            }
        }
    }

    fn create_files(&self, unfinished: &Report, created: &mut Vec<PathBuf>) -> io::Result<[Artifact; 3]> {
        let paths = self.paths();
        // Not what makes the claim exclusive, but it spares the folder a draft.
        if paths.iter().any(|path| path.symlink_metadata().is_ok()) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let [report, stdout, stderr] = paths;
        let mut keep = |file: File, path: PathBuf| {
            created.push(path.clone());
            Artifact { written: file.metadata().map(|file| file.len()), path, file }
        };
        Ok([
            keep(self.draft(unfinished)?.persist_noclobber(&report)?, report),
            keep(create_private_file(&stdout)?, stdout),
            keep(create_private_file(&stderr)?, stderr),
        ])
    }

    fn draft(&self, report: &Report) -> io::Result<NamedTempFile> {
        let draft = tempfile::Builder::new()
            .prefix(&format!("{}.draft", self.run_id))
            .make_in(&self.folder, create_private_file)?;
        // Where there are no locks, only pruning is the worse for it.
        let _ = mark_in_use(draft.as_file());
        draft.as_file().write_all((serde_json::to_string_pretty(report)? + "\n").as_bytes())?;
        Ok(draft)
    }

    fn refuse(&self, error: &io::Error) -> Failure {
        self.new_folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
        let folder = self.folder.display();
        if error.kind() == ErrorKind::AlreadyExists {
            let detail =
                format!("refusing to overwrite artifacts: the run id {} already exists in {folder}", self.run_id);
            return refusal(detail, "choose another run id");
        }
        refusal(
            format!("cannot write artifacts in {folder}: {error}"),
            "they need a folder that you may write to, with room",
        )
    }
}

impl Artifacts {
    pub(crate) fn finish(self, report: &Report) -> Result<(), Failure> {
        // If the command removed our claim, the name may be another run's by now.
        self.report.verify()?;
        let Artifact { path, file, .. } = self.report;
        let draft = self.place.draft(report);
        // Windows does not replace a file that is open. By now the draft has the run's lock.
        drop(file);
        draft.and_then(|draft| Ok(draft.persist(&path)?)).map(drop).map_err(|error| unwritable(&path, &error))
    }
}

impl Artifact {
    /// A failure is kept for [`Self::verify`], so that it does not cut the command off halfway.
    pub(crate) fn append(&mut self, bytes: &[u8]) {
        if let Ok(length) = self.written {
            self.written = self.file.write_all(bytes).map(|()| length + bytes.len() as u64);
        }
    }

    /// Checks that all was written, and that the path still leads to it.
    pub(crate) fn verify(&self) -> Result<(), Failure> {
        let length = *self.written.as_ref().map_err(|error| unwritable(&self.path, error))?;
        match self.path.symlink_metadata() {
            Ok(found) if found.len() == length && leads_to(&self.path, &found, &self.file).unwrap_or(false) => Ok(()),
            _ => Err(lost(format!("{} was removed or changed meanwhile", self.path.display()))
                .with_hint("keep artifacts where the command does not write or clean")),
        }
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    lost(format!("cannot write {}: {error}", path.display())).with_hint("make room there, and run it again")
}

fn lost(cause: String) -> Failure {
    Failure::error(Classification::OutputFailed, Stage::WriteRecord, format!("the evidence was not kept: {cause}"))
}

/// Whether the file is the report of a run that is still going.
pub(crate) fn is_in_use(path: &Path) -> bool {
    plain_file().read(true).open(path).is_ok_and(is_marked_in_use)
}
