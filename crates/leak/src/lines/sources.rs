//! The application's source files, under the scenario's folder and the working directory.

use std::cell::OnceCell;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use firsthand_runtimes::probes::{Statement, statements_in};
use rustc_hash::FxHashMap;
use walkdir::{DirEntry, WalkDir};

const JVM_EXTENSIONS: [&str; 4] = ["java", "kt", "scala", "groovy"];
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "target", "obj", "bin"];
/// The search for a file ends here, in case the folder is the root of a disk.
const MAX_ENTRIES: usize = 200_000;
const MAX_FILE_BYTES: u64 = 4 << 20;

pub(super) struct Sources {
    folder: PathBuf,
    /// Paths by the name of the file.
    index: OnceCell<FxHashMap<String, Vec<PathBuf>>>,
}

impl Sources {
    pub(super) fn under(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), index: OnceCell::new() }
    }

    /// The one file whose path ends so. A JVM knows only the part from its packages on, and a page that of its address.
    fn find(&self, end: &str) -> Option<String> {
        let list = || {
            let here = env::current_dir().ok().filter(|here| self.folder.starts_with(here) && here.parent().is_some());
            let is_wanted = |entry: &DirEntry| {
                let name = entry.file_name().to_string_lossy();
                entry.depth() == 0 || !(name.starts_with('.') || SKIPPED_FOLDERS.contains(&&*name))
            };
            let mut index = FxHashMap::<_, Vec<_>>::default();
            for root in [Some(self.folder.clone()), here].into_iter().flatten() {
                for entry in WalkDir::new(root).into_iter().filter_entry(is_wanted).flatten().take(MAX_ENTRIES) {
                    let paths = index.entry(entry.file_name().to_string_lossy().into_owned()).or_default();
                    paths.extend((!paths.iter().any(|known| known == entry.path())).then(|| entry.into_path()));
                }
            }
            index
        };
        let namesakes = self.index.get_or_init(list).get(Path::new(end).file_name()?.to_str()?)?;
        let matching: Vec<_> = namesakes.iter().filter(|path| path.ends_with(end)).collect();
        let near: Vec<_> = matching.iter().copied().filter(|path| path.starts_with(&self.folder)).collect();
        let [only] = (if near.is_empty() { matching } else { near })[..] else { return None };
        Some(only.display().to_string())
    }

    /// That of a JVM's class, if it is named after the class.
    pub(super) fn of_class(&self, name: &str) -> Option<String> {
        let stem = name.split('$').next()?.replace('.', "/");
        JVM_EXTENSIONS.iter().find_map(|extension| self.find(&format!("{}.{extension}", stem.trim_end_matches("Kt"))))
    }

    /// The whole path of a file, if it can be found.
    pub(super) fn path(&self, file: &str) -> String {
        Some(file)
            .filter(|file| Path::new(file).is_relative())
            .and_then(|file| self.find(file))
            .unwrap_or_else(|| file.to_owned())
    }

    pub(super) fn has(&self, path: &str) -> bool {
        Path::new(path).is_absolute() && Path::new(path).is_file()
    }

    pub(super) fn shown(&self, file: &str) -> String {
        from_here(&self.path(file))
    }

    pub(super) fn statements(&self, path: &str) -> Vec<Statement> {
        let mut bytes = Vec::new();
        if self.has(path) {
            let _ = fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        }
        // A bundle has its libraries in it, and is nothing that anyone edits.
        let text = String::from_utf8_lossy(&bytes);
        if text.contains("//# sourceMappingURL=") { Vec::new() } else { statements_in(path, &text) }
    }
}

/// Relative to the working directory, if it is under that.
pub(crate) fn from_here(file: &str) -> String {
    let here = env::current_dir().ok().filter(|here| here.parent().is_some());
    let relative = here.and_then(|here| Path::new(file).strip_prefix(here).ok());
    relative.map_or(file.to_owned(), |relative| relative.display().to_string())
}
