//! Windows minidumps, as `MiniDumpWriteDump` writes them.

use firsthand_sys::{Mapping, Thread};
use minidump::system_info::{Cpu, Os};
use minidump::{
    Error, Minidump, MinidumpMemory64List, MinidumpModuleList, MinidumpRawContext, MinidumpSystemInfo, MinidumpThread,
    MinidumpThreadList,
};

use super::{Parts, Segment, damaged};
use crate::content::Flaw;

pub(super) fn parse(bytes: &[u8]) -> Result<Parts, Flaw> {
    if !bytes.starts_with(super::MINIDUMP) {
        return Err(Flaw::Elsewhere { what: "a Linux core dump or program", system: "Linux" });
    }
    let dump = Minidump::read(bytes).map_err(damaged)?;
    let system: MinidumpSystemInfo = dump.get_stream().map_err(damaged)?;
    match (system.os, system.cpu) {
        (Os::Windows, Cpu::X86_64) => {}
        (Os::Windows, Cpu::X86) => return Err(Flaw::Foreign("it is of a 32-bit process")),
        (Os::Windows, Cpu::Arm | Cpu::Arm64) => return Err(Flaw::Foreign("it is from an ARM processor")),
        (Os::Windows, _) => return Err(Flaw::Foreign("it is not from an x64 processor")),
        _ => return Err(Flaw::Foreign("it is a crash report from another system than Windows")),
    }
    // Any lesser kind leaves out the runtime's own image, without which the heap cannot be found.
    let memory: MinidumpMemory64List = dump.get_stream().map_err(|error| match error {
        Error::StreamNotFound => Flaw::WithoutHeap,
        // The memory comes last, and is nearly all of the file.
        Error::StreamReadFailure => Flaw::Truncated,
        other => damaged(other),
    })?;
    let segments = memory.iter().filter(|part| part.size > 0).map(|part| {
        let start = part.bytes.as_ptr().addr() - bytes.as_ptr().addr();
        Segment { address: part.base_address, in_file: start..start + part.bytes.len() }
    });

    let modules: MinidumpModuleList = dump.get_stream().map_err(damaged)?;
    let mappings = modules.iter().map(|module| Mapping {
        addresses: module.raw.base_of_image..module.raw.base_of_image + u64::from(module.raw.size_of_image),
        file_offset: 0,
        path: module.name.clone().into(),
    });
    let threads: MinidumpThreadList = dump.get_stream().map_err(damaged)?;
    // One that was exiting has no context.
    let threads = threads.threads.iter().filter(|thread| thread.raw.thread_context.data_size > 0);
    let threads = threads.map(|thread| stopped(thread, &system).ok_or_else(|| damaged("bad thread")));
    Ok(Parts {
        general_writer: None,
        segments: segments.collect(),
        mappings: mappings.collect(),
        threads: threads.collect::<Result<_, _>>()?,
    })
}

fn stopped(thread: &MinidumpThread<'_>, system: &MinidumpSystemInfo) -> Option<Thread> {
    let MinidumpRawContext::Amd64(at) = &thread.context(system, None)?.raw else { return None };
    let registers = [
        at.rax, at.rcx, at.rdx, at.rbx, at.rsp, at.rbp, at.rsi, at.rdi, at.r8, at.r9, at.r10, at.r11, at.r12, at.r13,
        at.r14, at.r15, at.rip,
    ];
    Some(Thread { id: thread.raw.thread_id, registers })
}
