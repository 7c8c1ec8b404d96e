//! The workspace that commands and events are aimed at. It has the files of the shell's own tests.

use std::fs;
use std::path::Path;

use serde_json::Value;

pub const ROOT: &str = "/shop";
pub const STATE: &str = "/shop/.firsthand";
pub const SCENARIO: &str = "leak.yml";
const CONFIG: &str = "[gate]\nprotect = ['docs/**/*.md']\nprovenance = 'block'\n[stop]\nrequire = ['leak.yml']\n";

pub fn create() {
    let layout: Value = serde_json::from_str(include_str!("../../crates/shell/tests/corpus/layout.json")).unwrap();
    let files = layout["files"].as_object().unwrap().iter().map(|(name, text)| (&**name, text.as_str().unwrap()));
    for (name, text) in files.chain([("firsthand.toml", CONFIG), (SCENARIO, "")]) {
        let path = Path::new(ROOT).join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    let _ = std::os::unix::fs::symlink("src/api", Path::new(ROOT).join("link"));
    std::env::set_current_dir(ROOT).unwrap();
    forget_state();
}

pub fn forget_state() {
    let _ = fs::remove_dir_all(STATE);
}
