//! Which agent hosts this project, or this user, works with.

use std::env;

use firsthand_workspace::Workspace;

use crate::hosts::Host;

/// Each host's own files in a project, its folder in the user's home, and its program.
const TRACES: [(Host, &[&str], &str, &str); 5] = [
    (Host::Claude, &[".claude", "CLAUDE.md"], ".claude", "claude"),
    (Host::Codex, &[".codex"], ".codex", "codex"),
    (Host::Gemini, &[".gemini", "GEMINI.md"], ".gemini", "gemini"),
    (Host::Cursor, &[".cursor", ".cursorrules"], ".cursor", "cursor-agent"),
    (Host::Copilot, &[".github/hooks", ".github/copilot", ".github/copilot-instructions.md"], ".copilot", "copilot"),
];

/// Claude, if there is no trace of any.
pub fn hosts_in_use() -> Vec<Host> {
    let (workspace, home) = (Workspace::current().ok(), firsthand_sys::paths::home());
    let path = env::var_os("PATH").unwrap_or_default();
    let is_used = |(host, in_project, in_home, program): &(Host, &[&str], &str, &str)| {
        let of_project =
            workspace.iter().flat_map(|workspace| in_project.iter().map(|name| workspace.root().join(name)));
        let of_user = home.iter().map(|home| home.join(in_home)).chain(host.users_file());
        of_project
            .chain(of_user)
            .chain(env::split_paths(&path).map(|folder| folder.join(program)))
            .any(|trace| trace.exists())
    };
    let used: Vec<_> = TRACES.into_iter().filter(is_used).map(|(host, ..)| host).collect();
    if used.is_empty() { vec![Host::Claude] } else { used }
}
