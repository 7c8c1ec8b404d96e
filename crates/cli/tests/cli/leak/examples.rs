//! The examples, as they are shipped.

use firsthand_record::leak::Leaks;
use firsthand_testbed::{LeakExample, in_browser};

use super::*;

/// With more time for each step, and nothing else changed.
fn play(example: &LeakExample, form: &str, flags: &[&str]) -> Output {
    let scratch = tempfile::tempdir().unwrap();
    let scenario = tempfile::Builder::new().tempfile_in(&example.folder).unwrap();
    let shipped = fs::read_to_string(example.folder.join(form).with_extension("yml")).unwrap();
    fs::write(&scenario, format!("{shipped}timeout: {PATIENCE}\n")).unwrap();
    let mut command = leak(scenario.path(), scratch.path());
    command.args(flags).env("PATH", &example.path).current_dir(&example.folder).output().unwrap()
}

fn leaks(example: &LeakExample, form: &str) -> Leaks {
    outcome(play(example, form, &["--json"])).unwrap()
}

fn check(name: &str, expected: [&str; 3], file: &str) {
    let example = LeakExample::build(name).unwrap();
    assert_eq!(the_leak(&leaks(&example, "leaky"), expected).location, file);
    assert_eq!(leaks(&example, "fixed").findings, []);
}

#[test]
fn aspnet() {
    check("aspnet", ["Shop.Cart", "Shop.Prices.Changed", "RUNTIME-LEAK-SUBSCRIPTION"], "Shop.cs");
}

#[test]
fn node() {
    check("node", ["Session", "a timer that is still set", "RUNTIME-LEAK-TIMER"], "service.js");
}

#[test]
fn java() {
    check("java", ["Editor$Document", "Editor.documents", "RUNTIME-LEAK"], "Editor.java");
}

#[test]
fn spa() {
    check("spa", ["CartDialog", "Window", "RUNTIME-LEAK-SUBSCRIPTION"], "app.js");
}

#[test]
fn a_person_gets_progress_a_sparkline_and_a_page() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("leak.html");
    let output = play(&LeakExample::build("java").unwrap(), "leaky", &["--html", page.to_str().unwrap()]);
    let [text, progress] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(text.starts_with("LEAKING  1 leak in "), "{text}");
    assert!(
        text.contains("Editor$Document  ▁▁▁▂") && text.contains("held by Editor.documents\n  stored at Editor.java:"),
        "{text}"
    );
    assert!(progress.starts_with("baseline: ") && progress.contains("\nround 10: "), "{progress}");

    let drawn = "[...document.querySelectorAll('.observed svg, .observed li')].map(part => part.tagName).join()";
    for scheme in ["light", "dark"] {
        assert!(in_browser(&page, scheme, drawn, None).unwrap().starts_with("\"svg,LI,LI"));
    }
}
