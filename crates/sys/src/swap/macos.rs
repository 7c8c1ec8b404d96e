//! macOS: no adapter can be made, since nothing here carries its ACLs and flags over.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::{Adapter, Host, Platform, Security, Status, Unreachable, Writers};

/// The adapter of this system, of which there is none.
#[derive(Debug)]
pub enum Native {}

impl Native {
    pub fn beneath(_root: &Path) -> io::Result<Self> {
        Err(io::Error::new(ErrorKind::Unsupported, "replace is not supported on macOS"))
    }
}

macro_rules! never_called {
    ($($name:ident($($parameter:ty),*) -> $answer:ty;)*) => {$(
        fn $name(&self $(, _: $parameter)*) -> $answer {
            match *self {}
        }
    )*};
}

impl Adapter for Native {
    type Handle = ();
    type Lock = ();

    never_called! {
        platform() -> Platform;
        host(&()) -> io::Result<Host>;
        open_folder(&str) -> Result<(), Unreachable>;
        try_lock(&()) -> io::Result<Option<()>>;
        open(&(), &str) -> io::Result<()>;
        status(&()) -> io::Result<Status>;
        security(&()) -> io::Result<Security>;
        writers(&()) -> io::Result<Writers>;
        read_at(&(), &mut [u8], u64) -> io::Result<usize>;
        create(&(), &str) -> io::Result<()>;
        reproduce(&(), &Security) -> io::Result<()>;
        write(&(), &[u8]) -> io::Result<()>;
        sync_file(&()) -> io::Result<()>;
        swap(&(), &str, &str, &str) -> io::Result<()>;
        sync_folder(&()) -> io::Result<()>;
        remove(&(), &str) -> io::Result<()>;
    }
}
