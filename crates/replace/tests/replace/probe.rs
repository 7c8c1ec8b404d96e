//! The real adapter, with a log of its calls, a hook before each, and facts that a test can change.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use firsthand_replace::adapter::{Adapter, Host, Native, Platform, Security, Status, Unreachable, Writers};

use crate::support::is_call;

type Handle = <Native as Adapter>::Handle;
/// It is given the calls so far, the current one included.
type Hook<'a, T> = Box<dyn Fn(&[&str], T) -> T + 'a>;

pub(crate) struct Probe<'a> {
    native: Native,
    folder: PathBuf,
    log: RefCell<Vec<&'static str>>,
    pub(crate) paused: Cell<Duration>,
    /// An error takes the call's place.
    pub(crate) before: Hook<'a, io::Result<()>>,
    pub(crate) status: Hook<'a, Status>,
    pub(crate) security: Hook<'a, Security>,
    pub(crate) writers: Hook<'a, Writers>,
    pub(crate) host: Option<Host>,
    /// The most bytes that one read gives.
    pub(crate) read_limit: usize,
}

impl<'a> Probe<'a> {
    /// `folder` is the target's.
    pub(crate) fn new(root: &Path, folder: PathBuf) -> Self {
        Self {
            native: Native::beneath(root).unwrap(),
            folder,
            log: RefCell::default(),
            paused: Cell::default(),
            before: Box::new(|_, result| result),
            status: Box::new(|_, status| status),
            security: Box::new(|_, security| protected(security)),
            writers: Box::new(|_, writers| writers),
            host: None,
            read_limit: usize::MAX,
        }
    }

    /// An error from `action` takes the call's place.
    pub(crate) fn before_first(mut self, call: &'a str, action: impl Fn() -> io::Result<()> + 'a) -> Self {
        self.before = Box::new(move |calls, ok| if is_call(calls, call, 1) { action() } else { ok });
        self
    }

    pub(crate) fn calls(&self) -> Vec<&'static str> {
        self.log.borrow().clone()
    }

    fn enter(&self, call: &'static str) -> io::Result<()> {
        self.log.borrow_mut().push(call);
        (self.before)(&self.log.borrow(), Ok(()))
    }

    fn is_pretending(&self) -> bool {
        self.platform() != self.native.platform()
    }
}

/// A scene's files have a protected DACL, which Wine forgets.
fn protected(mut security: Security) -> Security {
    if let Security::Windows(descriptor) = &mut security {
        descriptor[3] |= 0x10;
    }
    security
}

impl Adapter for Probe<'_> {
    type Handle = Handle;
    type Lock = <Native as Adapter>::Lock;

    fn platform(&self) -> Platform {
        if matches!(self.host, Some(Host::Windows { .. })) { Platform::Windows } else { self.native.platform() }
    }

    fn host(&self, folder: &Handle) -> io::Result<Host> {
        self.enter("host")?;
        let mut host = self.native.host(folder)?;
        // Wine makes the token's user the owner of a new file, where Windows takes its default owner.
        if let (Host::Windows { default_owner, .. }, Security::Windows(made)) =
            (&mut host, self.native.security(folder)?)
        {
            let owner = &made[usize::from(made[4])..];
            *default_owner = owner[..8 + 4 * usize::from(owner[1])].to_vec();
        }
        Ok(self.host.clone().unwrap_or(host))
    }

    fn open_folder(&self, path: &str) -> Result<Handle, Unreachable> {
        self.enter("open_folder").map_err(Unreachable::Other)?;
        self.native.open_folder(path)
    }

    fn try_lock(&self, folder: &Handle) -> io::Result<Option<Self::Lock>> {
        self.enter("try_lock").and_then(|()| self.native.try_lock(folder))
    }

    fn pause(&self, time: Duration) {
        self.paused.set(self.paused.get() + time);
    }

    fn open(&self, folder: &Handle, name: &str) -> io::Result<Handle> {
        self.enter("open").and_then(|()| self.native.open(folder, name))
    }

    fn status(&self, handle: &Handle) -> io::Result<Status> {
        self.enter("status")?;
        Ok((self.status)(&self.log.borrow(), self.native.status(handle)?))
    }

    fn security(&self, file: &Handle) -> io::Result<Security> {
        self.enter("security")?;
        Ok((self.security)(&self.log.borrow(), self.native.security(file)?))
    }

    fn writers(&self, file: &Handle) -> io::Result<Writers> {
        self.enter("writers")?;
        Ok((self.writers)(&self.log.borrow(), self.native.writers(file)?))
    }

    fn read_at(&self, file: &Handle, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let room = buffer.len().min(self.read_limit);
        self.enter("read_at").and_then(|()| self.native.read_at(file, &mut buffer[..room], offset))
    }

    fn create(&self, folder: &Handle, name: &str) -> io::Result<Handle> {
        self.enter("create").and_then(|()| self.native.create(folder, name))
    }

    fn reproduce(&self, file: &Handle, security: &Security) -> io::Result<()> {
        self.enter("reproduce")?;
        if self.is_pretending() { Ok(()) } else { self.native.reproduce(file, security) }
    }

    fn write(&self, file: &Handle, bytes: &[u8]) -> io::Result<()> {
        self.enter("write").and_then(|()| self.native.write(file, bytes))
    }

    fn sync_file(&self, file: &Handle) -> io::Result<()> {
        self.enter("sync_file").and_then(|()| self.native.sync_file(file))
    }

    fn swap(&self, folder: &Handle, target: &str, sibling: &str, backup: &str) -> io::Result<()> {
        self.enter("swap")?;
        if !self.is_pretending() {
            return self.native.swap(folder, target, sibling, backup);
        }
        fs::rename(self.folder.join(target), self.folder.join(backup))?;
        fs::rename(self.folder.join(sibling), self.folder.join(target))
    }

    fn sync_folder(&self, folder: &Handle) -> io::Result<()> {
        self.enter("sync_folder").and_then(|()| self.native.sync_folder(folder))
    }

    fn remove(&self, folder: &Handle, name: &str) -> io::Result<()> {
        self.enter("remove").and_then(|()| self.native.remove(folder, name))
    }
}
