//! A cause, a gauge or a suspect as the record shows it.

use firsthand_heap::{Location, Place, Role};
use firsthand_record::Failure;
use firsthand_record::heap::{Cut, Hop, Remedy, RootKind};
use firsthand_record::leak::{Finding, Growth, Metric, Verdict};

use crate::causes::{Cause, Causes, Member, Standard};
use crate::gauges::Gauge;
use crate::judge::Series;
use crate::lines::{Clues, from_here};
use crate::scenario::Suspect;

/// The types through which WPF keeps the handlers of `AddValueChanged`.
const DESCRIPTORS: [&str; 2] = ["DependencyObjectPropertyDescriptor", "DependencyPropertyDescriptor"];
pub(crate) const THREADS: [&str; 3] = ["java.lang.Thread", "java.util.TimerThread", "System.Threading.Thread"];

/// A finding, before it has its lines and has been merged with the others of the same leak.
pub(crate) struct Draft {
    pub(crate) finding: Finding,
    pub(crate) clues: Clues,
    pub(crate) standing: Standing,
}

/// Of several findings for one leak, the first in this order stands for all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    HeldByApplication,
    /// Such as a worker or an assembly, which explains the platform's objects that grow with it.
    Whole,
    OwnType,
    LibraryType,
    /// Such as a descriptor, which some object is likely to own.
    Resource,
    NativeMemory,
}

/// One with no holder and no location yet.
fn bare(name: &str, metric: Metric, verdict: Verdict, series: &Series, standard: &Standard) -> Finding {
    Finding {
        rule: Remedy::Remove.rule().to_owned(),
        type_name: name.to_owned(),
        message: String::new(),
        location: String::new(),
        line: 0,
        location_derived: false,
        sites: Vec::new(),
        declared_in: None,
        metric,
        baseline: series.at(0),
        last: series.at(standard.judge.round()),
        growth_per_iteration: standard.judge.rate(series),
        threshold: standard.counts.per_round,
        leaked: verdict == Verdict::Leaking,
        verdict,
        series: standard.looks.iter().map(|&round| series.at(round)).collect(),
        path: Vec::new(),
        kind: None,
        held_by: None,
        key: None,
        cut: None,
        shown_from: 0,
        also: Vec::new(),
    }
}

fn message(finding: &Finding, rounds: u32) -> String {
    let Finding { type_name, baseline, last, metric, .. } = finding;
    let unit = match metric {
        Metric::Entries => " entries",
        metric if metric.is_in_bytes() => " bytes",
        _ => "",
    };
    let course = match finding.verdict {
        Verdict::Leaking => {
            format!("grows by {}{unit} per round", (finding.growth_per_iteration * 100.0).round() / 100.0)
        }
        Verdict::Saturating => "grew and then stayed flat".to_owned(),
        Verdict::Steady => "stayed within the threshold".to_owned(),
    };
    let holder = finding.held_by.as_ref().map(|field| format!(", held by {field}")).unwrap_or_default();
    format!("{type_name} {course}, from {baseline} to {last} in {rounds} rounds{holder}")
}

impl Draft {
    /// Whether its type, such as `Object` or `(string)`, says nothing about it.
    pub(crate) fn is_nameless(&self) -> bool {
        self.finding.type_name == "Object" || self.finding.type_name.starts_with('(')
    }

    /// `is_uncollected` is for what a collection of garbage would release.
    pub(crate) fn of_gauge(gauge: &Gauge, series: &Series, standard: &Standard, is_uncollected: bool) -> Self {
        let (name, holder) = gauge.names();
        let holder = if is_uncollected { "garbage that was never closed".to_owned() } else { holder };
        let mut finding =
            Finding { held_by: Some(holder), ..bare(&name, gauge.metric, Verdict::Leaking, series, standard) };
        finding.message = message(&finding, standard.judge.round());
        let standing = match gauge.metric {
            Metric::Descriptors | Metric::Threads | Metric::Processes => Standing::Resource,
            Metric::NativeMemory => Standing::NativeMemory,
            _ => Standing::Whole,
        };
        let objects_per_round = if gauge.metric.is_in_bytes() { 0.0 } else { finding.growth_per_iteration };
        Self { finding, clues: Clues { objects_per_round, ..Clues::default() }, standing }
    }
}

impl Causes<'_> {
    /// `heap` is the index of the heap that the cause is in.
    pub(crate) fn draft(&self, cause: &Cause, heap: usize) -> Result<Draft, Failure> {
        let mut draft = self.describe(&cause.main, &cause.named, cause.verdict, &cause.series, heap)?;
        if !cause.others.is_empty() {
            draft.finding.message += &format!(", along with {}", cause.others.join(", "));
        }
        draft.clues.parts = cause.places.iter().map(|place| (*place, self.type_of(place).name.clone())).collect();
        Ok(draft)
    }

    pub(crate) fn growth_of(&self, member: &Member) -> Growth {
        let series = self.series(member.place(), member.metric);
        Growth {
            type_name: self.type_of(member.place()).name.clone(),
            held_by: self.holder_name(member),
            metric: member.metric,
            baseline: series.at(0),
            last: series.at(self.standard.judge.round()),
        }
    }

    /// `grown` is the place where the suspect gained most.
    pub(crate) fn draft_of_suspect(
        &self,
        suspect: &Suspect,
        (verdict, series): (Verdict, &Series),
        grown: Option<&Member>,
        heap: usize,
    ) -> Result<Draft, Failure> {
        let mut draft = match grown.filter(|_| verdict != Verdict::Steady) {
            Some(member) => self.describe(member, member.place(), verdict, series, heap)?,
            None => {
                let mut finding = bare(&suspect.type_name, Metric::Instances, verdict, series, self.standard);
                finding.message = message(&finding, self.standard.judge.round());
                locate(&mut finding, self.places.graph.locate(&suspect.type_name));
                Draft { finding, clues: Clues::default(), standing: Standing::OwnType }
            }
        };
        let finding = &mut draft.finding;
        (finding.rule, finding.key) = (suspect.rule.clone(), None);
        if let Some(file) = &suspect.location {
            (finding.location, finding.line, finding.location_derived) =
                (file.clone(), suspect.line.unwrap_or(0), false);
        }
        Ok(draft)
    }

    /// `of_cut` is the rule for the reference to cut. Only the path from the holder of the head on counts besides,
    /// since all of a server hangs from some event.
    fn rule(&self, Member { chain, head, .. }: &Member, of_cut: &'static str) -> &'static str {
        let holder = chain[..*head].iter().rposition(|place| !self.type_of(place).role.is_container()).unwrap_or(0);
        let passes = |role| chain[holder..].iter().any(|place| self.type_of(place).role == role);
        let is_descriptor = |place: &Place| DESCRIPTORS.iter().any(|name| self.type_of(place).name.contains(name));
        let rules = [
            (chain.iter().any(is_descriptor), "RUNTIME-DPD-ADDVALUECHANGED"),
            (passes(Role::Timer), Remedy::StopTimer.rule()),
            (passes(Role::Delegate), Remedy::Unsubscribe.rule()),
        ];
        rules.into_iter().find_map(|(applies, rule)| applies.then_some(rule)).unwrap_or(of_cut)
    }

    fn describe(
        &self,
        member: &Member,
        named: &Place,
        verdict: Verdict,
        series: &Series,
        heap: usize,
    ) -> Result<Draft, Failure> {
        let (graph, ty, head) = (self.places.graph, self.type_of(named), &member.chain[member.head]);
        let (retention, is_own_holder) = (self.places.describe(named)?, self.is_held_by_application(member));
        let rule = self.rule(member, retention.rule());
        // A library's function says nothing of a collection that lies several objects beyond it.
        let at_cut = retention.cut.and_then(|cut| retention.path.get(..=cut.hop)).map(Hop::field_at_end_of);
        let field = Some(self.holder_name(member)).filter(|field| is_own_holder || !field.starts_with("Function."));
        let field = field.or(at_cut).unwrap_or_else(|| self.holder_name(member));
        // The runtime's list of timers or threads is nothing that anyone could change.
        let activity = match retention.cut.map(|cut| cut.remedy) {
            _ if is_own_holder => None,
            Some(Remedy::StopTimer) => Some("a timer that is still set"),
            _ => (THREADS.contains(&&*self.type_of(head).name) && member.head == 0)
                .then_some("a thread that is still running"),
        };

        let mut finding = bare(&ty.name, member.metric, verdict, series, self.standard);
        // A baseline knows a finding by its field, without the name of an event.
        let emitter = field.strip_prefix("event ").and_then(|rest| rest.split_once(" of ")).map(|(_, emitter)| emitter);
        finding.key = emitter.or(activity.map(|_| &*field)).map(|field| format!("{rule} {field}"));
        finding.held_by = Some(activity.map_or(field.clone(), str::to_owned));
        finding.message = message(&finding, self.standard.judge.round());
        // A library's type has no source, so the nearest of the application's that holds it stands in.
        let since_module = member.chain.iter().rev().take_while(|place| self.type_of(place).role != Role::Globals);
        let own = since_module.filter(|place| self.maker(place).is_own());
        let declared = own.filter_map(|place| graph.locate_type(self.exact_type(place)));
        let on_path = retention.locations.iter().rev().map(|hop| hop.location.clone());
        let declared: Vec<_> = declared.chain(on_path).chain(graph.locate(&self.places.origin(named).holder)).collect();
        locate(&mut finding, declared.first().cloned());
        let callback = member.chain[member.head..]
            .iter()
            .find(|place| self.maker(place).is_own() && self.type_of(place).role == Role::Untyped);
        let clues = Clues {
            heap,
            named: Some((*named, ty.name.clone())),
            // A pool starts its thread on first use, and that line is not the one to change.
            head: Some((*head, self.type_of(head).name.clone())).filter(|(_, name)| !THREADS.contains(&&**name)),
            objects_per_round: self.standard.judge.rate(self.series(named, Metric::Instances)).max(0.0),
            parts: Vec::new(),
            field: is_own_holder.then_some(field),
            callback: callback.and_then(|place| Some((*place, graph.locate_type(self.exact_type(place))?))),
            callback_name: callback
                .and_then(|place| self.type_of(place).display_name().strip_prefix("function "))
                .map(str::to_owned),
            files: declared.into_iter().map(|location| location.file).collect(),
        };
        let is_running = activity.is_some() && retention.kind != RootKind::Timer && rule != Remedy::StopTimer.rule();
        (finding.rule, finding.kind, finding.shown_from) =
            (rule.to_owned(), Some(retention.kind), retention.shown_from);
        finding.cut = if is_running { Some(Cut { hop: 0, remedy: Remedy::EndThread }) } else { retention.cut };
        finding.path = retention.path;
        let standing = match self.maker(named).is_own() {
            _ if is_own_holder => Standing::HeldByApplication,
            true => Standing::OwnType,
            false => Standing::LibraryType,
        };
        Ok(Draft { finding, clues, standing })
    }
}

fn locate(finding: &mut Finding, declared: Option<Location>) {
    if let Some(Location { file, line }) = declared {
        (finding.location, finding.line, finding.location_derived) = (from_here(&file), line, true);
    }
}
