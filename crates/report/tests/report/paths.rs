//! One file has one path, however a tool spells it.

use firsthand_report::{Context, Root};
use serde_json::{Value, json};

use crate::support::*;

fn path_in(input: Value, root: &str, strip: &[&str]) -> String {
    let context = Context { root: Root::new([root], strip.iter().copied()), ..context() };
    report_by(&[input], &context, &POLICY).clusters()[0].path.to_string()
}

#[test]
fn a_uri_becomes_a_path_from_the_root_cut_at_whole_segments() {
    for (root, uri, path) in [
        ("/repo", "file:///repo/My%20App/%E2%82%AC.cs", "My App/€.cs"),
        ("/repo/", "FILE://localhost/repo/a.cs", "a.cs"),
        ("/repo", "file:/repo/src/../C#/./a.cs", "C#/a.cs"),
        ("/repo", "./src//100%.cs", "src/100%.cs"),
        ("/repo", "src/%2541.cs", "src/%41.cs"),
        ("/repo", "/repository/a.cs", "/repository/a.cs"),
        ("/repo", "/REPO/a.cs", "/REPO/a.cs"),
        ("/repo", "/repo/../a.cs", "/a.cs"),
        ("/repo", "repo/a.cs", "repo/a.cs"),
        ("/repo", "../../a.cs", "../../a.cs"),
        ("/repo", "https://example.org/a%20b.js", "https://example.org/a%20b.js"),
        ("/", "/a.cs", "a.cs"),
        (r"C:\Work\Repo", "file:///c%3A/work/repo/Src/A.cs", "Src/A.cs"),
        ("file:///C:/Work", r"\\?\C:\Work\Src\A.cs", "Src/A.cs"),
        (r"\\host\share", "file://host/share/A.cs", "A.cs"),
        ("/repo", "file://d:/A.cs", "D:/A.cs"),
    ] {
        assert_eq!(path_in(log("lint", [result("R", uri)]), root, &[]), path, "{uri} under {root}");
    }
}

#[test]
fn the_longest_prefix_is_stripped() {
    let strip = ["/build", "/build/agent/", "checkout", r"D:\a"];
    for (uri, path) in [
        ("/build/agent/a.cs", "a.cs"),
        ("/build/agents/a.cs", "agents/a.cs"),
        ("/repo/checkout/a.cs", "a.cs"),
        ("checkout2/a.cs", "checkout2/a.cs"),
        ("file:///D:/a/b.cs", "b.cs"),
    ] {
        assert_eq!(path_in(log("lint", [result("R", uri)]), "/repo", &strip), path);
    }
}

#[test]
fn a_leaks_location_is_a_path_and_not_a_uri() {
    assert_eq!(path_in(harness([leak("A", r"src\50%20.cs:3")]), "/repo", &[]), "src/50%20.cs");
    assert_eq!(path_in(harness([leak("A", "50%20.cs:3")]), "/repo", &[]), "50%20.cs");
    assert_eq!(path_in(harness([leak("A", "file:///repo/a%20b.js:3")]), "/repo", &[]), "a b.js");
}

#[test]
fn bases_and_artifact_indexes_are_followed() {
    let bases = json!({
        "ROOT": { "uri": "file:///repo/top/" }, "SRC": { "uri": "my%20src/", "uriBaseId": "ROOT" }, "UNSTATED": {},
        "LIB": { "uri": "lib", "uriBaseId": "UNSTATED" }, "LOOP": { "uriBaseId": "LOOP" },
    });
    let artifacts = json!([{ "location": { "uri": "listed.cs", "uriBaseId": "SRC" } }]);
    for (location, path) in [
        (json!({ "uri": "a.cs", "uriBaseId": "SRC" }), "top/my src/a.cs"),
        (json!({ "uri": "a.cs", "uriBaseId": "LIB" }), "lib/a.cs"),
        (json!({ "uri": "a.cs", "uriBaseId": "%SRCROOT%" }), "a.cs"),
        (json!({ "uri": "a.cs", "uriBaseId": "LOOP" }), "a.cs"),
        (json!({ "uri": "a.cs", "uriBaseId": "/repo/written/here/" }), "written/here/a.cs"),
        (json!({ "uri": "/elsewhere/a.cs", "uriBaseId": "SRC" }), "/elsewhere/a.cs"),
        (json!({ "index": 0 }), "top/my src/listed.cs"),
        (json!({ "uri": "own.cs", "index": 0 }), "own.cs"),
        (json!({ "index": -1 }), ""),
    ] {
        let results = json!([{ "locations": [{ "physicalLocation": { "artifactLocation": location } }] }]);
        let input = log_of(json!({ "originalUriBaseIds": bases, "artifacts": artifacts, "results": results }));
        assert_eq!(path_in(input, "/repo", &[]), path, "{location}");
    }
}

#[test]
fn a_path_that_stays_absolute_is_pointed_out() {
    let report = report(&[log("lint", [result("R", "/ci/b.cs"), result("R", "/ci/a.cs"), result("R", "c.cs")])]);
    assert_eq!(
        report.coverage.inputs[0].notes,
        ["2 results are outside the root, as in /ci/a.cs: see --root and --strip"]
    );
}
