//! A job object: processes that cannot leave it, and that the kernel kills when we end.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED};

use super::calls::{nt_succeeded, owned, succeeded};
use super::nt;

const KILLED: u32 = 1;

#[derive(Debug)]
pub(super) struct Job(OwnedHandle);

impl Job {
    /// The command runs no instruction before it is in the job, and is not sent the console's Ctrl-C.
    pub(super) fn start(mut command: Command) -> io::Result<(Self, Child)> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let (given, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
        // SAFETY: the attributes and name are optional, the handle is ours, and the structure is that of the class.
        let job = unsafe {
            let job = owned(CreateJobObjectW(ptr::null(), ptr::null()))?;
            succeeded(SetInformationJobObject(job.as_raw_handle(), JobObjectExtendedLimitInformation, given, size))?;
            job
        };
        let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP).spawn()?;
        // SAFETY: both handles are open.
        let started = unsafe {
            succeeded(AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()))
                .and_then(|()| nt_succeeded(nt::NtResumeProcess(child.as_raw_handle())))
        };
        started.inspect_err(|_| drop(child.kill()))?;
        Ok((Self(job), child))
    }

    /// How many of its processes have not exited.
    pub(super) fn population(&self) -> Option<u32> {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (job, out, size) = (self.0.as_raw_handle(), (&raw mut counts).cast(), size_of_val(&counts) as u32);
        // SAFETY: the handle is open, the structure is that of the class, and the length is optional.
        succeeded(unsafe {
            QueryInformationJobObject(job, JobObjectBasicAccountingInformation, out, size, ptr::null_mut())
        })
        .ok()?;
        Some(counts.ActiveProcesses)
    }

    /// A failure shows in the population.
    pub(super) fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED) };
    }
}
