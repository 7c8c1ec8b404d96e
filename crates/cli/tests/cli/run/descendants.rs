//! No process outlives a run, however the run ends.

use std::os::unix::process::CommandExt;
use std::process::Child;

use serde_json::json;

use super::project::{PAUSE, Project, Run, is_running, parent_of, record, signal, under};
use crate::support::wait_until;

/// One in the background, one in a session of its own, one orphaned there, and one stopped. All hold the pipes.
const FAMILY: &str = "\
    sleep 100 & background=$!
    mkfifo born
    setsid sh -c 'orphan=$(sleep 100 >&2 & echo $!); echo $$ $orphan >born; exec sleep 100' &
    read detached <born
    sleep 100 & kill -s STOP $!
    echo $background $detached $! >family";

fn paused_family() -> (Project, Child) {
    paused_family_in(|project| project.long(&[]))
}

fn paused_family_in(form: fn(&Project) -> std::process::Command) -> (Project, Child) {
    let project = Project::script(&format!("echo so far; {FAMILY}; {PAUSE}"));
    let runner = project.paused(form(&project).process_group(0));
    assert_eq!(survivors(&project).len(), 5);
    (project, runner)
}

fn survivors(project: &Project) -> Vec<u32> {
    [project.pids("family"), project.pids("paused")].concat().into_iter().filter(|&pid| is_running(pid)).collect()
}

/// The keeper and the backstop.
fn supervisors(project: &Project, runner: &Child) -> [u32; 2] {
    let keeper = parent_of(project.pids("paused")[0]);
    let backstop = parent_of(keeper);
    assert_eq!(parent_of(backstop), runner.id());
    [keeper, backstop]
}

#[track_caller]
fn assert_all_killed(project: &Project, runner: Child, outcome: &str) -> Run {
    let run = Run::finished(runner);
    assert_eq!((&*run.outcome(), run.cleanup(), run.text()), (outcome, "process-group-killed", "so far\n"));
    assert_eq!(survivors(project), [0; 0]);
    run
}

#[test]
fn descendants_that_hold_the_pipes_neither_outlive_the_short_form_nor_spoil_it() {
    let (project, runner) = paused_family_in(|project| project.command(&["check", "--json"]));
    project.release();
    let run = assert_all_killed(&project, runner, "0 completed clean");
    assert_eq!(run.seen("processes_killed"), 4);
    assert!(run.has_limitation("Descendants outlived the command"));
}

#[test]
fn the_long_form_waits_for_a_descendant_that_holds_the_output() {
    let run = Project::script("echo early; (sleep 0.5; echo late) & sleep 100 >/dev/null 2>&1 &").run();
    assert_eq!(
        (&*run.outcome(), run.text(), run.cleanup()),
        ("0 completed clean", "early\nlate\n", "process-group-killed")
    );
    let project = Project::script("sleep 100 &");
    project.shell("sed -i 's/\"timeout_seconds\":[0-9.]*/\"timeout_seconds\":0.3/' commands.json");
    assert_eq!(project.run().outcome(), "124 timeout observed");
}

#[test]
fn a_signal_ends_them_all_and_leaves_a_report() {
    for (name, number) in [("INT", 2), ("QUIT", 3), ("TERM", 15)] {
        let (project, runner) = paused_family();
        signal(name, runner.id());
        let run = assert_all_killed(&project, runner, &format!("{} interrupted error", 128 + number));
        assert_eq!(run.record["execution"]["error"]["classification"], "interrupted");
    }
}

#[test]
fn a_hangup_ends_the_run_unless_it_is_under_nohup() {
    for (handling, outcome) in
        [("--default-signal=HUP", "129 interrupted error"), ("--ignore-signal=HUP", "143 interrupted error")]
    {
        let project = Project::script(PAUSE);
        let runner = project.paused(&mut under(&["env", handling], &project.long(&[])));
        signal("HUP", runner.id());
        if handling.contains("ignore") {
            signal("TERM", runner.id());
        }
        assert_eq!(Run::finished(runner).outcome(), outcome);
    }
}

#[test]
fn being_killed_with_our_whole_group_ends_them_all_and_leaves_an_error() {
    let (project, mut runner) = paused_family();
    let supervisors = supervisors(&project, &runner);
    wait_until("the output is on disk", || project.read("artifacts/one.stdout") == "so far\n");
    signal("KILL", format!("-{}", runner.id()));
    runner.wait().unwrap();
    wait_until("all are gone", || survivors(&project).is_empty() && !supervisors.into_iter().any(is_running));
    let report = record(project.read("artifacts/one.json"));
    assert_eq!((&report["execution"]["state"], &report["claim"]), (&json!("error"), &json!("It works")));
    assert!(["observations", "verdict_ready_evidence", "cleanup_status"].iter().all(|key| report[key].is_null()));
}

#[test]
fn a_signal_to_the_commands_parent_is_a_signal_to_the_run() {
    for (name, outcome) in [("TERM", "143 interrupted error"), ("KILL", "137 interrupted error")] {
        let (project, runner) = paused_family();
        signal(name, supervisors(&project, &runner)[0]);
        assert_all_killed(&project, runner, outcome);
    }
    let run = Project::script("kill -s KILL $PPID; sleep 100").run();
    assert_eq!((&*run.outcome(), run.cleanup()), ("137 interrupted error", "process-group-killed"));
}

#[test]
fn a_stopped_supervisor_or_a_lost_backstop_changes_nothing() {
    for (name, supervisor) in [("STOP", 0), ("STOP", 1), ("KILL", 1)] {
        let (project, runner) = paused_family_in(|project| project.command(&["check", "--json"]));
        signal(name, supervisors(&project, &runner)[supervisor]);
        project.release();
        assert_all_killed(&project, runner, "0 completed clean");
    }
}

#[test]
fn without_both_supervisors_the_group_dies_and_no_clean_up_is_claimed() {
    let project = Project::script(&format!("sleep 100 & echo $! >family; {PAUSE}"));
    let runner = project.paused(&mut project.long(&[]));
    let [keeper, backstop] = supervisors(&project, &runner);
    signal("KILL", backstop);
    signal("KILL", keeper);
    let run = Run::finished(runner);
    assert_eq!((&*run.outcome(), run.cleanup()), ("137 interrupted error", "null"));
    assert!(run.has_limitation("could not be verified"));
    wait_until("the group is gone", || survivors(&project).is_empty());
}

#[test]
fn a_descendant_that_keeps_changing_its_pid_is_caught() {
    let project = Project::script("exec 3>held >/dev/null 2>&1; flock 3; sh hop 5000 3>&3 & read line <gate");
    project.write("hop", "[ $1 = 4990 ] && echo >gate\n[ $1 = 0 ] && exec sleep 100\nsetsid sh hop $(($1 - 1)) &\n");
    let run = project.run();
    assert_eq!(run.outcome(), "0 completed clean");
    project.shell("flock --nonblock held true");
}

#[test]
fn descendants_are_found_where_proc_is_another_namespaces() {
    let project = Project::script(
        "exec 3>held >/dev/null 2>&1; flock 3; mkfifo born; setsid sh -c 'echo >born; exec sleep 100' & read line <born",
    );
    // The namespace's first process looks while it lives, because its exit would kill the rest.
    let wrapper =
        ["unshare", "--map-root-user", "--pid", "--fork", "sh", "-c", "\"$@\" && flock --nonblock held true", "sh"];
    let run = Run::of(&mut under(&wrapper, &project.long(&[])));
    assert_eq!((&*run.outcome(), run.cleanup()), ("0 completed clean", "process-group-killed"));
}

#[test]
fn an_orphan_is_reaped_while_the_command_runs() {
    let project = Project::script(&format!("(true & echo $! >family); {PAUSE}"));
    let runner = project.paused(&mut project.long(&[]));
    let orphan = format!("/proc/{}", project.pids("family")[0]);
    wait_until("the orphan is reaped", || !std::fs::exists(&orphan).unwrap());
    project.release();
    assert_eq!(Run::finished(runner).cleanup(), "not-needed");
}
