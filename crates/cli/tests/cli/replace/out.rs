//! `--out`, which removes its file at the start.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use serde_json::Value;

use super::traced::Traced;
use super::{CONFIG, NEW, Project, TARGET};

#[test]
fn out_has_the_record_on_every_outcome() {
    let project = Project::new();
    for line in
        ["--target app --expect OLD --content new", "--effect effect.json --content new", "--target", "--leftovers"]
    {
        project.put("record.json", crate::support::EARLIER_RECORD);
        let reply = project.ask(&format!("--out record.json {line}"));
        assert_eq!(serde_json::from_str::<Value>(&project.read("record.json")).unwrap(), reply.record, "{line}");
    }
}

#[test]
fn out_never_destroys_the_target_the_content_the_effect_or_the_config() {
    let project = Project::new();
    project.put("src/other", "not listed by id");
    symlink(TARGET, project.at("link")).unwrap();
    let files = || [TARGET, "src/other", "new", "effect.json", "firsthand.toml"].map(|path| project.read(path));
    let assert_kept = |line: &str| {
        let (before, mut command) = (files(), project.command(line));
        command.arg("--json").current_dir(project.at("src")).stdin(File::open(project.at("new")).unwrap());
        let reply = project.reply(command.output().unwrap());
        assert_eq!((reply.exit_code, files()), (2, before), "{line}");
        reply
    };
    for line in [
        "--target app --expect OLD --content ../new --out app.txt",
        "--target app --expect OLD --content ../new --out ROOT/link",
        "--effect ../effect.json --content ../new --out=ROOT/src/app.txt",
        "--path src/other --expect OLD --content ../new --out other",
        "--path=src/other/ --expect OLD --content ../new --out=other",
        "--target app --expect OLD --content ../new --out ROOT/new",
        "--target app --expect OLD --content - --out ../new",
        "--effect ../effect.json --content - --out ROOT/effect.json",
        "--target app --expect OLD --content - --out ../firsthand.toml",
    ] {
        assert_kept(line).assert_refused("invalid_executor_input", "would overwrite");
        assert_kept(&format!("{line} --mistake"));
    }
    project.put("firsthand.toml", &format!("{CONFIG}mistake"));
    assert_kept("--target app --expect OLD --content - --out app.txt");
}

#[test]
fn nothing_is_replaced_if_the_record_could_not_be_kept() {
    let project = Project::new();
    for out in ["ROOT/missing/record.json", "ROOT/src", "missing/record.json"] {
        let reply = project.ask(&format!("--target app --expect OLD --content new --out {out}"));
        reply.assert_refused("invalid_executor_input", "cannot write");
        project.assert_untouched();
        assert_eq!(project.ask(&format!("--leftovers --out {out}")).exit_code, 2);
    }
}

#[test]
fn a_record_that_is_lost_after_the_swap_does_not_deny_the_swap() {
    let project = Project::new();
    fs::create_dir(project.at("records")).unwrap();
    let mut run = Traced::start(&project, "--json --out records/record.json");
    run.advance_to(libc::SYS_renameat2);
    fs::remove_dir(project.at("records")).unwrap();
    let reply = project.reply(run.finish());
    assert_eq!([&reply.record["outcome"], &reply.record["execution"]["state"]], ["replacement_verified", "error"]);
    assert_eq!((reply.exit_code, project.read(TARGET).as_str()), (3, NEW));
}
