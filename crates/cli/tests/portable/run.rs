//! `run`, and the evidence that it leaves for `verify`.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::project::{Project, firsthand};

const PATIENCE: Duration = Duration::from_secs(120);
const ADDRESS: &str = "FIRSTHAND_TEST_ADDRESS";
const AS_ACTOR: [&str; 3] = ["--exact", "run::a_command_is_run_as_listed", "--nocapture"];

/// This executable is the command too. It starts a child that connects and stays, and waits for that.
fn act_if_asked() {
    let Ok(address) = env::var(ADDRESS) else { return };
    match address.strip_prefix("child ") {
        Some(address) => drop(TcpStream::connect(address).unwrap().read(&mut [0])),
        None => {
            let mut child = Command::new(env::current_exe().unwrap());
            child.args(AS_ACTOR).env(ADDRESS, format!("child {address}")).status().unwrap();
        }
    }
    std::process::exit(0);
}

pub(crate) fn allowing(argv: Value) -> Project {
    let project = Project::new();
    let command = json!({ "argv": argv, "timeout_seconds": 300, "max_output_bytes": 65536 });
    project.write("firsthand.toml", "[run]\nallowlist = 'allowed.json'\n[stop]\nrequire = ['tests']\n");
    let allowlist = firsthand_sys::files::create_private_file(&project.root.join("allowed.json")).unwrap();
    serde_json::to_writer(allowlist, &json!({ "version": 1, "commands": { "tests": command } })).unwrap();
    project
}

#[test]
fn a_command_is_run_as_listed() {
    act_if_asked();
    let project = allowing(json!([firsthand(), "alive", "--pid", "0"]));
    let record = project.record(&["run", "tests"], 2);
    assert_eq!(record["observations"]["termination_reason"], "child-nonzero", "{record}");
    let kept = |name: &str| fs::read_to_string(record["artifact_output_pointers"][name].as_str().unwrap()).unwrap();
    assert!(kept("stderr").contains("0 is not the id of a process"));
    assert_eq!(serde_json::from_str::<Value>(&kept("report")).unwrap(), record);
    assert_eq!(record["environment"]["cwd"], json!(project.root));
    assert!(project.record(&["run", "other"], 2).to_string().contains("not allowlisted"));
}

#[test]
fn a_run_that_is_killed_leaves_an_error_and_no_descendant() {
    let project = allowing(json!([&[env::current_exe().unwrap().to_str().unwrap()][..], &AS_ACTOR].concat()));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut run = project.command(firsthand());
    run.args(["run", "tests"]).env(ADDRESS, listener.local_addr().unwrap().to_string());
    let mut run = run.stdout(Stdio::null()).spawn().unwrap();
    let (sender, connections) = mpsc::channel();
    thread::spawn(move || sender.send(listener.accept().unwrap().0));
    let mut grandchild = connections.recv_timeout(PATIENCE).expect("the command's child connects");

    let files = fs::read_dir(project.root.join(".firsthand/runs")).unwrap().map(|file| file.unwrap().path());
    let path = files.into_iter().find(|file| file.extension().unwrap() == "json").unwrap();
    let state = || serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap()["execution"]["state"].take();
    let is_in_use = || firsthand_sys::files::is_marked_in_use(fs::File::open(&path).unwrap());
    assert_eq!((state(), is_in_use()), ("error".into(), true));

    run.kill().and_then(|()| run.wait()).unwrap();
    grandchild.set_read_timeout(Some(PATIENCE)).unwrap();
    let end = grandchild.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(end, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{end:?}");
    assert_eq!(state(), "error");
}

#[test]
fn evidence_holds_for_the_tree_that_it_was_made_on() {
    let project = allowing(json!(["git", "--version"]));
    project.write(".gitignore", "built\n");
    project.write("src/naïve name.py", "1");
    let status = |code| project.record(&["verify"], code)["requirements"][0]["status"].take();
    assert_eq!(status(1), "never-run");
    assert_eq!(project.record(&["run", "tests"], 0)["tree"]["files"], 6);
    project.write("built", "ignored");
    assert_eq!(status(0), "fresh");

    let turn = project.event("Write", json!({ "file_path": "src/naïve name.py" }));
    ["prompt", "pre"].iter().for_each(|phase| assert_eq!(project.hook(phase, "claude", &turn), ""));
    project.write("src/naïve name.py", "2");
    assert_eq!(status(1), "stale");
    assert!(project.hook("stop", "claude", &turn).contains("src/naïve name.py changed since"));
    project.write("src/naïve name.py", "1");
    assert_eq!(status(0), "fresh");
}

#[cfg(windows)]
#[test]
fn a_command_that_is_given_no_variables_still_has_the_system_root() {
    let project = allowing(json!(["cmd", "/c", "set"]));
    project.write("allowed.json", &project.read("allowed.json").replace("\"argv\"", "\"env\": [], \"argv\""));
    let said = project.record(&["run", "tests"], 0)["observations"]["stdout_excerpt"].to_string().to_lowercase();
    assert!(said.contains("systemroot=") && !said.contains("userprofile="), "{said}");
}
