//! Having a live JVM write a heap dump, through the JDK's own `jcmd`.
//!
//! On Windows, HotSpot's attach mechanism needs code to be written into the process. That is left to its makers.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firsthand_sys::Process;

use super::{OTHER_WAY, require_attachable, require_dump};
use crate::capture::Refusal;
use crate::system::{HERE, is_named};

pub(super) struct Listener {
    jcmd: PathBuf,
    pid: u32,
}

impl Listener {
    pub(super) fn reach(process: &Process) -> Result<Self, Refusal> {
        require_attachable(process)?;
        let jcmd = find_jcmd(process).ok_or_else(|| {
            Refusal::new(
                "on Windows that takes a JDK's jcmd.exe, and none was found",
                format!("put one on PATH, or {OTHER_WAY}"),
            )
        })?;
        Ok(Self { jcmd, pid: process.pid() })
    }

    pub(super) fn dump(self, file: &Path, collects: bool) -> Result<(), Refusal> {
        let Self { jcmd, pid } = self;
        let mut command = Command::new(&jcmd);
        command.args([&pid.to_string(), "GC.heap_dump"]).args((!collects).then_some("-all"));
        // The JVM splits the line again.
        let output = command.arg(format!("\"{}\"", file.display())).stdin(Stdio::null()).output();
        let output =
            output.map_err(|error| Refusal::new(format!("{} did not start: {error}", jcmd.display()), OTHER_WAY))?;
        let answer = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        // A stack trace follows what it has to say.
        let said: Vec<_> = answer.lines().filter(|line| !line.starts_with('\t')).collect();
        require_dump(
            output.status.success(),
            &said.join("\n"),
            "run firsthand as its user, with room for its heap in %TEMP%",
        )
    }
}

/// The one that came with its `bin\server\jvm.dll` if that path may be believed, or else one on `PATH`.
fn find_jcmd(process: &Process) -> Option<PathBuf> {
    let modules = process.mappings().ok().filter(|_| process.shares_our_trust()).unwrap_or_default();
    let library = modules.iter().find(|module| is_named(&module.path, HERE.jvm_library));
    let its_own = library.and_then(|library| library.path.ancestors().nth(2)).map(Path::to_owned);
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = its_own.into_iter().chain(env::split_paths(&path)).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join("jcmd.exe")).find(|jcmd| jcmd.is_file())
}
