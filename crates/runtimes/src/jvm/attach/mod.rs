//! Having a live JVM write a heap dump.

#[cfg_attr(unix, path = "socket.rs")]
#[cfg_attr(windows, path = "jcmd.rs")]
mod native;

use firsthand_sys::Process;
pub(crate) use native::capture;

use crate::capture::Refusal;

const OTHER_WAY: &str = "have the app call `HotSpotDiagnosticMXBean.dumpHeap`, and pass the file to --dump";

fn require_attachable(process: &Process) -> Result<(), Refusal> {
    let options = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"]
        .into_iter()
        .filter_map(|name| process.variable(name));
    if process.arguments().into_iter().chain(options).any(|text| text.contains("-XX:+DisableAttachMechanism")) {
        return Err(Refusal::new("it was started with -XX:+DisableAttachMechanism", OTHER_WAY));
    }
    Ok(())
}

/// The JVM reports success for a command that ran, whether or not that wrote a dump.
fn require_dump(has_run: bool, answer: &str, hint: &str) -> Result<(), Refusal> {
    if has_run && answer.contains("Heap dump file created") {
        return Ok(());
    }
    Err(Refusal::new(format!("it wrote no dump: {}", answer.lines().last().unwrap_or("it hung up")), hint))
}
