//! Flags, and the files that are read and written.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

fn with_stale_outputs() -> Desk {
    let desk = shop();
    desk.record(&format!("stale {ALL}"));
    OUTPUTS.iter().for_each(|name| assert_says(desk.read(name), "stale"));
    desk
}

#[test]
fn a_refused_run_replaces_every_earlier_output() {
    for (arguments, says) in [
        ("", "required arguments"),
        ("lint.sarif --fail-on P9", "P9"),
        ("lint.sarif --line-tol -1", "-1"),
        ("lint.sarif --frobnicate", "frobnicate"),
        ("lint.sarif --baseline missing.json", "the baseline missing.json"),
        ("lint.sarif --baseline leak.json", "not a record of firsthand-report/1"),
        ("lint.sarif --taxonomy leak.json", "the taxonomy leak.json: line 1"),
        ("lint.sarif --root missing", "--root missing"),
        ("missing.sarif", "it cannot be read"),
        (".", "it is a folder"),
        ("huge", "larger than 1 GiB"),
    ] {
        let desk = with_stale_outputs();
        fs::File::create(desk.path("huge")).unwrap().set_len(2 << 30).unwrap();
        let record = desk.record(&format!("{arguments} {}", ALL.replace("--sarif ", "--sarif=")));
        assert_eq!((state(&record), &record["coverage"]["total"]), ("not_evaluated", &json!(0)));
        assert_eq!(desk.json("out.json"), record);
        OUTPUTS.iter().for_each(|name| assert_says(desk.read(name), says));
        assert_eq!(desk.json("out.sarif")["runs"][0]["invocations"][0]["executionSuccessful"], false);
    }
}

#[test]
fn an_output_that_is_also_an_input_is_refused_and_nothing_is_lost() {
    for (flag, own) in ["--out", "--sarif", "--html", "--markdown"].into_iter().zip(OUTPUTS) {
        for (inputs, output) in [
            ("lint.sarif", "./lint.sarif"),
            ("lint.sarif --frobnicate", "link"),
            ("leak.json --baseline=lint.sarif", "lint.sarif"),
            ("leak.json --taxonomy lint.sarif", "lint.sarif"),
        ] {
            let desk = with_stale_outputs();
            let before = desk.read("lint.sarif");
            symlink("lint.sarif", desk.path("link")).unwrap();
            let record = desk.record(&format!("{inputs} {}", ALL.replace(own, output)));
            assert_eq!((state(&record), desk.read("lint.sarif")), ("not_evaluated", before), "{flag} {inputs}");
            assert!(OUTPUTS.iter().all(|&name| name == own || !desk.read(name).contains("stale")));
        }
    }
}

#[test]
fn two_outputs_cannot_share_a_file() {
    for flags in ["--sarif out.md --markdown ./out.md", "--out out.md --html out.md"] {
        let desk = shop();
        assert_says(desk.record(&format!("lint.sarif {flags}")), "name the same file");
        assert_says(desk.read("out.md"), "name the same file");
    }
}

#[test]
fn a_rendering_that_cannot_be_written_never_passes() {
    for file in ["/dev/full", "missing/out.sarif"] {
        let record = shop().record(&format!("lint.sarif --fail-on never --sarif {file}"));
        assert_eq!(record["execution"]["error"]["classification"], "output-failed");
    }
}

#[test]
fn a_run_that_is_killed_leaves_no_earlier_output() {
    let desk = with_stale_outputs();
    let mut waiting =
        desk.command(&format!("report /dev/stdin {ALL}")).stdin(std::process::Stdio::piped()).spawn().unwrap();
    crate::support::wait_until("the outputs are gone", || OUTPUTS.iter().all(|name| !desk.path(name).exists()));
    waiting.kill().unwrap();
    assert_eq!(waiting.wait().unwrap().code(), None);
}

#[test]
fn outputs_are_private_and_the_same_whatever_the_order_of_the_inputs() {
    let desk = shop();
    let written = |inputs| (desk.text(&format!("{inputs} {ALL}")), OUTPUTS.map(|name| desk.read(name)));
    assert_eq!(written("lint.sarif leak.json"), written("leak.json lint.sarif"));
    assert!(OUTPUTS.iter().all(|name| fs::metadata(desk.path(name)).unwrap().permissions().mode() & 0o777 == 0o600));
}

#[test]
fn the_flags_reach_the_report() {
    let desk = shop();
    let first = |flags: &str| desk.record(&format!("lint.sarif leak.json {flags}"))["clusters"][0].take();
    assert_eq!((&first("")["confidence"], &first("--line-tol 0")["confidence"]), (&json!("high"), &json!("candidate")));
    assert_eq!(first("--strip tests --strip src")["path"], "cart/Cart.cs");
    desk.write("rules.toml", "\u{feff}[categories.style]\r\nseverity = 'P0'\r\nrules = ['SA*']\r\n");
    assert_eq!(first("--taxonomy rules.toml --line-tol 0")["category"], "style");

    let gate = |flags: &str| state(&desk.record(&format!("lint.sarif {flags}"))).to_owned();
    assert_eq!(
        ["--fail-on P0", "--fail-on p1", "--fail-on never --out base.json"].map(gate),
        ["clean", "observed", "clean"]
    );
    assert_eq!(
        ["--baseline base.json --fail-on P3", "leak.json --baseline base.json"].map(gate),
        ["clean", "observed"]
    );
}

#[test]
fn the_root_is_known_by_any_of_its_names() {
    let desk = Desk::with(&[]);
    desk.write("real/a.cs", "");
    symlink("real", desk.path("link")).unwrap();
    let [real, link] = ["real/a.cs", "link/a.cs"].map(|file| desk.path(file).display().to_string());
    desk.write(
        "lint.sarif",
        &log("lint", &[("R", &real, 1, "m"), ("R", &link, 1, "m"), ("S", r"C:\ci\a.cs", 1, "m")]).to_string(),
    );
    let paths =
        |record: Value| Vec::from_iter(record["clusters"].as_array().unwrap().iter().map(|one| one["path"].clone()));
    assert_eq!(paths(desk.record("lint.sarif --root link")), ["C:/ci/a.cs", "a.cs"]);
    let in_link = desk
        .command("report ../lint.sarif --json")
        .current_dir(desk.path("link"))
        .env("PWD", desk.path("link"))
        .output();
    assert_eq!(paths(checked(in_link.unwrap())), ["C:/ci/a.cs", "a.cs"]);
    assert_eq!(paths(desk.record(r"lint.sarif --root C:\ci"))[2], "a.cs");
}

#[test]
fn a_leaks_path_is_found_from_beside_its_record_but_never_outside_the_root() {
    let log = log("lint", &[("CA2000", "app/Cart.cs", 9, "m")]);
    let desk =
        Desk::with(&[("lint.sarif", log), ("app/leak.json", leak("Cart", "Cart.cs", 9)), ("app/Cart.cs", json!(0))]);
    let first = |flags: &str| desk.record(&format!("lint.sarif app/leak.json {flags}"))["clusters"][0].take();
    assert_eq!((&first("")["confidence"], &first("--root /elsewhere")["path"]), (&json!("high"), &json!("Cart.cs")));
}

#[test]
fn the_journal_gets_no_finding() {
    let desk = shop();
    desk.write("firsthand.toml", "");
    fs::create_dir(desk.path(".firsthand")).unwrap();
    desk.record("lint.sarif");
    let journal = String::from_utf8(desk.command("log --json").output().unwrap().stdout).unwrap();
    assert!(journal.contains("firsthand-report/1") && !journal.contains("unsubscribes"), "{journal}");
}

#[test]
fn another_tools_log_is_never_taken_for_an_output() {
    let desk = shop();
    let log = desk.read("lint.sarif");
    for arguments in ["--sarif lint.sarif", "--sarif lint.sarif leak.json", "leak.json --out lint.sarif"] {
        assert_eq!((state(&desk.record(arguments)), desk.read("lint.sarif")), ("not_evaluated", log.clone()));
    }
    for _ in 0..2 {
        assert_eq!(state(&desk.record("lint.sarif --sarif ours.sarif")), "observed");
    }
}

#[test]
fn a_refused_command_that_has_no_page_leaves_that_file_alone() {
    let desk = shop();
    desk.write("index.html", "mine");
    for command in ["run tests --html", "verify --html", "reprot --html", "man --out"] {
        let status = desk.command(&format!("{command} index.html")).output().unwrap().status;
        assert_eq!((status.code(), desk.read("index.html")), (Some(2), "mine".to_owned()), "{command}");
    }
}

#[test]
fn a_record_and_a_page_cannot_share_a_file_by_any_spelling() {
    let said = Desk::with(&[]).command("heap census --dump a --out same --html ./same").output().unwrap().stderr;
    assert_says(String::from_utf8_lossy(&said), "name the same file");
}
