//! Identifying, inspecting and pausing a process.

use std::process::{Command, Stdio};
use std::{fs, process};

use firsthand_sys::{AttachError, Process, Signal, family, listing, parent_id};
use firsthand_testbed::built_example;

use crate::{Actor, is_running, wait_until};

#[test]
fn a_process_that_has_exited_is_gone_while_its_parent_still_holds_it() {
    let mut child = Command::new(built_example("actor")).stdin(Stdio::piped()).spawn().unwrap();
    let (listed, opened) = (listing(child.id()).unwrap(), Process::open(child.id()).unwrap());
    assert!(is_running(child.id()) && !opened.has_exited());
    assert_eq!(listed.parent, process::id());
    assert!(listed.started >= listing(process::id()).unwrap().started);

    // On Windows, this code also stands for "still active".
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"exit 259\n").unwrap();
    wait_until("it has exited", || listing(child.id()).unwrap().has_exited);
    assert_eq!(listing(child.id()).unwrap().started, listed.started);
    assert!(opened.has_exited() && matches!(Process::open(child.id()), Err(AttachError::Gone)));
    assert_eq!(firsthand_sys::process_exists(child.id()).unwrap(), cfg!(unix), "only a zombie is still in the table");
    child.wait().unwrap();
}

#[test]
fn an_id_that_no_process_has_is_gone() {
    // Windows would open our own process for the second.
    for pid in [0x7fff_fff0].into_iter().chain(cfg!(windows).then(|| process::id() + 1)) {
        assert!(!firsthand_sys::process_exists(pid).unwrap() && listing(pid).is_none(), "{pid}");
        assert!(matches!(Process::open(pid), Err(AttachError::Gone)));
    }
}

#[test]
fn a_family_lists_parents_first() {
    let mut actor = Actor::start();
    let child = actor.number("spawn") as u32;
    assert_eq!(family(actor.pid()), [actor.pid(), child]);
    assert_eq!(parent_id(), listing(process::id()).unwrap().parent);
}

#[test]
fn a_process_shows_how_it_was_started_and_where_it_listens() {
    let mut launch = Actor::launch(&["two words", r#"a "quote"\"#]);
    launch.environment.push(("PLANTED".into(), "a=é".into()));
    let mut actor = Actor::of(launch);
    let address = actor.ask("listen");
    let process = Process::open(actor.pid()).unwrap();
    assert_eq!(process.arguments()[1..3], ["two words", r#"a "quote"\"#]);
    assert_eq!((process.variable("PLANTED").as_deref(), process.variable("PLANT")), (Some("a=é"), None));
    assert_eq!(fs::canonicalize(process.folder()).unwrap(), fs::canonicalize(env!("CARGO_MANIFEST_DIR")).unwrap());
    assert_eq!(process.listening_addresses(), [address.parse().unwrap()]);
    assert!(process.mappings().unwrap().iter().any(|mapping| mapping.path.file_stem().unwrap() == "actor"));
    assert!(process.shares_our_trust() && !process.handles(Signal::User1));
}

#[cfg(not(target_os = "macos"))]
mod pausing {
    use super::*;

    /// A process with a thread that counts, and how to read the count.
    fn counting() -> (Actor, Process, impl Fn() -> u64 + Sync) {
        let mut actor = Actor::start();
        let address = actor.number("count");
        let [process, reader] = [(); 2].map(|()| Process::open(actor.pid()).unwrap());
        let count = move || {
            let mut bytes = [0; 8];
            reader.read(address, &mut bytes).unwrap();
            u64::from_ne_bytes(bytes)
        };
        wait_until("it counts", || count() > 0);
        (actor, process, count)
    }

    #[test]
    fn no_thread_runs_during_a_pause_and_all_do_after_it() {
        let (_actor, process, count) = counting();
        let look = |threads: &[firsthand_sys::Thread]| {
            let first = count();
            assert!((0..2000).all(|_| count() == first));
            let is_mapped = |address| process.read(address, &mut [0]).is_ok();
            assert!(threads.iter().all(|thread| is_mapped(thread.registers[4]) && is_mapped(thread.registers[16])));
            (first, threads.len())
        };
        let ((first, threads), _) = process.while_paused(look).unwrap();
        assert!(threads >= 2);
        wait_until("it counts again", || count() > first);
    }

    #[test]
    fn a_process_runs_again_when_its_holder_is_killed() {
        let (actor, process, count) = counting();
        let mut holder = Actor::start();
        assert_eq!(holder.ask(&format!("hold {}", actor.pid())), "held");
        let held_at = count();
        assert!(matches!(process.while_paused(|_| ()), Err(AttachError::AlreadyTraced { .. })));
        assert_eq!(count(), held_at);
        drop(holder);
        wait_until("it counts again", || count() > held_at);
    }
}
