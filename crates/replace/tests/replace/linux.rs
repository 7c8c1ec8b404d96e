//! Links, special files and metadata on Linux, as whoever runs the tests and as an ordinary user.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::{io, thread};

use firsthand_replace::Reason::*;
use firsthand_replace::adapter::{Posix, Security};
use firsthand_replace::{Outcome, leftovers};
use rustix::fs::{CWD, IFlags, Mode, XattrFlags, getxattr, ioctl_getflags, ioctl_setflags, listxattr, setxattr};
use rustix::process::{Gid, Uid, geteuid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

use crate::leftovers::SPARE;
use crate::meddling::before_every_call;
use crate::probe::Probe;
use crate::support::{OLD, Scene, TARGET, assert_stopped, is_call};

const ACL: &str = "system.posix_acl_access";
const SECOND_GROUP: u32 = 4243;

/// On Linux each thread has its own user.
fn as_ordinary_user(test: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(|| {
            if geteuid().is_root() {
                let (user, group) = (Uid::from_raw(4241), Gid::from_raw(4242));
                set_thread_groups(&[Gid::from_raw(SECOND_GROUP)]).unwrap();
                set_thread_res_gid(group, group, group).and_then(|()| set_thread_res_uid(user, user, user)).unwrap();
            }
            test();
        });
    });
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// The owner, one more user, the group, the mask and the others, each with its permission bits.
fn set_acl(path: &Path, name: &str, permissions: [u16; 5]) {
    let entries =
        [(1_u16, u32::MAX), (2, 4250), (4, u32::MAX), (0x10, u32::MAX), (0x20, u32::MAX)].into_iter().zip(permissions);
    let entries =
        entries.flat_map(|((tag, id), bits)| [&tag.to_le_bytes()[..], &bits.to_le_bytes(), &id.to_le_bytes()].concat());
    setxattr(path, name, &[2, 0, 0, 0].into_iter().chain(entries).collect::<Vec<_>>(), XattrFlags::empty()).unwrap();
}

fn metadata(path: &Path) -> (u32, u32, u32, bool, BTreeMap<Vec<u8>, Vec<u8>>) {
    let (mut names, mut value, status) = ([0; 4096], [0; 4096], fs::metadata(path).unwrap());
    let length = listxattr(path, &mut names).unwrap();
    let attributes = names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(|name| {
        let length = getxattr(path, name, &mut value).unwrap();
        (name.to_vec(), value[..length].to_vec())
    });
    let is_nodump = ioctl_getflags(File::open(path).unwrap()).unwrap().contains(IFlags::NODUMP);
    (status.uid(), status.gid(), status.mode(), is_nodump, attributes.collect())
}

fn add_nodump(path: &Path) {
    let file = File::open(path).unwrap();
    ioctl_setflags(&file, ioctl_getflags(&file).unwrap() | IFlags::NODUMP).unwrap();
}

#[test]
fn owner_group_mode_acl_attributes_and_flags_come_out_equal() {
    let targets: [fn(&Path); 5] = [
        |_| {},
        |path| chmod(path, 0o1751),
        |path| set_acl(path, ACL, [6, 6, 4, 6, 0]),
        |path| {
            set_acl(path, ACL, [7, 0, 5, 4, 4]);
            for (name, value) in [("user.origin", &b"\0\xff"[..]), ("user.empty", b""), ("user.large", &[7; 2000])] {
                setxattr(path, name, value, XattrFlags::empty()).unwrap();
            }
            add_nodump(path);
        },
        |path| {
            let other_group = rustix::process::getgroups().unwrap().last().map(|group| group.as_raw());
            let (owner, group) = if geteuid().is_root() { (Some(4244), Some(4245)) } else { (None, other_group) };
            chown(path, owner, group).unwrap();
            chmod(path, 0o640);
        },
    ];
    let folders: [fn(&Path); 4] = [
        |_| {},
        |path| set_acl(path, "system.posix_acl_default", [7, 7, 7, 7, 5]),
        |path| set_acl(path, "system.posix_acl_default", [4, 7, 0, 7, 0]),
        |path| {
            chmod(path, 0o2775);
            add_nodump(path);
        },
    ];
    let test = || {
        for (dress_target, dress_folder) in
            targets.iter().flat_map(|target| folders.iter().map(move |folder| (target, folder)))
        {
            let scene = Scene::new();
            dress_target(&scene.at(TARGET));
            dress_folder(&scene.at("src"));
            let before = metadata(&scene.at(TARGET));
            scene.assert_replaced(&scene.replace(&scene.native()));
            assert_eq!(metadata(&scene.at(TARGET)), before);
        }
    };
    test();
    as_ordinary_user(test);
}

#[test]
fn the_sibling_is_never_open_to_more_users_than_the_target() {
    let scene = Scene::new();
    set_acl(&scene.at("src"), "system.posix_acl_default", [7, 7, 7, 7, 7]);
    let mut probe = scene.probe();
    probe.before = Box::new(|_, ok| {
        assert!(scene.litter().iter().all(|path| fs::metadata(scene.at(path)).unwrap().mode() & 0o77 == 0));
        ok
    });
    scene.assert_replaced(&scene.replace(&probe));
}

type Change = fn(&mut Posix);

/// The first `security` is the target's, the second the sibling's, the third the target's again, the
/// fourth the new target's and the fifth the backup's.
fn reporting<'a>(scene: &Scene, nth: usize, change: Change) -> Probe<'a> {
    let mut probe = scene.probe();
    probe.security = Box::new(move |calls, mut security| {
        if let (Security::Posix(posix), true) = (&mut security, is_call(calls, "security", nth)) {
            change(posix);
        }
        security
    });
    probe
}

fn add_attribute(posix: &mut Posix, name: &str) {
    posix.attributes.insert(name.into(), vec![1]);
}

#[test]
fn what_new_bytes_cannot_or_must_not_have_is_refused() {
    for mode in [0o4755, 0o2755] {
        let scene = Scene::new();
        chmod(&scene.at(TARGET), mode);
        assert_stopped(&scene.replace(&scene.native()), MetadataPreconditionFailed, "set-id");
    }
    let rows: [(Change, &str); 7] = [
        (|posix| add_attribute(posix, "security.capability"), "capabilities"),
        (|posix| add_attribute(posix, "security.ima"), "integrity"),
        (|posix| add_attribute(posix, "security.evm"), "integrity"),
        (|posix| posix.flags = IFlags::IMMUTABLE.bits(), "immutable"),
        (|posix| posix.flags = IFlags::APPEND.bits(), "append-only"),
        (|posix| posix.owner += 1, "run it as the file's owner"),
        (|posix| posix.group = 4299, "Operation not permitted"),
    ];
    as_ordinary_user(|| {
        for (change, says) in rows {
            let scene = Scene::new();
            assert_stopped(&scene.replace(&reporting(&scene, 1, change)), MetadataPreconditionFailed, says);
            scene.assert_untouched();
        }
    });
}

#[test]
fn metadata_that_differs_at_any_look_is_named() {
    let rows: [(Change, &str); 6] = [
        (|posix| posix.owner += 1, "owner"),
        (|posix| posix.group += 1, "group"),
        (|posix| posix.mode |= 0o020, "mode"),
        (|posix| add_attribute(posix, ACL), "ACL"),
        (|posix| add_attribute(posix, "user.a"), "extended attributes"),
        (|posix| posix.flags ^= IFlags::NODUMP.bits(), "flags"),
    ];
    for (change, part) in rows {
        for (nth, reason, says) in [
            (2, MetadataPreconditionFailed, format!("did not take the target's {part}")),
            (3, TargetObservationUnstable, "no longer the file".to_owned()),
            (4, MetadataPreservationFailed, format!("differs in its {part}")),
            (5, PostVerificationFailed, "no longer the file".to_owned()),
        ] {
            let scene = Scene::new();
            let record = scene.replace(&reporting(&scene, nth, change));
            assert_stopped(&record, reason, &says);
            if nth > 3 { assert_eq!(scene.backup(&record), OLD) } else { scene.assert_untouched() }
        }
    }
}

#[test]
fn what_an_ordinary_user_may_not_read_or_write_has_its_reason() {
    as_ordinary_user(|| {
        for (path, mode, reason, says) in [
            (TARGET, 0o200, TargetReadFailed, "a user who may read"),
            ("src", 0o300, TargetReadFailed, "cannot open src: Permission denied"),
            ("src", 0o500, TempCreationFailed, "may write to the target's folder"),
        ] {
            let scene = Scene::new();
            chmod(&scene.at(path), mode);
            assert_stopped(&scene.replace(&scene.native()), reason, says);
            chmod(&scene.at(path), 0o700);
            scene.assert_untouched();
        }
    });
}

#[test]
fn a_folder_that_cannot_be_searched_is_never_taken_for_empty() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        chmod(&scene.at("src"), 0o300);
        let search = || leftovers(&scene.native(), scene.root.path(), 9);
        assert!(search().unwrap_err().detail().contains("could not search the folder src"));
        scene.put(SPARE, "");
        assert_eq!(search().unwrap().scope.folders_unreadable, ["src"]);
        chmod(&scene.at("src"), 0o700);
    });
}

#[test]
fn an_input_or_output_error_of_the_swap_is_no_refusal() {
    let scene = Scene::new();
    let probe = scene.probe().before_first("swap", || Err(io::Error::from(rustix::io::Errno::IO)));
    assert_stopped(&scene.replace(&probe), ReplacementOutcomeUnknown, "Input/output error");
}

#[test]
fn links_and_special_files_are_refused_without_being_followed_or_opened() {
    let scene = Scene::new();
    for (destination, link) in [(TARGET, "file"), ("src", "folder"), ("nothing", "dangling"), ("cycle", "cycle")] {
        symlink(destination, scene.at(link)).unwrap();
    }
    for path in ["file", "folder", "folder/app.txt", "dangling", "dangling/a", "cycle/a/b"] {
        assert_stopped(&scene.replace_path(path), ContainmentViolation, "is a link");
    }
    rustix::fs::mkfifoat(CWD, scene.at("pipe"), Mode::RWXU).unwrap();
    let _socket = UnixListener::bind(scene.at("socket")).unwrap();
    for path in ["pipe", "socket"] {
        assert_stopped(&scene.replace_path(path), TargetNotRegularFile, "pipe, socket or device");
    }
    assert_eq!(scene.replace_path("pipe/a").reason(), Some(TargetMissing));
    scene.assert_untouched();
}

#[test]
fn a_link_swapped_in_before_the_swap_is_never_followed_or_verified() {
    let outside = Scene::new();
    for path in ["src", TARGET] {
        let swap_in = |scene: &Scene| {
            fs::rename(scene.at(path), scene.at("moved"))
                .and_then(|()| symlink(outside.at(path), scene.at(path)))
                .unwrap();
        };
        before_every_call(swap_in, |_, record, done| {
            assert!(record.outcome() != Outcome::ReplacementVerified || done.contains(&"sync_folder"), "{done:?}");
            outside.assert_untouched();
        });
    }
}
