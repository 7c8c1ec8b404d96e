//! Which debugging library is loaded, and which never is.

use std::fs;

use firsthand_testbed::{App, DumpKind, Packaging, Sdk};

use crate::support::{Answer, Dump, Target, on_every_runtime, program, sdk, shop};

const LIBRARY: &str = "libmscordaccore.so";

fn version(sdk: &Sdk) -> String {
    format!(".NET {}", sdk.runtime.file_name().unwrap().display())
}

/// Whether firsthand finds this runtime with no help, so that there is no refusal to see.
fn is_in_a_usual_folder(sdk: &Sdk) -> bool {
    ["/usr", "/opt/dotnet", "/snap"].iter().any(|folder| sdk.root.starts_with(folder))
}

fn assert_leak(answer: &Answer, sdk: &Sdk) {
    assert_eq!((answer.counts(), answer.scope()["runtime"].as_str()), ([1000; 3], Some(&*version(sdk))));
    assert_eq!(answer.record["retained"][0]["roots"][0]["path"][0], "static Shop.Bus.Changed -> System.EventHandler");
}

fn a_self_contained_app(sdk: &Sdk) {
    let folder = tempfile::tempdir().unwrap();
    let app = App::start(&mut program(sdk, "Shop").package(Packaging::SelfContained, folder.path()).unwrap()).unwrap();
    assert_leak(&Target::pid(app.pid()).roots("CartView"), sdk);

    let dump = Dump::of(&app, sdk, DumpKind::WithHeap);
    assert_leak(&dump.target().installed(sdk).roots("CartView"), sdk);
    assert_leak(&dump.target().dac(folder.path()).roots("CartView"), sdk);
    // The dump names a folder that has the right library, and is not believed.
    if !is_in_a_usual_folder(sdk) {
        dump.target().roots("CartView").assert_refused("unreadable-target", "create-runtime", &version(sdk));
    }
}

fn a_single_file_app(sdk: &Sdk) {
    let folder = tempfile::tempdir().unwrap();
    let app = App::start(&mut program(sdk, "Shop").package(Packaging::SingleFile, folder.path()).unwrap()).unwrap();
    let partial = Dump::of(&app, sdk, DumpKind::WithHeap);
    partial.target().installed(sdk).roots("CartView").assert_refused("unreadable-target", "create-runtime", "--full");
    let dump = Dump::of(&app, sdk, DumpKind::Full);
    for target in [Target::pid(app.pid()), dump.target()] {
        assert_leak(&target.clone().installed(sdk).roots("CartView"), sdk);
        if !is_in_a_usual_folder(sdk) {
            target.roots("CartView").assert_refused("unreadable-target", "create-runtime", &version(sdk));
        }
    }
}

fn a_mismatched_library(sdk: &Sdk) {
    let other = crate::support::sdk(if sdk.major == 8 { 10 } else { 8 });
    let app = shop(sdk);
    let dump = Dump::of(&app, sdk, DumpKind::WithHeap);
    let copy_alone = |sdk: &Sdk| {
        let copy = dump.folder.path().join(format!("{}.so", sdk.major));
        fs::copy(sdk.runtime.join(LIBRARY), &copy).unwrap();
        copy
    };
    let (right, wrong) = (copy_alone(sdk), copy_alone(&other));
    for target in [Target::pid(app.pid()), dump.target().installed(sdk)] {
        assert_leak(&target.clone().dac(&right).roots("CartView"), sdk);
        for library in
            [&wrong, &other.runtime, &other.runtime.join(LIBRARY), &dump.file, &dump.folder.path().join("none")]
        {
            let answer = target.clone().dac(library).roots("CartView");
            answer.assert_refused("unreadable-target", "create-runtime", &format!("needs that of {}", version(sdk)));
        }
    }
}

on_every_runtime!(a_self_contained_app, a_single_file_app, a_mismatched_library);

#[test]
fn the_dotnet_on_path_supplies_the_library() {
    let sdk = sdk(9);
    let dump = Dump::of(&shop(&sdk), &sdk, DumpKind::WithHeap);
    std::os::unix::fs::symlink(sdk.root.join("dotnet"), dump.folder.path().join("dotnet")).unwrap();
    let mut command = dump.target().command(&["roots", "--type", "CartView", "--json"]);
    assert_leak(&Answer::of(command.env("PATH", dump.folder.path())), &sdk);
}

#[test]
fn a_library_that_is_not_the_one_it_claims_to_be_fails_cleanly() {
    let sdk = sdk(10);
    let app = shop(&sdk);
    // It has the right version and build, but is another of the runtime's files.
    let answer = Target::pid(app.pid()).dac(&sdk.runtime.join("libclrjit.so")).roots("CartView");
    answer.assert_refused("unreadable-target", "create-runtime", "cannot be loaded");
}
