//! The tools of other MCP servers.

use serde_json::json;

use super::{Repo, Said};

#[test]
fn one_that_edits_files_answers_to_leases_and_one_that_sends_them_does_not() {
    let repo = Repo::new();
    repo.put("firsthand.toml", "gate.auto_claim = false");
    assert!(repo.lease("alice", "src/api"));
    let [file, folder, elsewhere] = ["src/api/users.py", "src", "lib"].map(|name| repo.root.join(name));
    for (tool, input, expected) in [
        ("edit_block", json!({ "file_path": file }), "deny"),
        ("write_file", json!({ "path": file }), "deny"),
        ("move_file", json!({ "source": folder, "destination": elsewhere }), "deny"),
        ("delete_directory", json!({ "path": folder }), "deny"),
        ("replace_symbol_body", json!({ "relative_path": "src/api/users.py" }), "deny"),
        ("replace_text_in_file", json!({ "pathInProject": "src/api/users.py" }), "deny"),
        ("create_attachment", json!({ "file_path": file }), "warn"),
        ("search_and_replace", json!({ "path": file }), "deny"),
        ("write_file", json!({ "path": "src/api/new.py" }), "deny"),
        ("write_file", json!({ "path": "of/another/project.py" }), "warn"),
        ("push_file", json!({ "source": elsewhere, "destination": file }), "deny"),
        ("delete_file", json!({ "filePath": elsewhere, "projectPath": repo.root }), "nothing"),
        ("edit_image", json!({ "input_file": file, "output_file": elsewhere, "file_type": "png" }), "nothing"),
        ("upload_file", json!({ "file_path": file }), "nothing"),
        ("create_or_update_file", json!({ "repo": "shop", "path": file }), "nothing"),
        ("write_file", json!({ "path": elsewhere, "file_text": file }), "nothing"),
    ] {
        let said = match repo.pre(&format!("{tool}{expected}"), &format!("mcp__other__{tool}"), input) {
            Said::Deny(_) => "deny",
            Said::Warn(_) => "warn",
            Said::Nothing => "nothing",
        };
        assert_eq!(said, expected, "{tool}");
    }
}
