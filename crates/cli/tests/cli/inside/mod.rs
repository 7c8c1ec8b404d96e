//! Subtypes, every holder, `show`, `holders`, `threads` and `waste`, on one program written for each runtime.

mod dotnet;
mod jvm;
mod v8;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Answer, Dump, Target, firsthand};

/// What one runtime's program calls the things that all three have.
struct Names {
    orders: &'static str,
    event: &'static str,
    sessions: &'static str,
    log: &'static str,
    /// The fields of a session and of a row.
    user: &'static str,
    tags: &'static str,
}

/// The values of these keys in each item of a list.
fn columns(list: &Value, keys: &[&str]) -> Value {
    list.as_array().unwrap().iter().map(|item| keys.iter().map(|key| item[key].clone()).collect::<Value>()).collect()
}

fn find(list: &Value, key: &str, wanted: &str) -> Value {
    let found = list
        .as_array()
        .unwrap()
        .iter()
        .find(|item| item[key].as_str().is_some_and(|text| text.eq_ignore_ascii_case(wanted)));
    found.unwrap_or_else(|| panic!("no {key} is {wanted} in {list:#}")).clone()
}

fn show(target: &Target, item: &Value, flags: &[&str]) -> Value {
    target.ask(&[&["show", "--id", item["id"].as_str().unwrap()], flags].concat()).record["object"].take()
}

fn suspect(target: &Target, held_by: &str) -> Value {
    find(&target.ask(&["suspects", "--top", "100"]).record["suspects"], "held_by", held_by)
}

fn check_every_holder(target: &Target, names: &Names) {
    let roots = target.roots("Order");
    let mut holders = columns(&roots.record["holders"], &["held_by", "frees_alone"]);
    holders.as_array_mut().unwrap().sort_by_key(|holder| holder[1].as_u64());
    assert_eq!(holders, json!([[names.event, 0], [names.orders, 20]]));
    assert_eq!(roots.scope()["holders_complete"], true);
    assert!(target.text(&["roots", "--type", "Order"]).contains("2 holders must let go"));

    // A static field is one holder, however the runtime stores it.
    let single = target.roots("Samples");
    assert_eq!(single.scope()["holders_found"], 1, "{single:#?}");
    assert_eq!(target.ask(&["holders", "--type", "Samples"]).scope()["references"], 1);

    let direct = target.ask(&["holders", "--type", "Order"]).record["holders"].take();
    assert_eq!(columns(&direct, &["references", "objects"]), json!([[120, 1], [100, 100]]), "{direct}");
    assert_eq!(direct[0]["held_by"], names.orders);
}

fn check_show(target: &Target, names: &Names) {
    let map = suspect(target, names.sessions);
    let hidden = show(target, &map, &["--top", "3"]);
    assert_eq!([&hidden["length"], &hidden["retained_bytes"]], [&json!(300), &map["retained_bytes"]]);
    assert!(hidden["children"][1]["type"].as_str().unwrap().ends_with("Session"), "{hidden}");
    assert_eq!(hidden["entries"].as_array().unwrap().len(), 3);

    let session = &hidden["entries"][0]["values"][0];
    let texts = [&map, session].map(|item| target.text(&["show", "--id", item["id"].as_str().unwrap()]));
    let everything = format!("{hidden}{}{texts:?}", show(target, session, &[]));
    assert!(
        !everything.contains("secret") && !everything.contains("-42 ") && everything.contains(names.user),
        "{everything}"
    );

    let key = show(target, &map, &["--show-values"])["entries"][0]["key"]["value"].take();
    let user = find(&show(target, session, &["--show-values"])["fields"], "name", names.user)["value"].take();
    assert!(key.as_str().unwrap().starts_with("\"secret key "), "{key}");
    assert_eq!(user, key.as_str().unwrap().replace("key", "user"));

    let holders = target.ask(&["holders", "--id", session["id"].as_str().unwrap()]).record["holders"].take();
    assert_eq!(columns(&holders, &["held_by", "references"]), json!([[names.sessions, 1]]));
    target.ask(&["show", "--id", "0x1-"]).assert_refused("usage-error", "none", "no object with the id");
}

fn check_census(target: &Target) {
    let rows = target.ask(&["census", "--type", "Sessio*n"]).record["retained"].take();
    let row = rows.as_array().unwrap().iter().find(|row| row["count"] == 300).unwrap();
    // `roots` also counts what the sessions hold only together, such as their hidden class in V8.
    let together = target.roots(row["type"].as_str().unwrap()).record["retained"][0]["bytes"].as_u64().unwrap();
    assert!((together - 1000..=together).contains(&row["retained_bytes"].as_u64().unwrap()), "{row} {together}");
    let gate = |flags: &[&str]| target.ask(&[&["census", "--max", "Order=119"], flags].concat()).state().to_owned();
    assert_eq!([gate(&[]), gate(&["--by", "module"])], ["observed"; 2]);
}

/// Returns the findings.
fn check_waste(target: &Target, names: &Names) -> Value {
    let answer = target.ask(&["waste"]);
    let spare = find(&answer.record["findings"], "holder", names.tags);
    assert_eq!(
        json!([answer.state(), spare["kind"], spare["count"]]),
        json!(["observed", "near-empty-collection", 4000])
    );
    assert_eq!(target.ask(&["waste", "--min-wasted-bytes", "100000000"]).state(), "clean");
    answer.record["findings"].clone()
}

fn check_all(target: &Target, names: &Names) -> Value {
    check_every_holder(target, names);
    check_show(target, names);
    check_census(target);
    for question in [&["suspects"][..], &["roots", "--type", "Order"], &["waste"], &["holders", "--type", "Session"]] {
        let text = String::from_utf8(target.command(question).env("COLUMNS", "80").output().unwrap().stdout).unwrap();
        let is_too_long = |line: &&str| line.chars().count() > 80 && !line.starts_with("Note: ");
        assert_eq!(text.lines().find(is_too_long), None, "{text}");
    }
    check_waste(target, names)
}

fn check_growth(before: &Dump, after: &Dump, library: Option<&Path>, names: &Names) {
    let mut command = firsthand(&["heap", "diff", "--json", "--top", "1"]);
    command.args(library.iter().flat_map(|folder| [Path::new("--dac"), folder])).args([&before.file, &after.file]);
    let holder = Answer::of(&mut command).record["holders"][0].take();
    assert_eq!(holder["held_by"], names.log);
    assert!((3_900_000..7_000_000).contains(&holder["bytes_growth"].as_u64().unwrap()), "{holder}");
}

/// For the runtimes whose dumps have values, stacks and loaders.
fn check_values_and_threads(target: &Target, waste: &Value, export: &str, watchers: &str) {
    let kinds = columns(waste, &["kind", "count"]);
    let has = |row: Value| kinds.as_array().unwrap().contains(&row);
    assert!(has(json!(["duplicate-array", 3999])) && has(json!(["boxed-number", 4000])), "{waste:#}");

    let instance = |name| target.roots(name).record["retained"][0]["roots"][0].take();
    assert_eq!(
        find(&show(target, &instance("Session"), &["--show-values"])["fields"], "name", "visits")["value"],
        "-42"
    );
    let samples = show(target, &instance("Samples"), &[]);
    for (field, expected) in
        [("queue", "3 4 5"), ("set", "1 3 4"), ("linked", "a b c"), ("concurrent", "a b c"), ("array", "0.5 1.5 2.5")]
    {
        let collection = show(target, &find(&samples["fields"], "name", field), &["--show-values"]);
        let values = collection["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["values"][0]["value"].as_str().unwrap().trim_matches('"'));
        let mut values: Vec<_> = values.collect();
        values.sort_unstable();
        assert_eq!((&collection["length"], values.join(" ").as_str()), (&json!(3), expected), "{field}");
    }

    let group = target.ask(&["threads"]).record["threads"][0].take();
    assert_eq!(json!([group["count"], group["names"]]), json!([3, ["exporter"]]));
    assert!((3_000_000..3_100_000).contains(&group["retained_bytes"].as_u64().unwrap()), "{group}");
    let local = find(&group["frames"], "method", export)["locals"][0].take();
    assert!(local["count"] == 3 && local["type"].as_str().unwrap().ends_with("Report"), "{group}");

    let loaders = suspect(target, watchers);
    assert_eq!(
        json!([loaders["dead_loader"], loaders["instances"], loaders["cut"]["remedy"]]),
        json!([true, 3, "remove"])
    );
    let rows = target.ask(&["census", "--type", "Watcher", "--by", "loader"]).record["retained"].take();
    assert_eq!(columns(&rows, &["count"]), json!([[1], [1], [1]]));
}
