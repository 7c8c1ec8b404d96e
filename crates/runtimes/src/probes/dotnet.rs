//! EventPipe sessions over a .NET process's diagnostic socket, as dotnet/diagnostics' `ipc-protocol.md` lays them out.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::{fs, iter};

use firsthand_sys::{MemoryArea, Process};

use super::nettrace::{self, Trace};
use super::{Allocation, Socket, connect};

const MAGIC: &[u8] = b"DOTNET_IPC_V1\0";
const HEADER_BYTES: usize = 20;
const STOP: [u8; 2] = [2, 1];
const START: [u8; 2] = [2, 3];
const OK: [u8; 2] = [0xff, 0];
const NETTRACE_FORMAT: u32 = 1;
const BUFFER_MB: u32 = 64;
const VERBOSE: u32 = 5;
/// Starting a session with this keyword makes the runtime collect garbage.
const COLLECT: u64 = 0x80_0000;
/// With the keywords for high and for low rates of sampling together, the runtime leaves out no allocation.
const EVERY_ALLOCATION: u64 = 0x220_0000;
/// The smallest region of the collector's. Each starts at a multiple of it.
const REGION_BYTES: u64 = 1 << 20;
/// More than any other part of a process reserves at once.
const MIN_HEAP_RESERVATION: u64 = 256 << 20;

/// The runtime can report allocations only if some session asks for them at its start, so one samples a few into nothing.
pub(super) fn start_variables(given: impl Fn(&str) -> Option<String>) -> Vec<(&'static str, &'static str)> {
    let mut variables = Vec::new();
    if cfg!(windows) || given("DOTNET_EnableEventPipe").is_some() {
        return variables;
    }
    // Only the socket is needed, and it is in a private folder.
    if given("DOTNET_EnableDiagnostics").is_some_and(|value| value == "0") {
        variables.push(("DOTNET_EnableDiagnostics", "1"));
        variables
            .extend(["DOTNET_EnableDiagnostics_Debugger", "DOTNET_EnableDiagnostics_Profiler"].map(|name| (name, "0")));
    }
    variables.extend([
        ("DOTNET_EnableEventPipe", "1"),
        ("DOTNET_EventPipeConfig", "Microsoft-Windows-DotNETRuntime:0x2000000:4"),
        ("DOTNET_EventPipeOutputPath", "/dev/null"),
        ("DOTNET_EventPipeCircularMB", "1"),
    ]);
    variables
}

/// The collector reserves one huge run of addresses, and uses it region by region.
pub(super) fn heap_addresses(areas: &[MemoryArea]) -> Option<Range<u64>> {
    let length = |area: &MemoryArea| area.addresses.end - area.addresses.start;
    let reserved =
        areas.iter().enumerate().filter(|(_, area)| !area.is_accessible && length(area) >= MIN_HEAP_RESERVATION);
    let (largest, _) = reserved.max_by_key(|(_, area)| length(area))?;
    let is_part = |area: &MemoryArea| !area.is_accessible || area.addresses.start.is_multiple_of(REGION_BYTES);
    let goes_on = |pair: &&[MemoryArea]| pair[0].addresses.end == pair[1].addresses.start && pair.iter().all(is_part);
    let before = areas[..=largest].windows(2).rev().take_while(goes_on).count();
    let after = areas[largest..].windows(2).take_while(goes_on).count();
    Some(areas[largest - before].addresses.start..areas[largest + after].addresses.end)
}

fn socket_of(process: &Process) -> io::Result<PathBuf> {
    if cfg!(windows) {
        return Err(ErrorKind::Unsupported.into());
    }
    let folder = process.variable("TMPDIR").filter(|folder| !folder.is_empty());
    let folder = process.path_in_its_root(Path::new(folder.as_deref().unwrap_or("/tmp")));
    let prefix = format!("dotnet-diagnostic-{}-", process.own_id());
    let sockets =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
    let newest = sockets.max_by_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
    newest.map(|entry| entry.path()).ok_or_else(|| io::Error::other("it has no diagnostic socket"))
}

/// The connection, on which more may follow, and the session's id.
fn request(process: &Process, command: [u8; 2], payload: &[u8]) -> io::Result<(Socket, [u8; 8])> {
    let mut stream = connect(&socket_of(process)?, process)?;
    let size = (HEADER_BYTES + payload.len()) as u16;
    stream.write_all(&[MAGIC, &size.to_le_bytes(), &command, &[0; 2], payload].concat())?;
    let (mut header, mut session) = ([0; HEADER_BYTES], [0; 8]);
    stream.read_exact(&mut header)?;
    if header[16..18] != OK {
        return Err(io::Error::other("the runtime refused to trace"));
    }
    stream.read_exact(&mut session).map(|()| (stream, session))
}

/// `wants_methods` has the runtime list its compiled code at the end.
fn start(process: &Process, keywords: u64, wants_methods: bool) -> io::Result<(Socket, [u8; 8])> {
    let provider: Vec<_> = nettrace::RUNTIME.encode_utf16().chain(iter::once(0)).flat_map(u16::to_le_bytes).collect();
    let (providers, no_arguments) = (1_u32, 0_u32);
    let payload = [
        &BUFFER_MB.to_le_bytes()[..],
        &NETTRACE_FORMAT.to_le_bytes(),
        &[wants_methods.into()],
        &providers.to_le_bytes(),
        &keywords.to_le_bytes(),
        &VERBOSE.to_le_bytes(),
        &(provider.len() as u32 / 2).to_le_bytes(),
        &provider,
        &no_arguments.to_le_bytes(),
    ];
    request(process, START, &payload.concat())
}

/// Twice, since what a finalizer lets go of takes another collection.
pub(super) fn collect(process: &Process) -> io::Result<()> {
    for _ in 0..2 {
        let (mut events, session) = start(process, COLLECT, false)?;
        let reader = thread::spawn(move || io::copy(&mut events, &mut io::sink()));
        request(process, STOP, &session)?;
        let _ = reader.join();
    }
    Ok(())
}

pub(super) struct Recording {
    session: [u8; 8],
    reader: JoinHandle<io::Result<Trace>>,
}

impl Recording {
    pub(super) fn start(process: &Process) -> io::Result<Self> {
        let (events, session) = start(process, EVERY_ALLOCATION, true)?;
        Ok(Self { session, reader: thread::spawn(move || Trace::read(BufReader::new(events))) })
    }

    pub(super) fn finish(self, process: &Process) -> io::Result<Vec<Allocation>> {
        request(process, STOP, &self.session)?;
        Ok(self.reader.join().map_err(|_| io::Error::other("its trace could not be read"))??.allocations())
    }
}
