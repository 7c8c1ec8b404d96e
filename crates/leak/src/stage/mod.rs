//! What a scenario runs on: the program, the controls, and the steps that drive them.

mod application;
mod bounds;
mod browser;
mod launchers;
mod measuring;
mod page;
mod program;
mod steps;
mod webdriver;

use std::cell::Cell;
use std::env;
use std::ffi::OsString;
use std::time::Duration;

use firsthand_record::Failure;
use firsthand_runtimes::probes::variables_for_recording;
use firsthand_runtimes::{Options, Scratch, require_process};
use firsthand_sys::supervise::Interrupts;

use self::application::Application;
pub(crate) use self::bounds::target_failed;
use self::bounds::{Bounds, not_started};
use self::browser::Controls;
use self::launchers::inspector_port;
use self::page::Tab;
use self::program::{Command, Program};
use crate::http::Cookies;
use crate::scenario::{PORT, Ready, Request, Scenario, Subject};
use crate::secrets::Secrets;

/// How long a failure waits to turn out to be the program's death.
const DYING: Duration = Duration::from_millis(300);

/// Its parts end in the order of its fields.
pub(crate) struct Stage<'a> {
    scenario: &'a Scenario,
    options: &'a Options,
    interrupts: Option<&'a Interrupts>,
    tab: Option<Tab>,
    controls: Option<Controls>,
    program: Option<Program>,
    port: Cell<Option<u16>>,
    cookies: Cookies,
    /// Chosen at the baseline. A page has none.
    application: Option<Application>,
    /// The temporary folder of all that we start.
    scratch: Scratch,
}

impl<'a> Stage<'a> {
    pub(crate) fn set(
        scenario: &'a Scenario,
        options: &'a Options,
        interrupts: Option<&'a Interrupts>,
    ) -> Result<Self, Failure> {
        let scratch = Scratch::create(options).map_err(|error| {
            not_started(format!("there is no place for temporary files: {error}"), "set TMPDIR to a writable folder")
        })?;
        let mut stage = Self {
            scenario,
            options,
            interrupts,
            tab: None,
            controls: None,
            program: None,
            port: Cell::new(None),
            cookies: Cookies::default(),
            application: None,
            scratch,
        };
        stage.start().map_err(|failure| stage.explain(failure, "before the first round"))?;
        stage.take_all(&scenario.setup, "setup").map(|()| stage)
    }

    fn start(&mut self) -> Result<(), Failure> {
        let scenario = self.scenario;
        if let Subject::Process(pid) = scenario.subject {
            require_process(pid)?;
        }
        if let Some(argv) = &scenario.program {
            let awaited = if let Some(Ready::Stdout(text)) = &scenario.ready { Some(text.clone()) } else { None };
            let mut command = Command { has_input: true, awaited, ..self.command(argv) };
            let given = |name: &str| scenario.env.get(name).cloned().or_else(|| env::var(name).ok());
            let node_flags =
                format!("--inspect-port={} {}", inspector_port(), given("NODE_OPTIONS").unwrap_or_default());
            let mut ours = vec![("NODE_OPTIONS".into(), node_flags.into())];
            ours.extend(variables_for_recording(given, scenario.subject == Subject::App));
            command.variables.retain(|(name, _)| ours.iter().all(|(replaced, _)| replaced != name));
            command.variables.extend(ours);
            self.program = Some(Program::start(command, self.bounds())?);
        }
        self.program.iter().try_for_each(|program| program.await_text(self.bounds()))?;
        if let Some(Ready::Http(url)) = &scenario.ready {
            let request = Request { url: self.with_port(url)?, ..Request::default() };
            self.bounds().poll("an answer at the `ready` address", || self.request(&request).ok())?;
        }
        let driver = scenario.webdriver.as_ref().map(|url| self.with_port(url)).transpose()?;
        if let Subject::Page(url) = &scenario.subject {
            let controls = Controls::for_page(driver.as_deref(), scenario, self.scratch.path(), self.bounds())?;
            let (browser, id) = controls.page_address(self.bounds())?;
            self.controls = Some(controls);
            self.tab = Some(Tab::open(browser, &id, &self.with_port(url)?, self.bounds())?);
        } else if let Some(driver) = driver {
            self.controls = Some(Controls::for_desktop(&driver, scenario, self.bounds())?);
        }
        Ok(())
    }

    fn bounds(&self) -> Bounds<'_> {
        Bounds { timeout: self.scenario.timeout, interrupts: self.interrupts, program: self.program.as_ref() }
    }

    fn command<'b>(&'b self, argv: &'b [String]) -> Command<'b> {
        let given = self.scenario.env.iter().map(|(name, value)| (OsString::from(name), value.into()));
        // A command has to share the temporary folder of a running process, to find its sockets there.
        let is_private =
            |name: &&str| self.scenario.running_process().is_none() && !self.scenario.env.contains_key(*name);
        let temporary = ["TMPDIR", "TMP", "TEMP"].into_iter().filter(is_private);
        let variables = given.chain(temporary.map(|name| (name.into(), self.scratch.path().into()))).collect();
        Command { argv, folder: &self.scenario.folder, variables, has_input: false, awaited: None }
    }

    fn with_port(&self, text: &str) -> Result<String, Failure> {
        let pid = match self.scenario.subject {
            Subject::Process(pid) => Some(pid),
            _ => self.program.as_ref().map(Program::pid),
        };
        let Some(pid) = pid.filter(|_| text.contains(PORT)) else { return Ok(text.to_owned()) };
        let port = self.port.get().map_or_else(|| program::port_of(pid, self.bounds()), Ok)?;
        self.port.set(Some(port));
        Ok(text.replace(PORT, &port.to_string()))
    }

    /// A signal or the program's death is the cause of whatever else went wrong.
    pub(crate) fn explain(&self, failure: Failure, moment: &str) -> Failure {
        let _ = self.program.as_ref().map(|program| program.ending(DYING));
        let failure = self.bounds().check().err().unwrap_or(failure).at(moment);
        self.program.iter().fold(failure, |failure, program| self.with_tail(failure, program))
    }

    fn with_tail(&self, mut failure: Failure, program: &Program) -> Failure {
        if let Failure::Error { error } = &mut failure {
            let text = |text: OsString| text.to_string_lossy().into_owned();
            let inherited = env::vars_os().map(|(name, value)| (text(name), text(value)));
            let secrets = Secrets::of(inherited.chain(self.scenario.env.clone()));
            error.output_tail.splice(..0, program.tail(&secrets));
        }
        failure
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        (self.tab, self.controls) = (None, None);
        self.program.iter().for_each(Program::ask_to_end);
    }
}

pub(crate) fn after_steps(round: &str) -> String {
    format!("{round}, after the last step")
}
