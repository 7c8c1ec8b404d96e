//! The names under which tools put what they can make again.

use std::path::Path;

use crate::Name;

/// Folders that are never searched for files to keep.
const DEPENDENCY_FOLDERS: [&str; 14] = [
    "node_modules",
    ".venv",
    "venv",
    "__pycache__",
    ".tox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".gradle",
    ".next",
    ".turbo",
    ".cache",
    ".git",
    firsthand_workspace::STATE_FOLDER,
];
const OUTPUT_FOLDERS: [&str; 9] = ["build", "dist", "out", "target", "obj", "bin", "coverage", "tmp", "logs"];
const OUTPUT_EXTENSIONS: [&str; 9] = ["o", "pyc", "class", "log", "tmp", "lock", "pid", "tsbuildinfo", "DS_Store"];

/// `CACHEDIR.TAG` is the mark that cargo and others put on a cache.
pub(crate) fn is_dependency_folder(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| DEPENDENCY_FOLDERS.iter().any(|known| name == *known))
        || folder.join("CACHEDIR.TAG").exists()
}

/// An ignored file of such a name is kept like any other, but nobody is alarmed when it goes.
pub(crate) fn looks_generated(name: &Name) -> bool {
    let name = name.to_string();
    let mut folders = name.rsplit('/').skip(1);
    folders.any(|folder| DEPENDENCY_FOLDERS.contains(&folder) || OUTPUT_FOLDERS.contains(&folder))
        || name.rsplit_once('.').is_some_and(|(_, extension)| OUTPUT_EXTENSIONS.contains(&extension))
}
