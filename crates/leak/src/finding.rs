//! A cause or a suspect as the record shows it.

use std::env;
use std::path::Path;

use firsthand_heap::{Location, Maker, Place, Places, Role, TypeId};
use firsthand_record::Failure;
use firsthand_record::leak::{Finding, Verdict};

use crate::causes::{Cause, Causes};
use crate::growth::{Judge, Series};
use crate::scenario::Suspect;

/// The types through which WPF keeps the handlers of `AddValueChanged`.
const DESCRIPTORS: [&str; 2] = ["DependencyObjectPropertyDescriptor", "DependencyPropertyDescriptor"];

pub(crate) struct Reporter<'a> {
    pub(crate) places: &'a Places<'a>,
    pub(crate) causes: &'a Causes<'a>,
    pub(crate) judge: Judge,
}

impl Reporter<'_> {
    fn name(&self, type_id: TypeId) -> &str {
        &self.places.graph.types()[type_id as usize].name
    }

    pub(crate) fn of_cause(&self, cause: &Cause) -> Result<Finding, Failure> {
        let mut finding =
            self.finding(self.name(cause.named.type_id), cause.verdict, &cause.series, Some(cause.named))?;
        if !cause.others.is_empty() {
            let others: Vec<_> = cause.others.iter().map(|&type_id| self.name(type_id)).collect();
            finding.message += &format!(", along with {}", others.join(", "));
        }
        Ok(finding)
    }

    /// The limitation that says what was taken for a pool.
    pub(crate) fn of_pool(&self, place: &Place) -> String {
        let (series, name) = (self.causes.series(place), self.name(place.type_id));
        format!(
            "what the platform holds and grows only now and then was taken for a pool, such as {name} from {} to {} in {}",
            series.at(0),
            series.at(self.judge.round),
            self.places.holding_field(place)
        )
    }

    pub(crate) fn of_suspect(
        &self,
        suspect: &Suspect,
        verdict: Verdict,
        series: &Series,
        grown: Option<Place>,
    ) -> Result<Finding, Failure> {
        let grown = grown.filter(|_| verdict != Verdict::Steady);
        let name = grown.map_or(&*suspect.type_name, |place| self.name(place.type_id));
        let mut finding = Finding { rule: suspect.rule.clone(), ..self.finding(name, verdict, series, grown)? };
        if let Some(file) = &suspect.location {
            (finding.location, finding.line, finding.location_derived) =
                (file.clone(), suspect.line.unwrap_or(0), false);
        }
        Ok(finding)
    }

    fn finding(&self, name: &str, verdict: Verdict, series: &Series, place: Option<Place>) -> Result<Finding, Failure> {
        let Judge { threshold, round, .. } = self.judge;
        let (chain, head) = place.map(|place| self.causes.chain(&place)).unwrap_or_default();
        let retention = place.map(|place| self.places.describe(&place)).transpose()?;
        let held_by = self.causes.held(&chain, head).map(|held| self.places.holding_field(held));
        let location = self.places.graph.locate(name).or_else(|| self.locate_holder(&chain));

        let (baseline, last, rate) = (series.at(0), series.at(round), self.judge.rate(series));
        let course = match verdict {
            Verdict::Leaking => format!("grows by {} per round", (rate * 100.0).round() / 100.0),
            Verdict::Saturating => "grew and then stayed flat".to_owned(),
            Verdict::Steady => "stayed within the threshold".to_owned(),
        };
        let holder = held_by.as_ref().map(|field| format!(", held by {field}")).unwrap_or_default();
        Ok(Finding {
            rule: self.rule(&chain, head).to_owned(),
            type_name: name.to_owned(),
            message: format!("{name} {course}, from {baseline} to {last} in {round} rounds{holder}"),
            location_derived: location.is_some(),
            line: location.as_ref().map_or(0, |location| location.line),
            location: location.map(|location| from_here(&location.file)).unwrap_or_default(),
            baseline,
            last,
            growth_per_iteration: rate,
            threshold,
            leaked: verdict == Verdict::Leaking,
            verdict,
            series: (0..=round).map(|round| series.at(round)).collect(),
            kind: retention.as_ref().map(|retention| retention.kind.clone()),
            cut: retention.as_ref().and_then(|retention| retention.cut),
            path: retention.map(|retention| retention.path).unwrap_or_default(),
            held_by,
        })
    }

    /// A library's type has no source, so the nearest of the application's that holds it stands in.
    fn locate_holder(&self, chain: &[Place]) -> Option<Location> {
        let graph = self.places.graph;
        let own = chain.iter().rev().filter(|place| graph.maker(place.type_id) <= Maker::Generated);
        let origin = self.places.origin(chain.last()?).holder;
        own.map(|place| self.name(place.type_id)).chain([&*origin]).find_map(|name| graph.locate(name))
    }

    /// Only the path from the holder of the head on counts: all of a server hangs from some event.
    fn rule(&self, chain: &[Place], head: usize) -> &'static str {
        let role = |place: &Place| self.places.graph.types()[place.type_id as usize].role;
        let holder = chain[..head].iter().rposition(|place| !role(place).is_container()).unwrap_or(0);
        let passes = |wanted| chain[holder..].iter().any(|place| role(place) == wanted);
        let is_descriptor = |place: &Place| DESCRIPTORS.iter().any(|name| self.name(place.type_id).contains(name));
        let rules = [
            (chain.iter().any(is_descriptor), "RUNTIME-DPD-ADDVALUECHANGED"),
            (passes(Role::Timer), "RUNTIME-LEAK-TIMER"),
            (passes(Role::Delegate), "RUNTIME-LEAK-SUBSCRIPTION"),
        ];
        rules.into_iter().find_map(|(applies, rule)| applies.then_some(rule)).unwrap_or("RUNTIME-LEAK")
    }
}

/// Relative to the working directory, if it is under that.
fn from_here(file: &str) -> String {
    let here = env::current_dir().ok().filter(|here| here.parent().is_some());
    let relative = here.and_then(|here| Path::new(file).strip_prefix(here).ok());
    relative.map_or(file.to_owned(), |relative| relative.display().to_string())
}
