//! The machine.

use windows_sys::Wdk::System::SystemServices::RtlGetVersion;
use windows_sys::Win32::System::SystemInformation::{
    ComputerNameDnsHostname, GetComputerNameExW, GlobalMemoryStatusEx, MEMORYSTATUSEX, OSVERSIONINFOW,
};

pub fn host_name() -> Option<String> {
    let (mut name, mut length) = ([0; 256], 256);
    // SAFETY: the buffer has the length that is given.
    let is_named = unsafe { GetComputerNameExW(ComputerNameDnsHostname, name.as_mut_ptr(), &mut length) } != 0;
    is_named.then(|| String::from_utf16_lossy(&name[..length as usize]))
}

/// Such as `Windows-10.0.26100-x86_64`.
pub fn platform() -> String {
    let mut version = OSVERSIONINFOW { dwOSVersionInfoSize: size_of::<OSVERSIONINFOW>() as u32, ..Default::default() };
    // SAFETY: it writes one structure of the size that it is told.
    unsafe { RtlGetVersion(&mut version) };
    format!("Windows-{}.{}.{}-x86_64", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber)
}

/// The bytes that are free, or that may still be committed, whichever is least.
pub fn available_memory() -> Option<u64> {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: it writes one structure of the size that it is told.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then(|| status.ullAvailPhys.min(status.ullAvailPageFile))
}

/// As the environment has it.
pub fn login_name() -> Option<String> {
    std::env::var("USERNAME").ok()
}

/// Windows has no user that is above every check.
pub fn is_superuser() -> bool {
    false
}

/// Windows has no such limit.
pub fn survive_file_size_limit() {}
