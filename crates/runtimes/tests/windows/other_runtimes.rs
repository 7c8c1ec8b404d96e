//! Node and the JVM, live and from the files that they write.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::process::Command;

use firsthand_sys::{Process, Signal};
use firsthand_testbed::App;
use firsthand_testbed::windows::kit;

use crate::{answers, counts, roots};

fn check_its_own_dump(app: &mut App, name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("heap.hprof");
    app.exchange(file.to_str().unwrap()).unwrap();
    assert_eq!(counts(&answers(roots(&file).arg(name))[0]), [1000; 3]);
}

/// Wine does not say that the inspector's socket is Node's, so firsthand would go no further than this.
#[test]
fn node_is_recognised_and_opens_its_inspector() {
    let (errors, its_errors) = io::pipe().unwrap();
    let script = kit("node-scripts").join("planted.js");
    let mut app = App::start(Command::new(kit("node")).arg("--inspect-port=0").arg(script).stderr(its_errors)).unwrap();
    check_its_own_dump(&mut app, "Listening");

    let process = Process::open(app.pid()).unwrap();
    assert!(firsthand_runtimes::is_managed(&process));
    process.signal(Signal::User1).unwrap();
    let said = BufReader::new(errors).lines().next().unwrap().unwrap();
    assert!(said.starts_with("Debugger listening on ws://127.0.0.1:"), "{said}");
    app.exchange("grow").unwrap();
}

#[test]
fn a_jvm_is_read_and_no_dump_is_left() {
    let mut app = App::start(Command::new(kit("java")).arg("-cp").arg(kit("java-classes")).arg("Planted")).unwrap();
    let folder = tempfile::Builder::new().prefix("it's here").tempdir().unwrap();
    let live = answers(roots(app.pid().to_string()).arg("Planted$Listening").env("TMP", folder.path()));
    assert_eq!(counts(&live[0]), [1000; 3]);
    let left: Vec<_> = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert!(left.iter().all(|name| name.to_string_lossy().starts_with("hsperfdata")), "{left:?}");
    check_its_own_dump(&mut app, "Planted$Listening");
}
