//! The statements of the application's that store and make what leaks.
//!
//! Allocation stacks say where the leaked objects are made. A collection that has room allocates nothing when it is
//! added to, so the statement that stores them is found in the source, by the name of the holder.

mod resources;
mod scripts;
mod sources;
mod stacks;

use std::path::Path;

use firsthand_heap::{Heap, Location, Place};
use firsthand_record::Failure;
use firsthand_record::leak::{Deed, Metric, Site};
use firsthand_runtimes::probes::{Action, Statement, Trace};

use self::scripts::Scripted;
use self::sources::Sources;
pub(crate) use self::sources::from_here;
use self::stacks::Stacked;
use crate::finding::Draft;

/// The methods that add to a collection, in lower case.
const ADDERS: [&str; 14] = [
    "push",
    "unshift",
    "set",
    "on",
    "once",
    "use",
    "enqueue",
    "offer",
    "observe",
    "merge",
    "compute",
    "computeifabsent",
    "getoradd",
    "tryadd",
];
const ADDER_STARTS: [&str; 9] =
    ["add", "put", "append", "prepend", "insert", "register", "subscribe", "schedule", "write"];

/// What is known of a leak, to find its lines by.
#[derive(Default)]
pub(crate) struct Clues {
    /// The index of the heap that it is in.
    pub(crate) heap: usize,
    /// The place that names it, and that place's type. A resource has none.
    pub(crate) named: Option<(Place, String)>,
    /// The first place on its path that grows.
    pub(crate) head: Option<(Place, String)>,
    /// The places and types of all that grows with it.
    pub(crate) parts: Vec<(Place, String)>,
    /// The pace at which objects or resources leak, which is 0 where one buffer grows.
    pub(crate) objects_per_round: f64,
    /// The holder, if it is the application's.
    pub(crate) field: Option<String>,
    /// The application's function that piles up, and where it is written.
    pub(crate) callback: Option<(Place, Location)>,
    /// The name of that function, if it has one.
    pub(crate) callback_name: Option<String>,
    /// The source files of what is on its path.
    pub(crate) files: Vec<String>,
}

enum Witness<'a> {
    Scripts(Scripted<'a>),
    Stacks(Stacked<'a>),
    None,
}

/// What the traced rounds showed, by heap.
pub(crate) struct Evidence<'a> {
    heaps: &'a [Heap],
    witnesses: Vec<Witness<'a>>,
    sources: Sources,
    rounds: u32,
}

impl<'a> Evidence<'a> {
    pub(crate) fn new(
        folder: &Path,
        heaps: &'a [Heap],
        traces: &'a [Result<Trace, String>],
        rounds: u32,
    ) -> Result<Self, Failure> {
        let sources = Sources::under(folder);
        let witness = |(trace, heap): (&'a Result<Trace, String>, &'a Heap)| match trace {
            Ok(Trace::Scripts(threads)) => Scripted::new(threads).map(Witness::Scripts),
            Ok(Trace::Stacks(allocations)) => Ok(Witness::Stacks(Stacked::new(allocations, heap.graph(), &sources))),
            Err(_) => Ok(Witness::None),
        };
        let witnesses = traces.iter().zip(heaps).map(witness).collect::<Result<_, _>>()?;
        Ok(Self { heaps, witnesses, sources, rounds })
    }

    pub(crate) fn locate(&self, Draft { finding, clues, .. }: &mut Draft) {
        let expected = clues.objects_per_round * f64::from(self.rounds);
        let storing = self.storing(clues);
        let (makes, stores) = match self.witnesses.get(clues.heap).unwrap_or(&Witness::None) {
            _ if clues.named.is_none() => (self.opener_of(finding.metric), None),
            Witness::Scripts(scripted) => scripted.sites(clues, &finding.rule, !storing.is_empty()),
            Witness::Stacks(stacked) => {
                let storer = stacked.storer(clues, expected);
                (stacked.maker(clues, expected, if storing.is_empty() { storer.as_slice() } else { &storing }), storer)
            }
            Witness::None => (None, None),
        };
        let distance = |location: &Location| {
            makes
                .as_ref()
                .filter(|made| made.file == location.file)
                .map_or(u32::MAX, |made| made.line.abs_diff(location.line))
        };
        let stores = storing.into_iter().min_by_key(distance).or(stores);
        let site = |(does, location): (Deed, Option<Location>)| {
            let Location { file, line } = location?;
            Some(Site { does, location: Location { file: self.sources.shown(&file), line } })
        };
        finding.sites = [(Deed::Stores, stores), (Deed::Makes, makes)].into_iter().filter_map(site).collect();
        finding.sites.dedup_by(|later, first| later.location == first.location);
        match finding.sites.first() {
            Some(Site { location, .. }) => {
                finding.declared_in = Some(finding.location.clone());
                (finding.location, finding.line, finding.location_derived) =
                    (location.file.clone(), location.line, false);
            }
            None if finding.location.is_empty() => {}
            None => finding.location = self.sources.shown(&finding.location),
        }
    }

    /// The statements that ran, where a runtime says which did, and then all those in the files that took part.
    fn statements(&self, heap: usize, files: &[String]) -> [Vec<Statement>; 2] {
        let (ran, mut all_files) = match self.witnesses.get(heap) {
            Some(Witness::Scripts(scripted)) => (scripted.statements().cloned().collect(), scripted.files()),
            Some(Witness::Stacks(stacked)) => (Vec::new(), stacked.files()),
            _ => Default::default(),
        };
        all_files.extend(files.iter().map(|file| self.sources.path(file)));
        all_files.sort();
        all_files.dedup();
        [ran, all_files.iter().flat_map(|file| self.sources.statements(file)).collect()]
    }

    /// The statements that add to the holder, or else that hand over the callback.
    fn storing(&self, clues: &Clues) -> Vec<Location> {
        let name = clues.field.as_ref().and_then(|field| field.rsplit([' ', '.']).next()).unwrap_or_default();
        let hands_over = |statement: &Statement| {
            matches!(&statement.action, Action::Call(method) if is_adder(method) || scripts::SCHEDULERS.contains(&&**method))
                && clues.callback_name.as_ref().is_some_and(|callback| statement.arguments.contains(callback))
        };
        let adds = |statement: &Statement| {
            statement.subject.iter().any(|word| word == name)
                && match &statement.action {
                    Action::Call(method) => is_adder(method),
                    Action::Addition => true,
                    Action::Assignment => false,
                }
        };
        let replaces = |statement: &Statement| {
            statement.action == Action::Assignment && statement.subject.last().is_some_and(|word| word == name)
        };
        let statements = self.statements(clues.heap, &clues.files);
        let found = |statements: &[Statement], test: &dyn Fn(&Statement) -> bool| {
            Vec::from_iter(
                statements.iter().filter(|statement| test(statement)).map(|statement| statement.location.clone()),
            )
        };
        // A plain assignment may as well be the one that sets the holder up, so it counts only if it ran.
        let [ran, all] = &statements;
        let choices = [
            found(ran, &adds),
            found(all, &adds),
            found(ran, &hands_over),
            found(all, &hands_over),
            found(ran, &replaces),
        ];
        choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default()
    }

    /// The one line that opens such a resource. Of several, any may be the one that also closes it.
    fn opener_of(&self, metric: Metric) -> Option<Location> {
        let openers = resources::openers(metric);
        let allocating = self.witnesses.iter().flat_map(|witness| match witness {
            Witness::Stacks(stacked) => stacked.lines_allocating(openers.types),
            _ => Vec::new(),
        });
        let statements: Vec<_> = (0..self.heaps.len()).map(|heap| self.statements(heap, &[])).collect();
        let calling = |names: &&[&str]| {
            let is_opener =
                |statement: &&Statement| matches!(&statement.action, Action::Call(name) if names.contains(&&**name));
            let relevant = statements.iter().flat_map(|[ran, all]| if ran.is_empty() { all } else { ran });
            Vec::from_iter(relevant.filter(is_opener).map(|statement| statement.location.clone()))
        };
        [allocating.collect()].into_iter().chain(openers.calls.iter().map(calling)).find_map(only_line)
    }
}

fn is_adder(method: &str) -> bool {
    let method = method.to_lowercase();
    ADDERS.contains(&&*method) || ADDER_STARTS.iter().any(|start| method.starts_with(start))
}

fn only_line(locations: Vec<Location>) -> Option<Location> {
    locations.first().filter(|first| locations.iter().all(|other| other == *first)).cloned()
}
