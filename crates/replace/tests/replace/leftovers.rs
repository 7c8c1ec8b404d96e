//! Listing what earlier runs left.

use std::{fs, io};

use firsthand_replace::{Leftover, digest, leftovers};

use crate::support::{NEW, OLD, Scene, assert_stopped, by_path, policy};

pub(crate) const SPARE: &str = ".a.firsthand-0123456789abcdef";

#[test]
fn a_kept_backup_is_named_after_its_target_and_is_listed() {
    for (name, stem) in [("app.txt".to_owned(), "app.txt".to_owned()), ("é".repeat(51), "é".repeat(50))] {
        let scene = Scene::new();
        scene.put(&name, OLD);
        let probe = scene.probe().before_first("sync_folder", || Err(io::Error::other("")));
        let record = scene.ask(&probe, &policy(), &by_path(&name), NEW.as_bytes());
        assert_stopped(&record, firsthand_replace::Reason::ReplacementOutcomeUnknown, "--leftovers");

        let relpath = record.particulars.retained_relpath.unwrap();
        assert!(relpath.starts_with(&format!(".{stem}.firsthand-")), "{relpath}");
        let expected = Leftover { relpath, size_bytes: Some(14), digest: Some(digest(OLD.as_bytes())) };
        assert_eq!(leftovers(&scene.native(), scene.root.path(), 14).unwrap().leftovers, [expected]);
    }
}

#[test]
fn every_folder_is_searched_and_nothing_else_is_listed_or_deleted() {
    let scene = Scene::new();
    for other in ["a.firsthand-0123456789abcdef", ".a.firsthand-0123456789abcde", ".a.firsthand-0123456789abcdeg"] {
        scene.put(other, "");
    }
    assert_eq!(leftovers(&scene.native(), scene.root.path(), 3).unwrap().leftovers, []);

    let paths = ["a/b", "src", "z"].map(|folder| format!("{folder}/{SPARE}"));
    scene.put(&paths[0], "abc");
    scene.put(&paths[1], "abcd");
    fs::create_dir_all(scene.at(&paths[2])).unwrap();
    let found = leftovers(&scene.native(), scene.root.path(), 3).unwrap();
    let facts: Vec<_> =
        found.leftovers.into_iter().map(|found| (found.relpath, found.size_bytes, found.digest)).collect();
    let [small, large, folder] = paths.clone();
    assert_eq!(facts, [(small, Some(3), Some(digest(b"abc"))), (large, Some(4), None), (folder, None, None)]);
    assert_eq!((found.scope.folders_searched, found.scope.folders_unreadable), (5, vec![]));
    assert!(paths.iter().all(|path| scene.at(path).exists()));
}

#[test]
fn what_is_gone_once_the_lock_is_free_was_no_leftover() {
    let scene = Scene::new();
    scene.put(SPARE, "");
    let finish = || fs::remove_file(scene.at(SPARE)).and_then(|()| fs::remove_dir_all(scene.at("src")));
    let probe = scene.probe().before_first("try_lock", finish);
    assert_eq!(leftovers(&probe, scene.root.path(), 3).unwrap().leftovers, []);
}

#[test]
fn a_root_that_cannot_be_searched_is_no_result() {
    let scene = Scene::new();
    let failure = leftovers(&scene.native(), &scene.at("missing"), 3).unwrap_err();
    assert!(failure.detail().ends_with("could not search the folder ."), "{failure}");
}
