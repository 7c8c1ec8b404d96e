//! How a process was started, from the `RTL_USER_PROCESS_PARAMETERS` in its memory.

use std::ffi::OsString;
use std::fs::File;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::{env, io, slice};

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::System::Threading::{PROCESS_NAME_WIN32, QueryFullProcessImageNameW};
use windows_sys::Win32::UI::Shell::CommandLineToArgvW;

use super::calls::succeeded;
use super::{Process, identity};

/// The offset of the parameters in the PEB, and then offsets in them.
const PARAMETERS: u64 = 0x20;
const CURRENT_DIRECTORY: u64 = 0x38;
const COMMAND_LINE: u64 = 0x70;
const ENVIRONMENT: u64 = 0x80;
const ENVIRONMENT_SIZE: u64 = 0x3f0;
const MAX_ENVIRONMENT_BYTES: u64 = 16 << 20;

impl Process {
    fn word(&self, base: u64, offset: u64) -> Option<u64> {
        let mut word = [0; 8];
        self.read(base.checked_add(offset)?, &mut word).ok().map(|()| u64::from_le_bytes(word))
    }

    fn parameter(&self, offset: u64) -> Option<u64> {
        let environment_block = identity::basic_information(&self.handle).ok()?.PebBaseAddress as u64;
        self.word(self.word(environment_block, PARAMETERS)?, offset)
    }

    fn units(&self, address: u64, length_in_bytes: u64) -> Option<Vec<u16>> {
        let mut bytes = vec![0; length_in_bytes as usize];
        self.read(address, &mut bytes).ok()?;
        Some(bytes.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)).collect())
    }

    /// A `UNICODE_STRING` is two lengths, padding and a pointer.
    fn string(&self, offset: u64) -> Vec<u16> {
        let read = || self.units(self.parameter(offset + 8)?, self.parameter(offset)? & 0xffff);
        read().unwrap_or_default()
    }

    pub fn arguments(&self) -> Vec<String> {
        let (mut line, mut count) = (self.string(COMMAND_LINE), 0);
        // For an empty line, the call would give our own program.
        if line.first().is_none_or(|&unit| unit == 0) {
            return Vec::new();
        }
        line.push(0);
        // SAFETY: the line ends in a zero. The result is null, or `count` strings that each end in a zero,
        // in one block that is freed after they are copied.
        unsafe {
            let list = CommandLineToArgvW(line.as_ptr(), &mut count);
            if list.is_null() {
                return Vec::new();
            }
            let copy = |&text: &*mut u16| {
                String::from_utf16_lossy(slice::from_raw_parts(
                    text,
                    (0..).take_while(|&at| *text.add(at) != 0).count(),
                ))
            };
            let arguments = slice::from_raw_parts(list, count as usize).iter().map(copy).collect();
            LocalFree(list.cast());
            arguments
        }
    }

    pub(crate) fn environment(&self) -> Vec<String> {
        let read =
            || self.units(self.parameter(ENVIRONMENT)?, self.parameter(ENVIRONMENT_SIZE)?.min(MAX_ENVIRONMENT_BYTES));
        let units = read().unwrap_or_default();
        units.split(|&unit| unit == 0).take_while(|entry| !entry.is_empty()).map(String::from_utf16_lossy).collect()
    }

    /// Its working directory, or else an empty path.
    pub fn folder(&self) -> PathBuf {
        OsString::from_wide(&self.string(CURRENT_DIRECTORY)).into()
    }

    pub fn executable(&self) -> io::Result<File> {
        let (mut path, mut length) = (vec![0; 1 << 15], 1 << 15);
        // SAFETY: the handle is open, and the buffer has the length that is given.
        succeeded(unsafe {
            QueryFullProcessImageNameW(self.handle.as_raw_handle(), PROCESS_NAME_WIN32, path.as_mut_ptr(), &mut length)
        })?;
        File::open(OsString::from_wide(&path[..length as usize]))
    }

    /// Where it can write a file for us, if it runs as our user.
    pub fn scratch_folder(&self) -> PathBuf {
        env::temp_dir()
    }

    /// A private file or folder cannot be given away here, and serves only a process of our own user.
    pub fn hand_over(&self, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
