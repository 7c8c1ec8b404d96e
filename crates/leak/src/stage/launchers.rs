//! Which of a program's processes only start the application, and the port for Node's inspector.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::Path;

use firsthand_sys::Process;

/// Tools that run on a managed runtime only to build or start it. One that is missing here is measured too.
const TOOLS: [&str; 12] = [
    "npm",
    "npx",
    "yarn",
    "pnpm",
    "nodemon",
    "tsx",
    "dotnet run",
    "dotnet watch",
    "dotnet-watch",
    "MSBuild",
    "VBCSCompiler",
    "rzc",
];
/// Below those that the systems give out by themselves.
const INSPECTOR_PORTS: Range<u16> = 20_000..32_000;

/// Its program and script, without the other arguments, which may be secret.
pub(super) fn name_of(process: &Process) -> String {
    let arguments = process.arguments();
    let words = arguments.iter().take(2).take_while(|word| !word.starts_with('-'));
    words.filter_map(|word| Path::new(word).file_name()?.to_str()).collect::<Vec<_>>().join(" ")
}

pub(super) fn is_tool(arguments: &[String]) -> bool {
    // npm rewrites its arguments as one title, but not on Windows, where a program's path often has a space.
    let words = arguments.iter().flat_map(|argument| argument.split(|c| c == ' ' && !cfg!(windows)));
    let words = words.filter(|&word| word != "exec");
    let stems: Vec<_> = words.clone().take(2).filter_map(|word| Path::new(word).file_stem()?.to_str()).collect();
    let is_named = |name: &str| TOOLS.contains(&name.trim_end_matches("-cli"));
    // Node's own watcher has no inspector, and starts the script without that flag.
    let mut flags = words.skip(1).take_while(|word| word.starts_with('-'));
    let is_watcher =
        stems.first() == Some(&"node") && flags.any(|flag| flag == "--watch" || flag.starts_with("--watch-path"));
    stems.iter().any(|stem| is_named(stem)) || is_named(&stems.join(" ")) || is_watcher
}

/// On its default port, Node's inspector would have to wait for any other's. And 0 will not do, since `cluster` gives
/// its workers the next ones.
pub(super) fn inspector_port() -> u16 {
    let start = INSPECTOR_PORTS.start + RandomState::new().hash_one(()) as u16 % INSPECTOR_PORTS.len() as u16;
    let is_free = |&port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    (start..).take(100).find(is_free).unwrap_or(start)
}
