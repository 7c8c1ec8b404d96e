//! Which .NET runtime a target has loaded.

use std::fmt;
use std::path::PathBuf;

use firsthand_record::{Failure, Stage};
use firsthand_sys::Mapping;
use memchr::memmem;

use crate::Target;
use crate::capture::Dumper;
use crate::dump::MemoryDump;
use crate::image::{Image, version_numbers};
use crate::memory::Memory;
use crate::system::{HERE, is_named};

pub(super) const RUNTIME_FILE: &str = HERE.dotnet_runtime;
/// The runtimes of .NET Framework 4 and 2.
const FRAMEWORK_FILES: [&str; 2] = ["clr.dll", "mscorwks.dll"];
const CORE_LIBRARY_FILE: &str = "System.Private.CoreLib.dll";
const MAX_CORE_LIBRARY_BYTES: u64 = 32 << 20;
/// Each of its sections has one.
const MAX_CORE_LIBRARY_MAPPINGS: usize = 16;
/// A single-file app's own image is among the first.
const MAX_IMAGES: usize = 512;
const COMMIT_DIGITS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) major: u32,
    minor: u32,
    patch: u32,
}

impl Version {
    fn new([major, minor, patch]: [u32; 3]) -> Self {
        Self { major, minor, patch }
    }

    /// In a file's version, two digits of the year follow the patch.
    fn without_year(self) -> Self {
        Self { patch: self.patch / 100, ..self }
    }

    /// The version that the build stamps into each of the runtime's native files.
    pub(super) fn of_file(image: &Image<'_, impl Memory>) -> Option<Self> {
        image.file_version().map(|numbers| Self::new(numbers).without_year())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".NET {}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// A runtime as it is loaded in a target.
pub(super) struct Runtime<'a, M> {
    pub(super) base: u64,
    /// As the target names it, and so not to be trusted.
    pub(super) path: PathBuf,
    /// That of its CoreCLR library, or of the one that a single-file app was built with.
    pub(super) build_id: Vec<u8>,
    single_file_version: Option<Version>,
    memory: &'a M,
    mappings: &'a [Mapping],
}

impl<'a, M: Memory> Runtime<'a, M> {
    pub(super) fn find(target: &Target, memory: &'a M, mappings: &'a [Mapping]) -> Result<Self, Failure> {
        let images = || mappings.iter().filter(|mapping| mapping.file_offset == 0);
        let load = |mapping: &Mapping| Image::loaded(memory, mapping.addresses.start);
        let runtime = |mapping: &Mapping, build_id, single_file_version| {
            let (base, path) = (mapping.addresses.start, mapping.path.clone());
            Self { base, path, build_id, single_file_version, memory, mappings }
        };

        let mut shared = images().filter(|mapping| is_named(&mapping.path, RUNTIME_FILE)).peekable();
        if let Some(first) = shared.peek() {
            require_x64(target, memory, first)?;
            return shared.find_map(|mapping| Some(runtime(mapping, load(mapping)?.build_id()?, None))).ok_or_else(
                || {
                    refuse(format!("{target} does not say which build of .NET it runs: it is damaged or incomplete"))
                        .with_hint(format!("write a new dump with {}", HERE.write_dump))
                },
            );
        }
        let mut loaded = images().filter_map(|mapping| Some((mapping, load(mapping)?))).take(MAX_IMAGES);
        let single_file = loaded.find_map(|(mapping, image)| Some((mapping, image.find_in_data(runtime_info)?)));
        let (program, (build_id, version)) = single_file.ok_or_else(|| why_none(target, memory, mappings))?;
        require_x64(target, memory, program)?;
        Ok(runtime(program, build_id, Some(version)))
    }

    /// This is slow, and a mini dump may not say.
    pub(super) fn version(&self) -> Option<Version> {
        let core_library = self.mappings.iter().filter(|mapping| is_named(&mapping.path, CORE_LIBRARY_FILE));
        self.single_file_version.or_else(|| {
            core_library.take(MAX_CORE_LIBRARY_MAPPINGS).find_map(|Mapping { addresses, .. }| {
                let length = addresses.end.saturating_sub(addresses.start).min(MAX_CORE_LIBRARY_BYTES);
                informational_version(&self.memory.read_sparse(addresses.start, length))
            })
        })
    }
}

fn refuse(detail: String) -> Failure {
    Failure::unreadable(Stage::CreateRuntime, detail)
}

/// The names of types are in the assemblies' files, which a general tool leaves out of a core unless it is told otherwise.
pub(super) fn require_assemblies(target: &Target, dump: &MemoryDump) -> Result<(), Failure> {
    let mut parts = dump.mappings.iter().filter(|mapping| is_named(&mapping.path, CORE_LIBRARY_FILE));
    let is_left_out = parts.any(|part| dump.locate(part.addresses.end.saturating_sub(1)).is_none());
    match dump.general_writer.filter(|_| is_left_out) {
        None => Ok(()),
        Some(writer) => {
            Err(refuse(format!("{target} is a core from {writer}, which left out the assemblies that name its types"))
                .with_hint(format!("write a dump with {} or `dotnet-dump collect`, or use --pid", HERE.write_dump)))
        }
    }
}

fn why_none(target: &Target, memory: &impl Memory, mappings: &[Mapping]) -> Failure {
    if mappings.iter().any(|mapping| FRAMEWORK_FILES.iter().any(|name| is_named(&mapping.path, name))) {
        return refuse(format!("{target} runs .NET Framework, which firsthand cannot read"))
            .with_hint("run the app on .NET 8 or later, or open a dump of it in PerfView, or in WinDbg with SOS");
    }
    let is_node = || mappings.first().is_some_and(|program| is_named(&program.path, "node")).then_some(Dumper::Node);
    let other = Dumper::by_library(mappings).or_else(is_node).filter(|_| matches!(target, Target::Dump(_)));
    if let Some(other) = other {
        let (runtime, way) = match other {
            Dumper::Jvm => ("a JVM", "convert it with `jhsdb jmap --binaryheap --exe JAVA --core FILE`, or use --pid"),
            Dumper::Node => ("Node", "have the app call `v8.writeHeapSnapshot()`, or use --pid"),
        };
        return refuse(format!("{target} is the memory of {runtime}, and only .NET is read from such a dump"))
            .with_hint(way);
    }
    // The modules of a 32-bit Windows process may be hidden from a 64-bit tool, all but the program.
    let is_program = |mapping: &&Mapping| mapping.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("exe"));
    if let Some(Err(failure)) = mappings.iter().find(is_program).map(|program| require_x64(target, memory, program)) {
        return failure;
    }
    let likely_cause = match target {
        Target::Process(_) => "if a launcher or script started the app, name the app's own process".to_owned(),
        Target::Dump(_) => {
            format!("only .NET is read from a memory dump, and a single-file app needs {}", HERE.write_full_dump)
        }
    };
    refuse(format!("no managed runtime in {target}"))
        .with_hint(format!("firsthand reads .NET on CoreCLR, Node and HotSpot; {likely_cause}"))
}

fn require_x64<M: Memory>(target: &Target, memory: &M, image: &Mapping) -> Result<(), Failure> {
    Image::other_processor(memory, image.addresses.start).map_or(Ok(()), |processor| {
        Err(refuse(format!("{target} runs code for {processor}, and only x64 is read"))
            .with_hint("build or run the app for x64"))
    })
}

pub(crate) fn is_loaded(mappings: &[Mapping]) -> bool {
    mappings.iter().any(|mapping| is_named(&mapping.path, RUNTIME_FILE))
}

/// A single-file app has the runtime linked in, and says which in its `DotNetRuntimeInfo`.
fn runtime_info(data: &[u8]) -> Option<(Vec<u8>, Version)> {
    memmem::find_iter(data, b"DotNetRuntimeInfo\0").find_map(|start| {
        // After the name come its format, three build ids with their lengths, and a file version.
        let [2..=255, 0, 0, 0, length, build_id @ ..] = data.get(start + 20..start + 48)? else { return None };
        let [major, minor, patch] = bytemuck::pod_read_unaligned(data.get(start + 96..start + 108)?);
        Some((build_id.get(..usize::from(*length))?.to_vec(), Version { major, minor, patch }.without_year()))
    })
}

/// Finds the attribute `8.0.15+COMMIT` in an assembly's metadata, where it follows `1, 0` and its length.
fn informational_version(image: &[u8]) -> Option<Version> {
    memchr::memchr_iter(b'+', image).find_map(|plus| {
        image.get(plus + 1..plus + 1 + COMMIT_DIGITS).filter(|commit| commit.iter().all(u8::is_ascii_hexdigit))?;
        (plus.saturating_sub(64)..plus).find_map(|start| match &image[start..plus] {
            [1, 0, length, text @ ..] if usize::from(*length) == text.len() + 1 + COMMIT_DIGITS => {
                version_numbers(text).map(Version::new)
            }
            _ => None,
        })
    })
}
