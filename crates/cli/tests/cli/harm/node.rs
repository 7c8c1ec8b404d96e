//! A live Node process is left as it was found.

use std::fs;
use std::process::{Child, Command, Stdio};

use firsthand_testbed::App;

use super::{node_app, signal};
use crate::support::{Answer, Target, wait_until};
use crate::v8::sockets;

const ITEMS: &str = "class Item {}; globalThis.items = Array.from({ length: 400000 }, () => new Item())";
const CART: &str = "class Cart {}; globalThis.cart = new Cart()";

fn refused(app: &App, says: &str) {
    Target::pid(app.pid()).roots("Object").assert_refused("unreadable-target", "create-runtime", says);
}

fn reader(app: &App) -> Child {
    Target::pid(app.pid()).command(&["census", "--json"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_snapshot_that_may_not_fit_is_refused_unless_forced() {
    for (limit, says) in [("--data=400000000", "data limit"), ("--as=1500000000", "address-space limit")] {
        let mut app = node_app(&["prlimit", limit], &[], ITEMS);
        let before = sockets(&app);
        refused(&app, says);
        app.exchange("ping").unwrap();
        assert_eq!(sockets(&app), before);
    }
    // Text takes far less than the estimate.
    let app = node_app(
        &["prlimit", "--data=900000000"],
        &[],
        "globalThis.text = Buffer.alloc(3e7, 65).toString('utf8', 0, 3e7)",
    );
    refused(&app, "--force");
    let forced = Target::pid(app.pid()).ask(&["census", "--force"]);
    assert!(forced.scope()["paused_ms"].as_u64().unwrap() > 0);
}

#[test]
fn an_apps_own_handler_is_never_run() {
    let handlers =
        "for (const name of ['SIGINT', 'SIGUSR1', 'SIGUSR2', 'SIGHUP']) process.on(name, () => process.exit(7))";
    for (flags, script) in [(&[][..], handlers), (&["--heapsnapshot-signal=SIGUSR1"], "")] {
        let mut app = node_app(&[], flags, script);
        refused(&app, "handles SIGUSR1 itself");
        assert!(Target::pid(app.pid()).ask(&["census", "--force"]).stderr.contains("handles SIGUSR1 itself"));
        app.exchange("ping").unwrap();
    }
    let others = node_app(&[], &[], &format!("{CART}; {}", handlers.replace("'SIGUSR1', ", "")));
    assert_eq!(Target::pid(others.pid()).roots("Cart").counts(), [1; 3]);
    let open = node_app(&[], &["--inspect=0"], &format!("{CART}; {handlers}"));
    assert_eq!(Target::pid(open.pid()).roots("Cart").counts(), [1; 3]);
}

#[test]
fn an_addon_that_may_have_a_handler_takes_force() {
    let folder = tempfile::tempdir().unwrap();
    let (source, addon) = (folder.path().join("addon.c"), folder.path().join("addon.node"));
    let code = "#include <signal.h>\nvoid *napi_register_module_v1(void *env, void *exports) { signal(SIGPIPE, SIG_IGN); return exports; }";
    fs::write(&source, code).unwrap();
    firsthand_testbed::run(Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&addon, &source])).unwrap();
    let app = node_app(&[], &[], &format!("require({addon:?})"));
    refused(&app, "addon.node can install signal handlers");
    assert_eq!(Target::pid(app.pid()).ask(&["census", "--force"]).state(), "clean");
}

#[test]
fn a_title_or_a_port_chosen_later_leaves_nothing_open() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    for script in ["process.title = 'shop'".to_owned(), format!("process.debugPort = {port}")] {
        let app = node_app(&[], &[], &format!("{CART}; {script}"));
        let before = sockets(&app);
        assert_eq!(Target::pid(app.pid()).roots("Cart").counts(), [1; 3]);
        assert_eq!(sockets(&app), before);
    }
    refused(&node_app(&[], &["--inspect-port=0.0.0.0:0"], "process.title = 'shop'"), "others could run code");
}

#[test]
fn the_inspector_closes_when_we_and_our_helper_are_killed_together() {
    for name in ["TERM", "KILL"] {
        let mut app = node_app(&[], &[], ITEMS);
        let before = sockets(&app);
        let mut reader = reader(&app);
        wait_until("the port and both sessions are open", || sockets(&app) >= before + 3);
        signal(name, &firsthand_sys::family(reader.id()));
        reader.wait().unwrap();
        wait_until("the port is closed", || sockets(&app) == before);
        app.exchange("ping").unwrap();
    }
}

#[test]
fn readers_take_turns() {
    let app = node_app(&[], &[], CART);
    let before = sockets(&app);
    for reader in [(); 3].map(|()| reader(&app)) {
        assert_eq!(Answer::from(reader.wait_with_output().unwrap()).state(), "clean");
    }
    assert_eq!(sockets(&app), before);
}

#[test]
fn a_process_that_ends_during_the_read_is_said_to_have() {
    let app = node_app(&[], &[], ITEMS);
    let before = sockets(&app);
    let reader = reader(&app);
    wait_until("the inspector opens", || sockets(&app) > before);
    drop(app);
    let answer = Answer::from(reader.wait_with_output().unwrap());
    answer.assert_refused("unreadable-target", "open-target", "ended while it was being read");
}
