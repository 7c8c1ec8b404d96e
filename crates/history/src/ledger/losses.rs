//! Whose work a change has discarded.

use std::collections::BTreeMap;

use super::entries::Standing;
use super::look::{Difference, Survey};
use super::recording::Judged;
use super::{Author, Ledger};
use crate::generated::looks_generated;
use crate::words::Words;
use crate::{Name, Version, git};

/// The words of a larger file are not compared. It has lost its content if it has lost half of its size.
const MAX_COMPARED_BYTES: u64 = 4 << 20;

impl Ledger<'_> {
    /// Sets `lost`. A file that has only moved loses nothing, and its authors go to `inherited` for its new place.
    pub(super) fn find_losses(
        &mut self,
        all: &mut [Judged],
        inherited: &mut BTreeMap<usize, Vec<Author>>,
        survey: Option<&Survey>,
    ) {
        let arrived: BTreeMap<_, _> = all
            .iter()
            .enumerate()
            .filter_map(|(at, judged)| Some((moving_key(&judged.difference.after)?, at)))
            .collect();
        let has_moved_head = survey.is_some_and(|survey| !survey.moved.is_empty());
        let (mut at_stake, mut may_be_saved) = (Vec::new(), Vec::new());
        for (at, judged) in all.iter().enumerate() {
            let calls: Vec<_> = judged.attribution.suspects().iter().map(|&call| &self.head.calls[call].call).collect();
            let is_foreign = |author: &Author| match calls.is_empty() {
                true => author.party.is_some(),
                false => calls.iter().any(|call| !author.is_surely(&call.party.writer)),
            };
            let is_targeted = !calls.is_empty() && calls.iter().all(|call| call.intent.is_targeted);
            if let Some(&place) = moving_key(&judged.difference.before).and_then(|key| arrived.get(&key)) {
                inherited.entry(place).or_insert_with(|| judged.authors.clone());
            } else if judged.authors.iter().any(is_foreign)
                && !(is_targeted && judged.difference.after != Version::Absent)
            {
                at_stake.push(at);
                let saves = calls.iter().any(|call| call.intent.saves || (has_moved_head && !call.intent.reverts));
                may_be_saved
                    .extend(judged.difference.before.id().filter(|_| saves || (calls.is_empty() && has_moved_head)));
            }
        }
        let checkout = self.history.checkout().filter(|_| !may_be_saved.is_empty());
        let saved = checkout.map(|checkout| git::known_objects(checkout, &may_be_saved)).unwrap_or_default();
        at_stake.retain(|&at| {
            !all[at].difference.before.id().is_some_and(|id| saved.contains(id))
                && self.drops_something(&all[at].difference)
        });

        let needs_commit = |at: &&usize| all[**at].authors.iter().any(|author| author.from.is_none());
        let names: Vec<_> = at_stake.iter().filter(needs_commit).map(|&at| &all[at].difference.name).collect();
        let committed = self.history.checkout().map(|checkout| git::committed(checkout, &names)).unwrap_or_default();
        for at in at_stake {
            let Judged { difference, authors, lost, .. } = &mut all[at];
            let standing = self.entries.get(&difference.name).map_or(Standing::Unknown, |entry| entry.standing);
            let base = survey
                .and_then(|survey| survey.moved.get(&difference.name))
                .map(|(old, _)| old)
                .or(committed.get(&difference.name));
            let is_output = base.is_none() && standing != Standing::Uncommitted && looks_generated(&difference.name);
            authors
                .iter_mut()
                .for_each(|author| _ = author.from.get_or_insert_with(|| base.cloned().unwrap_or(Version::Absent)));
            authors.retain(|author| {
                !author.from.as_ref().is_some_and(|from| from.is_same_as(&author.to))
                    && (author.party.is_some() || !is_output)
            });
            let is_wiped = difference.after == Version::Absent || standing == Standing::Committed;
            lost.extend((0..authors.len()).filter(|&place| is_wiped || self.has_lost(&authors[place], difference)));
        }
    }

    fn text(&self, name: &Name, version: &Version) -> Option<Vec<u8>> {
        (version.stored_bytes() <= MAX_COMPARED_BYTES).then(|| self.history.content(name, version)).flatten()
    }

    /// It spares asking git about a change that only adds.
    fn drops_something(&mut self, Difference { name, before, after, .. }: &Difference) -> bool {
        let is_reverted = self.entries.get(name).is_some_and(|entry| entry.standing == Standing::Committed);
        let drops_words = || {
            self.text(name, before)
                .zip(self.text(name, after))
                .is_none_or(|(before, after)| !Words::only_in(&before, &after).is_empty())
        };
        // A file that comes back loses only the deletion, which is no work that needs keeping.
        *before != Version::Absent && (is_reverted || *after == Version::Absent || drops_words())
    }

    fn has_lost(&self, author: &Author, Difference { name, before, after, .. }: &Difference) -> bool {
        let from = author.from.as_ref().unwrap_or(&Version::Absent);
        if after.is_same_as(from) {
            return true;
        }
        match [before, after, from, &author.to].map(|version| self.text(name, version)) {
            [Some(before), Some(after), Some(from), Some(to)] => {
                Words::only_in(&before, &after).has_most_of(&Words::only_in(&to, &from))
            }
            _ => size(after) < size(before) / 2,
        }
    }
}

fn size(version: &Version) -> u64 {
    if let Version::Unkept { bytes, .. } = version { *bytes } else { version.stored_bytes() }
}

/// Equal for a file at its old and its new place. A file that is not kept is known only by its size.
fn moving_key(version: &Version) -> Option<String> {
    match version {
        Version::Absent | Version::Content { stored_bytes: 0, .. } => None,
        Version::Content { id, .. } => Some(id.clone()),
        Version::Unkept { bytes, .. } => Some(bytes.to_string()),
    }
}
