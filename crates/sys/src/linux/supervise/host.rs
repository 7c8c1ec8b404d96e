//! Who runs a command, and on what.

use std::ffi::CStr;
use std::mem;

pub fn effective_user() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// Such as `Linux-6.8.0-x86_64`.
pub fn platform() -> String {
    // SAFETY: the struct is arrays of bytes, and `uname` writes only within it.
    let names = unsafe {
        let mut names: libc::utsname = mem::zeroed();
        libc::uname(&mut names);
        names
    };
    let text = |field: [libc::c_char; 65]| {
        CStr::from_bytes_until_nul(&field.map(|byte| byte as u8)).unwrap_or_default().to_string_lossy().into_owned()
    };
    [names.sysname, names.release, names.machine].map(text).join("-")
}
