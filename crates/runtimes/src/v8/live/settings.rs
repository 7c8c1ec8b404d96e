//! What SIGUSR1 would do to a Node process, found out without sending it.

use std::fs::File;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use firsthand_sys::{Bytes, Process};

use crate::image;

const DEFAULT_PORT: u16 = 9229;
/// The C library's ways to install a handler.
const SIGNAL_FUNCTIONS: [&str; 5] = ["sigaction", "signal", "sigset", "bsd_signal", "__sysv_signal"];

pub(super) struct Settings {
    /// Where the signal makes the inspector listen, unless the app has chosen otherwise since it started.
    pub(super) address: SocketAddr,
    starts_open: bool,
    /// `None` where its memory does not say.
    has_own_handler: Option<bool>,
}

/// Whose code the signal runs.
pub(super) enum Handler {
    Node,
    App,
    /// With the reason.
    Unknown(String),
}

impl Settings {
    pub(super) fn of(process: &Process) -> Self {
        #[cfg(unix)]
        let (arguments, has_own_handler) = super::libuv::Libuv::of(process)
            .map_or_else(|| (process.arguments(), None), |libuv| (libuv.arguments, Some(libuv.handles_user1)));
        // Node's own routine is called there, and no signal is sent.
        #[cfg(windows)]
        let (arguments, has_own_handler) = (process.arguments(), Some(false));
        let options = process.variable("NODE_OPTIONS").unwrap_or_default();
        let mut words = options.split_whitespace().chain(arguments.iter().map(String::as_str));
        let address = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), DEFAULT_PORT);
        let mut settings = Self { address, starts_open: false, has_own_handler };
        while let Some(word) = words.next() {
            let word = word.trim_matches('"');
            let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            match &*name.replace('_', "-") {
                "--inspect" | "--inspect-brk" | "--inspect-wait" => {
                    settings.starts_open = true;
                    settings.set_address(value.unwrap_or_default());
                }
                "--inspect-port" | "--debug-port" => {
                    settings.set_address(value.or_else(|| words.next()).unwrap_or_default());
                }
                _ => {}
            }
        }
        settings
    }

    fn set_address(&mut self, value: &str) {
        let whole = if value.parse::<u16>().is_ok() { ("", value) } else { (value, "") };
        let (host, port) = value.rsplit_once(':').filter(|_| !value.ends_with(']')).unwrap_or(whole);
        self.address.set_port(port.parse().unwrap_or(self.address.port()));
        if !["", "localhost"].contains(&host) {
            // A name that we do not know may be any address.
            self.address.set_ip(host.trim_matches(['[', ']']).parse().unwrap_or(IpAddr::from(Ipv4Addr::UNSPECIFIED)));
        }
    }

    /// An inspector that opens with the process has the first of its sockets.
    pub(super) fn open_inspector(&self, process: &Process) -> Option<SocketAddr> {
        let is_on_any_port = self.starts_open && self.address.port() == 0;
        process.listening_addresses().into_iter().find(|open| is_on_any_port || open.port() == self.address.port())
    }

    pub(super) fn handler(&self, process: &Process) -> Handler {
        match self.has_own_handler {
            _ if cfg!(windows) => Handler::Node,
            Some(true) => Handler::App,
            Some(false) => addon_with_handlers(process).map_or(Handler::Node, |addon| {
                Handler::Unknown(format!("its addon {addon} can install signal handlers"))
            }),
            None => Handler::Unknown("its memory does not show its signal handlers".to_owned()),
        }
    }
}

/// Native code can install a handler without libuv. An addon that cannot be read may do so too.
fn addon_with_handlers(process: &Process) -> Option<String> {
    let mappings = process.mappings().unwrap_or_default();
    let is_addon = |name: &str| name.trim_end_matches(" (deleted)").ends_with(".node");
    mappings.iter().filter(|mapping| mapping.file_offset == 0).find_map(|mapping| {
        let name = Some(mapping.path.file_name()?.to_string_lossy()).filter(|name| is_addon(name))?;
        let bytes = File::open(process.path_in_its_root(&mapping.path)).and_then(|file| Bytes::map(&file));
        bytes.map_or(true, |bytes| image::imports_any(&bytes, &SIGNAL_FUNCTIONS)).then(|| name.into_owned())
    })
}
