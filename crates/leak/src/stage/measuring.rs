//! Reading the application or the page that is on the stage.

use firsthand_heap::Heap;
use firsthand_record::Failure;
use firsthand_record::leak::{Coverage, Omission};
use firsthand_runtimes::probes::Trace;

use super::application::Application;
use super::bounds::target_failed;
use super::launchers::name_of;
use super::{DYING, Stage, after_steps};
use crate::budget::Limits;
use crate::gauges::Readings;
use crate::scenario::Subject;

impl Stage<'_> {
    /// Chooses what a baseline is of.
    pub(crate) fn choose_parts(&mut self) -> Result<(), Failure> {
        let chosen = match (&self.scenario.subject, &self.program) {
            (Subject::Process(pid), _) => Application::of_running(*pid).map(Some),
            (Subject::App, Some(program)) => {
                let none = |_| target_failed("it has started no .NET, Node or JVM process", "check `app`");
                let found = self.bounds().poll("a runtime", || Application::under(program.pid()).transpose());
                found.map_err(none).and_then(|found| found).map(Some)
            }
            _ => {
                let mut tab = self.tab.take();
                let chosen = tab.iter_mut().try_for_each(|tab| tab.choose_children(self.bounds()));
                self.tab = tab;
                chosen.map(|()| None)
            }
        };
        self.application = chosen.map_err(|failure| self.explain(failure, &after_steps("baseline")))?;
        let started =
            self.application.iter().filter(|_| self.program.is_some()).flat_map(|application| &application.managed);
        started.for_each(|member| self.scratch.clean_up_after(&member.process));
        Ok(())
    }

    /// The processes that belong to the application and are not measured.
    pub(crate) fn newcomers(&self) -> Vec<u32> {
        self.application.as_ref().map(Application::newcomers).unwrap_or_default()
    }

    /// None if a process has ended, and the application goes on without it.
    pub(crate) fn heaps(&mut self, moment: &str) -> Result<Option<Vec<Heap>>, Failure> {
        let mut heaps = Vec::new();
        if let Some(tab) = &self.tab {
            heaps = tab.heaps(self.bounds()).map_err(|failure| self.explain(failure, moment))?;
        }
        while let Some(application) = self.application.as_mut().filter(|it| heaps.len() < it.managed.len()) {
            match application.heap(heaps.len(), self.options) {
                Ok(heap) => heaps.push(heap),
                Err(failure) => {
                    let process = &application.managed[heaps.len()].process;
                    if self.program.as_ref().is_some_and(|program| program.ending(DYING).is_none())
                        && process.has_exited()
                    {
                        return Ok(None);
                    }
                    let which = if application.managed.len() > 1 {
                        format!(", in {}", name_of(process))
                    } else {
                        String::new()
                    };
                    return Err(self.explain(failure, &format!("{moment}{which}")));
                }
            }
        }
        self.bounds().check().map(|()| Some(heaps)).map_err(|failure| self.explain(failure, moment))
    }

    pub(crate) fn gauges(&self, moment: &str) -> Result<Readings, Failure> {
        match (&self.tab, &self.application) {
            _ if !self.scenario.suspects.is_empty() => Ok(Vec::new()),
            (Some(tab), _) => tab.gauges(self.bounds()).map_err(|failure| self.explain(failure, moment)),
            (None, application) => Ok(application.iter().flat_map(Application::gauges).collect()),
        }
    }

    pub(crate) fn limits(&self) -> Limits {
        self.application.as_ref().map_or(Limits { has_v8: true, ..Limits::default() }, Application::limits)
    }

    pub(crate) fn limitations(&self) -> Vec<String> {
        self.application.iter().flat_map(Application::limitations).collect()
    }

    pub(crate) fn coverage(&self) -> Vec<Coverage> {
        let of_page = self.tab.iter().flat_map(|tab| tab.coverage());
        let mut parts: Vec<_> = of_page.chain(self.application.iter().flat_map(Application::coverage)).collect();
        for part in parts.iter_mut().filter(|_| !self.scenario.suspects.is_empty()) {
            let metrics: Vec<_> = part.measured.extract_if(.., |metric| *metric != Default::default()).collect();
            let reason = "only the instances of the suspects are judged".to_owned();
            part.not_measured.extend((!metrics.is_empty()).then_some(Omission { metrics, reason }));
        }
        parts
    }

    /// Has `play` take some rounds while allocations are traced, and again if that leaves a line open. Returns each
    /// heap's trace, or why it has none.
    pub(crate) fn trace(
        &self,
        mut play: impl FnMut() -> Result<(), Failure>,
        moment: &str,
    ) -> Result<Vec<Result<Trace, String>>, Failure> {
        let of_processes = |application: &Application| application.start_tracing(self.options, self.scratch.path());
        let mut recordings: Vec<_> = self.application.iter().flat_map(of_processes).collect();
        let of_page = self.tab.as_ref().map(|tab| (tab, tab.start_tracing()));
        play()?;
        let traces = match of_page {
            Some((tab, Ok(()))) => tab.finish_tracing(self.bounds()),
            Some((_, Err(error))) => Ok(vec![Err(error)]),
            None => Ok(self
                .application
                .iter()
                .flat_map(|application| application.finish_tracing(&mut recordings))
                .collect()),
        };
        let mut traces = self.bounds().check().and(traces).map_err(|failure| self.explain(failure, moment))?;
        if traces.iter().flatten().any(Trace::awaits_calls) {
            play()?;
        }
        self.tab.iter().for_each(|tab| tab.add_call_sites(&mut traces));
        for (recording, trace) in recordings.into_iter().zip(&mut traces) {
            if let (Ok(recording), Ok(trace)) = (recording, trace) {
                recording.close(trace);
            }
        }
        Ok(traces.into_iter().map(|trace| trace.map_err(|error| error.to_string())).collect())
    }
}
