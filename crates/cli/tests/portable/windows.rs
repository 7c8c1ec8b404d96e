//! The spellings and shells that only Windows has.

use std::os::windows::process::CommandExt;

use serde_json::{Value, json};

use crate::hosts::HOSTS;
use crate::project::{Project, answer, assert_denied, record};

#[test]
fn every_spelling_of_a_path_is_the_same_file() {
    let project = Project::leased();
    let root = project.root.to_str().unwrap();
    let (drive, rest) = (root[..1].to_lowercase(), root[2..].replace('\\', "/"));
    let starts = [
        String::new(),
        format!(r"{}\", root.to_uppercase()),
        format!(r"\\?\{root}\"),
        format!(r"\\.\{root}\"),
        format!("{drive}:{rest}/"),
        format!("/{drive}{rest}/"),
        format!("/{drive}:{rest}/"),
        format!("{drive}:"),
        format!("{rest}/"),
    ];
    for start in starts {
        assert_denied(&project.on_write(&format!(r"{start}SRC\API\x.py")), "lease `src/api`", &start);
    }
    for path in ["firsthand.toml.", "firsthand.toml . ", "firsthand.toml::$DATA", r".claude.\settings.json:x"] {
        assert_denied(&project.on_write(path), "is protected", path);
    }
    for folder in [format!(r"\\?\{root}\src"), format!("/{drive}:{rest}/SRC"), format!("/{drive}{rest}/src")] {
        let mut event = project.event("Write", json!({ "file_path": r"api\x.py" }));
        event["cwd"] = json!(folder);
        assert_denied(&project.hook("pre", "claude", &event), "lease `src/api`", &folder);
    }
    project.record(&["lease", "acquire", r".\SRC\api\*.py", "--holder", "carol"], 1);
}

#[test]
fn bash_is_given_windows_paths_too() {
    let project = Project::leased();
    let root = project.root.display();
    let commands = [
        format!(r"rm '{root}\src\api\users.py'"),
        format!(r"cd '{root}\src' && RM.exe api/*"),
        r"rm 'src\api'/*".into(),
    ];
    commands.iter().for_each(|command| assert_denied(&project.on_bash(command), "src/api/users.py is in", command));
    assert_denied(&project.on_bash(r"'C:\tools\Firsthand.exe' lease reset"), "end every holder's leases", "by path");
    for elsewhere in ["echo x > /usr/x", "echo x > D:x", "echo x > //localhost/share/x", "cmd //c del x"] {
        assert_eq!(project.record(&["explain", elsewhere], 0)["unknown"].as_array().unwrap().len(), 1, "{elsewhere}");
    }
}

#[test]
fn powershell_is_unknown_whatever_the_host_calls_it() {
    for (host, tool) in [("claude", "PowerShell"), ("codex", "Bash")] {
        let project = Project::leased();
        let ask = |command| project.hook("pre", host, &project.event(tool, json!({ "command": command })));
        assert!(ask(r"echo x > src\api\users.py").contains("PowerShell and cmd commands are not parsed"), "{host}");
        assert_denied(&ask(r"& 'C:\my tools\firsthand.exe' override --for 1h"), "Only a person", host);
    }
}

/// By the folder that firsthand is installed in.
fn pre_hooks(project: &Project, folder: &str) -> [String; 3] {
    let mut init = project.command(project.install(folder));
    record(init.arg("init").args(HOSTS.map(|host| ["--host", host]).concat()), 0);
    let places = [
        (".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
        (".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
        (".github/hooks/firsthand.json", "/hooks/preToolUse/0/powershell"),
    ];
    places.map(|(file, pointer)| {
        let settings: Value = serde_json::from_str(&project.read(file)).unwrap();
        settings.pointer(pointer).unwrap().as_str().unwrap().to_owned()
    })
}

#[test]
fn hooks_are_quoted_for_the_shell_that_starts_them() {
    let project = Project::new();
    let home = project.home.to_str().unwrap().replace('\\', "/");
    let expected = [
        format!(r"'{home}/O'\''Neil x/firsthand-hook.exe' pre --host claude"),
        format!("& '{home}/O''Neil x/firsthand-hook.exe' pre --host codex"),
        format!("& '{home}/O''Neil x/firsthand-hook.exe' pre --host copilot"),
    ];
    assert_eq!(pre_hooks(&project, "O'Neil x"), expected);
}

#[test]
fn a_hook_starts_in_the_shell_that_codex_would_use() {
    let project = Project::new();
    let [_, hook, _] = pre_hooks(&project, "bin");
    let is_quoted = hook.starts_with('&');
    let mut shell = project.command(if is_quoted { "powershell" } else { "cmd" });
    shell.raw_arg(if is_quoted { "-NoProfile -Command" } else { "/C" }).raw_arg(format!("\"{hook}\""));
    let event = project.event("Write", json!({ "file_path": "firsthand.toml" }));
    assert_denied(&answer(&mut shell, &event), "is protected", &hook);
}

#[test]
fn a_batch_file_runs_in_the_projects_folder() {
    let project = crate::run::allowing(json!([r".\check.cmd"]));
    project.write("check.cmd", "@cd\r\n@exit /b 3\r\n");
    let printed = project.record(&["run", "tests"], 3)["observations"]["stdout_excerpt"].take();
    assert_eq!(printed.as_str().unwrap().trim(), project.root.to_str().unwrap());
}
