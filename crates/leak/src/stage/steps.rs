//! Taking a scenario's steps.

use std::thread;
use std::time::{Duration, Instant};

use firsthand_record::Failure;
use firsthand_sys::supervise::Ending;

use super::Stage;
use super::bounds::{Bounds, TICK, step_failed};
use super::program::Program;
use crate::http;
use crate::scenario::{BROWSER, Request, Step};

/// It has what `{browser}` stands for.
const BROWSER_VARIABLE: &str = "FIRSTHAND_BROWSER";

impl Stage<'_> {
    pub(crate) fn play(&self, round: &str) -> Result<(), Failure> {
        self.take_all(&self.scenario.steps, round)
    }

    pub(super) fn take_all(&self, steps: &[(u64, Step)], round: &str) -> Result<(), Failure> {
        for (index, (line, step)) in steps.iter().enumerate() {
            let taken = self.take(step).and_then(|()| self.bounds().check());
            taken.map_err(|failure| {
                self.explain(failure, &format!("{round}, step {} ({step}, line {line})", index + 1))
            })?;
        }
        Ok(())
    }

    fn take(&self, step: &Step) -> Result<(), Failure> {
        const CHECKED: &str = "the scenario was checked for what its steps need";
        let (bounds, tab) = (self.bounds(), || self.tab.as_ref().expect(CHECKED));
        match step {
            Step::Send { line, expect } => self.program.as_ref().expect(CHECKED).send(line, expect.as_deref(), bounds),
            Step::Http(request) => self.request(&Request { url: self.with_port(&request.url)?, ..request.clone() }),
            Step::Exec { argv } => {
                let browser = self.browser_address().unwrap_or_default();
                let filled = argv.iter().map(|word| self.with_port(&word.replace(BROWSER, &browser)));
                self.execute(&filled.collect::<Result<Vec<_>, _>>()?)
            }
            Step::Click(control) => match (&self.tab, &control.target) {
                (None, Some(id)) => self.controls.as_ref().expect(CHECKED).press(id, bounds),
                _ => tab().click(control, bounds),
            },
            Step::Type { control, text } => tab().type_text(control, text, bounds),
            Step::Goto { url } => tab().go_to(&self.with_port(url)?, bounds),
            Step::Back => tab().go_back(bounds),
            Step::Wait { ms } => self.wait(Duration::from_millis((*ms).into())),
        }
    }

    fn wait(&self, time: Duration) -> Result<(), Failure> {
        let end = Instant::now() + time;
        Bounds { timeout: Duration::MAX, ..self.bounds() }.until("time to pass", || {
            thread::sleep(end.saturating_duration_since(Instant::now()).min(TICK));
            (Instant::now() >= end).then_some(())
        })
    }

    /// Leaves the application alone for a while.
    pub(crate) fn rest(&self, time: Duration, moment: &str) -> Result<(), Failure> {
        self.wait(time).map_err(|failure| self.explain(failure, moment))
    }

    fn browser_address(&self) -> Option<String> {
        self.tab.as_ref().map(|tab| format!("http://{}", tab.browser))
    }

    pub(super) fn request(&self, request: &Request) -> Result<(), Failure> {
        let (sent, cookies, limit) = (request.clone(), self.cookies.clone(), self.bounds().later());
        let answer = self.bounds().call("an answer", move || http::send(&sent, &cookies, limit))?;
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
        let mut command = self.command(argv);
        command.variables.extend(self.browser_address().map(|address| (BROWSER_VARIABLE.into(), address.into())));
        let command = Program::start(command, self.bounds())?;
        let failure = match self.bounds().until(&format!("{} to exit", argv[0]), || command.ending(TICK)) {
            Ok(Ending::Exited { code: 0 }) => return Ok(()),
            Ok(ending) => step_failed(command.describe(ending), "a command has to exit 0"),
            Err(failure) => failure,
        };
        Err(self.with_tail(failure, &command))
    }
}
