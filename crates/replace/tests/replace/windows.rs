//! The Windows adapter's own facts.

use std::fs;

use firsthand_replace::Reason::*;
use firsthand_replace::adapter::{Adapter, Host};

use crate::support::{NEW, OLD, Scene, TARGET, assert_stopped, is_call};

#[test]
fn a_file_that_inherits_its_dacl_is_refused() {
    let scene = Scene::new();
    fs::remove_file(scene.at(TARGET)).and_then(|()| fs::write(scene.at(TARGET), OLD)).unwrap();
    assert_stopped(&scene.replace(&scene.native()), MetadataPreconditionFailed, "inherits from its folder");
    scene.assert_untouched();
}

#[test]
fn the_host_is_ntfs_and_has_a_whole_sid_as_its_default_owner() {
    let scene = Scene::new();
    let host = scene.native().host(&scene.native().open_folder("").unwrap()).unwrap();
    let Host::Windows { file_system, default_owner: sid } = host else { panic!("{host:?}") };
    assert_eq!((file_system.as_str(), sid[0], sid.len()), ("NTFS", 1, 8 + 4 * usize::from(sid[1])));
}

#[test]
fn another_case_does_not_reach_the_file() {
    let scene = Scene::new();
    for path in ["src/APP.txt", "SRC/app.txt"] {
        assert_stopped(&scene.replace_path(path), ContainmentViolation, "another spelling of src/app.txt");
    }
    scene.assert_untouched();
}

#[test]
fn no_folder_on_the_way_can_be_moved_in_mid_run() {
    let scene = Scene::new();
    scene.put("a/b/c", OLD);
    let folder = scene.native().open_folder("a/b").unwrap();
    assert!(["a", "a/b"].iter().all(|path| fs::rename(scene.at(path), scene.at("moved")).is_err()));
    drop(folder);
    fs::rename(scene.at("a"), scene.at("moved")).unwrap();
}

#[test]
fn a_program_that_shares_no_deletion_makes_the_swap_refused() {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARE_READ_AND_WRITE: u32 = 3;
    let scene = Scene::new();
    let holder = fs::File::options().read(true).share_mode(SHARE_READ_AND_WRITE).open(scene.at(TARGET)).unwrap();
    let probe = scene.probe();
    assert_stopped(&scene.replace(&probe), ReplacementRefused, "the swap failed");
    assert!(is_call(&probe.calls(), "remove", 1));
    scene.assert_untouched();
    drop(holder);
    assert_eq!((scene.replace(&probe).reason(), scene.read(TARGET).as_str()), (None, NEW));
}
