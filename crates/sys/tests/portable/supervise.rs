//! Containing a command.

use std::io::{self, BufRead, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use firsthand_sys::supervise::{Ending, Launch, Outcome, Stream};
use firsthand_testbed::built_example;

use crate::{Actor, is_running, wait_until};

fn outcome(ending: Ending, killed: u32) -> Outcome {
    Outcome { ending, killed, is_all_gone: !cfg!(target_os = "macos") }
}

#[test]
fn arguments_arrive_as_written_and_the_exit_code_whole() {
    let arguments = ["", "a b", r#"\"; %PATH% $HOME\"#];
    let mut actor = Actor::of(Actor::launch(&arguments));
    assert_eq!(actor.ask("arguments"), format!("{arguments:?}"));
    actor.tell("exit 258");
    assert_eq!(actor.0.tree.wait(), outcome(Ending::Exited { code: if cfg!(windows) { 258 } else { 2 } }, 0));
}

#[test]
fn all_of_both_streams_is_read() {
    let mut actor = Actor::start();
    actor.tell("flood 3000000");
    actor.0.input = None;
    let mut lengths = [0; 2];
    while let Some((stream, bytes)) = actor.0.output.read().unwrap() {
        assert!(bytes.iter().all(|&byte| byte == if stream == Stream::Stdout { b'o' } else { b'e' }));
        lengths[stream as usize] += bytes.len();
    }
    assert_eq!(lengths, [3_000_000; 2]);
}

#[cfg(not(target_os = "macos"))]
#[test]
fn an_orphan_in_a_group_of_its_own_does_not_outlive_the_command() {
    let mut actor = Actor::start();
    let orphan = actor.number("spawn") as u32;
    actor.tell("exit 0");
    assert_eq!(actor.0.tree.wait(), outcome(Ending::Exited { code: 0 }, 1));
    assert!(!is_running(orphan));
    assert_eq!(actor.0.output.read().unwrap(), None);
}

#[test]
fn stopping_a_tree_ends_it_and_no_other() {
    let mut actors = [Actor::start(), Actor::start()];
    let pids = actors.each_mut().map(|actor| [actor.pid(), actor.number("spawn") as u32]);
    assert_eq!(actors[0].0.tree.wait_at_most(Duration::from_millis(1)), None);
    actors[0].0.tree.stop();
    assert_eq!(actors[0].0.tree.wait(), outcome(Ending::Stopped, 2));
    assert_eq!(pids.map(|pids| pids.map(is_running)), [[false; 2], [true; 2]]);
}

#[test]
fn the_timeout_holds_while_nobody_waits() {
    let mut actor = Actor::of(Launch { timeout: Some(Duration::from_millis(500)), ..Actor::launch(&[]) });
    wait_until("it is killed", || !is_running(actor.pid()));
    assert_eq!(actor.0.tree.wait(), outcome(Ending::TimedOut, 1));
}

#[test]
fn a_command_dies_with_its_launcher() {
    let mut launcher =
        Command::new(built_example("actor")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    launcher.stdin.as_ref().unwrap().write_all(b"supervise\n").unwrap();
    let command = io::BufReader::new(launcher.stdout.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();
    assert!(is_running(command));
    launcher.kill().unwrap();
    launcher.wait().unwrap();
    wait_until("the command is gone", || !is_running(command));
}

#[test]
fn a_bare_name_is_never_found_in_the_working_folder() {
    let actor = built_example("actor");
    let folder = actor.parent().unwrap();
    assert_eq!(Launch::new(&["actor"], folder).err().map(|error| error.kind()), Some(io::ErrorKind::NotFound));
    let mut started = Launch::new(&["./actor"], folder).unwrap().start().unwrap();
    assert_eq!(started.tree.wait().ending, Ending::Exited { code: 0 });
}
