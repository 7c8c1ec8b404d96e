//! Getting a dump from a runtime that writes its own: Node or the JVM.
//!
//! A helper process does it, in a process group of its own. Whatever ends us, the helper goes on to
//! close the port that it opened and to remove the dump.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use firsthand_record::{Failure, Stage};
use firsthand_sys::files::create_private_folder;
use firsthand_sys::{Mapping, Process};
use serde::{Deserialize, Serialize};

use crate::system::HERE;
use crate::v8::inspector::Opening;
use crate::{HELPER_ARGUMENT, content, jvm, v8};

pub(crate) const JVM_ROLE: &str = "jvm";
/// A JVM that is to collect garbage first.
pub(crate) const LIVE_JVM_ROLE: &str = "jvm-live";
pub(crate) const NODE_ROLE: &str = "node";

/// Why a process gave no dump. `cause` calls the process "it".
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Refusal {
    cause: String,
    hint: String,
    /// The helper stays on for it.
    pending: Option<Opening>,
}

impl Refusal {
    pub(crate) fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into(), pending: None }
    }

    pub(crate) fn leaving(self, opening: Opening) -> Self {
        Self { pending: Some(opening), ..self }
    }
}

/// Which of the two runs in a process, if either. Nothing is signalled on weaker evidence than this.
pub(crate) fn role_for(process: &Process, mappings: &[Mapping]) -> Option<&'static str> {
    let has = |prefix: &str| {
        mappings
            .iter()
            .any(|mapping| mapping.path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix)))
    };
    if has(HERE.jvm_library) {
        return Some(JVM_ROLE);
    }
    // Electron and others embed Node without its signal, and any program can be called node.
    let exports_node = || {
        let program = process.executable().ok().and_then(|file| firsthand_sys::Bytes::map(&file).ok());
        program.is_some_and(|bytes| {
            crate::image::exports(&bytes, HERE.node_start) && !crate::image::exports(&bytes, HERE.chromium_mark)
        })
    };
    (has(HERE.node_library) || exports_node()).then_some(NODE_ROLE)
}

/// Returns the dump, which by then has no name on any disk.
pub(crate) fn take(helper: &Path, role: &str, pid: u32) -> Result<File, Failure> {
    let fail = |Refusal { cause, hint, .. }| {
        Failure::unreadable(Stage::CreateRuntime, format!("cannot read process {pid}: {cause}")).with_hint(hint)
    };
    let broken = |error: io::Error| fail(Refusal::new(format!("the helper failed: {error}"), "try again"));
    let mut command = Command::new(helper);
    command
        .args([HELPER_ARGUMENT, role, &pid.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = firsthand_sys::helper::in_own_group(&mut command).spawn().map_err(broken)?;
    let mut answer = String::new();
    let answered = child.stdout.take().map_or(Ok(0), |output| BufReader::new(output).read_line(&mut answer));
    let answer = answered.and_then(|_| Ok(serde_json::from_str::<Result<PathBuf, Refusal>>(&answer)?));
    let stays = matches!(answer, Ok(Err(Refusal { pending: Some(_), .. })));
    let file = answer.map_err(broken).and_then(|answer| content::open(&answer.map_err(fail)?));
    // This closes its input, which tells it to remove the dump.
    if !stays {
        child.wait().map_err(broken)?;
    }
    file
}

/// The helper's side.
pub(crate) fn serve(role: &OsStr, pid: u32) -> io::Result<()> {
    let process = Process::open(pid).map_err(io::Error::other)?;
    let is_jvm = role != NODE_ROLE;
    // The JVM writes the file itself, so it has to be where the JVM can see it, and in a folder of its user's.
    let scratch = process.scratch_folder();
    let parent = if is_jvm { process.path_in_its_root(&scratch) } else { std::env::temp_dir() };
    let folder = PrivateFolder::create_in(&parent);
    let capture = |folder: &Path| {
        let file = folder.join("heap");
        if is_jvm {
            let _ = process.hand_over(folder);
            let as_it_sees_it = scratch.join(file.strip_prefix(&parent).unwrap_or(&file));
            jvm::attach::capture(&process, &as_it_sees_it, role == LIVE_JVM_ROLE)?;
        } else {
            v8::inspector::capture(&process, &file)?;
        }
        let is_plain = fs::symlink_metadata(&file).is_ok_and(|file| file.is_file());
        is_plain.then_some(file).ok_or_else(|| Refusal::new("its dump is not where it was asked for", "try again"))
    };
    let no_folder = |error| {
        Refusal::new(
            format!("there is no place for its dump in {}: {error}", parent.display()),
            "make that folder writable",
        )
    };
    let answer = folder
        .as_ref()
        .map_err(no_folder)
        .and_then(|folder| capture(&folder.0).map(|file| folder.make_removable(file)));
    let line = serde_json::to_string(&answer)? + "\n";
    if let Err(Refusal { pending: Some(opening), .. }) = answer {
        drop(folder);
        let _ = std::env::set_current_dir(parent).and(io::stdout().write_all(line.as_bytes()));
        opening.close_if_late(&process);
        return Ok(());
    }
    io::stdout().write_all(line.as_bytes())?;
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}

/// It is removed on drop, with all that is in it.
struct PrivateFolder(PathBuf);

impl PrivateFolder {
    fn create_in(parent: &Path) -> io::Result<Self> {
        let mut names = tempfile::Builder::new();
        let created = names.prefix("firsthand-").disable_cleanup(true).make_in(parent, create_private_folder)?;
        Ok(Self(created.path().to_owned()))
    }

    /// On Windows an open file can keep its folder from being removed, so it is moved out. It stays private.
    fn make_removable(&self, file: PathBuf) -> PathBuf {
        if cfg!(windows) && fs::rename(&file, self.beside()).is_ok() { self.beside() } else { file }
    }

    fn beside(&self) -> PathBuf {
        self.0.with_extension("heap")
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
        if cfg!(windows) {
            let _ = fs::remove_file(self.beside());
        }
    }
}

/// Tries until there is something, or the time is up.
pub(crate) fn wait_for<T>(limit: Duration, attempt: impl Fn() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match attempt() {
            None if started.elapsed() < limit => {
                std::thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(50)))
            }
            outcome => return outcome,
        }
    }
}
