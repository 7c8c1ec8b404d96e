//! Which runtimes this machine has.

use std::process::{Command, Stdio};
use std::thread;

use firsthand_record::doctor::Check;

/// Each has the names that it goes by, its flag for a version, and what it is needed for.
const PROGRAMS: [(&[&str], &str, &str); 4] = [
    (&["node"], "--version", "to run a Node app; its snapshots are read without it"),
    (&["java"], "-version", "to run a JVM app; its dumps are read without it"),
    (&["chromium", "chromium-browser", "google-chrome", "chrome"], "--version", "to replay a scenario in a page"),
    (&["chromedriver"], "--version", "to replay a scenario in a page"),
];

/// A check for each .NET runtime's debugging library, and for each program that a scenario may need.
pub fn installed() -> Vec<Check> {
    thread::scope(|scope| {
        let programs = PROGRAMS.map(|(names, flag, purpose)| scope.spawn(move || program(names, flag, purpose)));
        let programs = programs.into_iter().filter_map(|program| program.join().ok());
        crate::dotnet::installed().into_iter().chain(programs).collect()
    })
}

fn program(names: &[&str], flag: &str, purpose: &str) -> Check {
    let name = names[0];
    let Some(output) = names.iter().find_map(|name| Command::new(name).arg(flag).stdin(Stdio::null()).output().ok())
    else {
        return Check::absent(name, "it is not on PATH", format!("install it {purpose}"));
    };
    let said = String::from_utf8_lossy(if output.stdout.is_empty() { &output.stderr } else { &output.stdout });
    // A JVM first tells of the options that it picked up from the environment.
    let line = said.lines().find(|line| !line.contains("Picked up ")).unwrap_or_default();
    let line = line.split(" (").next().unwrap_or_default().trim();
    match output.status.success() {
        true => Check::ok(name, line),
        false => Check::problem(name, format!("`{name} {flag}` failed: {line}"), "install it again"),
    }
}
