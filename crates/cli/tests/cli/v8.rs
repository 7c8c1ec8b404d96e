//! Node and Chromium.

use std::fs;
use std::process::Stdio;

use firsthand_testbed::{App, in_browser, node, workspace};
use serde_json::{Value, json};

use crate::support::{Dump, Target, gzipped, references, seeded_numbers, wait_until};

/// The type, its instances, and the kind and references of their one path. `V` is short for `module variable`.
const EXPECTED: &[(&str, u64, &str, &str)] = &[
    ("Listening", 1000, "static-event", "V bus ._events .changed[] (context) .view"),
    ("Bound", 20, "static-event", "V bus ._events .closed[] (bound_this)"),
    ("InMap", 1500, "static-field", "V cache (table)[]"),
    // Its keys are data.
    ("InTable", 1500, "static-field", "V sessions[]"),
    ("InArray", 1500, "static-field", "V recent[]"),
    ("InGlobal", 1, "static-field", "globalThis .current"),
    ("Captured", 7, "static-field", "V getters[] (context) .view"),
    ("ValueOfLiveKey", 5, "static-field", "V keys[] (weak table value)"),
    ("Unsubscribed", 0, "", ""),
    ("ValueOfDeadKey", 0, "", ""),
    ("WeaklyHeld", 0, "", ""),
    ("NeverMade", 0, "", ""),
];

pub(crate) fn planted(flags: &[&str]) -> App {
    App::start(node(flags, "planted").unwrap().stderr(Stdio::null())).unwrap()
}

pub(crate) fn snapshot() -> Dump {
    Dump::written_by(&mut planted(&[]), "planted.heapsnapshot")
}

/// The count and kind of each path shape.
fn kinds(target: &Target, name: &str) -> Value {
    let shapes = target.roots(name).record["retained"][0]["roots"].take();
    shapes.as_array().unwrap().iter().map(|shape| json!([shape["instances"], shape["kind"]])).collect()
}

#[test]
fn planted_retentions_in_node() {
    let dump = snapshot();
    let target = dump.target();
    for &(name, count, kind, path) in EXPECTED {
        target.assert_held(name, [count; 3], kind, &path.replace("V ", "module variable "));
    }
    // The prototypes of its subclasses bear its name, and are no instances.
    assert_eq!(
        [target.roots("View"), target.ask(&["roots", "--exact", "--type", "View"])].map(|answer| answer.counts()[0]),
        [1020, 0]
    );
    // Their paths are the runtime's own business.
    assert_eq!(kinds(&target, "Ticking"), json!([[40, "timer"]]));
    assert_eq!(kinds(&target, "Awaiting"), json!([[4, "static-field"]]));
    target.roots("Listenning").assert_refused("unknown-type", "resolve-type", "nearest names are Listening");

    let declared: Value = serde_json::from_slice(&fs::read(&dump.file).unwrap()).unwrap();
    assert_eq!(target.ask(&["census"]).scope()["objects_on_heap"], declared["snapshot"]["node_count"]);
}

#[test]
fn planted_retentions_in_chromium() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("page.heapsnapshot");
    in_browser(&workspace().join("crates/testbed/node/planted.html"), "light", "plant()", Some(&file)).unwrap();
    let target = Target::dump(&file);
    target.assert_held("Detached <article>", [20; 3], "static-field", "module variable removed[]");
    target.assert_held("Closed", [0; 3], "", "");
    // No script has seen these, so only their parents say that they are detached.
    assert_eq!(target.roots("Detached <blockquote>").counts(), [20; 3]);
    assert_eq!(target.ask(&["roots", "--exact", "--type", "<blockquote>"]).counts(), [10; 3]);
    assert_eq!(["HTMLQuoteElement", "Detached HTMLQuoteElement"].map(|name| target.roots(name).counts()[2]), [30, 20]);
    // The browser's own templates have the prototype of an element too.
    assert_eq!(target.roots("HTMLBodyElement").counts(), target.roots("<body>").counts());
    assert_eq!(kinds(&target, "Panel"), json!([[30, "static-event"]]));
    assert_eq!(kinds(&target, "Ticking"), json!([[30, "timer"]]));
    let everything = target.text(&["census", "--top", "99999"]) + &target.text(&["suspects", "--top", "999"]);
    assert!(!everything.contains("secret") && !everything.contains("file:"), "{everything}");
}

#[test]
fn a_snapshot_reads_the_same_however_it_was_saved() {
    let dump = snapshot();
    let answer = |target: Target| target.roots("Listening").record["retained"].take();
    let expected = answer(dump.target());
    assert_eq!(expected[0]["count"], 1000);
    let rearranged = |bytes: Vec<u8>| {
        let mut file: Value = serde_json::from_slice(&bytes).unwrap();
        for list in ["edge_fields", "edge_types"] {
            file["snapshot"]["meta"][list].as_array_mut().unwrap().reverse();
        }
        file["edges"].as_array_mut().unwrap().chunks_mut(3).for_each(<[_]>::reverse);
        // This also sorts the keys, so the edges come before their description.
        serde_json::to_vec_pretty(&file).unwrap()
    };
    assert_eq!(answer(dump.altered(rearranged)), expected);
    assert_eq!(answer(dump.altered(|bytes| gzipped(&bytes))), expected);
    let for_windows =
        |bytes| format!("\u{feff}{}\r\n\r\n", String::from_utf8(bytes).unwrap().replace('\n', "\r\n")).into();
    assert_eq!(answer(dump.altered(for_windows)), expected);
}

#[test]
fn a_damaged_snapshot_is_never_clean() {
    let dump = snapshot();
    let refused =
        |target: Target, says| target.roots("NeverMade").assert_refused("unreadable-target", "open-target", says);
    for share in [0.0001, 0.1, 0.5, 0.999_99] {
        refused(dump.altered(|bytes| bytes[..(bytes.len() as f64 * share) as usize].to_vec()), "truncated");
    }
    refused(dump.altered(|bytes| gzipped(&bytes)[..100_000].to_vec()), "truncated");
    for (sound, damaged) in [
        ("\"node_count\":", "\"node_count\":99999999999"),
        ("\"edges\":[1,1,", "\"edges\":[1,1,99999999"),
        ("\"edges\":[", "\"edges\":[9"),
        ("\"nodes\":[9,1,", "\"nodes\":[9,99999999,"),
        ("\"self_size\"", "\"size\""),
        ("\"strings\":[", "\"strings\":[],\"x\":["),
    ] {
        refused(
            dump.altered(|bytes| String::from_utf8(bytes).unwrap().replacen(sound, damaged, 1).into()),
            "corrupted",
        );
    }

    let mut random = seeded_numbers();
    for _ in 0..20 {
        let target = dump.altered(|mut bytes| {
            let length = bytes.len();
            (0..3).for_each(|_| bytes[random() as usize % length] = b"0129,\"]\0"[random() as usize % 8]);
            bytes
        });
        let answer = target.ask(&["suspects"]);
        assert_ne!(answer.state(), "error", "{answer:#?}");
    }
}

/// The sockets that a process has open, not counting its standard streams.
pub(crate) fn sockets(app: &App) -> usize {
    let links = fs::read_dir(format!("/proc/{}/fd", app.pid()))
        .unwrap()
        .filter_map(|entry| fs::read_link(entry.unwrap().path()).ok());
    links.filter(|link| link.to_string_lossy().starts_with("socket:")).count()
}

#[test]
fn a_live_process_is_left_with_no_port_even_if_we_are_killed() {
    let mut app = planted(&["--inspect-port=0"]);
    let (target, folder) = (Target::pid(app.pid()), tempfile::tempdir().unwrap());
    let before = sockets(&app);
    for _ in 0..2 {
        let answer = target.roots("Listening");
        assert_eq!((answer.counts(), &answer.scope()["mode"]), ([1000; 3], &json!("attach")));
        assert_eq!(
            references(&answer.record["retained"][0]["roots"][0]["path"]),
            EXPECTED[0].3.replace("V ", "module variable ")
        );
        assert_eq!(sockets(&app), before);
    }

    let mut reader = target.command(&["census"]).env("TMPDIR", folder.path()).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the inspector opens", || sockets(&app) > before);
    reader.kill().unwrap();
    reader.wait().unwrap();
    wait_until("the port and the file are gone", || {
        fs::read_dir(&folder).unwrap().count() == 0 && sockets(&app) == before
    });
    app.exchange("grow").unwrap();
}

#[test]
fn an_inspector_that_would_listen_beyond_loopback_is_not_opened() {
    let mut app = planted(&["--inspect-port=0.0.0.0:0"]);
    let before = sockets(&app);
    Target::pid(app.pid()).roots("Listening").assert_refused(
        "unreadable-target",
        "create-runtime",
        "others could run code",
    );
    app.exchange("grow").unwrap();
    assert_eq!(sockets(&app), before);
}

#[test]
fn an_inspector_that_was_open_stays_open() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let app = planted(&[&format!("--inspect=127.0.0.1:{port}")]);
    assert_eq!(Target::pid(app.pid()).roots("Bound").counts(), [20; 3]);
    std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
}

#[test]
fn a_program_that_is_merely_called_node_is_not_signalled() {
    let folder = tempfile::tempdir().unwrap();
    let impostor = folder.path().join("node");
    firsthand_testbed::run(std::process::Command::new("cp").arg("/bin/cat").arg(&impostor)).unwrap();
    let mut child = std::process::Command::new(impostor).stdin(Stdio::piped()).spawn().unwrap();
    Target::pid(child.id()).roots("View").assert_refused("unreadable-target", "create-runtime", "no managed runtime");
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_shipped_snapshot_has_the_examples_leak() {
    let target = Target::dump(&workspace().join("examples/node/shop.heapsnapshot.gz"));
    target.assert_held(
        "CartView",
        [1000; 3],
        "static-event",
        "module variable bus ._events .changed[] (context) .this",
    );
}

#[test]
fn an_inspector_that_opens_after_we_gave_up_is_closed() {
    let script = "const fs = require('fs'), cp = require('child_process'); fs.writeSync(1, 'ready\\n');
        cp.execSync('head -n1', { stdio: 'inherit' }); setInterval(Date, 99)";
    let mut node = std::process::Command::new(firsthand_testbed::tool("node", "nodejs").unwrap());
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut app = App::start(node.args(["--inspect-port=0", "-e", script]).stderr(log.reopen().unwrap())).unwrap();
    let before = sockets(&app);
    Target::pid(app.pid()).roots("Object").assert_refused("unreadable-target", "create-runtime", "did not open");
    app.exchange("pong").unwrap();
    wait_until("it opens and closes", || {
        fs::read_to_string(&log).unwrap().contains("listening") && sockets(&app) == before
    });
}
