//! The executable, stopped at each of its system calls by `ptrace`.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::process::{Child, Output, Stdio};

use firsthand_replace::digest;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use super::{NEW, OLD, Project, TARGET};

/// A replacement that is about to make a call.
pub(super) struct Traced {
    child: Child,
    pid: Pid,
    call: i64,
}

impl Traced {
    /// It waits for its content until it is traced, and is then run to its first look at the target's folder.
    pub(super) fn start(project: &Project, flags: &str) -> Self {
        let mut command = project.command(&format!("--target app --expect OLD --content - {flags}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let pid = Pid::from_raw(child.id() as i32);
        ptrace::seize(pid, Options::PTRACE_O_TRACESYSGOOD | Options::PTRACE_O_EXITKILL).unwrap();
        ptrace::interrupt(pid).and_then(|()| waitpid(pid, None)).unwrap();
        child.stdin.take().unwrap().write_all(NEW.as_bytes()).unwrap();
        let mut run = Self { child, pid, call: -1 };
        run.advance_to(libc::SYS_openat2);
        run
    }

    /// To the next entry to a call, or exit from one.
    fn resume(&self) -> libc::user_regs_struct {
        ptrace::syscall(self.pid, None).unwrap();
        assert_eq!(waitpid(self.pid, None), Ok(WaitStatus::PtraceSyscall(self.pid)));
        ptrace::getregs(self.pid).unwrap()
    }

    fn advance(&mut self) {
        let is_entry = |registers: &libc::user_regs_struct| registers.rax as i64 == -i64::from(libc::ENOSYS);
        self.call = std::iter::repeat_with(|| self.resume()).find(is_entry).unwrap().orig_rax as i64;
    }

    pub(super) fn advance_to(&mut self, call: i64) {
        while self.call != call {
            self.advance();
        }
    }

    /// Skips the call, and gives an error as its result.
    fn fail(&self, error: i32) {
        let registers = ptrace::getregs(self.pid).unwrap();
        ptrace::setregs(self.pid, libc::user_regs_struct { orig_rax: u64::MAX, ..registers }).unwrap();
        ptrace::setregs(self.pid, libc::user_regs_struct { rax: -i64::from(error) as u64, ..self.resume() }).unwrap();
    }

    pub(super) fn finish(self) -> Output {
        // One that was killed is no longer traced.
        let _ = ptrace::detach(self.pid, None);
        self.child.wait_with_output().unwrap()
    }
}

/// Gives `test` a fresh run that is stopped before each call in turn, up to the last.
fn at_every_call(mut test: impl FnMut(&Project, Traced)) {
    for done in 0.. {
        let project = Project::new();
        let mut run = Traced::start(&project, "--json");
        (0..done).for_each(|_| run.advance());
        let is_last = run.call == libc::SYS_exit_group;
        test(&project, run);
        if is_last {
            return;
        }
    }
}

#[test]
fn a_kill_at_any_call_leaves_whole_content_and_leftovers_lists_the_rest() {
    let mut states = BTreeSet::new();
    at_every_call(|project, run| {
        kill(run.pid, Signal::SIGKILL).unwrap();
        assert_eq!(run.finish().status.code(), None);
        let (litter, listing) = (project.litter(), project.ask("--leftovers"));
        let listed = listing.record["leftovers"].as_array().unwrap();
        assert_eq!(listed.iter().map(|it| it["relpath"].as_str().unwrap()).collect::<Vec<_>>(), litter);
        assert_eq!(listing.exit_code, litter.len() as i32);
        let left = litter.first().map(|path| project.read(path));
        left.iter().for_each(|text| assert_eq!(listed[0]["digest"], digest(text.as_bytes()).to_string()));
        states.insert((project.read(TARGET), left));
    });
    let expected = [(OLD, None), (OLD, Some("")), (OLD, Some(NEW)), (NEW, Some(OLD)), (NEW, None)];
    assert_eq!(states, expected.map(|(target, left)| (target.to_owned(), left.map(str::to_owned))).into());
}

#[test]
fn a_request_to_end_at_any_call_leaves_no_sibling() {
    at_every_call(|project, run| {
        kill(run.pid, Signal::SIGTERM).unwrap();
        run.finish();
        assert!([OLD, NEW].contains(&project.read(TARGET).as_str()) && project.litter().is_empty());
    });
}

#[test]
fn an_error_from_any_call_gives_an_exit_code_that_is_true_of_the_disk() {
    let infallible = [libc::SYS_brk, libc::SYS_prlimit64, libc::SYS_getrandom, libc::SYS_exit_group];
    let mut exit_codes = BTreeSet::new();
    at_every_call(|project, run| {
        let call = run.call;
        if !infallible.contains(&call) {
            run.fail(libc::EIO);
        }
        let output = run.finish();
        let (target, litter) = (project.read(TARGET), project.litter());
        let printed = String::from_utf8(output.stdout).unwrap();
        let is_true = match output.status.code() {
            Some(0) => target == NEW && litter.is_empty() != (call == libc::SYS_unlinkat),
            Some(2) => target == OLD && litter.is_empty(),
            Some(3) if call == libc::SYS_write => target == NEW,
            Some(3) => [&target, &project.read(&litter[0])].contains(&&OLD.to_owned()),
            _ => false,
        };
        assert!(
            is_true && litter.iter().all(|path| printed.contains(path)),
            "call {call}: {} {printed}",
            output.status
        );
        exit_codes.extend(output.status.code());
    });
    assert_eq!(exit_codes, [0, 2, 3].into());
}

#[test]
fn a_link_swapped_in_at_any_call_leads_no_write_outside() {
    let outside = Project::new();
    let stamps = || {
        ["src", TARGET]
            .map(|path| fs::metadata(outside.at(path)).unwrap())
            .map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))
    };
    let before = stamps();
    for path in ["src", TARGET] {
        at_every_call(|project, run| {
            fs::rename(project.at(path), project.at("moved"))
                .and_then(|()| symlink(outside.at(path), project.at(path)))
                .unwrap();
            project.reply(run.finish());
            outside.assert_untouched();
            assert_eq!(stamps(), before);
        });
    }
}

#[test]
fn a_writer_that_arrives_at_any_call_does_not_end_the_run_with_a_signal() {
    at_every_call(|project, run| {
        // It would otherwise wait for the stopped run to give up its lease.
        drop(fs::File::options().write(true).custom_flags(libc::O_NONBLOCK).open(project.at(TARGET)));
        assert!(run.finish().status.code().is_some());
    });
}

#[test]
fn the_text_says_where_an_edit_made_during_the_swap_is_kept() {
    let project = Project::new();
    let mut run = Traced::start(&project, "");
    run.advance_to(libc::SYS_renameat2);
    project.put(TARGET, "theirs");
    let output = run.finish();
    let (text, backup) = (String::from_utf8(output.stdout).unwrap(), project.litter().remove(0));
    assert!(text.starts_with("MAY HAVE BEEN REPLACED") && text.ends_with(&format!("  backup    {backup}\n")), "{text}");
    assert_eq!((output.status.code(), project.read(&backup).as_str()), (Some(3), "theirs"));
}
