//! The places where .NET installs itself.

use std::path::PathBuf;
use std::{env, fs};

/// Those that no variable or `PATH` names. Only an administrator or the user can write to any of them.
pub(super) fn usual_roots() -> Vec<PathBuf> {
    if cfg!(windows) { on_windows() } else { on_unix() }
}

fn on_unix() -> Vec<PathBuf> {
    const USUAL: [&str; 6] = [
        "/usr/share/dotnet",
        "/usr/lib/dotnet",
        "/usr/lib64/dotnet",
        "/usr/local/share/dotnet",
        "/opt/dotnet",
        "/snap/dotnet-sdk/current",
    ];
    let registered = ["/etc/dotnet/install_location_x64", "/etc/dotnet/install_location"]
        .into_iter()
        .filter_map(|file| Some(PathBuf::from(fs::read_to_string(file).ok()?.trim())));
    registered.chain(USUAL.map(PathBuf::from)).collect()
}

/// The paths above would be on the current drive here, where any user may create them.
fn on_windows() -> Vec<PathBuf> {
    [("ProgramFiles", "dotnet"), ("ProgramFiles", r"dotnet\x64"), ("LOCALAPPDATA", r"Microsoft\dotnet")]
        .into_iter()
        .filter_map(|(variable, folder)| Some(PathBuf::from(env::var_os(variable)?).join(folder)))
        .collect()
}
