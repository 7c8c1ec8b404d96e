//! What is allowed, and what is refused before anything changes.

use std::cell::RefCell;
use std::{fs, io};

use firsthand_record::Failure;
use firsthand_replace::Reason::*;
use firsthand_replace::{Bar, Policy, Request, digest, replace};
use serde_json::json;

use crate::support::{MAX_BYTES, NEW, OLD, Scene, TARGET, assert_stopped, by_path, policy};

fn by_id(id: &str) -> Request {
    Request::Target { id: id.into(), expected: digest(OLD.as_bytes()) }
}

#[test]
fn a_verified_record_has_what_was_asked_and_what_was_seen() {
    let scene = Scene::new();
    let record = scene.ask(&scene.probe(), &policy(), &by_id("app"), NEW.as_bytes());
    scene.assert_replaced(&record);
    let (old, new) = (digest(OLD.as_bytes()), digest(NEW.as_bytes()));
    let (profile, compared) = match cfg!(windows) {
        true => ("windows", json!(["owner", "DACL"])),
        false => ("linux", json!(["owner", "group", "mode", "ACL", "extended attributes", "flags"])),
    };
    let expected = json!({
        "schema": "firsthand-replace/1",
        "execution": { "state": "clean", "scope": { "metadata_compared": compared, "open_writers_excluded": true } },
        "collector": { "tool": "firsthand", "version": env!("CARGO_PKG_VERSION") },
        "outcome": "replacement_verified", "reason_code": "ok",
        "target_file_id": "app", "canonical_relpath": TARGET, "effect_digest": null,
        "expected_pre_digest": old, "observed_pre_digest": old, "expected_post_digest": new, "observed_post_digest": new,
        "content_size_bytes": 18, "platform_profile": profile, "retained_relpath": null, "backup_retained": false,
    });
    assert_eq!(serde_json::to_value(record).unwrap(), expected);
}

#[test]
fn bytes_are_never_normalised_from_none_up_to_the_limit() {
    let (scene, longest) = (Scene::new(), "é".repeat(MAX_BYTES as usize / 2));
    for text in ["\u{feff}a\r\nb\re\u{301}\0", "", &longest, "no line end"] {
        let request = Request::Path { path: TARGET.into(), expected: digest(scene.read(TARGET).as_bytes()) };
        assert_eq!(scene.ask(&scene.probe(), &policy(), &request, text.as_bytes()).reason(), None);
        assert_eq!(scene.read(TARGET), text);
    }
}

#[test]
fn any_name_can_be_a_target_at_any_depth() {
    let longest = "é".repeat(if cfg!(windows) { 60 } else { 127 });
    for path in ["at the root", "-", "a/b/c/..d", "Größe/e\u{301}", &longest] {
        let scene = Scene::new();
        scene.put(path, OLD);
        let record = scene.replace_path(&format!("./{}", path.replace('/', "//./")));
        assert_eq!((record.reason(), record.particulars.canonical_relpath.as_deref()), (None, Some(path)));
        assert_eq!(scene.read(path), NEW);
    }
}

#[test]
fn a_bad_request_makes_no_call_at_all() {
    let (scene, oversize) = (Scene::new(), vec![b'a'; MAX_BYTES as usize + 1]);
    let absolute = format!("/{}", scene.at(TARGET).display());
    let new = NEW.as_bytes();
    for (request, content, reason, says) in [
        (by_id("App"), new, TargetIdUnknown, "no target has the id `App`"),
        (by_id(&absolute), new, TargetIdUnknown, "--path"),
        (by_path("unlisted.txt"), new, TargetIdUnknown, "under [replace]"),
        (by_path("./unlisted.txt"), new, TargetIdUnknown, "no pattern allows unlisted.txt"),
        (by_path(&absolute), new, ContainmentViolation, "absolute"),
        (by_path("src/../src/app.txt"), new, ContainmentViolation, "`..`"),
        (by_path("../app.txt"), new, ContainmentViolation, "from the workspace's root"),
        (by_path(""), new, InvalidExecutorInput, "names no file"),
        (by_path("./"), new, InvalidExecutorInput, "correct the request"),
        (by_path("src/app.txt\0"), new, InvalidExecutorInput, "NUL"),
        (by_path(&"a".repeat(4097)), new, InvalidExecutorInput, "4,096"),
        (by_id("app"), OLD.as_bytes(), InvalidExecutorInput, "the same as the old"),
        (by_id("app"), b"secret caf\xe9", InvalidExecutorInput, "not UTF-8 at byte 10"),
        (by_id("app"), &oversize, ProposedSizeExceeded, "raise max_bytes"),
    ] {
        let probe = scene.probe();
        assert_stopped(&scene.ask(&probe, &policy(), &request, content), reason, says);
        assert_eq!(probe.calls(), [""; 0]);
    }
}

#[test]
fn a_listed_target_needs_no_pattern_and_cannot_leave_the_root() {
    let scene = Scene::new();
    let targets = [("a/b", "./src/app.txt"), ("up", "../x")].map(|(id, path)| (id.into(), path.into())).into();
    let policy = Policy { targets, allows: &|_| false, ..policy() };
    assert_stopped(&scene.ask(&scene.probe(), &policy, &by_id("up"), NEW.as_bytes()), ContainmentViolation, "`..`");
    scene.assert_replaced(&scene.ask(&scene.probe(), &policy, &by_id("a/b"), NEW.as_bytes()));
}

#[test]
fn content_without_end_is_read_only_to_the_limit() {
    let scene = Scene::new();
    let record = replace(&scene.probe(), &policy(), &by_id("app"), io::repeat(b'a'));
    assert_stopped(&record, ProposedSizeExceeded, "over 200000 bytes");
    assert_eq!((record.particulars.content_size_bytes, record.particulars.expected_post_digest), (None, None));
}

#[test]
fn a_bad_target_has_its_reason_and_no_sibling() {
    let scene = Scene::new();
    scene.put("large", &"a".repeat(MAX_BYTES as usize + 1));
    scene.put("edited", "since then");
    scene.put("linked", OLD);
    fs::hard_link(scene.at("linked"), scene.at("twin")).unwrap();
    scene.put("sealed", OLD);
    let mut permissions = fs::metadata(scene.at("sealed")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(scene.at("sealed"), permissions).unwrap();
    for (path, reason, says) in [
        ("src/missing", TargetMissing, "cannot open src/missing"),
        ("missing/app.txt", TargetMissing, "cannot open missing"),
        ("src/app.txt/below", TargetMissing, "creates no file"),
        (&"a".repeat(4096), TargetMissing, "cannot open"),
        ("src", TargetNotRegularFile, "name a regular file"),
        ("linked", MetadataPreconditionFailed, "hard links"),
        ("sealed", MetadataPreconditionFailed, "sealed is read-only\nchange that first"),
        ("large", PreSizeExceeded, "large is over 200000 bytes\nraise max_bytes"),
        ("edited", PreDigestMismatch, &format!("edited is {}", digest(b"since then"))),
        ("edited", PreDigestMismatch, "read the file again, and redo"),
    ] {
        let probe = scene.probe();
        assert_stopped(&scene.ask(&probe, &policy(), &by_path(path), NEW.as_bytes()), reason, says);
        assert!(!probe.calls().contains(&"create"), "{path}");
    }
    assert_eq!(scene.replace_path("edited").particulars.observed_pre_digest, Some(digest(b"since then")));
}

#[test]
fn the_guard_is_asked_about_the_canonical_path_before_any_call() {
    let leased = Bar::Leased { holder: "agent-7".into(), expires: "noon".into() };
    let broken = Failure::usage("cannot read '/var/leases'").with_hint("mend the leases");
    for (answer, reason, says) in [
        (Ok(Some(Bar::Protected)), TargetProtected, "src/app.txt is protected\nask a person"),
        (Ok(Some(leased)), LeaseConflict, "src/app.txt is leased to agent-7 until noon\nwait for the lease"),
        (Err(broken), GuardFailed, "cannot read '<absolute path>'\nmend the leases"),
    ] {
        let (scene, asked) = (Scene::new(), RefCell::new(Vec::new()));
        let guard = |path: &str| {
            asked.borrow_mut().push(path.to_owned());
            answer.clone()
        };
        for request in [by_id("app"), by_path("./src//app.txt"), crate::effects::approved(&[])] {
            let probe = scene.probe();
            let record = scene.ask(&probe, &Policy { guard: &guard, ..policy() }, &request, NEW.as_bytes());
            assert_stopped(&record, reason, says);
            assert_eq!((record.exit_code(), probe.calls(), asked.take()), (2, vec![], vec![TARGET.to_owned()]));
        }
    }
}
