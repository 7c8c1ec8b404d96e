//! What a scenario runs on: the program, the controls, and the steps that drive them.

use std::cell::Cell;
use std::env;
use std::ffi::OsString;
use std::thread;
use std::time::{Duration, Instant};

use firsthand_record::Failure;
use firsthand_runtimes::{Options, Scratch, Target, open_collected, open_page, require_process};
use firsthand_sys::Process;
use firsthand_sys::supervise::{Ending, Interrupts};

use crate::application::{application, inspector_port, name_of};
use crate::browser::Controls;
use crate::http;
use crate::program::{self, Command, Program};
use crate::scenario::{PORT, Ready, Request, Scenario, Step, Subject};
use crate::secrets::Secrets;
use crate::trouble::{Bounds, TICK, not_started, step_failed, target_failed};

/// How long a failure waits to turn out to be the program's death.
const DYING: Duration = Duration::from_millis(300);

/// Its parts end in the order of its fields.
pub(crate) struct Stage<'a> {
    scenario: &'a Scenario,
    interrupts: Option<&'a Interrupts>,
    controls: Option<Controls>,
    program: Option<Program>,
    port: Cell<Option<u16>>,
    /// The application's processes as of the baseline. Counts are comparable only while those stay the same.
    measured: Vec<Process>,
    /// Those besides that were there after the last round.
    newcomers: Vec<u32>,
    /// The temporary folder of all that we start.
    scratch: Scratch,
}

impl<'a> Stage<'a> {
    pub(crate) fn set(
        scenario: &'a Scenario,
        options: &Options,
        interrupts: Option<&'a Interrupts>,
    ) -> Result<Self, Failure> {
        let scratch = Scratch::create(options).map_err(|error| {
            not_started(format!("there is no place for temporary files: {error}"), "set TMPDIR to a writable folder")
        })?;
        let mut stage = Self {
            scenario,
            interrupts,
            controls: None,
            program: None,
            port: Cell::new(None),
            measured: Vec::new(),
            newcomers: Vec::new(),
            scratch,
        };
        match stage.start() {
            Ok(()) => Ok(stage),
            Err(failure) => Err(stage.explain(failure, "before the first round")),
        }
    }

    fn start(&mut self) -> Result<(), Failure> {
        let scenario = self.scenario;
        if let Subject::Process(pid) = scenario.subject {
            require_process(pid)?;
        }
        if let Some(argv) = &scenario.program {
            let awaited = if let Some(Ready::Stdout(text)) = &scenario.ready { Some(text.clone()) } else { None };
            let mut command = Command { has_input: true, awaited, ..self.command(argv) };
            let node_flags = format!("--inspect-port={}", inspector_port());
            // A JVM that is killed would leave its counters in /tmp, whatever TMPDIR says.
            for (name, ours) in [("NODE_OPTIONS", &*node_flags), ("JAVA_TOOL_OPTIONS", "-XX:+PerfDisableSharedMem")] {
                let given = scenario.env.get(name).cloned().or_else(|| env::var(name).ok());
                command.variables.retain(|(other, _)| other != name);
                command.variables.push((name.into(), format!("{ours} {}", given.unwrap_or_default()).into()));
            }
            self.program = Some(Program::start(command, self.bounds())?);
        }
        self.program.iter().try_for_each(|program| program.await_text(self.bounds()))?;
        if let Some(Ready::Http(url)) = &scenario.ready {
            let request = Request { url: self.with_port(url)?, ..Request::default() };
            self.bounds().poll("an answer at the `ready` address", || self.request(&request).ok())?;
        }
        let driver = scenario.webdriver.as_ref().map(|url| self.with_port(url)).transpose()?;
        self.controls = match (&scenario.subject, driver.as_deref()) {
            (Subject::Page(url), driver) => {
                Some(Controls::for_page(&self.with_port(url)?, driver, scenario, self.scratch.path(), self.bounds())?)
            }
            (_, driver) => driver.map(|driver| Controls::for_desktop(driver, scenario, self.bounds())).transpose()?,
        };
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

    pub(crate) fn play(&self, round: &str) -> Result<(), Failure> {
        for (index, (line, step)) in self.scenario.steps.iter().enumerate() {
            let taken = self.take(step).and_then(|()| self.bounds().check());
            taken.map_err(|failure| {
                self.explain(failure, &format!("{round}, step {} ({step}, line {line})", index + 1))
            })?;
        }
        Ok(())
    }

    fn take(&self, step: &Step) -> Result<(), Failure> {
        const CHECKED: &str = "the scenario was checked for what its steps need";
        let bounds = self.bounds();
        match step {
            Step::Send { line, expect } => self.program.as_ref().expect(CHECKED).send(line, expect.as_deref(), bounds),
            Step::Http(request) => self.request(&Request { url: self.with_port(&request.url)?, ..request.clone() }),
            Step::Exec { argv } => {
                self.execute(&argv.iter().map(|word| self.with_port(word)).collect::<Result<Vec<_>, _>>()?)
            }
            Step::Click { target } => self.controls.as_ref().expect(CHECKED).press(target, bounds),
            Step::Wait { ms } => {
                let end = Instant::now() + Duration::from_millis((*ms).into());
                Bounds { timeout: Duration::MAX, ..bounds }.until("time to pass", || {
                    thread::sleep(end.saturating_duration_since(Instant::now()).min(TICK));
                    (Instant::now() >= end).then_some(())
                })
            }
        }
    }

    fn request(&self, request: &Request) -> Result<(), Failure> {
        let (sent, limit) = (request.clone(), self.bounds().later());
        let answer = self.bounds().call("an answer", move || http::send(&sent, limit))?;
        let (status, _) = answer.map_err(|cause| {
            step_failed(format!("the request failed: {cause}"), "check the address, and that `ready` waits for it")
        })?;
        match request.status {
            Some(expected) if status != expected => Err(format!("the status is {status}, not {expected}")),
            None if status >= 400 => Err(format!("the status is {status}")),
            _ => Ok(()),
        }
        .map_err(|detail| step_failed(detail, "check the request, or give the `status` that you expect"))
    }

    fn execute(&self, argv: &[String]) -> Result<(), Failure> {
        let command = Program::start(self.command(argv), self.bounds())?;
        let failure = match self.bounds().until(&format!("{} to exit", argv[0]), || command.ending(TICK)) {
            Ok(Ending::Exited { code: 0 }) => return Ok(()),
            Ok(ending) => step_failed(command.describe(ending), "a command has to exit 0"),
            Err(failure) => failure,
        };
        Err(self.with_tail(failure, &command))
    }

    /// Chooses what a baseline is of, and returns how many heaps that is.
    pub(crate) fn choose_processes(&mut self) -> Result<usize, Failure> {
        let (Subject::App, Some(program)) = (&self.scenario.subject, &self.program) else { return Ok(1) };
        let found =
            self.bounds().poll("a runtime", || Some(application(program.pid())).filter(|found| !found.is_empty()));
        let none = |_| target_failed("it has started no .NET, Node or JVM process", "check `app`");
        self.measured = found.map_err(none).map_err(|failure| self.explain(failure, &after_steps("baseline")))?;
        self.newcomers.clear();
        self.measured.iter().for_each(|process| self.scratch.clean_up_after(process));
        Ok(self.measured.len())
    }

    /// Whether a process that is not measured has now outlived a whole round.
    pub(crate) fn has_grown(&mut self) -> bool {
        let Some(program) = self.program.as_ref().filter(|_| !self.measured.is_empty()) else { return false };
        let all = application(program.pid()).into_iter().map(|process| process.pid());
        let others = all.filter(|&pid| self.measured.iter().all(|known| known.pid() != pid)).collect();
        std::mem::replace(&mut self.newcomers, others).iter().any(|pid| self.newcomers.contains(pid))
    }

    /// None if that process has ended, and the application goes on without it.
    pub(crate) fn measure<T>(
        &mut self,
        heap: usize,
        round: &str,
        options: &Options,
        question: impl Fn(&firsthand_heap::Heap) -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        let open = |pid| open_collected(&Target::Process(pid), options, std::sync::Arc::new(()));
        let opened = match (&self.scenario.subject, &self.controls) {
            (Subject::Page(_), Some(page)) => {
                page.settled_page(self.bounds()).and_then(|(browser, id)| open_page(browser, &id, None))
            }
            (Subject::Process(pid), _) => open(*pid),
            _ => open(self.measured[heap].pid()),
        };
        let answer = opened.and_then(|heap| question(&heap));
        let process = self.measured.get(heap).filter(|_| answer.is_err());
        if let Some((process, program)) = process.zip(self.program.as_ref())
            && program.ending(DYING).is_none()
            && process.has_exited()
        {
            return Ok(None);
        }
        let which = process.filter(|_| self.measured.len() > 1).map(|process| format!(", in {}", name_of(process)));
        let answer = answer.and_then(|answer| self.bounds().check().map(|()| Some(answer)));
        answer.map_err(|failure| self.explain(failure, &(after_steps(round) + &which.unwrap_or_default())))
    }

    /// A signal or the program's death is the cause of whatever else went wrong.
    fn explain(&self, failure: Failure, moment: &str) -> Failure {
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
        self.controls = None;
        self.program.iter().for_each(Program::ask_to_end);
    }
}

fn after_steps(round: &str) -> String {
    format!("{round}, after the last step")
}
