//! `replace`, `report`, and `heap` on a file.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::project::Project;

#[test]
fn replace_swaps_a_file_or_says_what_to_do_instead() {
    let project = Project::leased();
    project.write("firsthand.toml", "[replace]\nallow = ['src']\n");
    project.write("new.txt", "new");
    let expected = format!("sha256:{:x}", Sha256::digest(""));
    let replace =
        |path, code| project.record(&["replace", "--path", path, "--expect", &expected, "--content", "new.txt"], code);
    let (code, says, left, leased) = match std::env::consts::OS {
        "linux" => (0, "replacement_verified", "new", "alice"),
        "windows" => (2, "disable its inheritance", "", "alice"),
        _ => (2, "edit the file another way", "", "edit the file another way"),
    };
    assert!(replace("src/ui/app.js", code).to_string().contains(says));
    assert_eq!(project.read("src/ui/app.js"), left);
    assert!(replace("src/api/users.py", 2).to_string().contains(leased));
    assert_eq!(project.read("src/api/users.py"), "");
}

#[test]
fn report_finds_a_tools_absolute_path_in_the_project_and_spares_its_input() {
    let project = Project::new();
    let path = project.root.join("src/ui/app.js").display().to_string().replace('\\', "/").replace(' ', "%20");
    let place = json!({ "artifactLocation": { "uri": format!("file:///{}", path.trim_start_matches('/')) } });
    let result = json!({ "ruleId": "CA2000", "message": { "text": "Dispose it" }, "locations": [{ "physicalLocation": place }] });
    let log = json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": { "name": "csc" } }, "results": [result] }] });
    project.write("in.sarif", &log.to_string());
    project.write("out.sarif", "");
    project.record(&["report", "in.sarif", "--sarif=out.sarif", "--html", "out.html"], 1);
    assert!(
        project.read("out.sarif").contains(r#""src/ui/app.js""#) && project.read("out.html").contains("Dispose it")
    );
    assert!(project.record(&["report", "in.sarif", "--out=./in.sarif"], 2).to_string().contains("overwrite an input"));
    assert_eq!(project.read("in.sarif"), log.to_string());
}

#[test]
fn heap_refuses_a_file_that_is_no_dump_with_a_next_step() {
    let project = Project::new();
    project.write("notes.dmp", &"not a dump ".repeat(100));
    let reason = project.record(&["heap", "census", "--dump", "notes.dmp"], 2)["execution"]["reason"].take();
    assert!(reason["code"] == "unreadable-target" && reason["hint"].is_string(), "{reason}");
}

#[test]
fn a_replacements_record_has_no_absolute_path() {
    let project = Project::new();
    let out = project.home.join("missing").join("record.json");
    let record = project.record(&["replace", "--leftovers", "--out", out.to_str().unwrap()], 2).to_string();
    assert!(record.contains("cannot write <absolute path>:"), "{record}");
}

#[test]
fn a_record_is_private_wherever_it_is_written() {
    let (project, shared) = (Project::new(), tempfile::tempdir().unwrap());
    let out = shared.path().join("record.json");
    project.record(&["status", "--out", out.to_str().unwrap()], 0);
    assert_eq!(firsthand_sys::files::exposure(&std::fs::File::open(out).unwrap()).unwrap(), None);
}
