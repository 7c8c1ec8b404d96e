use std::fs;
use std::process::Command;

use firsthand_testbed::{App, made_once, node, npm, run, tool, workspace};
use serde_json::json;

use super::{Names, check_all, check_growth, columns, show};
use crate::support::Dump;

const NAMES: Names = Names {
    orders: "module variable orders",
    event: "event order:changed of module variable bus",
    sessions: "module variable sessions",
    log: "module variable log",
    user: "user",
    tags: "Row.tags",
};

fn inside() -> App {
    App::start(&mut node(&[], "inside").unwrap()).unwrap()
}

#[test]
fn a_snapshot() {
    let mut app = inside();
    let before = Dump::written_by(&mut app, "before.heapsnapshot");
    let target = before.target();
    check_all(&target, &NAMES);
    for (name, count) in [("Handler", 123), ("onChanged", 100), ("Route", 4), ("Callable", 3), ("Tagged", 3)] {
        assert_eq!(target.roots(name).counts(), [count; 3], "{name}");
    }
    assert!(target.text(&["roots", "--type", "Letter"]).contains("async deliver"));
    target.ask(&["threads"]).assert_refused("usage-error", "none", "has no stacks");

    app.exchange("grow").unwrap();
    check_growth(&before, &Dump::written_by(&mut app, "after.heapsnapshot"), None, &NAMES);

    app.exchange("work").unwrap();
    let partial = Dump::written_by(&mut app, "partial.heapsnapshot");
    partial.target().ask(&["census", "--max", "Order=999"]).assert_refused(
        "unreadable-target",
        "resolve-type",
        "worker",
    );
    assert!(partial.target().roots("Order").scope()["limitations"][0].as_str().unwrap().contains("worker"));
}

#[test]
fn a_key_that_no_code_has_is_shown_only_on_request() {
    let dump = Dump::written_by(&mut inside(), "keys.heapsnapshot");
    let (target, page) = (dump.target(), dump.folder.path().join("page.html"));
    let holders = target.ask(&["holders", "--type", "Guest"]).record["holders"].take();
    let mut everything = holders.to_string();
    for question in [
        &["roots", "--type", "Guest", "--sample", "99"][..],
        &["suspects", "--top", "999"],
        &["census", "--top", "9999"],
        &["waste", "--min-wasted-bytes", "0"],
    ] {
        everything += &target.ask(&[question, &["--html", page.to_str().unwrap()]].concat()).record.to_string();
        everything += &fs::read_to_string(&page).unwrap();
    }
    let shown = |flags| {
        holders.as_array().unwrap().iter().map(|holder| show(&target, holder, flags).to_string()).collect::<String>()
    };
    assert!(!(everything + &shown(&[])).contains("zebra"));
    assert!(shown(&["--show-values"]).contains("zebrafish"));
    assert_eq!(target.roots("Guest").counts(), [15; 3]);
}

#[test]
fn a_minified_bundle_has_the_names_and_lines_of_its_source() {
    let bundler = made_once("esbuild-0.25.12", |folder| {
        fs::create_dir(folder)?;
        run(npm("install --no-audit --no-fund esbuild@0.25.12 --prefix")?.arg(folder)).map(drop)
    });
    let (folder, source) = (tempfile::tempdir().unwrap(), workspace().join("crates/testbed/node/inside.js"));
    let (copy, bundle) = (folder.path().join("inside.js"), folder.path().join("dist/bundle.js"));
    fs::copy(&source, &copy).unwrap();
    let mut command = Command::new(bundler.unwrap().join("node_modules/.bin/esbuild"));
    command.arg(&copy).args([
        "--bundle",
        "--minify",
        "--sourcemap",
        "--platform=node",
        &format!("--outfile={}", bundle.display()),
    ]);
    run(&mut command).unwrap();
    let mut app = App::start(Command::new(tool("node", "nodejs").unwrap()).arg(&bundle)).unwrap();
    let dump = Dump::written_by(&mut app, "bundle.heapsnapshot");

    let line_of = |start| {
        fs::read_to_string(&source).unwrap().lines().position(|line| line.trim().starts_with(start)).unwrap() + 1
    };
    let shape = dump.target().roots("Session").record["retained"][0]["roots"][0].take();
    assert_eq!(shape["held_by"], NAMES.sessions);
    let expected = ["const sessions", "constructor(user)"].map(|start| json!([copy, line_of(start)]));
    assert_eq!(columns(&shape["locations"], &["file", "line"]), json!(expected));

    // A map from another build would give wrong names.
    fs::write(&bundle, format!("var other;{}", fs::read_to_string(&bundle).unwrap())).unwrap();
    dump.target().roots("Row").assert_refused("unknown-type", "resolve-type", "Row");
}
