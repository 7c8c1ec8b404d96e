//! Having a live JVM write a heap dump.

mod folder;
#[cfg_attr(unix, path = "socket.rs")]
#[cfg_attr(windows, path = "jcmd.rs")]
mod native;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use firsthand_sys::Process;
use firsthand_sys::room::{self, Room};

use self::folder::PrivateFolder;
use crate::Options;
use crate::capture::{Captured, Refusal, require_room};
use crate::janitor::{self, Janitor};
use crate::system::{HERE, is_prefixed};

const ROLE: &str = "jvm";
const COLLECTING_ROLE: &str = "jvm-live";
const OTHER_WAY: &str = "have the app call `HotSpotDiagnosticMXBean.dumpHeap`, and pass the file to --dump";

pub(crate) fn capture(process: &Process, options: &Options, collects: bool) -> Result<Captured, Refusal> {
    let role = if collects { COLLECTING_ROLE } else { ROLE };
    let (_removes_the_dump, (file, paused)) = Janitor::start::<(PathBuf, _)>(options, role, process.pid())?;
    let unreadable = |error| Refusal::new(format!("its dump cannot be opened: {error}"), "run firsthand as its user");
    Ok(Captured { file: File::open(file).map_err(unreadable)?, paused })
}

/// The helper's side. The JVM writes the file itself, so that has to be in a folder that it sees and owns.
pub(crate) fn serve(process: &Process, role: &OsStr, force: bool) {
    let scratch = process.scratch_folder();
    let parent = process.path_in_its_root(&scratch);
    let folder = PrivateFolder::create_in(&parent);
    let dump = || -> Result<(PathBuf, Duration), Refusal> {
        require_hotspot(process)?;
        if !force && room::is_in_memory(&parent) {
            // A dump has references of 8 bytes, where the heap mostly has 4.
            let bytes = 2 * room::resident_bytes(process.pid()).unwrap_or(0);
            require_room(Room::for_files_of(process.pid()), "its /tmp is in memory, where a dump", bytes)?;
        }
        let folder = folder.as_ref().map_err(|error| {
            let cause = format!("there is no place for its dump in {}: {error}", parent.display());
            Refusal::new(cause, "make that folder writable")
        })?;
        let _ = process.hand_over(&folder.0);
        let file = folder.0.join("heap");
        let listener = native::Listener::reach(process)?;
        let started = Instant::now();
        listener.dump(&scratch.join(file.strip_prefix(&parent).unwrap_or(&file)), role == COLLECTING_ROLE)?;
        if !fs::symlink_metadata(&file).is_ok_and(|file| file.is_file()) {
            return Err(Refusal::new("its dump is not where it was asked for", "try again"));
        }
        Ok((folder.make_removable(file), started.elapsed()))
    };
    janitor::answer(dump().as_ref());
    janitor::await_dismissal();
}

/// OpenJ9 has a `libjvm` too. SIGQUIT makes it write a javacore, and any other dump that it is set to.
fn require_hotspot(process: &Process) -> Result<(), Refusal> {
    if process.mappings().unwrap_or_default().iter().any(|mapping| is_prefixed(&mapping.path, HERE.openj9_library)) {
        return Err(Refusal::new("it runs on OpenJ9, which writes no HPROF", super::OPENJ9_HINT));
    }
    Ok(())
}

fn require_attachable(process: &Process) -> Result<(), Refusal> {
    let options = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"]
        .into_iter()
        .filter_map(|name| process.variable(name));
    if process.arguments().into_iter().chain(options).any(|text| text.contains("-XX:+DisableAttachMechanism")) {
        return Err(Refusal::new("it was started with -XX:+DisableAttachMechanism", OTHER_WAY));
    }
    Ok(())
}

/// The JVM reports success for a command that ran, whether or not that wrote a dump.
fn require_dump(has_run: bool, answer: &str, hint: &str) -> Result<(), Refusal> {
    if has_run && answer.contains("Heap dump file created") {
        return Ok(());
    }
    Err(Refusal::new(format!("it wrote no dump: {}", answer.lines().last().unwrap_or("it hung up")), hint))
}
