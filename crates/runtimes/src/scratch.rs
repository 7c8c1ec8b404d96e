//! A private temporary folder that is removed whatever becomes of this process.
//!
//! A helper process, in a process group of its own, makes the folder and removes it when its input ends.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use firsthand_sys::Process;
use firsthand_sys::files::create_private_folder;
use serde::{Deserialize, Serialize};

use crate::{HELPER_ARGUMENT, Options};

pub(crate) const ROLE: &str = "scratch";
/// If we were killed, the programs that we started are still dying, and may write to the folder for a moment.
const QUIET_AFTER_KILL: Duration = Duration::from_millis(500);
const REMOVAL_LIMIT: Duration = Duration::from_secs(15);

/// What the helper is told, one to a line.
#[derive(Serialize, Deserialize)]
enum Notice {
    /// A file outside the folder that a process leaves behind if it is killed.
    LeftBy { pid: u32, file: PathBuf },
    /// Every program that used the folder has ended.
    Done,
}

/// Dropping it removes the folder, and waits for that.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    helper: Child,
}

impl Scratch {
    pub fn create(options: &Options) -> io::Result<Self> {
        let mut command = Command::new(&options.helper);
        command.args([HELPER_ARGUMENT, ROLE]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let helper = firsthand_sys::helper::outlasting_us(&mut command).spawn()?;
        let mut scratch = Self { path: PathBuf::new(), helper };
        let mut answer = String::new();
        BufReader::new(scratch.helper.stdout.take().ok_or(ErrorKind::BrokenPipe)?).read_line(&mut answer)?;
        scratch.path = serde_json::from_str::<Result<_, String>>(&answer)?.map_err(io::Error::other)?;
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Also removes what a process that we started has outside the folder. A JVM ignores `TMPDIR` for its attach socket.
    pub fn clean_up_after(&self, process: &Process) {
        let socket = process.scratch_folder().join(format!(".java_pid{}", process.own_id()));
        self.tell(&Notice::LeftBy { pid: process.pid(), file: process.path_in_its_root(&socket) });
    }

    fn tell(&self, notice: &Notice) {
        if let (Some(mut input), Ok(line)) = (self.helper.stdin.as_ref(), serde_json::to_string(notice)) {
            let _ = input.write_all((line + "\n").as_bytes());
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.tell(&Notice::Done);
        let _ = self.helper.wait();
        // In case somebody has killed the helper.
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// The helper's side.
pub(crate) fn serve() -> io::Result<()> {
    let mut names = tempfile::Builder::new();
    let made = names.prefix("firsthand-").disable_cleanup(true).make(create_private_folder);
    let folder = made.map(|made| made.path().to_owned()).map_err(|error| error.to_string());
    // If nobody hears this, the input has ended too.
    let _ = serde_json::to_string(&folder).map(|line| io::stdout().write_all((line + "\n").as_bytes()));
    let folder = folder.map_err(io::Error::other)?;

    let (mut others, mut quiet) = (Vec::new(), QUIET_AFTER_KILL);
    for line in io::stdin().lines().map_while(Result::ok) {
        match serde_json::from_str(&line) {
            Ok(Notice::LeftBy { pid, file }) => others.push((pid, file)),
            Ok(Notice::Done) => quiet = Duration::ZERO,
            Err(_) => {}
        }
    }
    let (started, mut last_seen) = (Instant::now(), Instant::now());
    while started.elapsed() < REMOVAL_LIMIT {
        others.retain(|(pid, file)| {
            let is_running = Process::open(*pid).is_ok();
            if !is_running {
                let _ = fs::remove_file(file);
            }
            is_running && !quiet.is_zero()
        });
        if folder.exists() {
            let _ = fs::remove_dir_all(&folder);
            last_seen = Instant::now();
        }
        if others.is_empty() && !folder.exists() && last_seen.elapsed() >= quiet {
            break;
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
