//! Whatever stops a read, there is a record with the true cause.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use firsthand_testbed::{App, java};

use super::{node_app, signal};
use crate::support::{Answer, EXECUTABLE, Target, sdk, shop, wait_until};

fn snapshot() -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    let script = "globalThis.kept = Array.from({ length: 3e5 }, (_, i) => ({ i }))";
    node_app(&[], &[], &format!("{script}; require('v8').writeHeapSnapshot({:?})", file.path()));
    file
}

#[test]
fn a_dump_that_is_truncated_while_it_is_read_gives_a_record() {
    let (dump, folder) = (snapshot(), tempfile::tempdir().unwrap());
    let record = folder.path().join("record.json");
    let mut command = Target::dump(dump.path()).command(&["suspects", "--json"]);
    let reader = command.arg("--out").arg(&record).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let maps = || fs::read_to_string(format!("/proc/{}/maps", reader.id())).unwrap();
    wait_until("it is mapped", || maps().contains(dump.path().to_str().unwrap()));
    dump.as_file().set_len(0).unwrap();
    let output = reader.wait_with_output().unwrap();
    assert_eq!(fs::read(record).unwrap(), output.stdout);
    Answer::from(output).assert_refused("unreadable-target", "open-target", "truncated or changed while");
}

#[test]
fn our_own_memory_limit_is_not_blamed_on_the_dump() {
    let dump = snapshot();
    let is_out_of_memory = |limit: &str| {
        let mut command = Command::new("prlimit");
        command.args([limit, EXECUTABLE, "heap", "suspects", "--json", "--dump"]).arg(dump.path()).current_dir("/");
        let answer = Answer::of(&mut command);
        assert!(answer.stderr.contains("ran out of memory"), "{limit}: {answer:#?}");
        assert_eq!(answer.record["execution"]["error"]["classification"], "limit-exceeded");
    };
    ["--data=4000000", "--data=8000000", "--data=15000000"].into_iter().for_each(is_out_of_memory);
    File::options().write(true).open(dump.path()).unwrap().set_len(2 << 30).unwrap();
    is_out_of_memory("--as=1000000000");
}

#[test]
fn a_sound_file_of_another_kind_is_named() {
    let header = [&b"JAVA PROFILE 1.0.1\0\0\0\0\x04"[..], &[0; 8]].concat();
    let record = |tag: u8, body: &[u8]| [&[tag, 0, 0, 0, 0, 0, 0, 0, body.len() as u8], body].concat();
    let (settings, heap) = (record(0x0e, &[0; 6]), record(0x0c, &[]));
    for (bytes, says) in [
        (b"\0\x12portable heap dump\0\0\0\x06".to_vec(), "OpenJ9 portable heap dump"),
        (b"// Version: JRE 17 Linux amd64-64\n".to_vec(), "OpenJ9 classic heap dump"),
        (b"0SECTION       TITLE subcomponent dump routine\n".to_vec(), "OpenJ9 javacore"),
        (b"JAVA PROFILE 1.0.1, created Mon Jan  4 10:00:00 2027\n".to_vec(), "text profile"),
        ([&header[..], &settings].concat(), "no heap in it"),
        ([&header[..], &settings, &heap, &heap].concat(), "old hprof agent, which added a heap"),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        Target::dump(file.path()).roots("Cart").assert_refused("unreadable-target", "open-target", says);
    }
}

#[test]
fn a_core_from_gcore_is_named_and_not_called_damaged() {
    let (sdk, folder) = (sdk(10), tempfile::tempdir().unwrap());
    // Without a limit, the core would have all that the collector has reserved.
    let dotnet =
        App::start(crate::support::program(&sdk, "Shop").command().env("DOTNET_GCHeapHardLimit", "0x2000000")).unwrap();
    let jvm = App::start(
        java(
            &["-Xmx64m", "-XX:+UseSerialGC", "-XX:CompressedClassSpaceSize=16m", "-XX:ReservedCodeCacheSize=16m"],
            "Planted",
        )
        .unwrap()
        .env("MALLOC_ARENA_MAX", "1"),
    )
    .unwrap();
    for (app, says) in [(dotnet, "a core from gdb's `gcore`"), (jvm, "the memory of a JVM")] {
        let mut gcore = Command::new(firsthand_testbed::tool("gcore", "gdb").unwrap());
        firsthand_testbed::run(gcore.arg("-o").arg(folder.path().join("core")).arg(app.pid().to_string())).unwrap();
        let core = Target::dump(&folder.path().join(format!("core.{}", app.pid()))).installed(&sdk);
        core.roots("CartView").assert_refused("unreadable-target", "create-runtime", says);
    }
}

#[test]
fn openj9_is_not_signalled() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libj9vm29.so");
    firsthand_testbed::run(Command::new("cc").args(["-shared", "-xc", "/dev/null", "-o"]).arg(&library)).unwrap();
    let app = App::start(java(&[], "Planted").unwrap().env("LD_PRELOAD", &library)).unwrap();
    Target::pid(app.pid()).roots("Cart").assert_refused("unreadable-target", "create-runtime", "runs on OpenJ9");
    assert!(!fs::exists(format!("/tmp/.java_pid{}", app.pid())).unwrap());
}

#[test]
fn ctrl_z_never_leaves_the_target_paused() {
    let sdk = sdk(10);
    let app = shop(&sdk);
    let is_paused = || fs::read_to_string(format!("/proc/{}/status", app.pid())).unwrap().contains("tracing stop");
    let mut caught = 0;
    while caught < 3 {
        let mut command = Target::pid(app.pid()).installed(&sdk).command(&["census"]);
        let mut reader = command.process_group(0).stdout(Stdio::null()).spawn().unwrap();
        // A shell is at hand, since starting one would take longer than the pause.
        let script = format!("read line && kill -s TSTP -- -{}", reader.id());
        let mut shell = Command::new("sh").args(["-c", &script]).stdin(Stdio::piped()).spawn().unwrap();
        let has_ended = || firsthand_sys::listing(reader.id()).unwrap().has_exited;
        wait_until("the pause begins", || is_paused() || has_ended());
        caught += usize::from(!has_ended());
        std::io::Write::write_all(shell.stdin.as_mut().unwrap(), b"\n").unwrap();
        shell.wait().unwrap();
        wait_until("the target runs again", || !is_paused());
        signal("KILL", &[reader.id()]);
        reader.wait().unwrap();
    }
}
