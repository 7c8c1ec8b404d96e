//! Finding the file that a command's name stands for.

use std::env;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// What can be started without asking the shell which program opens it.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// A bare name is looked for on `PATH` alone. Windows would try the working folder first, where a
/// repository could ship a program of that name.
pub(crate) fn find_program(name: &OsStr, folder: &Path) -> io::Result<PathBuf> {
    let name = Path::new(name);
    let has_extension =
        name.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)));
    let completed = |program: PathBuf| {
        let with_extension =
            |extension: &str| PathBuf::from([program.as_os_str(), extension.as_ref()].join(OsStr::new(".")));
        let spellings = if has_extension { vec![program.clone()] } else { EXTENSIONS.map(with_extension).into() };
        spellings.into_iter().find(|program| folder.join(program).is_file())
    };
    if name.file_name() != Some(name.as_os_str()) {
        return completed(name.into()).ok_or_else(|| io::Error::new(ErrorKind::NotFound, "there is no such program"));
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let found =
        env::split_paths(&path).filter(|place| place.is_absolute()).find_map(|place| completed(place.join(name)));
    found.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "it is in no folder on PATH"))
}
