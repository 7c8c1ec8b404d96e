//! Reading a heap harms neither the process that has it nor the truth about what went wrong.

mod causes;
mod node;

use std::process::Command;

use firsthand_testbed::{App, tool};

/// Runs a script, which then says "ready", and answers each line with "pong".
fn node_app(before: &[&str], flags: &[&str], script: &str) -> App {
    let node = tool("node", "nodejs").unwrap();
    let mut command = Command::new("env");
    let script = format!("{script}; process.stdin.on('data', () => console.log('pong')); console.log('ready')");
    command.args(before).arg(node).arg("--inspect-port=0").args(flags).args(["-e", &script]);
    App::start(command.stderr(std::process::Stdio::null())).unwrap()
}

fn signal(name: &str, pids: &[u32]) {
    let pids: Vec<_> = pids.iter().map(u32::to_string).collect();
    assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", pids.join(" "))).status().unwrap().success());
}
