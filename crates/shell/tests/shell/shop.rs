//! The small repository that the corpus runs in, and what a command really does to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, UNIX_EPOCH};

use firsthand_shell::{Footprint, Setting};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Shop {
    folder: TempDir,
    pub(crate) root: PathBuf,
}

impl Shop {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let shop = Self { root: folder.path().canonicalize().unwrap().join("ws"), folder };
        let layout: Value = serde_json::from_str(include_str!("../corpus/layout.json")).unwrap();
        fs::create_dir(shop.home()).unwrap();
        shop.write(&layout["files"]);
        shop.run("git init -qb main --template= && git add -A && git commit -qm start");
        shop.write(&layout["uncommitted"]);
        shop
    }

    fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// With an old time, so that any rewrite shows.
    fn write(&self, files: &Value) {
        for (name, text) in files.as_object().unwrap() {
            let path = self.root.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text.as_str().unwrap()).unwrap();
            File::open(path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(1_600_000_000)).unwrap();
        }
    }

    fn variables(&self) -> Vec<(String, String)> {
        let (home, path) = (self.home().display().to_string(), std::env::var("PATH").unwrap());
        vec![("HOME".into(), home.clone()), ("TMPDIR".into(), home), ("PATH".into(), path)]
    }

    pub(crate) fn run(&self, command: &str) {
        let mut bash = Command::new("bash");
        bash.args(["--noprofile", "--norc", "-c", &format!("umask 022\n{command}")]).current_dir(&self.root);
        bash.env_clear().envs(self.variables()).envs([
            ("LC_ALL", "C"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ]);
        for role in ["AUTHOR", "COMMITTER"] {
            bash.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        bash.stdin(Stdio::null()).output().unwrap();
    }

    /// The files that appeared, vanished or changed.
    pub(crate) fn observe(&self, command: &str) -> BTreeSet<String> {
        let before = self.stamps();
        self.run(command);
        let after = self.stamps();
        self.relative(before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)))
    }

    fn stamps(&self) -> BTreeMap<PathBuf, (Vec<u8>, u32, i64, i64)> {
        let (mut stamps, mut unvisited) = (BTreeMap::new(), vec![self.root.clone()]);
        while let Some(path) = unvisited.pop() {
            let file = path.symlink_metadata().unwrap();
            if file.is_dir() && !path.ends_with(".git") {
                unvisited.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else if file.is_file() || file.is_symlink() {
                let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
                let content = target.or_else(|_| fs::read(&path)).unwrap_or_default();
                stamps.insert(path, (content, file.mode(), file.mtime(), file.mtime_nsec()));
            }
        }
        stamps
    }

    pub(crate) fn setting(&self) -> Setting {
        Setting { folder: self.root.clone(), variables: self.variables(), repository: Some(self.root.clone()) }
    }

    pub(crate) fn footprint(&self, command: &str) -> Footprint {
        self.setting().command(command)
    }

    pub(crate) fn written(&self, footprint: &Footprint) -> BTreeSet<String> {
        self.relative(footprint.writes.iter())
    }

    fn relative<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<String> {
        let inside =
            paths.filter_map(|path| path.strip_prefix(&self.root).ok()).filter(|path| !path.starts_with(".git"));
        inside.map(Path::display).map(|path| path.to_string()).collect()
    }
}
