//! The rules for Windows, on any system, with facts that Wine does not model.

use std::io;

use firsthand_replace::Reason::*;
use firsthand_replace::Replacement;
use firsthand_replace::adapter::{Host, Security};

use crate::probe::Probe;
use crate::support::{NEW, OLD, Scene, TARGET, assert_stopped, by_path, is_call, policy};

const PRESENT: u16 = 0x0004;
const AUTO_INHERITED: u16 = 0x0400;
const PROTECTED: u16 = 0x1000;
const SELF_RELATIVE: u16 = 0x8000;
/// S-1-5-32-544 and S-1-5-32-545.
const ADMINISTRATORS: [u8; 16] = [1, 2, 0, 0, 0, 0, 0, 5, 32, 0, 0, 0, 32, 2, 0, 0];
const USERS: [u8; 16] = [1, 2, 0, 0, 0, 0, 0, 5, 32, 0, 0, 0, 33, 2, 0, 0];

#[derive(Clone)]
struct Descriptor {
    control: u16,
    owner: [u8; 16],
    revision: u8,
    /// `None` is a NULL DACL.
    entries: Option<Vec<Vec<u8>>>,
    slack: Vec<u8>,
    /// Bytes to set in the result.
    damage: Vec<(usize, u8)>,
}

type Change = fn(&mut Descriptor);

fn entry(kind: u8, sid: &[u8], extra: &[u8]) -> Vec<u8> {
    let size = (8 + sid.len() + extra.len()) as u16;
    [&[kind, 0][..], &size.to_le_bytes(), &0x1f_01ff_u32.to_le_bytes(), sid, extra].concat()
}

impl Descriptor {
    /// The second entry is a conditional one, of over 255 bytes.
    fn eligible(change: Change) -> Self {
        let entries = Some(vec![entry(0, &ADMINISTRATORS, &[]), entry(9, &USERS, &[7; 300])]);
        let control = PRESENT | PROTECTED;
        let mut descriptor =
            Self { control, owner: ADMINISTRATORS, revision: 2, entries, slack: vec![], damage: vec![] };
        change(&mut descriptor);
        descriptor
    }

    fn entries(&mut self) -> &mut Vec<Vec<u8>> {
        self.entries.as_mut().unwrap()
    }

    /// The header takes 20 bytes, the owner 16, and the DACL's header 8.
    fn security(&self) -> Security {
        let offsets = [20_u32, 0, 0, if self.entries.is_some() { 36 } else { 0 }].map(u32::to_le_bytes).concat();
        let mut bytes = [&[1, 0][..], &(self.control | SELF_RELATIVE).to_le_bytes(), &offsets, &self.owner].concat();
        if let Some(entries) = &self.entries {
            let body = [entries.concat(), self.slack.clone()].concat();
            let header = [self.revision.into(), 8 + body.len() as u16, entries.len() as u16, 0];
            bytes.extend(header.map(u16::to_le_bytes).concat().into_iter().chain(body));
        }
        self.damage.iter().for_each(|&(at, byte)| bytes[at] = byte);
        Security::Windows(bytes)
    }
}

/// The target is `before` until the swap and `after` from then on. The sibling has a DACL of its own.
fn windows<'a>(scene: &Scene, before: Change, after: Change) -> Probe<'a> {
    let mut probe = scene.probe();
    probe.host = Some(Host::Windows { file_system: "NTFS".into(), default_owner: ADMINISTRATORS.into() });
    probe.security = Box::new(move |calls, _| match calls.iter().filter(|&&call| call == "security").count() {
        2 => Descriptor::eligible(|sibling| sibling.entries().truncate(1)).security(),
        4 => Descriptor::eligible(after).security(),
        _ => Descriptor::eligible(before).security(),
    });
    probe
}

fn assert_no_sibling_was_made(scene: &Scene, probe: &Probe, record: &Replacement) {
    assert!(!probe.calls().contains(&"create") && record.particulars.platform_profile == "windows");
    scene.assert_untouched();
}

#[test]
fn a_target_needs_a_protected_dacl_and_the_tokens_default_owner() {
    let rows: [(Change, &str); 10] = [
        (|target| target.control = PROTECTED, "no DACL"),
        (|target| target.entries = None, "a NULL one"),
        (|target| target.control = PRESENT | AUTO_INHERITED, "inherits from its folder"),
        (|target| target.owner = USERS, "another owner"),
        (|target| target.damage = vec![(4, 0)], "cannot be understood"),
        (|target| target.damage = vec![(17, 9)], "cannot be understood"),
        (|target| target.damage = vec![(39, 9)], "cannot be understood"),
        (|target| target.damage = vec![(40, 3)], "cannot be understood"),
        (|target| target.damage = vec![(40, 1), (46, 3)], "cannot be understood"),
        (|target| target.damage = vec![(71, 9)], "cannot be understood"),
    ];
    for (change, says) in rows {
        let scene = Scene::new();
        let probe = windows(&scene, change, change);
        let record = scene.replace(&probe);
        assert_stopped(&record, MetadataPreconditionFailed, says);
        assert_no_sibling_was_made(&scene, &probe, &record);
    }
}

#[test]
fn only_slack_and_an_auto_inherited_bit_that_turns_on_may_differ_afterwards() {
    let rows: [(Change, Change); 5] = [
        (|_| {}, |_| {}),
        (|before| before.entries().clear(), |after| after.entries().clear()),
        (|before| before.slack = vec![1; 8], |after| after.slack = vec![2; 40]),
        (|_| {}, |after| after.control |= AUTO_INHERITED),
        (|before| before.control |= AUTO_INHERITED, |after| after.control |= AUTO_INHERITED),
    ];
    for (before, after) in rows {
        let scene = Scene::new();
        let record = scene.replace(&windows(&scene, before, after));
        scene.assert_replaced(&record);
        assert_eq!(serde_json::to_value(record).unwrap()["execution"]["scope"]["metadata_compared"][1], "DACL");
    }
}

#[test]
fn any_other_difference_afterwards_keeps_the_backup() {
    let rows: [(Change, Change, &str); 10] = [
        (|_| {}, |after| after.owner[15] = 1, "owner"),
        (|before| before.control |= AUTO_INHERITED, |_| {}, "DACL"),
        (|_| {}, |after| after.control = PRESENT | AUTO_INHERITED, "DACL"),
        (|_| {}, |after| after.control = PROTECTED, "DACL"),
        (|before| before.entries().clear(), |after| after.entries = None, "DACL"),
        (|_| {}, |after| after.revision = 4, "DACL"),
        (|_| {}, |after| after.entries().reverse(), "DACL"),
        (|_| {}, |after| after.entries().truncate(1), "DACL"),
        (|_| {}, |after| *after.entries()[1].last_mut().unwrap() = 8, "DACL"),
        (|_| {}, |after| after.damage = vec![(40, 3)], "security descriptor"),
    ];
    for (before, after, part) in rows {
        let scene = Scene::new();
        let record = scene.replace(&windows(&scene, before, after));
        assert_stopped(&record, MetadataPreservationFailed, &format!("differs in its {part}"));
        assert_eq!([scene.read(TARGET), scene.backup(&record)], [NEW, OLD]);
    }
}

#[test]
fn a_sibling_with_another_owner_is_not_swapped_in() {
    let scene = Scene::new();
    let mut probe = windows(&scene, |_| {}, |_| {});
    probe.security = Box::new(|calls, _| {
        Descriptor::eligible(if is_call(calls, "security", 2) { |sibling| sibling.owner = USERS } else { |_| {} })
            .security()
    });
    assert_stopped(&scene.replace(&probe), MetadataPreconditionFailed, "did not take the target's owner");
    scene.assert_untouched();
}

#[test]
fn only_ntfs_is_supported() {
    let scene = Scene::new();
    let mut probe = windows(&scene, |_| {}, |_| {});
    probe.host = Some(Host::Windows { file_system: "ReFS".into(), default_owner: ADMINISTRATORS.into() });
    let record = scene.replace(&probe);
    assert_stopped(&record, PlatformUnsupported, "on ReFS");
    assert_no_sibling_was_made(&scene, &probe, &record);
}

#[test]
fn a_failed_swap_is_refused_only_where_that_is_promised() {
    let refused = [1175, 1176, 5, 32].map(|code| (code, ReplacementRefused));
    for (code, reason) in refused.into_iter().chain([1177, 1117, 0, 13].map(|code| (code, ReplacementOutcomeUnknown))) {
        let scene = Scene::new();
        let probe = windows(&scene, |_| {}, |_| {}).before_first("swap", || Err(io::Error::from_raw_os_error(code)));
        let record = scene.replace(&probe);
        assert_eq!(
            (record.reason(), scene.litter().is_empty()),
            (Some(reason), reason == ReplacementRefused),
            "{code}"
        );
    }
}

#[test]
fn a_name_that_windows_reads_as_something_else_is_never_opened() {
    let scene = Scene::new();
    let reason =
        |path: &str| scene.ask(&windows(&scene, |_| {}, |_| {}), &policy(), &by_path(path), NEW.as_bytes()).reason();
    let devices = ["NUL", "src/con.txt", "aux/a", "prn .a.b", "Com1", "lpt9.log", "COM²", "CONOUT$"];
    let others = ["src/app.txt:stream", "C:/a", r"src\app.txt", r"\\?\a", "src/app.txt.", "src /app.txt", "a*", "a\tb"];
    for path in devices.into_iter().chain(others) {
        assert_eq!(reason(path), Some(ContainmentViolation), "{path}");
    }
    for path in ["com", "com10", "comb", "console", "a.nul", " a"] {
        assert_eq!(reason(path), Some(TargetMissing), "{path}");
    }
}
