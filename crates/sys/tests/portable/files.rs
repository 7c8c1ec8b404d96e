//! Private files, their identity, and locks.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;

use firsthand_sys::files::{self, create_private_file, create_private_folders, exposure, leads_to, stamp_of};

use crate::wait_until;

#[test]
fn a_private_file_is_new_and_ours_alone() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("longer than Windows allows by default/".repeat(8)).join("file");
    (0..2).for_each(|_| create_private_folders(path.parent().unwrap()).unwrap());
    assert_eq!(exposure(&create_private_file(&path).unwrap()).unwrap(), None);
    assert_eq!(create_private_file(&path).unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(create_private_folders(&path).unwrap_err().kind(), ErrorKind::AlreadyExists);
}

#[test]
fn a_stamp_follows_the_file_and_not_its_name() {
    let scratch = tempfile::tempdir().unwrap();
    let [first, second] = ["first", "second"].map(|name| scratch.path().join(name));
    let file = create_private_file(&first).unwrap();
    fs::rename(&first, &second).unwrap();
    File::create(&first).unwrap();
    let leads = |path| leads_to(path, &fs::metadata(path).unwrap(), &file).unwrap();
    assert_eq!([leads(&first), leads(&second)], [false, true]);

    let before = stamp_of(&file).unwrap();
    wait_until("a write shows", || {
        files::write_all_at(&file, b"abcd", 2).unwrap();
        stamp_of(&file).unwrap().changed > before.changed
    });
    assert!(before.changed.elapsed().unwrap_or_default().as_secs() < 600);
    let mut bytes = [0; 3];
    files::read_exact_at(&file, &mut bytes, 3).unwrap();
    assert_eq!(&bytes, b"bcd");
    assert_eq!(files::read_exact_at(&file, &mut bytes, 4).unwrap_err().kind(), ErrorKind::UnexpectedEof);
}

#[test]
fn a_folder_has_one_lock() {
    let scratch = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| files::open_for_locking(scratch.path()).unwrap());
    first.try_lock().unwrap();
    assert!(matches!(second.try_lock(), Err(TryLockError::WouldBlock)));
    drop(first);
    // A child that another test has just forked may have it for a moment.
    wait_until("it is free", || second.try_lock().is_ok());
}
