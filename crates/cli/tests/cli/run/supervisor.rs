//! The supervisor as a library.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use firsthand_sys::supervise::{Ending, Launch, Outcome, Output};

use super::project::is_running;
use crate::support::wait_until;

fn script(script: &str) -> Launch<'static> {
    Launch { has_input: true, ..Launch::new(&["sh", "-c", script], Path::new("/")).unwrap() }
}

/// Up to the first read that ends a line, or to the end.
fn line(output: &mut Output) -> String {
    let mut text = String::new();
    while !text.ends_with('\n')
        && let Some((_, bytes)) = output.read().unwrap()
    {
        text += str::from_utf8(bytes).unwrap();
    }
    text
}

#[test]
fn an_app_is_driven_by_its_pipes_and_known_by_its_own_pid() {
    let mut app = script("echo $$; while read word; do echo got $word; done; exit 4").start().unwrap();
    assert_eq!(line(&mut app.output), format!("{}\n", app.tree.pid()));
    app.input.as_ref().unwrap().write_all(b"open\n").unwrap();
    assert_eq!(line(&mut app.output), "got open\n");
    app.input = None;
    assert_eq!(app.tree.wait(), Outcome { ending: Ending::Exited { code: 4 }, killed: 0, is_all_gone: true });
}

#[test]
fn dropping_a_tree_ends_it_and_no_other() {
    let start = || script("setsid sleep 100 & echo $!; read line").start().unwrap();
    let mut apps = [start(), start()];
    let pids = apps.each_mut().map(|app| [app.tree.pid(), line(&mut app.output).trim().parse().unwrap()]);
    let [first, _second] = apps;
    drop(first.tree);
    assert_eq!(pids.map(|pids| pids.map(is_running)), [[false; 2], [true; 2]]);
}

#[test]
fn the_timeout_needs_no_help_from_the_launcher() {
    let mut app = Launch { timeout: Some(Duration::from_millis(20)), ..script("read line") }.start().unwrap();
    wait_until("it is killed", || !is_running(app.tree.pid()));
    assert_eq!(app.tree.wait(), Outcome { ending: Ending::TimedOut, killed: 1, is_all_gone: true });
}

#[test]
fn a_lingering_filter_passes_on_the_last_words() {
    let mut app = Launch { linger: Duration::from_secs(90), ..script("exec 3<&0; cat <&3 &") }.start().unwrap();
    wait_until("the command has exited", || !fs::exists(format!("/proc/{}", app.tree.pid())).unwrap());
    app.input.take().unwrap().write_all(b"last\n").unwrap();
    assert_eq!(line(&mut app.output), "last\n");
    assert_eq!(app.tree.wait(), Outcome { ending: Ending::Exited { code: 0 }, killed: 0, is_all_gone: true });
}

#[test]
fn a_stranger_who_holds_the_pipe_is_not_waited_for() {
    let mut app = script("read line; printf unread").start().unwrap();
    let _held = fs::File::options().write(true).open(format!("/proc/{}/fd/1", app.tree.pid())).unwrap();
    app.input = None;
    assert_eq!(app.tree.wait().ending, Ending::Exited { code: 0 });
    assert_eq!(line(&mut app.output), "unread");
}
