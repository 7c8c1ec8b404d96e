//! Who wrote a file's uncommitted changes, and what becomes of that when the file changes again.

use std::collections::BTreeSet;

use firsthand_workspace::Writer;
use serde::{Deserialize, Serialize};

use super::entries::{Entry, Standing};
use super::look::Difference;
use super::recording::Judged;
use super::{Ledger, Party};
use crate::{Name, Version};

const MAX_AUTHORS: usize = 16;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Author {
    /// None for a person, or anything else that makes no tool calls.
    pub party: Option<Party>,
    /// False if it is only one of several who could have written this.
    pub is_certain: bool,
    /// The file before its first change. None stands for what the last commit has.
    pub(super) from: Option<Version>,
    /// The file after its last change.
    pub(super) to: Version,
}

impl Author {
    pub(super) fn person(from: Option<Version>, to: Version) -> Self {
        Self { party: None, is_certain: true, from, to }
    }

    pub(super) fn versions(&self) -> impl Iterator<Item = &Version> {
        self.from.iter().chain([&self.to])
    }

    pub(super) fn writer(&self) -> Option<&Writer> {
        self.party.as_ref().map(|party| &party.writer)
    }

    /// Whether this is known to be that writer's own work.
    pub(super) fn is_surely(&self, writer: &Writer) -> bool {
        self.is_certain && self.writer().is_some_and(|own| own.is_one_with(writer))
    }
}

impl Entry {
    /// The work that led up to a version that is committed is nobody's any more.
    pub(super) fn forget_work_in(&mut self, committed: Option<&Version>) {
        let last =
            committed.and_then(|committed| self.authors.iter().rposition(|author| author.to.is_same_as(committed)));
        self.authors.drain(..last.map_or(0, |last| last + 1));
    }

    fn credit(&mut self, party: Option<&Party>, is_certain: bool, difference: &Difference) {
        let is_same = |author: &Author| author.party.as_ref() == party && author.is_certain == is_certain;
        let earlier = self.authors.iter().position(is_same).map(|at| self.authors.remove(at));
        let from = earlier.map_or_else(|| Some(difference.before.clone()), |earlier| earlier.from);
        self.authors.drain(..self.authors.len().saturating_sub(MAX_AUTHORS - 1));
        if !from.as_ref().is_some_and(|from| from.is_same_as(&difference.after)) {
            self.authors.push(Author { party: party.cloned(), is_certain, from, to: difference.after.clone() });
        }
    }
}

impl Ledger<'_> {
    /// The other live agents whose uncommitted work a file has, as far as the last look knows.
    pub fn other_owners(&mut self, name: &Name, writer: &Writer) -> Vec<Party> {
        let authors = self.entries.get(name).map(|entry| entry.authors.clone()).unwrap_or_default();
        let is_own = |author: &Author| author.writer().is_some_and(|own| own.is_one_with(writer));
        // What may be one's own work does not stand in one's way.
        let shares_the_doubt = authors.iter().any(|author| !author.is_certain && is_own(author));
        let others = authors.iter().filter(|author| !is_own(author) && (author.is_certain || !shares_the_doubt));
        others.filter_map(|author| author.party.clone()).filter(|party| self.is_live(party.conversation)).collect()
    }

    /// Every file that has a live agent's uncommitted work, with that agent, in the order of their names.
    pub fn owned_files(&mut self) -> Vec<(Name, Party)> {
        let of_entry = |(name, entry): (&Name, &Entry)| {
            Vec::from_iter(entry.authors.iter().filter_map(|author| Some((name.clone(), author.party.clone()?))))
        };
        let mut owned: Vec<_> = self.entries.all().flat_map(of_entry).collect();
        let conversations: BTreeSet<_> = owned.iter().map(|(_, party)| party.conversation).collect();
        let live: Vec<_> = conversations.into_iter().filter(|conversation| self.is_live(*conversation)).collect();
        owned.retain(|(_, party)| live.contains(&party.conversation));
        owned.sort_by(|a, b| (&a.0, &a.1.writer).cmp(&(&b.0, &b.1.writer)));
        owned.dedup();
        owned
    }

    pub(crate) fn authors_of(&mut self, name: &Name) -> Vec<Author> {
        self.entries.get(name).map(|entry| entry.authors.clone()).unwrap_or_default()
    }

    /// Sets the authors of the version after.
    pub(super) fn pass_on(
        &mut self,
        Judged { difference, attribution, authors, lost }: &Judged,
        inherited: Option<Vec<Author>>,
    ) {
        let Some(entry) = self.entries.get_mut(&difference.name) else { return };
        let remaining =
            authors.iter().enumerate().filter(|(place, _)| !lost.contains(place)).map(|(_, author)| author.clone());
        let is_inherited = inherited.is_some();
        entry.authors = inherited.unwrap_or_else(|| remaining.collect());
        if entry.standing == Standing::Committed {
            entry.authors.clear();
        } else if attribution.suspects().is_empty() && !is_inherited {
            entry.credit(None, true, difference);
        } else if !is_inherited {
            for &call in attribution.suspects() {
                let open = &self.head.calls[call];
                let is_certain = attribution.call.is_some() && open.answers_for(&difference.name);
                entry.credit(Some(&open.call.party), is_certain, difference);
            }
        }
        let (stamp, parties): (_, Vec<_>) =
            (entry.stamp, entry.authors.iter().filter_map(|author| author.party.clone()).collect());
        self.note_recent(&difference.name, stamp, &parties);
    }
}
