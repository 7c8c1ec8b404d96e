//! How a command ends, and what is kept of what it printed.

use std::fs;

use serde_json::json;

use super::project::{PAUSE, Project, Run};

#[test]
fn a_report_has_every_key_that_its_readers_know() {
    let project = Project::of(&["sh", "-c", "echo seen; echo noted >&2", "s3cret"], json!({}));
    let run = project.run();
    let (record, path) = (&run.record, |name| json!(project.path(name)));
    let expected = [
        ("/schema", json!("firsthand-run/1")),
        ("/execution/scope", json!({ "timeout_seconds": 90.0, "max_output_bytes": 65_536, "on_output_limit": "stop" })),
        ("/schema_version", json!(1)),
        ("/claim", json!("It works")),
        ("/reproduction_command_id", json!("check")),
        ("/environment/label", json!("test")),
        ("/environment/cwd", json!(project.root)),
        ("/environment/executable", json!(fs::canonicalize("/bin/sh").unwrap())),
        ("/observations/stdout_excerpt", json!("seen\n")),
        ("/observations/stderr_excerpt", json!("noted\n")),
        ("/observations/stdout_truncated", json!(false)),
        ("/observations/stderr_truncated", json!(false)),
        ("/artifact_output_pointers/report", path("artifacts/one.json")),
        ("/artifact_output_pointers/stdout", path("artifacts/one.stdout")),
        ("/artifact_output_pointers/stderr", path("artifacts/one.stderr")),
        ("/artifact_output_pointers/config", path("commands.json")),
        ("/verdict_ready_evidence/output_truncated", json!(false)),
    ];
    for (pointer, value) in expected {
        assert_eq!(record.pointer(pointer), Some(&value), "{pointer}");
    }
    assert_eq!((&*run.outcome(), run.cleanup()), ("0 completed clean", "not-needed"));
    assert!(record["environment"]["platform"].as_str().unwrap().starts_with("Linux-"));
    let [started, finished] =
        ["started_at", "finished_at"].map(|key| record["verdict_ready_evidence"][key].as_str().unwrap());
    assert!(started.len() == 32 && started.ends_with("+00:00") && started != finished, "{started} {finished}");
    assert!(run.has_limitation("side effects") && run.has_limitation("undoes nothing"));
    assert!(!record.to_string().contains("s3cret") && record.get("verdict").is_none());
    assert_eq!(project.names_in("artifacts"), ["one.json", "one.stderr", "one.stdout"]);
}

#[test]
fn a_commands_own_code_is_never_taken_for_one_of_ours() {
    for code in [1, 2, 124, 125, 126, 130, 255] {
        let run = Project::script(&format!("exit {code}")).run();
        assert_eq!((run.outcome(), run.cleanup()), (format!("{code} child-nonzero observed"), "not-needed"));
        assert!(run.seen("signal").is_null());
    }
    for (name, number) in [("KILL", 9), ("PIPE", 13), ("TERM", 15)] {
        let run = Project::script(&format!("kill -s {name} $$")).run();
        assert_eq!((run.outcome(), run.cleanup()), (format!("{} child-nonzero observed", 128 + number), "not-needed"));
        assert_eq!(run.seen("signal"), number);
    }
}

#[test]
fn time_runs_out_whatever_the_command_does() {
    for script in ["sleep 100", "exec >&- 2>&-; sleep 100", "trap '' TERM; sleep 100", "kill -s STOP $$", "exec yes"] {
        let limits = json!({ "timeout_seconds": 0.1, "max_output_bytes": 8, "on_output_limit": "keep-ends" });
        let run = Project::of(&["sh", "-c", script], limits).run();
        assert_eq!((&*run.outcome(), run.cleanup()), ("124 timeout observed", "process-group-killed"), "{script}");
        assert!(run.has_limitation("ran out of time"));
    }
}

#[test]
fn a_command_that_closes_its_streams_is_waited_for() {
    let project = Project::script(&format!("echo last; exec >&- 2>&-; {PAUSE}; exit 7"));
    let runner = project.paused(&mut project.long(&[]));
    project.release();
    let run = Run::finished(runner);
    assert_eq!((&*run.outcome(), run.text()), ("7 child-nonzero observed", "last\n"));
}

#[test]
fn the_cap_is_passed_by_one_byte_more_on_either_stream() {
    let printing = |stdout: usize, stderr: usize| {
        let script = format!("head -c {stdout} /dev/zero; head -c {stderr} /dev/zero >&2");
        let run = Project::of(&["sh", "-c", &script], json!({ "max_output_bytes": 70_000 })).run();
        let truncated = ["stdout_truncated", "stderr_truncated"].map(|key| run.seen(key) == true);
        assert_eq!(run.record["verdict_ready_evidence"]["output_truncated"], truncated.contains(&true));
        (run.outcome(), [run.stdout.len(), run.stderr.len()], truncated)
    };
    assert_eq!(printing(70_000, 70_000), ("0 completed clean".into(), [70_000; 2], [false; 2]));
    assert_eq!(printing(70_001, 0), ("125 output-limit observed".into(), [70_000, 0], [true, false]));
    assert_eq!(printing(0, 70_001), ("125 output-limit observed".into(), [0, 70_000], [false, true]));
}

#[test]
fn a_command_past_its_cap_is_killed_and_its_head_kept() {
    let run = Project::of(&["sh", "-c", "echo 123456789; sleep 100"], json!({ "max_output_bytes": 4 })).run();
    assert_eq!(
        (&*run.outcome(), run.cleanup(), run.text()),
        ("125 output-limit observed", "process-group-killed", "1234")
    );
    assert_eq!(run.seen("stdout_excerpt"), "1234");
}

#[test]
fn keep_ends_lets_it_finish_and_marks_the_gap() {
    let limits = json!({ "max_output_bytes": 14, "on_output_limit": "keep-ends" });
    let run = Project::of(&["sh", "-c", "seq 100000; echo short >&2; exit 3"], limits).run();
    assert_eq!((&*run.outcome(), run.text()), ("3 child-nonzero observed", "1\n2\n3\n4100000\n"));
    assert_eq!(run.seen("stdout_excerpt"), "1\n2\n3\n4\n[... 588881 bytes omitted ...]\n100000\n");
    assert_eq!((run.seen("stdout_total_bytes"), run.seen("stderr_excerpt")), (&json!(588_895), &json!("short\n")));
    assert!(run.has_limitation("stdout passed its cap; its artifact has its first 7 bytes and its last 7"));
}

#[test]
fn memory_does_not_grow_with_the_output() {
    let script = format!("head -c 200000000 /dev/zero; {PAUSE}");
    let project = Project::of(&["sh", "-c", &script], json!({ "on_output_limit": "keep-ends" }));
    let runner = project.paused(&mut project.long(&[]));
    let status = fs::read_to_string(format!("/proc/{}/status", runner.id())).unwrap();
    project.release();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim_end_matches("kB").trim();
    assert!(peak.parse::<u64>().unwrap() < 40_000, "{peak} kB");
    assert_eq!(Run::finished(runner).seen("stdout_total_bytes"), 200_000_000);
}

#[test]
fn an_excerpt_is_bounded_where_the_artifact_is_not() {
    let run = Project::of(&["seq", "300000"], json!({ "max_output_bytes": 64 << 20 })).run();
    let (whole, half) = (run.text(), 1 << 19);
    assert_eq!((whole.lines().count(), run.seen("stdout_truncated")), (300_000, &json!(false)));
    let (head, tail, gap) = (&whole[..half], &whole[whole.len() - half..], whole.len() - 2 * half);
    assert!(*run.seen("stdout_excerpt") == format!("{head}\n[... {gap} bytes omitted ...]\n{tail}"));
    assert!(run.has_limitation("excerpt of stdout"));
}

#[test]
fn bytes_that_are_not_text_are_kept_as_they_came() {
    let run = Project::of(&["printf", r"\377\000é\r\n\033😀\302\233"], json!({})).run();
    assert_eq!(run.stdout, [b"\xff", "\0é\r\n\x1b😀\u{9b}".as_bytes()].concat());
    assert_eq!(run.seen("stdout_excerpt"), "\u{fffd}\0é\r\n\x1b😀\u{9b}");
}

#[test]
fn a_command_that_cannot_start_was_not_evaluated() {
    let causes = [
        ("nonesuch", "no folder on PATH"),
        ("./nonesuch", "No such file"),
        ("./commands.json", "Permission denied"),
        ("/", "Permission denied"),
        ("./headless", "Exec format error"),
    ];
    for (program, cause) in causes {
        let project = Project::of(&[program], json!({}));
        project.shell("echo 'echo ran' >headless; chmod +x headless");
        let run = project.run();
        assert_eq!((&*run.outcome(), run.cleanup(), run.text()), ("126 spawn-error not_evaluated", "not-started", ""));
        assert!(run.seen("spawn_error").as_str().unwrap().contains(cause), "{run:?}");
        assert_eq!(run.record["execution"]["reason"]["code"], "spawn-error");
    }
}
