//! What GitHub code scanning documents for a SARIF file.

use std::collections::HashSet;

use serde_json::Value;

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().filter(|text| !text.is_empty()).expect("a required text is missing")
}

/// Checks the log, and returns the results of all its runs.
pub(crate) fn accepted(log: &Value) -> Vec<Value> {
    assert!(text(&log["$schema"]).contains("2.1.0") && log["version"] == "2.1.0");
    let runs = items(&log["runs"]);
    let categories: HashSet<_> = runs.iter().map(|run| &run["automationDetails"]["id"]).collect();
    assert!((1..=20).contains(&runs.len()) && categories.len() == runs.len());
    let mut fingerprints = HashSet::new();
    for run in runs {
        let (driver, results) = (&run["tool"]["driver"], run["results"].as_array().unwrap());
        let rules = driver["rules"].as_array().unwrap();
        assert!(text(&driver["name"]) == "firsthand" && results.len() <= 25_000);
        assert_eq!(rules.iter().map(|rule| text(&rule["id"])).collect::<HashSet<_>>().len(), rules.len());
        for description in
            rules.iter().flat_map(|rule| ["shortDescription", "fullDescription", "help"].map(|key| &rule[key]))
        {
            assert!(text(&description["text"]).chars().count() <= 1000);
        }
        for result in results {
            assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
            assert!(fingerprints.insert(text(&result["partialFingerprints"]["firsthand/v1"])), "{result}");
            text(&result["partialFingerprints"]["primaryLocationLineHash"]);
            text(&result["message"]["text"]);
            let steps = items(&result["codeFlows"]).iter().flat_map(|flow| items(&flow["threadFlows"][0]["locations"]));
            let places = [&result["locations"][0]].into_iter().chain(items(&result["relatedLocations"]));
            assert!(steps.clone().count() <= 1000 && places.clone().count() <= 100);
            for place in places.chain(steps.map(|step| &step["location"])).map(|place| &place["physicalLocation"]) {
                let uri = text(&place["artifactLocation"]["uri"]);
                assert!(uri.bytes().all(|byte| byte.is_ascii_graphic() && !b"\\\"<>[]|".contains(&byte)), "{uri}");
                assert!(place.get("region").is_none_or(|region| region["startLine"].as_u64() >= Some(1)), "{place}");
            }
        }
    }
    runs.iter().flat_map(|run| items(&run["results"])).cloned().collect()
}
