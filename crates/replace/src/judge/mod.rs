//! What each platform's facts mean. Every function here is pure.

mod descriptor;

use self::descriptor::Descriptor;
use crate::Reason::{self, PlatformUnsupported, ReplacementOutcomeUnknown, ReplacementRefused};
use crate::adapter::{Host, Platform, Posix, Security, Status};
use crate::stop::{Step, require};

const POSIX_PARTS: [&str; 6] = ["owner", "group", "mode", "ACL", "extended attributes", "flags"];
const WINDOWS_PARTS: [&str; 2] = ["owner", "DACL"];
const POSIX_ACL: &[u8] = b"system.posix_acl_access";

pub(crate) fn supported(host: &Host) -> Step<()> {
    match host {
        Host::Linux => Ok(()),
        Host::Windows { file_system, .. } => {
            require(file_system == "NTFS", PlatformUnsupported, format!("the target is on {file_system}, not NTFS"))
        }
    }
}

/// Why a new file could not stand in for the target, as the rest of a sentence about it.
pub(crate) fn obstacle(status: &Status, security: &Security, host: &Host) -> Option<&'static str> {
    match security {
        _ if status.links > 1 => Some("has other hard links, which would keep the old bytes"),
        _ if status.is_read_only => Some("is read-only"),
        Security::Posix(posix) => posix_obstacle(posix),
        Security::Windows(bytes) => match (Descriptor::parse(bytes), host) {
            (Some(descriptor), Host::Windows { default_owner, .. }) => descriptor.obstacle(default_owner),
            _ => Some("has a security descriptor that cannot be understood"),
        },
    }
}

fn posix_obstacle(posix: &Posix) -> Option<&'static str> {
    const SET_ID: u32 = 0o6000;
    /// Immutable, append-only and fs-verity.
    const SEALED: u32 = 0x10_0030;
    let has = |name: &str| posix.attributes.contains_key(name.as_bytes());
    if posix.mode & SET_ID != 0 || has("security.capability") {
        Some("is set-id or has capabilities, which new bytes must not inherit")
    } else if posix.flags & SEALED != 0 {
        Some("is immutable, append-only or sealed by fs-verity")
    } else if has("security.ima") || has("security.evm") {
        Some("has an integrity attribute that holds only for its old bytes")
    } else {
        None
    }
}

/// The parts that [`difference`] looks at.
pub(crate) fn compared(security: &Security) -> Vec<String> {
    let parts: &[&str] = match security {
        Security::Posix(_) => &POSIX_PARTS,
        Security::Windows(_) => &WINDOWS_PARTS,
    };
    parts.iter().map(ToString::to_string).collect()
}

/// The first part that was not preserved.
pub(crate) fn difference(before: &Security, after: &Security) -> Option<&'static str> {
    let first = |parts: &[&'static str], are_equal: &[bool]| Some(parts[are_equal.iter().position(|equal| !equal)?]);
    match (before, after) {
        (Security::Posix(a), Security::Posix(b)) => {
            let is_acl_equal = a.attributes.get(POSIX_ACL) == b.attributes.get(POSIX_ACL);
            let (are_attributes_equal, are_flags_equal) = (a.attributes == b.attributes, a.flags == b.flags);
            let are_equal = [
                a.owner == b.owner,
                a.group == b.group,
                a.mode == b.mode,
                is_acl_equal,
                are_attributes_equal,
                are_flags_equal,
            ];
            first(&POSIX_PARTS, &are_equal)
        }
        _ => match (descriptor_of(before), descriptor_of(after)) {
            (Some(a), Some(b)) => first(&WINDOWS_PARTS, &[a.owner == b.owner, a.dacl_survives_in(&b)]),
            _ => Some("security descriptor"),
        },
    }
}

/// Like [`difference`], before the swap. On Windows it is the swap that carries the DACL over.
pub(crate) fn sibling_difference(target: &Security, sibling: &Security) -> Option<&'static str> {
    difference(target, sibling).filter(|&part| part != "DACL")
}

fn descriptor_of(security: &Security) -> Option<Descriptor<'_>> {
    match security {
        Security::Windows(bytes) => Descriptor::parse(bytes),
        Security::Posix(_) => None,
    }
}

/// A swap counts as refused only where the system promises that both files kept their names.
pub(crate) fn failed_swap(platform: Platform, code: Option<i32>) -> Reason {
    let promised: &[i32] = match platform {
        // What rename(2) lists for an exchange. EIO is not there, and POSIX promises nothing after it.
        // EPERM, ENOENT, ENOMEM, EACCES, EBUSY, EXDEV, EINVAL, ENOSPC, EROFS, ENOSYS, EOPNOTSUPP, EDQUOT.
        Platform::Linux => &[1, 2, 12, 13, 16, 18, 22, 28, 30, 38, 95, 122],
        // 1175 and 1176 are promised by name. The promise for "any other error" is relied on only for those
        // that come of opening the files: not found, denied, write-protected, in use, locked, bad parameter.
        Platform::Windows => &[1175, 1176, 2, 3, 5, 19, 32, 33, 87],
    };
    if code.is_some_and(|code| promised.contains(&code)) { ReplacementRefused } else { ReplacementOutcomeUnknown }
}
