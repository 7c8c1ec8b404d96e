use firsthand_testbed::{App, DumpKind, Sdk};
use serde_json::json;

use super::{Names, check_all, check_growth, check_values_and_threads, columns, show, suspect};
use crate::support::{Dump, Target, on_every_runtime, program, sdk};

const NAMES: Names = Names {
    orders: "static Inside.Program.Orders",
    event: "static Inside.Program.Changed",
    sessions: "static Inside.Program.Sessions",
    log: "static Inside.Program.Log",
    user: "User",
    tags: "Inside.Row.Tags",
};

fn inside(sdk: &Sdk) -> App {
    let app = App::start(&mut program(sdk, "Inside").command()).unwrap();
    app.await_idleness().unwrap();
    app
}

fn a_live_process(sdk: &Sdk) {
    let app = inside(sdk);
    let target = Target::pid(app.pid());
    let waste = check_all(&target, &NAMES);
    check_values_and_threads(&target, &waste, "Inside.Program.Export", "static Inside.Program.Watchers");
    assert_eq!(["Handler", "IHandler"].map(|name| target.roots(name).counts()), [[120; 3]; 2]);
    target.ask(&["roots", "--exact", "--type", "Handler"]).assert_refused(
        "abstract-type",
        "resolve-type",
        "Inside.Handler",
    );
    let text = target.text(&["roots", "--type", "Letter"]);
    assert!(text.contains("async Program.Deliver") && text.contains("Inside.cs:"), "{text}");
}

on_every_runtime!(a_live_process);

#[test]
fn a_dump_has_its_growth_and_an_id_outlasts_a_move() {
    let sdk = sdk(10);
    let mut app = inside(&sdk);
    let before = Dump::of(&app, &sdk, DumpKind::WithHeap);
    app.exchange("grow").unwrap();
    check_growth(&before, &Dump::of(&app, &sdk, DumpKind::WithHeap), Some(&sdk.runtime), &NAMES);
    let rows =
        before.target().installed(&sdk).ask(&["census", "--type", "Inside.*", "--by", "namespace"]).record["retained"]
            .take();
    assert_eq!(columns(&rows, &["type"]), json!([["Inside"]]));

    let target = Target::pid(app.pid());
    let id = suspect(&target, NAMES.sessions)["id"].take();
    let moved = json!({ "id": format!("0x8-{}", id.as_str().unwrap().split_once('-').unwrap().1) });
    assert_eq!(show(&target, &moved, &[])["id"], id);
}
