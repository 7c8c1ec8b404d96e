//! The records that the other commands really write.

use std::os::unix::fs::PermissionsExt;

use super::*;

/// The state, rules and counts of a report on what the command wrote.
fn report_on(desk: &Desk, command: &str) -> Value {
    desk.command(&format!("{command} --out in.json")).env("PATH", "/usr/bin:/bin").output().unwrap();
    let record = desk.record("in.json");
    let findings = record["clusters"].as_array().into_iter().flatten().map(|cluster| &cluster["findings"][0]);
    let mut rules: Vec<_> = findings.map(|finding| finding["rule"].as_str().unwrap()).collect();
    rules.dedup();
    json!([
        state(&record),
        record["coverage"]["inputs"][0]["state"],
        rules.join(" "),
        record["coverage"]["skipped"] != 0
    ])
}

#[test]
fn each_heap_question_is_read() {
    let desk = Desk::with(&[]);
    fs::copy(firsthand_testbed::workspace().join("examples/node/shop.heapsnapshot.gz"), desk.path("heap")).unwrap();
    for (question, expected) in [
        ("roots --dump heap --type Misspelt", json!(["not_evaluated", "not_evaluated", "", false])),
        ("census --dump heap --max CartView=1", json!(["observed", "observed", "RUNTIME-LEAK", false])),
        ("census --dump heap --max CartView=9999", json!(["clean", "clean", "", true])),
        ("suspects --dump heap", json!(["clean", "clean", "", true])),
        ("diff heap heap", json!(["clean", "clean", "", false])),
        ("roots --dump heap --type CartView", json!(["observed", "observed", "RUNTIME-LEAK-SUBSCRIPTION", false])),
    ] {
        assert_eq!(report_on(&desk, &format!("heap {question}")), expected, "{question}");
    }
    desk.write(
        "lint.sarif",
        &log("ESLint", &[("listeners/no-missing-remove-event-listener", "src/CartView.js", 7, "m")]).to_string(),
    );
    let joined = desk.record("in.json lint.sarif")["clusters"].take();
    assert_eq!(
        (&joined[0]["path"], &joined[0]["leak"], &joined[1]),
        (&json!("src/CartView.js"), &json!("confirmed"), &Value::Null)
    );
}

#[test]
fn duplicates_are_findings_without_their_values() {
    let (desk, dump) = (Desk::with(&[]), crate::v8::snapshot());
    let seen = report_on(&desk, &format!("heap dups --show-values --dump {}", dump.file.display()));
    assert_eq!(seen, json!(["clean", "observed", "RUNTIME-DUP-IMMUTABLE", false]));
    assert!(desk.read("in.json").contains("secret") && !desk.record("in.json").to_string().contains("secret"));
}

#[test]
fn a_command_that_failed_or_a_file_that_was_not_replaced_is_never_clean() {
    let entry =
        |argv: &[&str], seconds: f64| json!({ "argv": argv, "timeout_seconds": seconds, "max_output_bytes": 99 });
    let commands = json!({ "ok": entry(&["true"], 300.0), "bad": entry(&["false"], 300.0), "slow": entry(&["sleep", "300"], 0.1) });
    let desk = Desk::with(&[
        ("commands.json", json!({ "version": 1, "commands": commands })),
        ("a", json!(1)),
        ("b", json!(2)),
    ]);
    fs::set_permissions(desk.path("commands.json"), fs::Permissions::from_mode(0o600)).unwrap();
    desk.write("firsthand.toml", "[run]\nallowlist = 'commands.json'\n[replace]\nallow = ['a']\n");
    let replace =
        format!("replace --path a --content b --expect sha256:{:x}", <sha2::Sha256 as sha2::Digest>::digest("1"));
    let (clean, refused) = (json!(["clean", "clean", "", false]), json!(["not_evaluated", "not_evaluated", "", false]));
    for (command, expected) in [
        ("run ok", &clean),
        ("run bad", &json!(["observed", "observed", "RUN-FAILED", false])),
        ("run slow", &json!(["observed", "error", "RUN-FAILED", false])),
        ("run unlisted", &refused),
        (&replace, &clean),
        (&replace, &refused),
        ("replace --leftovers", &clean),
    ] {
        assert_eq!(&report_on(&desk, command), expected, "{command}: {}", desk.read("in.json"));
    }
}

#[test]
fn a_baseline_excuses_no_other_holder_and_nothing_that_a_budget_left_out() {
    let desk = Desk::with(&[]);
    let judged = |holders: &[&str], flags: &str| {
        let mut node = Command::new(firsthand_testbed::tool("node", "nodejs").unwrap());
        let holders: String =
            holders.iter().map(|name| format!("globalThis.{name} = [new Cart(), new Cart()];")).collect();
        let script = format!("class Cart {{}}; {holders} require('v8').writeHeapSnapshot('heap')");
        firsthand_testbed::run(node.args(["-e", &script]).current_dir(desk.path(""))).unwrap();
        report_on(&desk, &format!("heap roots --dump heap --type Cart {flags}"));
        if !desk.path("base.json").exists() {
            desk.record("in.json --out base.json");
        }
        state(&desk.record("in.json --baseline base.json")).to_owned()
    };
    assert_eq!([judged(&["old"], ""), judged(&["old"], "")], ["clean"; 2]);
    assert_eq!([judged(&["fresh"], ""), judged(&["old", "fresh"], "--top 1")], ["observed"; 2]);

    let dump = crate::v8::snapshot();
    let seen = report_on(&desk, &format!("heap dups --top 0 --dump {}", dump.file.display()));
    assert_eq!(seen, json!(["clean", "observed", "RUNTIME-DUP-IMMUTABLE", false]));
}
