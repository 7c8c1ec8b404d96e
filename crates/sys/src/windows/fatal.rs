//! What saying last words takes on Windows.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;

use windows_sys::Win32::Foundation::EXCEPTION_IN_PAGE_ERROR;
use windows_sys::Win32::System::Diagnostics::Debug::{
    EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS, SetUnhandledExceptionFilter,
};
use windows_sys::Win32::System::Threading::ExitProcess;

use crate::last_words::{Cause, say};

/// A mapped file cannot be cut short here, but its disk or share can go away.
pub(crate) fn on_lost_file() {
    // SAFETY: the filter is a function of this program.
    unsafe { SetUnhandledExceptionFilter(Some(on_exception)) };
}

unsafe extern "system" fn on_exception(exception: *const EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes valid pointers.
    if unsafe { (*(*exception).ExceptionRecord).ExceptionCode } == EXCEPTION_IN_PAGE_ERROR {
        say(Cause::LostFile);
    }
    EXCEPTION_CONTINUE_SEARCH
}

pub(crate) fn exit_at_once(code: i32) -> ! {
    // SAFETY: it takes an integer.
    unsafe { ExitProcess(code as u32) }
}

pub(crate) fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}
