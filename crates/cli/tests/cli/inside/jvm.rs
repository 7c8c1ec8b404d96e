use std::process::Command;

use firsthand_testbed::{App, conda_prefix, java};
use serde_json::json;

use super::{Names, check_all, check_growth, check_values_and_threads, columns, suspect};
use crate::support::{Dump, Target};

const NAMES: Names = Names {
    orders: "static Inside.ORDERS",
    event: "static Inside.CHANGED",
    sessions: "static Inside.SESSIONS",
    log: "static Inside.LOG",
    user: "user",
    tags: "Inside$Row.tags",
};

#[test]
fn a_dump() {
    let mut app = App::start(&mut java(&[], "Inside").unwrap()).unwrap();
    let before = Dump::written_by(&mut app, "before.hprof");
    let target = before.target();
    let waste = check_all(&target, &NAMES);
    check_values_and_threads(&target, &waste, "Inside.export", "static Inside.WATCHERS");

    assert_eq!(target.roots("Inside.Handler").counts(), [120; 3]);
    for (name, holder) in [("Inside.Parser", "thread-local Inside.PARSER"), ("Inside.Plan", "class value Inside.PLANS")]
    {
        assert_eq!(columns(&target.roots(name).record["holders"], &["held_by"]), json!([[holder]]));
    }
    // The slice shares the buffer's memory, and does not count it again.
    let buffers =
        target.ask(&["census", "--type", "DirectByteBuffer"]).record["retained"][0]["bytes"].as_u64().unwrap();
    assert!((20_000_000..20_100_000).contains(&buffers), "{buffers}");
    assert_eq!(suspect(&target, "static Inside.DIRECT")["type"], "java.nio.DirectByteBuffer");

    app.exchange("grow").unwrap();
    check_growth(&before, &Dump::written_by(&mut app, "after.hprof"), None, &NAMES);
}

/// Java 21 leaves their frames out of a dump, and later releases have them.
#[test]
fn the_locals_of_a_parked_virtual_thread_are_retained() {
    for (release, holder) in [(21, "local of a waiting virtual thread"), (25, "local in Inside.deliver")] {
        let prefix = conda_prefix(&format!("openjdk-{release}"), &format!("openjdk={release}")).unwrap();
        let mut command = Command::new(prefix.join("lib/jvm/bin/java"));
        let mut app = App::start(command.args(java(&[], "Inside").unwrap().get_args())).unwrap();
        let live = Target::pid(app.pid()).roots("Inside.Letter");
        let line =
            include_str!("../../../../testbed/java/Inside.java").lines().position(|line| line.contains("class Letter"));
        let locations = columns(&live.record["retained"][0]["roots"][0]["locations"], &["file", "line"]);
        assert_eq!(locations, json!([["Inside.java", line.unwrap() + 1]]));
        let _ = std::fs::remove_file(format!("/tmp/.java_pid{}", app.pid()));
        let dump = Dump::written_by(&mut app, "parked.hprof");
        for answer in [live, dump.target().roots("Inside.Letter")] {
            let shapes = columns(&answer.record["retained"][0]["roots"], &["instances", "kind", "held_by"]);
            assert_eq!(shapes, json!([[3, "parked-thread", holder]]), "{release}");
        }
        let groups = columns(&dump.target().ask(&["threads"]).record["threads"], &["count", "virtual"]);
        assert!(groups.as_array().unwrap().contains(&json!([3, true])), "{groups}");
    }
}
