//! A file's owner, mode, flags and extended attributes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::buffer::spare_capacity;
use rustix::fs::{self, IFlags, Mode, XattrFlags};
use rustix::io::Errno;

use crate::swap::Posix;

pub(super) const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);
const ACL: &[u8] = b"system.posix_acl_access";
/// The kernel's limit on a value, and on the list of names.
const MAX_ATTRIBUTE_BYTES: usize = 1 << 16;
/// The `chattr` letters s, u, c, S, i, a, d, A, m, V, C and x.
const USER_FLAGS: u32 = 0xff | 0x400 | 0x10_0000 | 0x80_0000 | 0x200_0000;

pub(super) fn read(file: &File) -> io::Result<Posix> {
    let metadata = file.metadata()?;
    Ok(Posix {
        owner: metadata.uid(),
        group: metadata.gid(),
        mode: metadata.mode() & !libc::S_IFMT,
        flags: flags(file)? & USER_FLAGS,
        attributes: attributes(file)?,
    })
}

fn flags(file: &File) -> Result<u32, Errno> {
    match fs::ioctl_getflags(file) {
        Err(Errno::NOTTY | Errno::NOTSUP | Errno::NOSYS | Errno::INVAL) => Ok(0),
        flags => flags.map(|flags| flags.bits()),
    }
}

fn attributes(file: &File) -> Result<BTreeMap<Vec<u8>, Vec<u8>>, Errno> {
    let mut names = Vec::with_capacity(MAX_ATTRIBUTE_BYTES);
    match fs::flistxattr(file, spare_capacity(&mut names)) {
        Ok(_) | Err(Errno::NOTSUP) => {}
        Err(error) => return Err(error),
    }
    let attribute = |name: &[u8]| {
        let mut value = Vec::with_capacity(MAX_ATTRIBUTE_BYTES);
        fs::fgetxattr(file, name, spare_capacity(&mut value))?;
        value.shrink_to_fit();
        Ok((name.to_vec(), value))
    };
    names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(attribute).collect()
}

/// Changes only what differs, since even an idle change can need a privilege. The file stays private
/// until its owner and group are right and any inherited ACL is gone.
pub(super) fn reproduce(file: &File, wanted: &Posix) -> io::Result<()> {
    let found = read(file)?;
    if found.mode != PRIVATE.bits() {
        // The umask took away the permission that writing an attribute needs.
        fs::fchmod(file, PRIVATE)?;
    }
    if found.flags != wanted.flags {
        fs::ioctl_setflags(file, IFlags::from_bits_retain(flags(file)? & !USER_FLAGS | wanted.flags))?;
    }
    if (found.owner, found.group) != (wanted.owner, wanted.group) {
        fchown(file, Some(wanted.owner), Some(wanted.group))?;
    }
    for name in found.attributes.keys().filter(|&name| !wanted.attributes.contains_key(name)) {
        fs::fremovexattr(file, name.as_slice())?;
    }
    let differing = wanted.attributes.iter().filter(|&(name, value)| found.attributes.get(name) != Some(value));
    let (acl, others): (Vec<_>, Vec<_>) = differing.partition(|(name, _)| *name == ACL);
    for (name, value) in others.into_iter().chain(acl) {
        fs::fsetxattr(file, name.as_slice(), value, XattrFlags::empty())?;
    }
    Ok(fs::fchmod(file, Mode::from_bits_retain(wanted.mode))?)
}
