//! Finding the debugging library that matches a runtime.
//!
//! Loading a library runs its code, so a path that a dump or another user's process names is never used.

use std::env;
use std::fs::{self, File};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use firsthand_record::doctor::Check;
use firsthand_record::{Failure, Stage};

use super::identify::{RUNTIME_FILE, Runtime, Version};
use super::installations::usual_roots;
use crate::image::Image;
use crate::memory::Memory;
use crate::system::HERE;

const LIBRARY_FILE: &str = HERE.debugging_library;
const SUPPORTED: RangeInclusive<u32> = 8..=10;

pub(super) struct Library {
    pub(super) path: PathBuf,
    pub(super) version: Version,
}

/// `is_trusted` says that the runtime's own path may be believed.
pub(super) fn find(
    runtime: &Runtime<'_, impl Memory>,
    chosen: Option<&Path>,
    is_trusted: bool,
) -> Result<Library, Failure> {
    let found = match chosen {
        Some(chosen) => {
            check_chosen(chosen, runtime).map_err(|problem| format!("--dac {} {problem}", chosen.display()))
        }
        None => {
            let beside_runtime = runtime.path.parent().filter(|_| is_trusted).map(Path::to_owned);
            let folders = beside_runtime.into_iter().chain(std::iter::once_with(installed_folders).flatten());
            let mut matching = folders.filter(|folder| runtime_build_id(folder).as_ref() == Some(&runtime.build_id));
            let library = matching.find_map(|folder| Library::open(&folder.join(LIBRARY_FILE)).ok());
            library.ok_or_else(|| "no installed debugging library matches".to_owned())
        }
    };

    let refuse = |detail: String| Failure::unreadable(Stage::CreateRuntime, detail);
    let version = found.as_ref().map_or_else(|_| runtime.version(), |library| Some(library.version));
    if let Some(version) = version.filter(|version| !SUPPORTED.contains(&version.major)) {
        return Err(refuse(format!("the target runs {version}, which firsthand cannot read")).with_hint(format!(
            "run the app on .NET {} to {}",
            SUPPORTED.start(),
            SUPPORTED.end()
        )));
    }
    found.map_err(|problem| {
        let needed = version.map_or(".NET".to_owned(), |version| version.to_string());
        let build_id: String = runtime.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        refuse(format!("{problem}: the target needs that of {needed} with build id {build_id}")).with_hint(format!(
            "install that runtime and set DOTNET_ROOT to its folder, or pass --dac with the {LIBRARY_FILE} that is \
             beside {RUNTIME_FILE} where the app ran; `dotnet-symbol --debugging DUMP` downloads it for a Microsoft build"
        ))
    })
}

/// A check for each runtime that [`find`] would look at for a dump.
pub(crate) fn installed() -> Vec<Check> {
    let folders: std::collections::BTreeSet<_> = installed_folders().iter().flat_map(fs::canonicalize).collect();
    let check = |folder: &PathBuf| match Library::open(&folder.join(LIBRARY_FILE)) {
        Ok(Library { path, version }) if SUPPORTED.contains(&version.major) => {
            Check::ok("dotnet", format!("{version}, with {}", path.display()))
        }
        Ok(Library { version, .. }) => {
            let fix = format!("run the app on .NET {} to {}", SUPPORTED.start(), SUPPORTED.end());
            Check::absent("dotnet", format!("{version} is installed, and its heaps cannot be read"), fix)
        }
        Err(problem) => {
            let detail = format!("{} {problem}", folder.join(LIBRARY_FILE).display());
            Check::problem("dotnet", detail, "install that runtime again")
        }
    };
    let mut checks: Vec<_> = folders.iter().filter(|folder| folder.join(RUNTIME_FILE).is_file()).map(check).collect();
    let fix = "to read a .NET dump, install its runtime and set DOTNET_ROOT; a live process needs neither";
    checks.extend(checks.is_empty().then(|| Check::absent("dotnet", "no runtime was found", fix)));
    checks
}

fn check_chosen(chosen: &Path, runtime: &Runtime<'_, impl Memory>) -> Result<Library, String> {
    let library = Library::open(&if chosen.is_dir() { chosen.join(LIBRARY_FILE) } else { chosen.to_owned() })?;
    // Only the runtime beside a library says which build it is from. Without that, the version has to do.
    let is_match = match library.path.parent().and_then(runtime_build_id) {
        Some(build_id) => build_id == runtime.build_id,
        None => runtime.version().is_none_or(|version| version == library.version),
    };
    if is_match { Ok(library) } else { Err(format!("is from another build ({})", library.version)) }
}

impl Library {
    fn open(path: &Path) -> Result<Self, String> {
        let path = fs::canonicalize(path).map_err(|error| format!("cannot be read ({error})"))?;
        let version = open(&path).and_then(|file| Version::of_file(&Image::file(&file)?));
        Ok(Self { path, version: version.ok_or("is not a .NET debugging library")? })
    }
}

fn runtime_build_id(folder: &Path) -> Option<Vec<u8>> {
    Image::file(&open(&folder.join(RUNTIME_FILE))?)?.build_id()
}

fn open(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

fn installed_folders() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let home = env::home_dir().unwrap_or_default();
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .filter_map(|folder| Some(fs::canonicalize(folder.join(HERE.dotnet_host)).ok()?.parent()?.to_owned()))
        // A conda prefix has a script in `bin`, and the installation in `lib`.
        .flat_map(|root| [root.with_file_name("lib").join("dotnet"), root])
        .collect::<Vec<_>>();
    let roots = (["DOTNET_ROOT_X64", "DOTNET_ROOT"].into_iter().filter_map(variable))
        .chain(on_path)
        .chain(usual_roots())
        .chain([home.join(".dotnet")]);
    let shared = roots.flat_map(|root| subfolders(&root.join("shared").join("Microsoft.NETCore.App")));

    // A machine that published a self-contained app has its runtime as a package.
    let packages = variable("NUGET_PACKAGES").unwrap_or_else(|| home.join(".nuget/packages"));
    let packs = subfolders(&packages.join(format!("microsoft.netcore.app.runtime.{}", HERE.runtime_id)));
    shared.chain(packs.into_iter().map(|pack| pack.join("runtimes").join(HERE.runtime_id).join("native"))).collect()
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
