//! `Planted.cs` must give the answers that it gives on Linux, where they are checked one by one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use firsthand_testbed::windows::{dotnet as program, kit};
use firsthand_testbed::{App, run};
use serde_json::{Value, json};

use crate::{answers, counts, lines, roots};

/// Values of `MINIDUMP_TYPE`.
pub(crate) const NORMAL: u32 = 0;
pub(crate) const FULL: u32 = 2;

pub(crate) fn installation(major: u32) -> PathBuf {
    kit(&format!("dotnet-{major}"))
}

pub(crate) fn planted(major: u32, settings: &[(&str, &str)]) -> App {
    App::start(program(major, "planted").arg(kit(&format!("plugin-{major}"))).envs(settings.iter().copied())).unwrap()
}

pub(crate) fn write_dump(major: u32, app: &App, kind: u32, file: &Path) {
    run(program(major, "write-dump").args([app.pid(), kind].map(|number| number.to_string())).arg(file)).unwrap();
}

fn check_all(major: u32, command: &mut Command) -> Vec<Value> {
    let on_linux = lines(&fs::read_to_string(kit(&format!("on-linux-{major}"))).unwrap());
    let here = answers(command.args(on_linux.iter().map(|answer| answer["scope"]["type"].as_str().unwrap())));
    assert_eq!((here.len(), counts(&here[0])), (on_linux.len(), [1000; 3]));
    assert!(here[0]["scope"]["runtime"].as_str().unwrap().starts_with(&format!(".NET {major}.0.")), "{}", here[0]);
    let essence = |answer: &Value| json!([counts(answer), answer["retained"]]);
    let differing =
        here.iter().zip(&on_linux).map(|(here, there)| [essence(here), essence(there)]).filter(|[a, b]| a != b);
    assert_eq!(differing.map(|[here, there]| format!("Windows: {here}\nLinux: {there}\n")).collect::<String>(), "");
    here
}

fn check_live(major: u32, settings: &[(&str, &str)]) -> Vec<Value> {
    let app = planted(major, settings);
    check_all(major, &mut roots(app.pid().to_string()))
}

fn workstation(major: u32) {
    let defined = check_live(major, &[]).swap_remove(0)["defined"].take();
    assert!(defined.as_str().is_some_and(|place| place.contains("Planted.cs:")), "{defined}");
}

fn server(major: u32) {
    check_live(major, &[("DOTNET_gcServer", "1")]);
}

fn segments(major: u32) {
    check_live(major, &[("DOTNET_GCName", "clrgc.dll")]);
}

fn full_dump(major: u32) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("heap dump.dmp");
    write_dump(major, &planted(major, &[]), FULL, &file);
    check_all(major, roots(&file).env("DOTNET_ROOT", installation(major)));
}

fn a_target_that_allocates_all_the_while(major: u32) {
    let mut app = App::start(&mut program(major, "busy")).unwrap();
    for _ in 0..5 {
        let found = answers(roots(app.pid().to_string()).args(["Busy.View", "Handled"]));
        assert_eq!(found.iter().map(counts).collect::<Vec<_>>(), [[500; 3], [30; 3]]);
    }
    app.exchange("ping").unwrap();
}

macro_rules! on_every_runtime {
    ($($test:ident),*) => {$(
        mod $test {
            on_every_runtime!(@ $test: net8 8, net9 9, net10 10);
        }
    )*};
    (@ $test:ident: $($name:ident $major:literal),*) => {$(
        #[test]
        fn $name() {
            super::$test($major);
        }
    )*};
}

on_every_runtime!(workstation, server, segments, full_dump, a_target_that_allocates_all_the_while);
