//! Extended ACLs, which a file's mode says nothing about.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::ptr;

const ACL_TYPE_EXTENDED: c_int = 0x100;

unsafe extern "C" {
    fn acl_get_fd_np(file: c_int, kind: c_int) -> *mut c_void;
    fn acl_to_text(acl: *mut c_void, length: *mut isize) -> *mut c_char;
    fn acl_free(allocation: *mut c_void) -> c_int;
}

/// Whether any entry allows anything.
pub(crate) fn grants_beyond_mode(file: &File) -> io::Result<bool> {
    // SAFETY: the file is open, the length is optional, and each result is freed once, after its last use.
    unsafe {
        let acl = acl_get_fd_np(file.as_raw_fd(), ACL_TYPE_EXTENDED);
        if acl.is_null() {
            let error = io::Error::last_os_error();
            let has_none = error.kind() == ErrorKind::NotFound || error.raw_os_error() == Some(libc::ENOTSUP);
            return if has_none { Ok(false) } else { Err(error) };
        }
        let text = acl_to_text(acl, ptr::null_mut());
        acl_free(acl);
        if text.is_null() {
            return Err(io::Error::other("its ACL cannot be read"));
        }
        let allows = CStr::from_ptr(text).to_string_lossy().contains(":allow");
        acl_free(text.cast());
        Ok(allows)
    }
}
