//! `suspects`, `dups` and `diff`, which need no type.

use firsthand_testbed::{App, DumpKind};
use serde_json::{Value, json};

use crate::support::{Answer, Dump, Target, firsthand, planted, references, sdk, shop};
use crate::{jvm, v8};

const SECRET: &str = "waiting for the secret courier";

fn diff(before: &Dump, after: &Dump) -> Answer {
    Answer::of(firsthand(&["heap", "diff", "--json", "--top", "50"]).arg(&before.file).arg(&after.file))
}

fn check_dups(target: &Target, holder: &str) {
    let hidden = target.ask(&["dups"]);
    let finding = &hidden.record["findings"][0];
    assert_eq!(
        json!([hidden.state(), finding["rule"], finding["holder"]]),
        json!(["observed", "RUNTIME-DUP-IMMUTABLE", holder])
    );
    // The literal is one more, where the runtime has loaded it.
    assert!((5000..=5001).contains(&finding["count"].as_u64().unwrap()), "{finding}");
    assert!(!(hidden.record.to_string() + &target.text(&["dups"])).contains("secret"));

    assert_eq!(target.ask(&["dups", "--show-values"]).record["findings"][0]["value"], SECRET);
    assert_eq!(target.ask(&["dups", "--top", "0"]).state(), "observed");
    let more = (finding["wastedBytes"].as_u64().unwrap() + 1).to_string();
    assert_eq!(target.ask(&["dups", "--min-wasted-bytes", &more]).state(), "clean");
}

fn check_all(mut app: App, file: &str, hoard: &str, ticket_status: &str, listening: &str) -> Dump {
    let before = Dump::written_by(&mut app, file);
    let answer = before.target().ask(&["suspects"]);
    let suspect = &answer.record["suspects"][0];
    assert_eq!((answer.state(), references(&suspect["path"]).as_str()), ("clean", hoard));
    // 2,000 arrays of 1,000 words, and their headers.
    assert!((16_000_000..16_200_000).contains(&suspect["retained_bytes"].as_u64().unwrap()), "{suspect}");
    check_dups(&before.target(), ticket_status);

    app.exchange("grow").unwrap();
    let after = Dump::written_by(&mut app, file);
    let types = diff(&before, &after).record["types"].take();
    let grown = types.as_array().unwrap().iter().find(|ty| ty["type"] == listening).unwrap();
    assert_eq!([&grown["count_before"], &grown["count_after"], &grown["count_growth"]], [1000, 1100, 100]);
    let shapes = grown["shapes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|shape| json!([shape["kind"], shape["instances_before"], shape["growth"]]));
    assert_eq!(shapes.collect::<Value>(), json!([["static-event", 1000, 100]]));
    assert_eq!(diff(&after, &after).record["types"], json!([]));
    after
}

#[test]
fn in_node() {
    let dump = check_all(v8::planted(&[]), "heap.heapsnapshot", "module variable hoard", "Ticket.status", "Listening");
    let missing = firsthand(&["heap", "diff", "--json"]).arg(&dump.file).arg("/nonexistent").output().unwrap();
    Answer::from(missing).assert_refused("unreadable-target", "open-target", "/nonexistent");
}

#[test]
fn in_the_jvm() {
    let dump = check_all(
        jvm::planted(&[]),
        "heap.hprof",
        "static Planted.HOARD",
        "Planted$Ticket.status",
        "Planted$Listening",
    );
    assert_eq!(dump.target().ask(&["dups", "--show-values"]).record["findings"][1]["value"], "价格 €");
    diff(&dump, &v8::snapshot()).assert_refused("usage-error", "none", "JVM and the other from Node");
}

#[test]
fn in_dotnet() {
    let sdk = sdk(10);
    let app = planted(&sdk, &[]);
    check_dups(&Target::pid(app.pid()), "Planted.Ticket.Status");

    let example = shop(&sdk);
    let target = Target::pid(example.pid());
    assert_eq!(target.ask(&["dups"]).state(), "clean");
    let suspect = target.ask(&["suspects"]).record["suspects"][0].take();
    assert_eq!(suspect["path"], json!(["static Shop.Bus.Changed -> System.EventHandler"]));
    // The event with its list, and 1,000 handlers with a view and an array each.
    // The stack may still hold the last view.
    let all = 64 + (24 + 1024 * 8) + 1000 * (64 + 24 + 1048);
    assert!([all, all - 24 - 1048].contains(&suspect["retained_bytes"].as_u64().unwrap()), "{suspect}");

    let [before, after] = [&app, &example].map(|app| Dump::of(app, &sdk, DumpKind::WithHeap));
    let mut command = firsthand(&["heap", "diff", "--json", "--dac"]);
    let types = Answer::of(command.args([&sdk.runtime, &before.file, &after.file])).record["types"].take();
    assert_eq!(json!([types[0]["type"], types[0]["shapes"][0]["growth"]]), json!(["Shop.CartView", 1000]));
}
