//! A WebDriver session with the driver behind it, which starts a browser or controls a desktop program.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;

use firsthand_record::Failure;
use firsthand_sys::Process;
use serde_json::{Map, Value, json};

use super::bounds::{Bounds, step_failed};
use super::program::{Command, Program};
use super::webdriver::Session;
use crate::Scenario;

const OPTIONS: &str = "goog:chromeOptions";
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // Rounds come faster than Chromium otherwise lets a page change its address.
    "--disable-ipc-flooding-protection",
    "--window-size=1280,800",
];

pub(crate) struct Controls {
    session: Session,
    /// The driver, if we started it.
    own: Option<Program>,
}

impl Controls {
    pub(crate) fn for_desktop(driver: &str, scenario: &Scenario, bounds: Bounds<'_>) -> Result<Self, Failure> {
        let session = Session::start(driver, scenario.capabilities.clone(), bounds)?;
        Ok(Self { session, own: None })
    }

    pub(crate) fn for_page(
        driver: Option<&str>,
        scenario: &Scenario,
        scratch: &Path,
        bounds: Bounds<'_>,
    ) -> Result<Self, Failure> {
        let (own, driver) = match driver {
            Some(driver) => (None, driver.to_owned()),
            None => start_driver(scenario, scratch, bounds).map(|(own, address)| (Some(own), address))?,
        };
        let session = Session::start(&driver, with_flags(scenario.capabilities.clone()), bounds)?;
        Ok(Self { session, own })
    }

    pub(crate) fn press(&self, id: &str, bounds: Bounds<'_>) -> Result<(), Failure> {
        self.session.press(id, bounds)
    }

    /// The browser's debugging port, and the page's id there, which is its window's handle.
    pub(crate) fn page_address(&self, bounds: Bounds<'_>) -> Result<(SocketAddr, String), Failure> {
        let window = self.session.command("window", None, bounds)?;
        let address = self.session.capabilities[OPTIONS]["debuggerAddress"].as_str();
        let address = address.and_then(|address| address.to_socket_addrs().ok()?.min());
        address.zip(window.as_str().map(str::to_owned)).ok_or_else(|| {
            step_failed("the driver names no debugging port", "a page needs a chromedriver on this machine")
        })
    }
}

impl Drop for Controls {
    fn drop(&mut self) {
        // Our own driver is ended with its browser, which is quicker.
        if self.own.is_none() {
            self.session.end();
        }
    }
}

fn start_driver(scenario: &Scenario, scratch: &Path, bounds: Bounds<'_>) -> Result<(Program, String), Failure> {
    let variables =
        ["TMPDIR", "TMP", "TEMP", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name.into(), scratch.into()));
    let argv = ["chromedriver", "--port=0"].map(str::to_owned);
    let awaited = Some("started successfully".to_owned());
    let command =
        Command { argv: &argv, folder: &scenario.folder, variables: variables.into(), has_input: false, awaited };
    let driver = Program::start(command, bounds)
        .map_err(|failure| failure.with_hint("install Chromium and its chromedriver, or give `webdriver`"))?;
    let bounds = Bounds { program: Some(&driver), ..bounds };
    driver.await_text(bounds)?;
    let listener = |process: Process| process.listening_addresses().into_iter().min();
    let address =
        bounds.poll("chromedriver to listen", || super::program::processes(driver.pid()).find_map(listener))?;
    Ok((driver, format!("http://{address}")))
}

/// A scenario's own flags come last, and so win.
fn with_flags(mut capabilities: Map<String, Value>) -> Map<String, Value> {
    if let Value::Object(options) = capabilities.entry(OPTIONS).or_insert(json!({})) {
        // Chromium does not start as root with its sandbox.
        let as_root = firsthand_sys::is_superuser().then_some("--no-sandbox");
        let given = options.get("args").and_then(Value::as_array).cloned().unwrap_or_default();
        options.insert("args".to_owned(), FLAGS.into_iter().chain(as_root).map(Value::from).chain(given).collect());
    }
    capabilities
}
