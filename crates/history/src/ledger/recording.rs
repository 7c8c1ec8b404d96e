//! From the differences that a look has found to changes in the log.

use std::collections::{BTreeMap, BTreeSet};

use firsthand_workspace::Writer;

use super::attribution::{Attribution, attribute};
use super::entries::Standing;
use super::look::{Difference, Survey};
use super::{Author, Finding, Ledger};
use crate::log::{self, new_id};
use crate::{Change, FileChange, Name, Version};

/// A difference, with who made it and whose work it discarded.
pub(super) struct Judged {
    pub(super) difference: Difference,
    pub(super) attribution: Attribution,
    /// Those of the version before.
    pub(super) authors: Vec<Author>,
    /// Places in `authors`.
    pub(super) lost: Vec<usize>,
}

/// The changes of one look, by the calls that answer for each.
#[derive(Default)]
struct Changes {
    by_suspects: BTreeMap<Vec<usize>, Change>,
    /// Of the versions that only the index had.
    staged: BTreeMap<Vec<usize>, Change>,
}

impl Judged {
    /// Those whose work it discarded, but for the writer's own. What only may be the writer's own may be a person's.
    fn lost_by(&self, writer: Option<&Writer>) -> Vec<Option<Writer>> {
        let lost = self.lost.iter().map(|&place| &self.authors[place]);
        let foreign = lost.filter(|author| !writer.is_some_and(|writer| author.is_surely(writer)));
        let is_other = |own: &&Writer| !writer.is_some_and(|writer| own.is_one_with(writer));
        Vec::from_iter(foreign.map(|author| author.writer().filter(is_other).cloned()).collect::<BTreeSet<_>>())
    }
}

impl Ledger<'_> {
    /// Puts each difference down to a call, and tells the log, the calls and the owners.
    pub(super) fn settle(
        &mut self,
        differences: Vec<Difference>,
        survey: Option<&Survey>,
        ending: Option<&str>,
        follows_undo: bool,
    ) {
        if differences.is_empty() {
            return;
        }
        let gives_back = follows_undo || self.head.calls.iter().any(|open| open.call.intent.gives_back);
        let past = if gives_back { self.history.changes().unwrap_or_default() } else { Vec::new() };
        let judge = |difference: Difference| Judged {
            attribution: attribute(&self.head.calls, ending, &difference.name, &difference.after),
            authors: self.entries.get(&difference.name).map(|entry| entry.authors.clone()).unwrap_or_default(),
            lost: Vec::new(),
            difference,
        };
        let mut all: Vec<_> = differences.into_iter().map(judge).collect();
        let (mut inherited, undone) = (earlier_authors(&past, &all), undone_last(&past));
        inherited.retain(|at, _| {
            follows_undo
                || all[*at].attribution.suspects().iter().any(|&call| self.head.calls[call].call.intent.gives_back)
        });
        self.find_losses(&mut all, &mut inherited, survey);

        let changed = all.iter().map(|judged| &judged.difference.name).collect();
        self.head.calls.iter_mut().for_each(|open| open.prepare_for(&changed));
        let mut changes = Changes::default();
        for (at, judged) in all.into_iter().enumerate() {
            let Difference { name, after, .. } = &judged.difference;
            self.pass_on(&judged, inherited.remove(&at));
            // An undo has put its own change in the log.
            if !undone.get(name).is_some_and(|restored| restored.is_same_as(after)) {
                self.record(judged, &mut changes);
            }
        }
        self.has_changed = true;
        // What was staged comes first, so that undoing the latest change gives the file's own version.
        let changes: Vec<_> = changes.staged.into_values().chain(changes.by_suspects.into_values()).collect();
        match if changes.is_empty() { Ok(0) } else { log::append(&self.history.folder, &changes) } {
            Ok(bytes) => self.head.logged_bytes += bytes,
            Err(error) => self.trouble = Some(error.to_string()),
        }
    }

    fn record(&mut self, judged: Judged, changes: &mut Changes) {
        let Judged { difference: Difference { name, before, after, unstaged }, attribution, authors, lost } = &judged;
        let is_uncommitted = self.entries.get(name).is_some_and(|entry| entry.standing != Standing::Committed);
        // What a person does is not the gate's to record, unless it wipes out an agent's work.
        let is_wiped = *after == Version::Absent || !is_uncommitted;
        if attribution.suspects().is_empty() && !(is_wiped && lost.iter().any(|&at| authors[at].party.is_some())) {
            return self.tell_owners(&judged, None);
        }
        let open = attribution.call.map(|call| &self.head.calls[call]);
        let file = FileChange {
            path: name.clone(),
            before: before.clone(),
            after: after.clone(),
            authors: authors.clone(),
            lost: judged.lost_by(open.map(|open| &open.call.party.writer)),
        };
        let staged = unstaged.as_ref().map(|staged| FileChange { before: staged.clone(), ..file.clone() });
        let staged_in = staged.map(|staged| self.add_to(&mut changes.staged, None, attribution, staged));
        let id = self.add_to(&mut changes.by_suspects, open.map(|open| open.change.clone()), attribution, file);
        for &call in attribution.suspects() {
            let open = &mut self.head.calls[call];
            let finding = Finding {
                change: id.clone(),
                path: name.clone(),
                before: before.clone(),
                after: after.clone(),
                is_own: attribution.call.is_some() && open.answers_for(name),
                is_uncommitted,
                staged_in: staged_in.clone(),
                had_others_work: authors.iter().any(|author| !author.is_surely(&open.call.party.writer)),
                lost: judged.lost_by(Some(&open.call.party.writer)),
            };
            open.note(finding);
        }
        self.tell_owners(&judged, Some(id));
    }

    /// Adds a file to the change of the calls that answer for it, and returns that change's id.
    fn add_to(
        &self,
        changes: &mut BTreeMap<Vec<usize>, Change>,
        id: Option<String>,
        attribution: &Attribution,
        file: FileChange,
    ) -> String {
        let call = |at: usize| &self.head.calls[at].call;
        let change = changes.entry(attribution.suspects().to_vec()).or_insert_with(|| {
            let own = attribution.call.map(call);
            let (host, tool) = own.map(|own| (own.host.clone(), own.tool.clone())).unwrap_or_default();
            Change {
                writer: own.map(|own| own.party.writer.clone()),
                host,
                tool,
                ..self.history.new_change(id.unwrap_or_else(new_id))
            }
        });
        change.candidates.extend(attribution.doubt.iter().map(|&at| call(at).party.writer.clone()));
        change.candidates.sort();
        change.candidates.dedup();
        change.files.push(file);
        change.id.clone()
    }
}

/// For each difference that brings back a version which a change took away, the authors that it had then.
fn earlier_authors(past: &[Change], all: &[Judged]) -> BTreeMap<usize, Vec<Author>> {
    let brings_back = |file: &FileChange| {
        let at = all.binary_search_by(|judged| judged.difference.name.cmp(&file.path)).ok()?;
        all[at].difference.after.is_same_as(&file.before).then(|| (at, file.authors.clone()))
    };
    past.iter().flat_map(|change| &change.files).filter_map(brings_back).collect()
}

/// The files whose last change was an undo, with what that put there.
fn undone_last(past: &[Change]) -> BTreeMap<&Name, &Version> {
    let files = past
        .iter()
        .flat_map(|change| change.files.iter().map(|file| (&file.path, change.undoes.as_ref().map(|_| &file.after))));
    files.collect::<BTreeMap<_, _>>().into_iter().filter_map(|(name, restored)| Some((name, restored?))).collect()
}
