//! Another program that changes the target in mid-run, and takes no lock.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::Write;

use firsthand_replace::Reason::*;
use firsthand_replace::{Outcome, Replacement, digest};

use crate::support::{NEW, OLD, Scene, TARGET, assert_stopped};

/// As long as `OLD`.
const THEIRS: &str = "their version\n";

/// Runs a replacement for each of its calls, with `meddle` just before that call.
pub(crate) fn before_every_call(meddle: impl Fn(&Scene), check: impl Fn(&Scene, &Replacement, &[&str])) {
    let scene = Scene::new();
    let undisturbed = scene.probe();
    scene.assert_replaced(&scene.replace(&undisturbed));
    for at in 0..undisturbed.calls().len() {
        let scene = Scene::new();
        let mut probe = scene.probe();
        probe.before = Box::new(|calls, ok| {
            if calls.len() == at + 1 {
                meddle(&scene);
            }
            ok
        });
        check(&scene, &scene.replace(&probe), &undisturbed.calls()[..at]);
    }
}

fn replace_meddled(scene: &Scene, call: &str, meddle: impl Fn()) -> Replacement {
    scene.replace(&scene.probe().before_first(call, || {
        meddle();
        Ok(())
    }))
}

fn assert_their_edit_is_kept(scene: &Scene, record: &Replacement, done: &[&str]) {
    if done.contains(&"swap") {
        assert_eq!(scene.read(TARGET), THEIRS);
    } else if record.outcome() == Outcome::NotAttempted {
        assert_eq!((scene.read(TARGET), scene.litter()), (THEIRS.to_owned(), vec![]));
    } else {
        assert_stopped(record, PostVerificationFailed, "an edit made during the swap");
        assert_eq!([scene.read(TARGET), scene.backup(record)], [NEW, THEIRS]);
    }
}

#[test]
fn an_edit_in_place_is_never_lost_even_if_it_keeps_the_size_and_time() {
    let edit = |scene: &Scene| {
        let mut file = File::options().write(true).open(scene.at(TARGET)).unwrap();
        let modified = file.metadata().unwrap().modified().unwrap();
        file.set_len(0)
            .and_then(|()| file.write_all(THEIRS.as_bytes()))
            .and_then(|()| file.set_modified(modified))
            .unwrap();
    };
    before_every_call(edit, assert_their_edit_is_kept);
}

/// Wine cannot rename over an open file.
#[cfg(unix)]
#[test]
fn an_edit_that_is_renamed_into_place_is_never_lost() {
    let edit = |scene: &Scene| {
        scene.put("draft", THEIRS);
        fs::rename(scene.at("draft"), scene.at(TARGET)).unwrap();
    };
    before_every_call(edit, assert_their_edit_is_kept);
}

#[test]
fn an_edit_that_only_appends_or_truncates_is_seen_whatever_its_time() {
    for length in [OLD.len() - 1, OLD.len() + 1] {
        let scene = Scene::new();
        let record = replace_meddled(&scene, "sync_file", || {
            let file = File::options().write(true).open(scene.at(TARGET)).unwrap();
            let modified = file.metadata().unwrap().modified().unwrap();
            file.set_len(length as u64).and_then(|()| file.set_modified(modified)).unwrap();
        });
        assert_stopped(&record, TargetObservationUnstable, "no longer the file");
        assert_eq!((scene.read(TARGET).len(), scene.litter()), (length, vec![]));
    }
}

#[test]
fn other_bytes_after_the_swap_are_reported_with_their_digest() {
    let (scene, other) = (Scene::new(), NEW.replace('a', "e"));
    let record = replace_meddled(&scene, "sync_folder", || fs::write(scene.at(TARGET), &other).unwrap());
    assert_stopped(&record, PostDigestMismatch, "other bytes");
    assert_eq!(record.particulars.observed_post_digest, Some(digest(other.as_bytes())));
    assert_eq!(scene.backup(&record), OLD);
}

#[test]
fn a_target_that_is_deleted_is_not_brought_back() {
    for (call, reason) in
        [("sync_file", TargetObservationUnstable), ("swap", ReplacementRefused), ("sync_folder", PostContainmentLost)]
    {
        let scene = Scene::new();
        let record = replace_meddled(&scene, call, || fs::remove_file(scene.at(TARGET)).unwrap());
        assert_eq!((record.reason(), scene.at(TARGET).exists()), (Some(reason), false), "{record:#?}");
        assert_eq!(scene.litter(), Vec::from_iter(record.particulars.retained_relpath));
    }
}

#[test]
fn a_program_that_has_the_target_open_for_writing_refuses_it_and_a_reader_does_not() {
    let scene = Scene::new();
    let writer = File::options().append(true).open(scene.at(TARGET)).unwrap();
    assert_stopped(&scene.replace(&scene.probe()), TargetObservationUnstable, "has src/app.txt open for writing");
    scene.assert_untouched();

    drop(writer);
    // Wine cannot rename an open file.
    let _reader = cfg!(unix).then(|| File::open(scene.at(TARGET)).unwrap());
    scene.assert_replaced(&scene.replace(&scene.probe()));
}

#[test]
fn a_writer_that_opens_the_target_at_the_last_moment_loses_nothing() {
    let (scene, writer) = (Scene::new(), RefCell::new(None));
    let open = || drop(writer.replace(Some(File::options().append(true).open(scene.at(TARGET)).unwrap())));
    let record = replace_meddled(&scene, "swap", open);
    writer.take().unwrap().write_all(THEIRS.as_bytes()).unwrap();
    let kept = if record.outcome() == Outcome::TargetUnchanged { scene.read(TARGET) } else { scene.backup(&record) };
    assert_eq!(kept, [OLD, THEIRS].concat());
}
