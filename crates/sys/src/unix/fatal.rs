//! What saying last words takes on Unix.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::fd::AsFd;
use std::{io, mem, ptr};

use crate::last_words::{Cause, say};

pub(crate) fn on_lost_file() {
    // SAFETY: zeroes are an action with no flags and an empty mask, and the handler has the type that the flag asks for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_bus_error as extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void) as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
    }
}

extern "C" fn on_bus_error(signal: c_int, information: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid pointer.
    if unsafe { (*information).si_code } == libc::BUS_ADRERR {
        say(Cause::LostFile);
    }
    // SAFETY: both calls take integers. The signal then has its usual effect.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

pub(crate) fn exit_at_once(code: i32) -> ! {
    // SAFETY: it runs nothing of ours.
    unsafe { libc::_exit(code) }
}

pub(crate) fn duplicate(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}
