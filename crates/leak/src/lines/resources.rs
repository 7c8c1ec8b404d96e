//! How each kind of resource is opened.

use firsthand_record::leak::Metric;

pub(super) struct Openers {
    /// The types of which the JVM or .NET allocates one along with the resource.
    pub(super) types: &'static [&'static str],
    /// The names of the functions that open it. An earlier list says more.
    pub(super) calls: &'static [&'static [&'static str]],
}

pub(super) fn openers(metric: Metric) -> Openers {
    const INSERTS: &[&str] = &[
        "append",
        "appendChild",
        "appendTo",
        "prepend",
        "insertBefore",
        "insertAdjacentHTML",
        "insertAdjacentElement",
        "after",
        "before",
    ];
    let (types, calls): (&[&str], &[&[&str]]) = match metric {
        Metric::Descriptors => (
            &[
                "java.io.FileDescriptor",
                "sun.nio.fs.UnixDirectoryStream",
                "sun.nio.fs.LinuxWatchService",
                "sun.nio.ch.EPollSelectorImpl",
                "Microsoft.Win32.SafeHandles.SafeFileHandle",
                "Microsoft.Win32.SafeHandles.SafePipeHandle",
                "System.Net.Sockets.SafeSocketHandle",
            ],
            &[
                &["open", "openSync", "createReadStream", "createWriteStream", "opendir", "opendirSync", "watch"],
                &["connect", "createConnection", "createServer", "createSocket", "spawn", "fork", "request", "fetch"],
            ],
        ),
        Metric::Threads => (&["java.lang.Thread", "java.util.TimerThread", "System.Threading.Thread"], &[&["Worker"]]),
        Metric::Processes => {
            (&["java.lang.ProcessImpl", "System.Diagnostics.Process"], &[&["spawn", "fork", "exec", "execFile"]])
        }
        Metric::NativeMemory => (
            &["java.util.zip.Deflater", "java.util.zip.Inflater", "java.nio.DirectByteBuffer"],
            &[&[
                "AllocHGlobal",
                "StringToCoTaskMemUTF8",
                "StringToCoTaskMemUni",
                "StringToCoTaskMemAnsi",
                "StringToBSTR",
                "AllocCoTaskMem",
                "StringToHGlobalAnsi",
                "StringToHGlobalUni",
                "Alloc",
                "AllocZeroed",
                "allocateMemory",
            ]],
        ),
        Metric::Assemblies => {
            (&["System.Reflection.RuntimeAssembly", "System.Reflection.Emit.RuntimeAssemblyBuilder"], &[])
        }
        // Each class loader has a module of its own.
        Metric::Classes => (&["java.lang.Module"], &[]),
        Metric::Workers => (&[], &[&["Worker", "SharedWorker"]]),
        Metric::Blobs => (&[], &[&["createObjectURL"]]),
        Metric::Elements | Metric::Frames => (&[], &[INSERTS, &["createElement", "cloneNode"]]),
        Metric::Instances | Metric::Entries | Metric::Bytes => (&[], &[]),
    };
    Openers { types, calls }
}
