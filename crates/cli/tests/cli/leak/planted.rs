//! Leaks and look-alikes in each runtime, found with no suspects and with them.

use std::fs;
use std::process::Command;

use firsthand_record::ReasonCode;
use firsthand_record::leak::{Leaks, Verdict};
use firsthand_testbed::{App, Program, Sdk, java, node, run, tool, workspace};
use serde_json::json;

use super::*;
use crate::support::{on_every_runtime, program, sdk};

const LEAK: &str = "RUNTIME-LEAK";
const EVENT: &str = "RUNTIME-LEAK-SUBSCRIPTION";
const TIMER: &str = "RUNTIME-LEAK-TIMER";

fn dotnet() -> Command {
    program(&sdk(10), "Cycles").command()
}

fn jvm() -> Command {
    java(&[], "Cycles").unwrap()
}

fn v8() -> Command {
    node(&[], "cycles").unwrap()
}

fn played(mut program: Command, cycle: &str) -> Leaks {
    Play::with_app(program.arg(cycle), json!({ "steps": [send(cycle)] })).leaks()
}

macro_rules! planted {
    ($($runtime:ident { $($cycle:ident: $expected:expr,)* })*) => {$(
        mod $runtime {
            use super::*;
            $(
                #[test]
                fn $cycle() {
                    the_leak(&played(super::$runtime(), stringify!($cycle)), $expected);
                }
            )*

            #[test]
            fn a_bounded_cache_saturates() {
                let leaks = played(super::$runtime(), "cache");
                assert_eq!((leaks.verdict(), leaks.findings.len()), (Verdict::Saturating, 0), "{leaks:#?}");
                let views = leaks.saturated.iter().find(|cache| cache.type_name.ends_with("View")).unwrap();
                assert_eq!(views.series[..8], [1, 2, 3, 4, 5, 6, 6, 6]);
            }

            #[test]
            fn garbage_is_steady() {
                let leaks = played(super::$runtime(), "garbage");
                assert_eq!(leaks.verdict(), Verdict::Steady, "{leaks:#?}");
            }
        }
    )*};
}

planted! {
    dotnet {
        steady: ["Cycles.View", "static Cycles.Program.Steady", LEAK],
        bursty: ["Cycles.View", "static Cycles.Program.Bursty", LEAK],
        stack: ["Cycles.View", "local in Cycles.Program.Main", LEAK],
        event: ["Cycles.View", "static Cycles.Program.Changed", EVENT],
        timer: ["Cycles.View", "a timer that is still set", TIMER],
        buffers: ["System.Byte[]", "static Cycles.Program.Buffers", LEAK],
        handles: ["System.Byte[]", "strong handle", LEAK],
    }
    jvm {
        steady: ["View", "static Cycles.steady", LEAK],
        bursty: ["View", "static Cycles.bursty", LEAK],
        stack: ["View", "local in Cycles.main", LEAK],
        event: ["View", "static Cycles.bus", EVENT],
        timer: ["View", "static Cycles.timers", TIMER],
        buffers: ["byte[]", "static Cycles.buffers", LEAK],
    }
    v8 {
        steady: ["View", "module variable steady", LEAK],
        bursty: ["View", "module variable bursty", LEAK],
        stack: ["View", "(Stack roots)", LEAK],
        event: ["View", "event changed of module variable bus", EVENT],
        timer: ["View", "a timer that is still set", TIMER],
        buffers: ["Object", "module variable buffers", LEAK],
        strings: ["(string)", "module variable names", LEAK],
    }
}

#[test]
fn a_list_that_is_held_at_both_ends_is_one_leak() {
    for cycles in [1, 4] {
        let leaks = Play::with_app(&dotnet(), json!({ "steps": vec![send("linked"); cycles] })).leaks();
        let found: Vec<_> = leaks.findings.iter().map(|leak| (&*leak.type_name, leak.growth_per_iteration)).collect();
        assert_eq!(found, [("Cycles.View", cycles as f64)], "{leaks:#?}");
    }
}

#[test]
fn objects_that_only_move_are_no_leak() {
    assert_eq!(played(dotnet(), "moving").verdict(), Verdict::Steady);
}

#[test]
fn the_platforms_own_growth_in_occasional_steps_is_no_leak() {
    let leaks = played(dotnet(), "pool");
    assert!(leaks.verdict() == Verdict::Steady && leaks.ignored.iter().any(|rule| rule.holder == "platform-pool"));
    the_leak(&played(dotnet(), "flood"), ["System.Byte[]", "strong handle", LEAK]);
}

#[test]
fn the_runtimes_cache_of_small_numbers_is_no_leak() {
    assert_eq!(played(dotnet(), "counter").verdict(), Verdict::Steady);
}

#[test]
fn two_causes_of_one_type_are_two_findings_and_a_cache_beside_them_is_none() {
    let steps = ["steady", "steady", "event", "cache"].map(send);
    let leaks = Play::with_app(&dotnet(), json!({ "steps": steps })).leaks();
    let holders = |findings: &[Finding]| Vec::from_iter(findings.iter().map(|leak| leak.held_by.clone().unwrap()));
    assert_eq!(holders(&leaks.findings), ["static Cycles.Program.Steady", "static Cycles.Program.Changed"]);
    assert_eq!(holders(&leaks.saturated), ["static Cycles.Program.Cache"]);
}

#[test]
fn the_threshold_counts_the_leaked_object_and_not_its_parts() {
    let leaks = Play::with_app(&dotnet(), json!({ "steps": [send("steady")], "threshold": 1.5 })).leaks();
    assert_eq!(leaks.verdict(), Verdict::Steady, "{leaks:#?}");
}

/// Checks that the statement which stores a `View` is the location, and that the one which makes it comes next.
#[track_caller]
fn assert_lines(leak: &Finding, folder: &Path, [stores, makes]: [&str; 2]) {
    let found = statements(leak, folder);
    assert!(
        matches!(&found[..], [(Deed::Stores, a), (Deed::Makes, b)] if a.contains(stores) && b.contains(makes)),
        "{leak:#?}"
    );
    assert_eq!(
        (&leak.location, leak.line, leak.location_derived),
        (&leak.sites[0].location.file, leak.sites[0].location.line, false)
    );
}

on_every_runtime!(a_portable_pdb_gives_the_lines);
fn a_portable_pdb_gives_the_lines(sdk: &Sdk) {
    let leak = played(program(sdk, "Cycles").command(), "steady").findings.remove(0);
    assert_eq!(leak.declared_in.as_deref().map(Path::new), Some(Path::new(&leak.location)));
    assert_lines(&leak, workspace(), ["Steady[$", "View view = new();"]);
}

#[test]
fn the_pdb_of_another_build_is_ignored() {
    let (folder, built) = (tempfile::tempdir().unwrap(), program(&sdk(10), "Cycles"));
    let assembly = folder.path().join("Cycles.dll");
    for (from, extension) in [(&built, "dll"), (&built, "runtimeconfig.json"), (&program(&sdk(9), "Cycles"), "pdb")] {
        fs::copy(from.assembly.with_extension(extension), assembly.with_extension(extension)).unwrap();
    }
    let leak = played(Program { assembly, ..built }.command(), "steady").findings.remove(0);
    assert_eq!((&*leak.location, leak.line, leak.location_derived), ("", 0, false));
}

#[test]
fn a_script_and_a_class_in_a_jar_give_their_lines() {
    assert_lines(&played(v8(), "steady").findings[0], workspace(), ["steady.set(", "const view = new View();"]);

    let (folder, in_folder) = (tempfile::tempdir().unwrap(), jvm());
    let (jar, classes) = (folder.path().join("app.jar"), in_folder.get_args().nth(2).unwrap());
    let mut pack = Command::new(tool("jar", "openjdk").unwrap());
    run(pack.arg("cfe").arg(&jar).args(["Cycles", "-C"]).arg(classes).arg(".")).unwrap();
    let mut in_jar = Command::new(in_folder.get_program());
    in_jar.arg("-jar").arg(jar);
    let source = fs::read_to_string(workspace().join("crates/testbed/java/Cycles.java")).unwrap();
    let play = Play::with_app(&in_jar, json!({ "steps": [send("steady")] })).and_file("Cycles.java", &source);
    assert_lines(&play.leaks().findings[0], play.folder.path(), ["steady.put(", "View view = new View();"]);
    // Without the source, the stacks still say where the map gets its entries.
    let leak = played(in_folder, "steady").findings.remove(0);
    assert_eq!(
        (&*leak.location, source.lines().nth(leak.line as usize - 1).unwrap().trim()),
        ("Cycles.java", r#"case "steady" -> steady.put("view-" + round, view);"#)
    );
}

#[test]
fn only_suspects_are_judged_and_each_has_its_own_rule_and_place() {
    let suspects = json!([
        { "type": "View", "rule": "MINE", "location": "src/View.cs", "line": 12 },
        { "type": "Cycles.Program", "rule": "OTHER" },
    ]);
    let judged = |cycle| Play::with_app(&dotnet(), json!({ "steps": [send(cycle)], "suspects": suspects })).leaks();
    let summary = |leak: &Finding| (leak.rule.clone(), leak.verdict, leak.last);
    let leaks = judged("event");
    let expected = [("MINE".to_owned(), Verdict::Leaking, 10), ("OTHER".to_owned(), Verdict::Steady, 0)];
    assert_eq!(Vec::from_iter(leaks.findings.iter().map(summary)), expected);
    let view = &leaks.findings[0];
    assert_eq!((&*view.location, view.line, view.location_derived), ("src/View.cs", 12, false));
    assert_eq!(view.path[0].reference, "static Cycles.Program.Changed");
    assert_eq!(["cache", "buffers"].map(|cycle| judged(cycle).verdict()), [Verdict::Saturating, Verdict::Steady]);
}

#[test]
fn a_misspelt_suspect_never_passes() {
    for program in [dotnet(), jvm(), v8()] {
        let keys = json!({ "steps": [send("steady")], "iterations": 2, "suspects": [{ "type": "Veiw", "rule": "R" }] });
        let says = "round 2, after the last step: suspect 1: the target defines no type named Veiw";
        let Failure::NotEvaluated { reason } = Play::with_app(&program, keys).assert_fails(says) else { panic!() };
        assert!(reason.code == ReasonCode::UnknownType && reason.detail.contains("View"), "{reason:#?}");
    }
}

#[test]
fn a_running_process_is_measured_and_left_running() {
    let app = App::start(&mut jvm()).unwrap();
    // The pipe is opened again through the process's own end of it.
    let drive = format!("echo steady > /proc/{}/fd/0", app.pid());
    let steps = json!([{ "action": "exec", "argv": ["sh", "-c", drive] }]);
    let leaks = Play::of(json!({ "pid": app.pid(), "steps": steps, "timeout": PATIENCE }).to_string()).leaks();
    the_leak(&leaks, ["View", "static Cycles.steady", LEAK]);
    assert!(firsthand_sys::Process::open(app.pid()).is_ok());
}
