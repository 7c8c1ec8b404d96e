//! Applications and steps that fail, and runs that are cut short.

use std::process::Stdio;
use std::time::{Duration, Instant};

use firsthand_record::Classification;

use super::*;

/// On its third line of input it does what that line says.
const APP: &str = r#"
let lines = 0;
process.stdin.on("data", (line) => (++lines < 3 ? console.log("done") : eval(String(line))));
console.log("ready");
"#;

fn classification(failure: &Failure) -> Classification {
    let Failure::Error { error } = failure else { panic!("{failure:#?}") };
    error.classification
}

#[test]
fn an_app_that_dies_is_named_with_the_round_the_step_and_its_last_words() {
    let last_words = "require('fs').writeSync(2, `last \\x1b[2J<b>words ${process.env.KEY}\\n`); process.exit(3)";
    let steps = json!([{ "action": "wait", "ms": 1 }, send(last_words)]);
    let play = Play::with_script(APP, json!({ "steps": steps, "env": { "KEY": "hunter22" } }));
    let failure = play.assert_fails("round 2, step 2 (send, line 1): ");
    assert!(failure.detail().ends_with("node exited with code 3"), "{failure}");
    assert_eq!(classification(&failure), Classification::TargetFailed);
    assert_eq!(failure.output_tail().last().unwrap(), "last \x1b[2J<b>words [hidden]");
    assert!(!failure.output_tail().concat().contains("Debugger"), "{failure:#?}");

    let stderr = play.command().args(["--html", "page.html"]).output().unwrap().stderr;
    assert!(String::from_utf8(stderr).unwrap().contains(r"| last \u{1b}[2J<b>words"));
    assert!(fs::read_to_string(play.file("page.html")).unwrap().contains("&lt;b&gt;words"));
}

#[test]
fn inherited_variables_and_their_passwords_reach_no_output() {
    let last_words = "const url = process.env.DATABASE_URL; \
        require('fs').writeSync(2, `no ${url} with ${decodeURIComponent(new URL(url).password)}\\n`); process.exit(1)";
    let play = Play::with_script(APP, json!({ "steps": [send(last_words)] }));
    let mut command = play.command();
    command.env("DATABASE_URL", "postgres://me:SEKRET%21@db/x").args(["--out", "r.json", "--html", "r.html"]);
    let stderr = String::from_utf8(command.output().unwrap().stderr).unwrap();
    let [record, page] = ["r.json", "r.html"].map(|name| fs::read_to_string(play.file(name)).unwrap());
    for text in [stderr, record, page] {
        assert!(text.contains("no [hidden] with [hidden]") && !text.contains("SEKRET"), "{text}");
    }
}

#[test]
fn every_wait_is_bounded() {
    let hung = |keys: Value| Play::with_app(Command::new("sleep").arg("600"), keys);
    let step = |step: Value| hung(json!({ "timeout": 0.2, "ready": null, "steps": [step] }));
    let at = "warm-up round 1, step 1";
    step(send("x")).assert_fails(&format!("{at} (send, line 1): gave up after 200ms of waiting for "));
    step(send(&"x".repeat(500_000))).assert_fails("waiting for it to read its input");
    step(json!({ "action": "exec", "argv": ["sleep", "600"] })).assert_fails("waiting for sleep to exit");
    step(json!({ "action": "http", "url": "http://127.0.0.1:{port}/" })).assert_fails("waiting for it to listen");
    step(json!({ "action": "wait", "ms": 0 })).assert_fails("it has started no .NET, Node or JVM process");
    hung(json!({ "timeout": 0.2, "steps": [send("x")] }))
        .assert_fails("before the first round: gave up after 200ms of waiting for \"ready\"");

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", silent.local_addr().unwrap());
    step(json!({ "action": "http", "url": url })).assert_fails("waiting for an answer");
}

#[test]
fn an_app_that_does_not_start_is_not_evaluated() {
    let play = Play::with_app(&Command::new("./absent"), json!({ "steps": [send("x")] }));
    assert!(matches!(play.assert_fails("cannot start ./absent"), Failure::NotEvaluated { .. }));
    let failure = Play::with_script("throw new Error('no database')", json!({ "steps": [send("x")] }))
        .assert_fails("before the first round: ");
    assert!(failure.output_tail().contains(&"Error: no database".to_owned()), "{failure:#?}");
}

#[test]
fn no_step_is_taken_for_a_process_that_is_not_there() {
    let play = Play::of("pid: 99999999\nsteps: [{ action: exec, argv: [touch, taken] }]");
    play.assert_fails("before the first round: cannot read process 99999999");
    assert!(!play.file("taken").exists());
}

#[test]
fn a_command_that_fails_is_shown_with_its_output() {
    let steps = json!([{ "action": "exec", "argv": ["sh", "-c", "echo refused >&2; exit 7"] }]);
    let failure =
        Play::with_script(APP, json!({ "steps": steps })).assert_fails("(exec, line 1): sh exited with code 7");
    assert_eq!(classification(&failure), Classification::StepFailed);
    assert_eq!(failure.output_tail(), ["ready", "refused"]);
}

#[test]
fn no_runtime_leaves_a_file_behind_even_if_we_are_killed() {
    let mark = json!({ "action": "exec", "argv": ["sh", "-c", "echo >> rounds"] });
    let keys = json!({ "steps": [mark], "iterations": 100_000 });
    let mut dotnet = crate::support::program(&crate::support::sdk(10), "Cycles").command();
    dotnet.env("DOTNET_EnableDiagnostics", "1");
    Play::with_app(&dotnet, json!({ "steps": [send("garbage")], "iterations": 1 })).leaks();

    let of_page = json!({ "url": "index.html", "steps": [mark], "iterations": 100_000, "timeout": PATIENCE });
    let of_apps =
        [dotnet, firsthand_testbed::java(&[], "Cycles").unwrap()].map(|app| Play::with_app(&app, keys.clone()));
    for play in of_apps.into_iter().chain([Play::of(of_page.to_string()).and_file("index.html", "<p>")]) {
        let mut run = play.command().stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !fs::read(play.file("rounds")).is_ok_and(|marks| marks.len() >= 2) {
            assert_eq!(run.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(10));
        }
        let sockets =
            firsthand_sys::family(run.id()).into_iter().map(|pid| PathBuf::from(format!("/tmp/.java_pid{pid}")));
        let sockets: Vec<_> = sockets.collect();
        run.kill().and_then(|()| run.wait()).unwrap();
        let has_leftovers =
            || fs::read_dir(play.scratch.path()).unwrap().count() > 0 || sockets.iter().any(|socket| socket.exists());
        let started = Instant::now();
        while has_leftovers() {
            assert!(started.elapsed() < Duration::from_secs(60), "something is left in {:?}", play.scratch);
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

#[test]
fn a_signal_leaves_no_process_and_no_dump() {
    let mark = json!({ "action": "exec", "argv": ["sh", "-c", "echo >> rounds"] });
    let of_app = Play::with_script(APP, json!({ "steps": [mark], "iterations": 100_000 }));
    let of_page = json!({ "url": "index.html", "steps": [mark], "iterations": 100_000, "timeout": PATIENCE });
    for play in [of_app, Play::of(of_page.to_string()).and_file("index.html", "<p>")] {
        let mut run = play.command().arg("--json").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while !fs::read(play.file("rounds")).is_ok_and(|marks| marks.len() >= 2) {
            assert_eq!(run.try_wait().unwrap(), None);
            std::thread::yield_now();
        }
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]).status().unwrap().success());
        let failure = outcome(run.wait_with_output().unwrap()).unwrap_err();
        assert_eq!(classification(&failure), Classification::Interrupted, "{failure:#?}");
        play.assert_nothing_left();
    }
}
