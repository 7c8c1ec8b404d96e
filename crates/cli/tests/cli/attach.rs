//! Live processes: busy ones, unreadable ones, and what we leave behind.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread;

use firsthand_testbed::{App, Sdk, find_on_path};

use crate::support::{Answer, EXECUTABLE, Target, on_every_runtime, program, sdk, shop, wait_until};

const NOBODY: u32 = 65534;

fn busy(sdk: &Sdk, is_server: &str) -> App {
    App::start(program(sdk, "Busy").command().env("DOTNET_gcServer", is_server)).unwrap()
}

fn a_target_that_allocates_all_the_while(sdk: &Sdk) {
    for is_server in ["0", "1"] {
        let mut app = busy(sdk, is_server);
        let target = Target::pid(app.pid());
        for _ in 0..5 {
            assert_eq!(target.roots("Busy.View").counts(), [500; 3]);
            assert_eq!(target.roots("Handled").counts(), [30; 3]);
        }
        app.exchange("ping").unwrap();
    }
}

on_every_runtime!(a_target_that_allocates_all_the_while);

fn status(pid: u32, field: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(field)?.trim().to_owned()))
}

#[test]
fn killing_us_in_mid_attach_leaves_the_target_running_and_no_helper() {
    let mut app = busy(&sdk(10), "0");
    let (mut kills, mut attempts) = (0, 0);
    while kills < 5 {
        attempts += 1;
        assert!(attempts < 200, "the target was never seen stopped");
        let mut reader = Target::pid(app.pid()).command(&["census"]).stdout(Stdio::null()).spawn().unwrap();
        while reader.try_wait().unwrap().is_none() {
            if status(app.pid(), "State:").is_some_and(|state| state.starts_with('t')) {
                let helpers = fs::read_to_string(format!("/proc/{0}/task/{0}/children", reader.id())).unwrap();
                reader.kill().unwrap();
                reader.wait().unwrap();
                for helper in helpers.split_whitespace().map(|pid| pid.parse().unwrap()) {
                    wait_until("the helper ends", || {
                        status(helper, "State:").is_none_or(|state| state.starts_with('Z'))
                    });
                    kills += 1;
                }
            }
        }
        app.exchange("ping").unwrap();
        assert_eq!(status(app.pid(), "TracerPid:").unwrap(), "0");
    }
}

#[test]
fn several_readers_of_one_process_all_get_the_answer() {
    let app = shop(&sdk(10));
    let target = Target::pid(app.pid());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..10).for_each(|_| assert_eq!(target.roots("CartView").counts(), [1000; 3])));
        }
    });
}

/// It ends when its input closes.
fn idle(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).spawn().unwrap()
}

#[test]
fn an_unmanaged_process_is_refused_and_so_is_a_dead_one() {
    let mut child = idle(&mut Command::new("cat"));
    let target = Target::pid(child.id());
    target.roots("CartView").assert_refused("unreadable-target", "create-runtime", "no managed runtime in process");

    child.kill().unwrap();
    wait_until("it is a zombie", || status(child.id(), "State:").unwrap().starts_with('Z'));
    target.roots("CartView").assert_refused("unreadable-target", "open-target", "has exited");
    child.wait().unwrap();
    target.ask(&["census"]).assert_refused("unreadable-target", "open-target", "does not exist");
}

#[test]
fn a_refused_attach_says_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), Permissions::from_mode(0o755)).unwrap();
    // Another process does the writing: a file that any of our forks has open to write cannot be run.
    let install = |mode: &str, from: &std::path::Path, name: &str| {
        assert!(
            Command::new("install")
                .args(["-m", mode])
                .arg(from)
                .arg(folder.path().join(name))
                .status()
                .unwrap()
                .success()
        );
        Command::new(folder.path().join(name))
    };
    // Root is refused nothing, so it asks as another user. Anyone else is refused a program that they cannot read.
    let mut child = idle(&mut install("111", &find_on_path("cat").unwrap(), "cat"));
    let mut reader = install("755", EXECUTABLE.as_ref(), "firsthand");
    if fs::metadata(folder.path()).unwrap().uid() == 0 {
        reader.uid(NOBODY).gid(NOBODY);
    }
    let answer = Answer::of(reader.args(["heap", "census", "--json", "--pid", &child.id().to_string()]));
    child.wait().unwrap();

    answer.assert_refused("refused-attach", "open-target", "--dump");
    let policy = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok();
    let policy = policy.map(|level| format!("kernel.yama.ptrace_scope={}", level.trim()));
    assert_eq!(answer.record["execution"]["reason"]["policy_in_force"].as_str(), policy.as_deref());
}
