//! Who runs a command, and on what.

use std::{env, mem};

pub(crate) fn effective_user() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

pub fn is_superuser() -> bool {
    effective_user() == 0
}

/// As the environment has it.
pub fn login_name() -> Option<String> {
    env::var("USER").or_else(|_| env::var("LOGNAME")).ok()
}

/// Such as `Linux-6.8.0-x86_64`.
pub fn platform() -> String {
    let names = system_names();
    [names.sysname, names.release, names.machine].map(|field| text(&field)).join("-")
}

pub(crate) fn system_names() -> libc::utsname {
    // SAFETY: the struct is arrays of bytes, and `uname` writes only within it.
    unsafe {
        let mut names: libc::utsname = mem::zeroed();
        libc::uname(&mut names);
        names
    }
}

/// Up to the first NUL.
pub(crate) fn text(field: &[libc::c_char]) -> String {
    let bytes: Vec<_> = field.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
