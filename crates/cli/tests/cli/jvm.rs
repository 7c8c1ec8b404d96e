//! The JVM.

use std::fs;
use std::path::Path;

use firsthand_testbed::{App, java};

use crate::support::{Dump, Target, gzipped, seeded_numbers};

/// The type, its instances on the heap, reachable and retained, and the kind and references of their one path.
const EXPECTED: &[(&str, [u64; 3], &str, &str)] = &[
    ("Listening", [1000; 3], "static-event", "static Planted.BUS .map .map .table[] .value[] .arg$1"),
    ("Ticking", [40; 3], "timer", "thread .queue .queue[]"),
    ("InStatic", [1; 3], "static-field", "static Planted.direct"),
    ("InList", [1500; 3], "static-field", "static Planted.LIST .elementData[]"),
    ("InMap", [1500; 3], "static-field", "static Planted.MAP .table[] (.next)* .value"),
    ("InLinkedList", [1500; 3], "static-field", "static Planted.LINKED .first|.last (.next|.prev)* .item"),
    ("InThreadLocal", [3; 3], "thread-local", "thread .threadLocals .table[] .value"),
    ("InPlugin", [1; 3], "static-field", "static Planted$Plugin.kept"),
    ("OnStack", [1, 1, 0], "stack", "local in Planted.holdOnStack"),
    ("WeaklyHeld", [9, 0, 0], "", ""),
    ("SoftlyHeld", [8, 8, 0], "soft-reference", "static Planted.REFERENCES .elementData[] (soft reference)"),
    ("PhantomHeld", [7, 0, 0], "", ""),
    ("NeverMade", [0; 3], "", ""),
];

/// With room enough that no collection takes the planted garbage.
pub(crate) fn planted(flags: &[&str]) -> App {
    App::start(&mut java(&[&["-Xms512m", "-Xmn256m"], flags].concat(), "Planted").unwrap()).unwrap()
}

/// A JVM that is killed leaves its socket.
struct Attached(App);

impl Drop for Attached {
    fn drop(&mut self) {
        let _ = fs::remove_file(format!("/tmp/.java_pid{}", self.0.pid()));
    }
}

fn check_all(target: &Target) {
    for &(name, counts, kind, path) in EXPECTED {
        target.assert_held(&format!("Planted${name}"), counts, kind, path);
    }
    let scheduled = target.roots("Scheduled");
    assert_eq!(
        (scheduled.counts(), scheduled.record["retained"][0]["roots"][0]["kind"].as_str()),
        ([6; 3], Some("timer"))
    );
    // The object, and its array of 1,000 bytes.
    assert_eq!(target.roots("Listening").record["retained"][0]["bytes"], 1000 * (16 + 1016));
    assert_eq!(target.roots("Planted.View").counts(), [1006; 3]);
    target.ask(&["roots", "--exact", "--type", "Planted.View"]).assert_refused(
        "abstract-type",
        "resolve-type",
        "derives from it",
    );
    target.roots("java.lang.Runnable").assert_refused("abstract-type", "resolve-type", "an interface");
    target.roots("Listenning").assert_refused("unknown-type", "resolve-type", "Planted$Listening");
}

#[test]
fn planted_retentions_under_each_collector() {
    for collector in ["-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"] {
        check_all(&Dump::written_by(&mut planted(&[collector]), "planted.hprof").target());
    }
}

#[test]
fn a_live_process_is_read_and_no_dump_is_left() {
    let mut attached = Attached(planted(&[]));
    check_all(&Target::pid(attached.0.pid()));
    assert!(!Path::new(&format!("/tmp/.attach_pid{}", attached.0.pid())).exists());
    attached.0.exchange("grow").unwrap();
    assert_eq!(Target::pid(attached.0.pid()).roots("Listening").counts(), [1100; 3]);
    let is_a_dump = |entry: fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with("firsthand-")
            && fs::read(entry.path().join("heap")).is_ok_and(|bytes| bytes.starts_with(b"JAVA"))
    };
    assert!(!fs::read_dir("/tmp").unwrap().flatten().any(is_a_dump));
}

#[test]
fn a_process_that_forbids_attaching_is_not_signalled() {
    // It would answer the signal with a list of its threads, and so not with "pong".
    let mut app = planted(&["-XX:+DisableAttachMechanism"]);
    Target::pid(app.pid()).roots("Listening").assert_refused(
        "unreadable-target",
        "create-runtime",
        "DisableAttachMechanism",
    );
    app.exchange("grow").unwrap();
}

#[test]
fn a_dump_in_several_gzip_members_is_read_whole() {
    let dump = Dump::written_by(&mut planted(&[]), "planted.hprof");
    let target = dump.altered(|bytes| bytes.chunks(1 << 20).flat_map(gzipped).collect());
    assert_eq!(target.roots("Listening").counts(), [1000; 3]);
}

#[test]
fn a_damaged_dump_is_never_clean() {
    let dump = Dump::written_by(&mut planted(&[]), "planted.hprof");
    let refused =
        |target: Target, says| target.roots("NeverMade").assert_refused("unreadable-target", "open-target", says);
    let length = fs::metadata(&dump.file).unwrap().len() as usize;
    // The last record is nine bytes that only say that the heap has ended.
    for kept in [20, 31, length / 50, length / 2, length - 9, length - 1] {
        refused(dump.altered(|bytes| bytes[..kept].to_vec()), "truncated");
    }
    let overwritten =
        |at: usize, with: &[u8]| dump.altered(|bytes| [&bytes[..at], with, &bytes[at + with.len()..]].concat());
    refused(overwritten(19, &[0, 0, 0, 5]), "ids of 5 bytes");
    refused(overwritten(36, &[0xff; 4]), "truncated");
    refused(overwritten(length / 2, &[0; 20_000]), "corrupted");

    let mut random = seeded_numbers();
    for _ in 0..20 {
        // The classes are near the start.
        let target = overwritten(31 + random() as usize % (length / 6), &random().to_le_bytes());
        let answer = target.ask(&["dups"]);
        assert_ne!(answer.state(), "error", "{answer:#?}");
    }
}

/// A dump as a 32-bit Java 8 would write it, with its objects in no order. `Box` has one field, `item`.
#[test]
fn ids_of_four_bytes_and_strings_of_chars() {
    let words = |values: &[u32]| values.iter().flat_map(|value| value.to_be_bytes()).collect::<Vec<_>>();
    let record = |tag: u8, body: Vec<u8>| [vec![tag], words(&[0, body.len() as u32]), body].concat();
    let mut file = [b"JAVA PROFILE 1.0.1\0".to_vec(), words(&[4, 0, 0])].concat();
    for (id, name) in (1..).zip(["Box", "java/lang/String", "item", "value", "first"]) {
        file.extend(record(1, [words(&[id]), name.into()].concat()));
    }
    let (boxes, strings) = (0x100, 0x200);
    file.extend([record(2, words(&[1, boxes, 0, 1])), record(2, words(&[2, strings, 0, 2]))].concat());
    let class = |id, statics: Vec<u8>, field| {
        [vec![0x20], words(&[id, 0, 0, 0, 0, 0, 0, 0, 4]), vec![0, 0], statics, vec![0, 1], words(&[field]), vec![2]]
            .concat()
    };
    let instance = |id, class, value| [vec![0x21], words(&[id, 0, class, 4, value])].concat();
    let chars = |id| [vec![0x23], words(&[id, 0, 2]), vec![5, 0, b'h', 0x20, 0xac]].concat();
    let heap = [
        class(boxes, [vec![0, 1], words(&[5]), vec![2], words(&[0x900])].concat(), 3),
        class(strings, vec![0, 0], 4),
        instance(0x900, boxes, 0x500),
        instance(0x500, boxes, 0x700),
        instance(0x700, strings, 0x300),
        instance(0x600, strings, 0x400),
        chars(0x400),
        chars(0x300),
        [vec![0x01], words(&[0x600, 0])].concat(),
    ];
    file.extend(record(0x0c, heap.concat()));

    let saved = tempfile::NamedTempFile::new().unwrap();
    fs::write(&saved, file).unwrap();
    let target = Target::dump(saved.path());
    target.assert_held("Box", [2; 3], "static-field", "static Box.first (.item)*");
    let finding = &target.ask(&["dups", "--min-wasted-bytes", "1", "--show-values"]).record["findings"][0];
    assert_eq!((finding["value"].as_str(), &finding["wastedBytes"]), (Some("h€"), &(16 + 16).into()));
}
