//! The recipe, with the real compiler and a real heap.

use firsthand_testbed::{Sdk, report_example};

use super::*;

#[test]
fn roslyns_warning_and_a_real_leak_are_one_high_cluster() {
    let sdk = Sdk::for_web().unwrap();
    let (example, desk) = (report_example(&sdk).unwrap(), Desk::with(&[]));
    // With more time for each step, and nothing else changed.
    let scenario = tempfile::NamedTempFile::new_in(&example).unwrap();
    fs::write(&scenario, fs::read_to_string(example.join("scenario.yml")).unwrap() + "timeout: 300\n").unwrap();
    let mut leak = sdk.command(crate::support::EXECUTABLE.as_ref());
    leak.arg("leak").arg(scenario.path()).arg("--out").arg(desk.path("leak.json"));
    let played = leak.current_dir(&example).env("PATH", &sdk.root).output().unwrap();
    assert_eq!(played.status.code(), Some(1), "{played:?}");
    let mut with_more_keys = desk.json("leak.json");
    with_more_keys["from_a_later_version"] = json!({ "digest": "0" });
    desk.write("leak.json", &with_more_keys.to_string());

    let folder = example.file_name().unwrap().to_str().unwrap();
    for (log, version, root, prefix) in
        [("roslyn.sarif", "1.0.0", ".", String::new()), ("v2.sarif", "2.1.0", "..", format!("{folder}/"))]
    {
        let mut report = firsthand(&["report", log, "--json", "--root", root, "--sarif"]);
        let record = checked(
            report.args([desk.path("out.sarif"), desk.path("leak.json")]).current_dir(&example).output().unwrap(),
        );
        assert_eq!(record["coverage"]["inputs"][1]["format"], format!("SARIF {version}"));
        let outline = |cluster: &Value| {
            let rules = cluster["findings"].as_array().unwrap().iter().map(|finding| &finding["rule"]);
            json!([cluster["path"], cluster["confidence"], cluster["leak"], Vec::from_iter(rules)])
        };
        assert_eq!(
            Vec::from_iter(record["clusters"].as_array().unwrap().iter().map(outline)),
            [
                json!([format!("{prefix}Ticker.cs"), "high", "confirmed", ["CA1001", "RUNTIME-LEAK-TIMER"]]),
                json!([format!("{prefix}Receipt.cs"), "candidate", "static-only", ["CA2000"]]),
            ]
        );
        let flow = &github::accepted(&desk.json("out.sarif"))[0]["codeFlows"][0]["threadFlows"][0]["locations"];
        assert_says(flow, "TimerQueueTimer (cut this reference)");
    }
}
