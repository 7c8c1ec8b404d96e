//! The retentions that `Planted.cs` makes, on every runtime, collector and kind of target.

use firsthand_testbed::{DumpKind, Sdk};
use serde_json::json;

use crate::support::{Dump, Target, on_every_runtime, planted, sdk};

const TIMERS: &str = "static System.Threading.TimerQueue.Instances[] ._longTimers";

/// The type; its instances on the heap, reachable and retained; and the kind and references of its one path.
/// `H` is short for `static Planted.Holders`.
const EXPECTED: &[(&str, [u64; 3], &str, &[&str])] = &[
    ("ManySubscribers", [1000; 3], "static-event", &["H.Many ._invocationList[] ._target"]),
    ("OneSubscriber", [1; 3], "static-event", &["H.One ._target"]),
    // A local also holds this publisher.
    ("InstanceSubscriber", [30; 3], "static-event", &["H.Publisher .Changed ._invocationList[] ._target"]),
    ("Captured", [7; 3], "static-event", &["H.Closures ._invocationList[] ._target .view"]),
    // Their neighbour in the queue is held by a static field.
    ("Ticking", [40; 3], "timer", &[TIMERS, "._timerCallback ._target"]),
    ("AwaitingDelay", [6; 3], "timer", &[TIMERS, "._state .m_continuationObject .StateMachine.view"]),
    ("AwaitingTask", [4; 3], "static-field", &["H.Pending ._task .m_continuationObject ._items[] .StateMachine.view"]),
    ("InStatic", [1; 3], "static-field", &["H.Direct"]),
    ("InInheritedField", [1; 3], "static-field", &["H.Derived .Inherited"]),
    ("InList", [1500; 3], "static-field", &["H.List ._items[]"]),
    ("InDictionary", [1500; 3], "static-field", &["H.Dictionary ._entries[].value"]),
    ("AsDictionaryKey", [1500; 3], "static-field", &["H.ByKey ._entries[].key"]),
    (
        "InConcurrentDictionary",
        [1500; 3],
        "static-field",
        &["H.Concurrent ._tables ._buckets[]._node (._next)* ._value"],
    ),
    ("InConcurrentQueue", [1500; 3], "static-field", &["H.Queue ._head|._tail (._nextSegment)* ._slots[].Item"]),
    ("InLinkedList", [1500; 3], "static-field", &["H.Linked .head (.next|.prev)* .item"]),
    ("InSortedDictionary", [1500; 3], "static-field", &["H.Sorted ._set .root (.Left|.Right)* .Item.value"]),
    ("Chained", [1500; 3], "static-field", &["H.Chain (.Next)*"]),
    ("InMatrix", [2; 3], "static-field", &["H.Matrix[]"]),
    ("InStructStatic", [1; 3], "static-field", &["H.Struct .Inner.Value"]),
    ("InStructArray", [1500; 3], "static-field", &["H.Slots[].Inner.Value"]),
    ("InInlineArray", [2; 3], "static-field", &["H.Inline .Items.element"]),
    ("InGenericStatic", [1; 3], "static-field", &["static Planted.Cache<Planted.InGenericStatic>.Value"]),
    ("InEmittedField", [1; 3], "static-field", &["H.Emitted .target"]),
    // Enough that a server collector spreads them over its tables.
    ("InStrongHandle", [100; 3], "gc-handle", &["strong handle"]),
    ("InPinnedHandle", [3; 3], "gc-handle", &["pinned handle"]),
    ("InThreadStatic", [3; 3], "thread-local", &["thread H.PerThread"]),
    (
        "InGenericThreadStatic",
        [3; 3],
        "thread-local",
        &["thread static Planted.Cache<Planted.InGenericThreadStatic>.PerThread"],
    ),
    ("ValueOfLiveKey", [1; 3], "static-field", &["H.Key (weak table value)"]),
    ("ValueOfValue", [1; 3], "static-field", &["H.Key (weak table value) (weak table value)"]),
    ("ValueOfStackKey", [1, 1, 0], "stack", &["local in Planted.Program.HoldOnStack (weak table value)"]),
    ("InPluginStatic", [1; 3], "static-field", &["static Plugin.Entry.Kept"]),
    ("InPluginThreadStatic", [1; 3], "thread-local", &["thread static Plugin.Entry.PerThread"]),
    (
        "InUnloadingPlugin",
        [1; 3],
        "static-field",
        &["H.Plugin (keeps its assembly loaded) .m_slots[] (static Plugin.Entry.Kept)"],
    ),
    ("OnStack", [2, 2, 0], "stack", &["local in Planted.Program.HoldOnStack ._items[]"]),
    ("OnRunningStack", [1, 1, 0], "stack", &["local in Planted.Program.Spin"]),
    ("ByInterior", [1, 1, 0], "stack", &["local in Planted.Program.HoldByInterior"]),
    ("Finalizable", [12, 12, 0], "finalizer", &["finalizer queue"]),
    ("PartlyGarbage", [5, 1, 1], "static-field", &["H.Partly"]),
    ("ValueOfDeadKey", [8, 0, 0], "", &[]),
    ("WeaklyHeld", [9, 0, 0], "", &[]),
    ("Garbage", [50, 0, 0], "", &[]),
    ("InUnloadedPlugin", [1, 0, 0], "", &[]),
    ("OfExitedThread", [0; 3], "", &[]),
    ("NeverMade", [0; 3], "", &[]),
];

fn check_all(target: &Target) {
    for &(name, counts, kind, path) in EXPECTED {
        target.assert_held(
            &format!("Planted.{name}"),
            counts,
            kind,
            &path.join(" ").replace("H.", "static Planted.Holders."),
        );
    }
}

fn check_live(sdk: &Sdk, settings: &[(&str, &str)]) {
    let app = planted(sdk, settings);
    check_all(&Target::pid(app.pid()));
}

fn workstation(sdk: &Sdk) {
    check_live(sdk, &[]);
}

const SERVER: (&str, &str) = ("DOTNET_gcServer", "1");
const SEGMENTS: (&str, &str) = ("DOTNET_GCName", "libclrgc.so");

fn server(sdk: &Sdk) {
    check_live(sdk, &[SERVER]);
}

fn server_with_fewer_heaps_than_processors(sdk: &Sdk) {
    check_live(sdk, &[SERVER, ("DOTNET_GCHeapCount", "1")]);
}

fn workstation_with_segments(sdk: &Sdk) {
    check_live(sdk, &[SEGMENTS]);
}

fn server_with_segments(sdk: &Sdk) {
    check_live(sdk, &[SERVER, SEGMENTS]);
}

fn dump_with_heap(sdk: &Sdk) {
    let dump = Dump::of(&planted(sdk, &[SERVER]), sdk, DumpKind::WithHeap);
    check_all(&dump.target().installed(sdk));
}

fn full_dump(sdk: &Sdk) {
    let dump = Dump::of(&planted(sdk, &[]), sdk, DumpKind::Full);
    check_all(&dump.target().installed(sdk));
}

fn a_root_that_may_or_may_not_hold_is_durable(sdk: &Sdk) {
    let app = planted(sdk, &[]);
    let record = Target::pid(app.pid()).roots("InComWrapper").record;
    assert_eq!(
        [&record["verdict"], &record["retained"][0]["roots"][0]["kind"]],
        ["RETAINED", "unsupported-root:ref-counted-handle"]
    );
}

on_every_runtime!(
    a_root_that_may_or_may_not_hold_is_durable,
    workstation,
    server,
    server_with_fewer_heaps_than_processors,
    workstation_with_segments,
    server_with_segments,
    dump_with_heap,
    full_dump
);

#[test]
fn a_retention_has_its_holder_member_and_retained_bytes() {
    let app = planted(&sdk(10), &[]);
    let target = Target::pid(app.pid());
    let expected = json!([{
        "type": "Planted.ManySubscribers",
        "count": 1000,
        "expected": 0,
        // The object, and its array of 1,000 bytes.
        "bytes": 1000 * (32 + 1024),
        "roots": [{
            "kind": "static-event",
            "holder": "System.EventHandler",
            "member": "_target",
            "via": "delegate",
            "held_by": "static Planted.Holders.Many",
            "key": "RUNTIME-LEAK-SUBSCRIPTION static Planted.Holders.Many",
            "instances": 1000,
            "path": [
                "static Planted.Holders.Many -> System.EventHandler",
                "._invocationList[] -> System.EventHandler",
                "._target -> Planted.ManySubscribers",
            ],
            "cut": { "hop": 0, "remedy": "unsubscribe" },
        }],
    }]);
    let mut retained = target.roots("ManySubscribers").record["retained"].take();
    let shape = retained[0]["roots"][0].as_object_mut().unwrap();
    assert!(shape.remove("id").is_some());
    assert!(shape.remove("locations").unwrap()[1]["file"].as_str().unwrap().ends_with("Planted.cs"));
    assert_eq!(retained, expected);

    for (name, holder, member) in
        [("InStatic", "Planted.Holders", "Direct"), ("InInheritedField", "Planted.Derived", "Inherited")]
    {
        let shape = &target.roots(name).record["retained"][0]["roots"][0];
        assert_eq!(json!([shape["holder"], shape["member"], shape["via"]]), json!([holder, member, "reference"]));
    }
}

#[test]
fn no_display_flag_changes_a_verdict_or_a_count() {
    let app = planted(&sdk(10), &[]);
    let target = Target::pid(app.pid());
    for name in ["Captured", "OnStack", "PartlyGarbage", "System.Threading.Thread"] {
        let full = target.roots(name);
        for flags in [["--sample", "0"], ["--sample", "1"], ["--max-hops", "0"], ["--max-hops", "1"]] {
            let cut = target.ask(&[&["roots", "--type", name], &flags[..]].concat());
            assert_eq!(
                (&cut.record["verdict"], cut.counts()),
                (&full.record["verdict"], full.counts()),
                "{name} {flags:?}"
            );
        }
    }
}

#[test]
fn a_name_that_cannot_have_instances_passes_no_gate() {
    let app = planted(&sdk(10), &[]);
    let target = Target::pid(app.pid());
    for misspelt in ["ManySubscibers", "manysubscribers", "ManySubs", "Wrong.ManySubscribers", "List<ManySubscibers>"] {
        target.roots(misspelt).assert_refused(
            "unknown-type",
            "resolve-type",
            "nearest names are Planted.ManySubscribers",
        );
    }
    for name in ["AbstractView", "IDisposable"] {
        target.ask(&["roots", "--exact", "--type", name]).assert_refused(
            "abstract-type",
            "resolve-type",
            "derives from it",
        );
    }
    assert_eq!(target.roots("Emitted.Proxy\x1b[2J").counts(), [1; 3]);
    assert_eq!(target.roots("List<InList>").counts(), [1; 3]);
    assert_eq!(target.roots("System.Collections.Generic.List<Planted.NeverMade>").record["verdict"], "ABSENT");
    assert_eq!(target.roots("Planted.Cache").record["verdict"], "ABSENT");
}
