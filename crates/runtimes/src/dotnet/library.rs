//! Finding the debugging library that matches a runtime.
//!
//! Loading a library runs its code, so a path that a dump or another user's process names is never used.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use firsthand_record::{Failure, Stage};

use super::identify::{Image, RUNTIME_FILE, Runtime};

const LIBRARY_FILE: &str = "libmscordaccore.so";
const USUAL_ROOTS: [&str; 6] = [
    "/usr/share/dotnet",
    "/usr/lib/dotnet",
    "/usr/lib64/dotnet",
    "/usr/local/share/dotnet",
    "/opt/dotnet",
    "/snap/dotnet-sdk/current",
];

/// `is_trusted` says that the runtime's own path may be believed.
pub(super) fn find(runtime: &Runtime, chosen: Option<&Path>, is_trusted: bool) -> Result<PathBuf, Failure> {
    let build_id: String = runtime.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let needed = format!("{} (build id {build_id})", runtime.stamp);
    let refuse = |detail: String| {
        Failure::unreadable(Stage::CreateRuntime, detail).with_hint(format!(
            "install the same build of the .NET runtime {} and set DOTNET_ROOT to its folder, or pass --dac with its \
             {LIBRARY_FILE}, which is beside {RUNTIME_FILE} where the app ran; `dotnet-symbol --debugging DUMP` \
             downloads that of a Microsoft build",
            runtime.stamp.version()
        ))
    };

    if let Some(chosen) = chosen {
        let file = if chosen.is_dir() { chosen.join(LIBRARY_FILE) } else { chosen.to_owned() };
        return check(&file, runtime).map_err(|mismatch| {
            refuse(format!("--dac {} {mismatch}; the target needs that of {needed}", chosen.display()))
        });
    }
    let beside_runtime = runtime.path.parent().filter(|_| is_trusted).map(Path::to_owned);
    let mut folders = beside_runtime.into_iter().chain(std::iter::once_with(installed_folders).flatten());
    folders
        .find_map(|folder| check(&folder.join(LIBRARY_FILE), runtime).ok())
        .ok_or_else(|| refuse(format!("no installed debugging library matches the target's {needed}")))
}

/// Returns the library's real path, or what is wrong with it.
fn check(library: &Path, runtime: &Runtime) -> Result<PathBuf, String> {
    let library = fs::canonicalize(library).map_err(|error| format!("cannot be read: {error}"))?;
    let stamp = open(&library).and_then(|file| Image::file(&file)?.stamp());
    match stamp {
        None => return Err("is not a .NET debugging library".to_owned()),
        Some(stamp) if stamp != runtime.stamp => return Err(format!("is from {stamp}")),
        Some(_) => {}
    }
    // Two vendors' builds of one version have the same stamp. One that was copied alone cannot be told apart.
    match open(&library.with_file_name(RUNTIME_FILE)).and_then(|file| Image::file(&file)?.build_id()) {
        Some(build_id) if build_id != runtime.build_id => Err(format!("is from another build of {}", runtime.stamp)),
        _ => Ok(library),
    }
}

fn open(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

fn installed_folders() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let home = env::home_dir().unwrap_or_default();
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .filter_map(|folder| Some(fs::canonicalize(folder.join("dotnet")).ok()?.parent()?.to_owned()))
        // A conda prefix has a script in `bin`, and the installation in `lib`.
        .flat_map(|root| [root.with_file_name("lib").join("dotnet"), root])
        .collect::<Vec<_>>();
    let registered = ["/etc/dotnet/install_location_x64", "/etc/dotnet/install_location"]
        .into_iter()
        .filter_map(|file| Some(PathBuf::from(fs::read_to_string(file).ok()?.trim())));
    let roots = (["DOTNET_ROOT_X64", "DOTNET_ROOT"].into_iter().filter_map(variable))
        .chain(on_path)
        .chain(registered)
        .chain(USUAL_ROOTS.map(PathBuf::from))
        .chain([home.join(".dotnet")]);
    let shared = roots.flat_map(|root| subfolders(&root.join("shared/Microsoft.NETCore.App")));

    // A machine that published a self-contained app has its runtime as a package.
    let packages = variable("NUGET_PACKAGES").unwrap_or_else(|| home.join(".nuget/packages"));
    let packs = subfolders(&packages.join("microsoft.netcore.app.runtime.linux-x64"));
    shared.chain(packs.into_iter().map(|pack| pack.join("runtimes/linux-x64/native"))).collect()
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
