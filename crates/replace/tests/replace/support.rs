//! A root with one file in it, and what every run must satisfy.

use std::fs;
use std::path::PathBuf;

use firsthand_replace::adapter::{Adapter, Native};
use firsthand_replace::{Policy, Reason, Replacement, Request, digest, replace};
use tempfile::TempDir;

use crate::probe::Probe;

pub(crate) const TARGET: &str = "src/app.txt";
pub(crate) const OLD: &str = "former secret\n";
pub(crate) const NEW: &str = "the latest secret\n";
pub(crate) const MAX_BYTES: u64 = 200_000;

pub(crate) struct Scene {
    pub(crate) root: TempDir,
}

pub(crate) fn policy() -> Policy<'static> {
    Policy {
        targets: [("app".to_owned(), TARGET.to_owned())].into(),
        allows: &|path| !path.starts_with("unlisted"),
        max_bytes: MAX_BYTES,
        guard: &|_| Ok(None),
    }
}

pub(crate) fn by_path(path: &str) -> Request {
    Request::Path { path: path.into(), expected: digest(OLD.as_bytes()) }
}

impl Scene {
    pub(crate) fn new() -> Self {
        let scene = Self { root: tempfile::tempdir().unwrap() };
        scene.put(TARGET, OLD);
        scene
    }

    pub(crate) fn at(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    pub(crate) fn native(&self) -> Native {
        Native::beneath(self.root.path()).unwrap()
    }

    /// Through the adapter, which on Windows gives a file the DACL that a target needs.
    pub(crate) fn put(&self, path: &str, text: &str) {
        let ((folder, name), files) = (path.rsplit_once('/').unwrap_or(("", path)), self.native());
        fs::create_dir_all(self.at(folder)).unwrap();
        let file = files.create(&files.open_folder(folder).unwrap(), name).unwrap();
        files.write(&file, text.as_bytes()).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    /// The paths of the target's neighbours.
    pub(crate) fn litter(&self) -> Vec<String> {
        let entries = fs::read_dir(self.at("src")).unwrap();
        entries
            .map(|entry| format!("src/{}", entry.unwrap().file_name().display()))
            .filter(|path| path != TARGET)
            .collect()
    }

    pub(crate) fn probe<'a>(&self) -> Probe<'a> {
        Probe::new(self.root.path(), self.at("src"))
    }

    /// Every record reads back, and has no content and no absolute path.
    pub(crate) fn ask(&self, files: &impl Adapter, policy: &Policy, request: &Request, content: &[u8]) -> Replacement {
        let record = replace(files, policy, request, content);
        let json = serde_json::to_string(&record).unwrap();
        assert_eq!(serde_json::from_str::<Replacement>(&json).unwrap(), record);
        let root = self.root.path().file_name().unwrap().to_str().unwrap();
        assert!(!json.contains("secret") && !json.contains(root) && !json.contains("S-1-"), "{json}");
        record
    }

    pub(crate) fn replace_path(&self, path: &str) -> Replacement {
        self.ask(&self.probe(), &policy(), &by_path(path), NEW.as_bytes())
    }

    /// From `OLD` to `NEW`.
    pub(crate) fn replace(&self, files: &impl Adapter) -> Replacement {
        self.ask(files, &policy(), &by_path(TARGET), NEW.as_bytes())
    }

    #[track_caller]
    pub(crate) fn assert_untouched(&self) {
        assert_eq!((self.read(TARGET), self.litter()), (OLD.to_owned(), vec![]));
    }

    #[track_caller]
    pub(crate) fn assert_replaced(&self, record: &Replacement) {
        assert_eq!((record.reason(), record.exit_code(), record.backup_retained()), (None, 0, false), "{record:#?}");
        assert_eq!((self.read(TARGET), self.litter()), (NEW.to_owned(), vec![]));
    }

    /// What the backup that the record names holds.
    #[track_caller]
    pub(crate) fn backup(&self, record: &Replacement) -> String {
        assert!(record.backup_retained(), "{record:#?}");
        self.read(record.particulars.retained_relpath.as_ref().unwrap())
    }
}

/// `says` is in the detail or the hint.
#[track_caller]
pub(crate) fn assert_stopped(record: &Replacement, reason: Reason, says: &str) {
    assert_eq!(record.reason(), Some(reason), "{record:#?}");
    let failure = record.execution().failure().unwrap();
    let text = format!("{failure}\n{}", failure.hint().unwrap());
    assert!(text.contains(says), "{says:?} is not in {text}");
}

/// Whether the current call is the `nth` of that name, from 1.
pub(crate) fn is_call(calls: &[&str], name: &str, nth: usize) -> bool {
    calls.last() == Some(&name) && calls.iter().filter(|&&call| call == name).count() == nth
}
