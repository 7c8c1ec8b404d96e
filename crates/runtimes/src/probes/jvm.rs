//! Diagnostic commands to a JVM whose attach listener is running.

use std::fs;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use firsthand_sys::{Bytes, Process};

use super::{Allocation, connect, jfr};

/// Without thread-local buffers, every allocation passes the place where the flight recorder can see it.
pub(super) const RECORDING_FLAG: &str = "-XX:-UseTLAB";
/// A JVM that is killed would leave its shared counters in /tmp, whatever `TMPDIR` says.
pub(super) const TIDY_FLAG: &str = "-XX:+PerfDisableSharedMem";

const SETTINGS: &str = r#"<configuration version="2.0">
  <event name="jdk.ObjectAllocationOutsideTLAB">
    <setting name="enabled">true</setting>
    <setting name="stackTrace">true</setting>
  </event>
</configuration>"#;

/// What `jcmd PID LINE` would print.
fn command(process: &Process, line: &str) -> io::Result<String> {
    let socket = process.scratch_folder().join(format!(".java_pid{}", process.own_id()));
    let mut stream = connect(&process.path_in_its_root(&socket), process)?;
    stream.write_all(format!("1\0jcmd\0{line}\0\0\0").as_bytes())?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    match answer.split_once('\n') {
        Some(("0", output)) => Ok(output.to_owned()),
        _ => Err(io::Error::other(answer.lines().nth(1).unwrap_or("it hung up").to_owned())),
    }
}

/// Empty for ZGC, whose heap is in a file of its own and so is no part of the process's anonymous memory.
pub(super) fn heap_addresses(process: &Process) -> io::Result<Range<u64>> {
    command(process, "GC.heap_info").map(|info| span_of_addresses(&info))
}

fn span_of_addresses(info: &str) -> Range<u64> {
    let heap = info.split("Metaspace").next().unwrap_or_default();
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let addresses = heap.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(hex);
    addresses.clone().min().unwrap_or(0)..addresses.max().unwrap_or(0)
}

pub(super) struct Recording {
    file: PathBuf,
}

impl Recording {
    pub(super) fn start(process: &Process, folder: &Path) -> io::Result<Self> {
        let [settings, file] = ["jfc", "jfr"].map(|extension| folder.join(format!("{}.{extension}", process.pid())));
        fs::write(&settings, SETTINGS)?;
        command(process, &format!("JFR.configure repositorypath=\"{}\"", folder.display()))?;
        let answer = command(process, &format!("JFR.start name=firsthand settings=\"{}\"", settings.display()))?;
        if !answer.contains("Started recording") {
            return Err(io::Error::other(answer.lines().next().unwrap_or("it has no flight recorder").to_owned()));
        }
        Ok(Self { file })
    }

    pub(super) fn finish(self, process: &Process) -> io::Result<Vec<Allocation>> {
        command(process, &format!("JFR.stop name=firsthand filename=\"{}\"", self.file.display()))?;
        let allocations = jfr::allocations(&Bytes::map(&fs::File::open(&self.file)?)?);
        let _ = fs::remove_file(&self.file);
        allocations.ok_or_else(|| io::Error::other("its flight recording has an unknown layout"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heap_spans_its_generations() {
        let serial = "def new generation total 9K [0x0000f000, 0x0000f100, 0x0000f500)\n\
                      tenured generation [0x0000f500, 0x0000f600, 0x00010000)\n Metaspace used 1K 0x99999";
        assert_eq!([serial, "ZHeap used 8M"].map(span_of_addresses), [0xf000..0x10000, 0..0]);
    }
}
