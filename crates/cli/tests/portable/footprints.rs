//! What bash commands write, with paths as this system's bash spells them.

use firsthand_sys::paths::{in_bash, with_slashes};
use serde_json::json;

use crate::project::{Project, assert_denied};

#[test]
fn commands_are_followed_to_their_files() {
    let project = Project::new();
    project.git(&["add", "."]);
    project.write("src/api/users.py", "get_user");
    let native = with_slashes(project.root.to_str().unwrap());
    let bash = in_bash(&*native);
    let commands = [
        "echo x > src/api/users.py".to_owned(),
        "cd src/ui && cd ../api && rm *.py".to_owned(),
        "cp src/ui/app.js \"$PWD/src/api/users.py\"".to_owned(),
        "grep -rl get_user src | xargs sed -i s/get/load/".to_owned(),
        "find src -name '*.py' -delete".to_owned(),
        "touch \"$(dirname \"$(realpath src/api/x)\")/users.py\"".to_owned(),
        "git -C src checkout -- .".to_owned(),
        format!("cd '{bash}/src'; rm -r api"),
        format!("rm '{bash}'/src/*/*.py"),
        format!("rm '{native}'/src/*/*.py"),
    ];
    for command in commands {
        let record = project.record(&["explain", &command], 0);
        assert_eq!([&record["writes"], &record["unknown"]], [&json!(["src/api/users.py"]), &json!([])], "{command}");
    }
}

#[test]
fn the_hook_denies_what_a_command_would_write() {
    let project = Project::leased();
    assert_denied(&project.on_bash("mv src/api src/old"), "alice", "a move");
    assert_denied(&project.on_bash("echo {} > ~/.claude/settings.json"), "is protected", "the home");
    assert_eq!(project.on_bash("cat src/api/users.py > /dev/null 2> /tmp/errors"), "");
}
