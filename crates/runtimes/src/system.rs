//! What the runtimes' files and tools are called on each system.

use std::path::Path;

pub(crate) struct System {
    /// Why no .NET heap can be read here, if so.
    pub(crate) dotnet_obstacle: Option<&'static str>,
    pub(crate) dotnet_host: &'static str,
    pub(crate) dotnet_runtime: &'static str,
    pub(crate) debugging_library: &'static str,
    /// As NuGet names the platform.
    pub(crate) runtime_id: &'static str,
    /// The command that writes a .NET dump that can be read, and the one for a single-file app.
    pub(crate) write_dump: &'static str,
    pub(crate) write_full_dump: &'static str,
    pub(crate) list_processes: &'static str,
    /// These three are the beginnings of names.
    pub(crate) jvm_library: &'static str,
    pub(crate) openj9_library: &'static str,
    pub(crate) node_library: &'static str,
    /// `node::Start`, as the program exports it.
    pub(crate) node_start: &'static str,
    /// What a program that is built on Chromium exports.
    pub(crate) chromium_mark: &'static str,
}

const LINUX: System = System {
    dotnet_obstacle: None,
    dotnet_host: "dotnet",
    dotnet_runtime: "libcoreclr.so",
    debugging_library: "libmscordaccore.so",
    runtime_id: "linux-x64",
    write_dump: "`createdump --withheap PID`",
    write_full_dump: "`createdump --full PID`",
    list_processes: "`pgrep -a 'dotnet|node|java'`",
    jvm_library: "libjvm.so",
    openj9_library: "libj9vm",
    node_library: "libnode.so",
    node_start: "_ZN4node5StartEiPPc",
    chromium_mark: "ChromeMain",
};

const WINDOWS: System = System {
    dotnet_obstacle: None,
    dotnet_host: "dotnet.exe",
    dotnet_runtime: "coreclr.dll",
    debugging_library: "mscordaccore.dll",
    runtime_id: "win-x64",
    write_dump: "`procdump -ma PID`",
    write_full_dump: "`procdump -ma PID`",
    list_processes: "`tasklist`",
    jvm_library: "jvm.dll",
    openj9_library: "j9vm",
    node_library: "libnode.dll",
    node_start: "?Start@node@@YAHHQEAPEAD@Z",
    chromium_mark: "GetHandleVerifier",
};

const MACOS: System = System {
    dotnet_obstacle: Some("firsthand does not read .NET heaps on macOS"),
    dotnet_runtime: "libcoreclr.dylib",
    debugging_library: "libmscordaccore.dylib",
    runtime_id: "osx-arm64",
    list_processes: "`pgrep -l 'dotnet|node|java'`",
    jvm_library: "libjvm.dylib",
    node_library: "libnode.",
    node_start: "__ZN4node5StartEiPPc",
    chromium_mark: "_ChromeMain",
    ..LINUX
};

pub(crate) const HERE: System = if cfg!(windows) {
    WINDOWS
} else if cfg!(target_os = "macos") {
    MACOS
} else {
    LINUX
};

/// The name of a mapped file. Linux adds " (deleted)" to one that an upgrade has replaced, and Windows
/// keeps whatever case it was asked for in.
pub(crate) fn is_named(path: &Path, name: &str) -> bool {
    path.file_name()
        .is_some_and(|file| file.to_string_lossy().trim_end_matches(" (deleted)").eq_ignore_ascii_case(name))
}

pub(crate) fn is_prefixed(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}
