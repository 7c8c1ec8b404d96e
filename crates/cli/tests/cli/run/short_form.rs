//! `firsthand run ID` and `--list`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use super::project::{PATH, PAUSE, Project, entry, mode, record, spawn};
use crate::support::EXECUTABLE;

const RUNS: &str = ".firsthand/runs";

/// The exit code, stdout and stderr, with the report's path left out.
fn transcript(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout.split("; report=").next().unwrap().to_owned(), stderr)
}

fn cited_report(stdout: &[u8]) -> &str {
    let last_line = str::from_utf8(stdout).unwrap().lines().last().unwrap();
    last_line.strip_prefix("evidence (command-id=check; report=").unwrap().strip_suffix(')').unwrap()
}

#[test]
fn it_runs_at_the_root_and_cites_a_report_in_the_state() {
    let project = Project::of(&["printenv", "PWD"], json!({}));
    project.shell("mkdir src");
    let mut command = project.command(&["check", "--claim", "It builds"]);
    let output = command.current_dir(project.path("src")).env("PWD", project.path("src")).output().unwrap();
    let path = cited_report(&output.stdout);
    assert!(path.starts_with(project.path(RUNS).to_str().unwrap()) && output.status.success());
    let report = record(fs::read(path).unwrap());
    assert_eq!((&report["claim"], &report["environment"]["cwd"]), (&json!("It builds"), &json!(project.root)));
    assert_eq!(report["observations"]["stdout_excerpt"], format!("{}\n", project.root.display()));
    assert_eq!((mode(project.path(RUNS)), mode(path), &*project.read(".firsthand/.gitignore")), (0o700, 0o600, "*\n"));
}

#[test]
fn it_prints_the_output_as_text_and_then_the_outcome() {
    let text = |argv: &[&str], changes| transcript(&mut Project::of(argv, changes).command(&["check"]));
    let cited = |text: &str| format!("{text}\nevidence (command-id=check");
    assert_eq!(
        text(&["sh", "-c", r"printf 'a\tb\r\n\033[2Jc'; echo warning >&2; exit 3"], json!({})),
        (3, cited("a\tb\n\\u{1b}[2Jc\ncheck exited with 3"), "warning\n".into())
    );
    assert_eq!(text(&["sh", "-c", "kill $$"], json!({})), (143, cited("check died of signal 15"), String::new()));
    let (code, stdout, _) = text(&["sleep", "100"], json!({ "timeout_seconds": 0.05 }));
    assert!(code == 124 && stdout.starts_with("check timed out after 0.05 s\nNote: "), "{stdout}");
    let (code, stdout, _) = text(&["yes"], json!({ "max_output_bytes": 2 }));
    assert!(code == 125 && stdout.starts_with("y\ncheck printed more than 2 bytes;"), "{stdout}");
    let (code, _, stderr) = text(&["nonesuch"], json!({}));
    assert!(code == 126 && stderr.starts_with("error: cannot start nonesuch: "), "{stderr}");
    let (code, stdout, stderr) = text(&["rm", "-r", ".firsthand"], json!({}));
    assert!(code == 2 && stdout.is_empty() && stderr.starts_with("error: the evidence was not kept"), "{stderr}");
}

#[test]
fn a_terminal_gets_the_output_as_it_comes_and_once() {
    let project = Project::script(&format!(r"printf '\033]0;early\n' >&2; {PAUSE}; printf late"));
    let mut script = Command::new("script");
    script
        .args(["--quiet", "--return", "--command", "\"$FIRSTHAND\" run check", "/dev/null"])
        .current_dir(&project.root);
    script.env_clear().envs([("PATH", PATH), ("FIRSTHAND", EXECUTABLE), ("NO_COLOR", "1")]);
    let mut terminal = spawn(script.stdin(Stdio::piped()));
    let mut lines = BufReader::new(terminal.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), r"\u{1b}]0;early");
    project.release();
    let rest: Vec<_> = lines.collect();
    assert!(terminal.wait().unwrap().success());
    assert_eq!((&rest[..2], rest.len()), (&["late", "check exited with 0"].map(String::from)[..], 3));
    assert!(fs::exists(cited_report(rest[2].as_bytes())).unwrap());
}

#[test]
fn json_is_all_that_it_prints_when_asked() {
    let output = Project::script("echo out; echo err >&2").command(&["check", "--json"]).output().unwrap();
    assert_eq!((&record(output.stdout)["claim"], &output.stderr[..]), (&json!("The command check succeeds"), &b""[..]));
}

#[test]
fn a_refusal_creates_no_state() {
    let project = Project::guarded();
    project.assert_refused(&mut project.command(&["chek"]), "`chek` is not allowlisted");
    project.assert_refused(&mut project.command(&["check", "--", "more"]), "unexpected argument");
    project.assert_refused(&mut project.command(&["check", "--config", "commands.json"]), "cannot be used with");
    project.assert_refused(&mut project.command(&["check", "--claim", ""]), "must not be empty");
    project.write("firsthand.toml", "");
    project.assert_refused(&mut project.command(&["check"]), "no allowlist is configured");
    project.assert_refused(&mut project.command(&["--list"]), "no allowlist is configured");
}

#[test]
fn the_list_has_ids_and_limits_and_runs_nothing() {
    let project = Project::guarded();
    let lint = entry(&["lint", "s3cret"], json!({ "env": ["PATH", "\x1b"], "on_output_limit": "keep-ends" }));
    project.allow(json!({ "lint": lint, "check": entry(&["touch", "ran"], json!({ "timeout_seconds": 1.5 })) }));
    let expected = format!(
        "check  up to 1.5 s, stops past 65.5 kB\n\
         lint   up to 90 s, keeps the ends past 65.5 kB, gets only PATH \\u{{1b}}\n\
         From {}\n",
        project.path("commands.json").display()
    );
    let listed = |flags: &[&str], variable| {
        transcript(project.command(&["--list"]).args(flags).env("CONTEXT_KIT_RUNTIME_EVIDENCE_CONFIG", variable))
    };
    assert_eq!(listed(&[], "other.json"), (0, expected.clone(), String::new()));
    project.write("firsthand.toml", "[run]\nallowlist = \"other.json\"");
    assert_eq!(listed(&["--config", "commands.json"], "other.json").1, expected);
    project.write("firsthand.toml", "");
    assert_eq!(listed(&[], "commands.json").1, expected);

    let listing = record(listed(&["--json"], "commands.json").1);
    assert_eq!((&listing["execution"]["state"], &listing["commands"][1]["id"]), (&json!("clean"), &json!("lint")));
    assert!(!listing.to_string().contains("s3cret"));
    assert_eq!(project.names_in("."), ["commands.json", "firsthand.toml", "gate"]);
}

/// Runs from long ago, of which `old-000` is the oldest.
fn plant_runs(project: &Project, count: u64, bytes: u64) {
    fs::create_dir_all(project.path(RUNS)).unwrap();
    for (index, extension) in
        (0..count).flat_map(|index| ["json", "stdout", "stderr"].map(|extension| (index, extension)))
    {
        let file = File::create(project.path(&format!("{RUNS}/old-{index:03}.{extension}"))).unwrap();
        file.set_len(if extension == "stdout" { bytes } else { 0 }).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(1000 + index)).unwrap();
    }
}

#[test]
fn the_state_keeps_the_newest_runs_by_number_and_by_size() {
    for (count, bytes, printed, kept) in [(99, 10, "1", 99), (100, 10, "1", 79), (9, 60 << 20, "300000", 4)] {
        let project = Project::of(&["head", "-c", printed, "/dev/zero"], json!({ "max_output_bytes": 1 << 20 }));
        plant_runs(&project, count, bytes);
        assert_eq!(transcript(&mut project.command(&["check"])).0, 0);
        let names = project.names_in(RUNS);
        assert_eq!((names.len() as u64, &names[3]), (3 + 3 * kept, &format!("old-{:03}.json", count - kept)));
    }
}

#[test]
fn a_run_that_is_still_going_is_not_pruned() {
    let project = Project::script(PAUSE);
    let runner = project.paused(&mut project.command(&["check"]));
    for name in project.names_in(RUNS) {
        File::open(project.path(RUNS).join(name)).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    plant_runs(&project, 120, 0);
    let longest_id = "a".repeat(64);
    project.allow(json!({ &longest_id: entry(&["true"], json!({})) }));
    assert_eq!(transcript(&mut project.command(&[&longest_id])).0, 0);
    project.release();
    assert!(fs::exists(cited_report(&runner.wait_with_output().unwrap().stdout)).unwrap());
}

#[test]
fn a_link_in_the_state_cannot_choose_what_is_pruned() {
    let project = Project::guarded();
    plant_runs(&project, 120, 0);
    fs::rename(project.path(RUNS), project.path("precious")).unwrap();
    symlink("../precious", project.path(RUNS)).unwrap();
    project.assert_refused(&mut project.command(&["check"]), "it is not a folder");
    assert_eq!(project.names_in("precious").len(), 360);
}
