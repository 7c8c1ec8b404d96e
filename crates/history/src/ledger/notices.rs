//! What an owner has yet to hear about its files.

use firsthand_workspace::Writer;
use serde::{Deserialize, Serialize};

use super::recording::Judged;
use super::{Ledger, Party};
use crate::objects::OnDisk;
use crate::words::differs_only_in_layout;
use crate::{Name, Reach};

const MAX_NEWS: usize = 256;
const MAX_RECENT: usize = 48;

/// Another has changed a file that has an agent's uncommitted work.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct News {
    pub owner: Party,
    pub path: Name,
    /// Whose calls did it, or may have. It is empty if no call was under way.
    pub by: Vec<Writer>,
    /// The change that has it, if it was recorded.
    pub change: Option<String>,
    pub is_lost: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Recent {
    conversation: u64,
    pub(super) path: Name,
    stamp: u64,
}

impl Ledger<'_> {
    /// It first looks at the files that the conversation wrote last, since a person's edit comes with no hook.
    pub fn take_news(&mut self, party: &Party) -> Vec<News> {
        let has_changed = |recent: &&Recent| {
            let file = OnDisk::at(&recent.path.under(&self.history.root));
            file.is_ok_and(|file| file.map_or(0, |file| file.stamp.key) != recent.stamp)
        };
        let own = self.head.recent.iter().filter(|recent| recent.conversation == party.conversation);
        let reach =
            Reach { named: own.filter(has_changed).map(|recent| recent.path.clone()).collect(), ..Reach::default() };
        if !reach.is_empty() {
            // Only git can say if the work was committed before this change.
            let is_own_doing = reach.named.iter().all(|name| self.head.calls.iter().any(|open| open.covers(name)));
            self.look(&reach, (!is_own_doing).then(|| self.history.list()));
        }
        let is_its = |news: &mut News| {
            // What one subagent does to another's file is no news to their parent, unless work is lost.
            let is_own_doing =
                !news.is_lost && !news.by.is_empty() && news.by.iter().all(|by| by.is_one_with(&party.writer));
            news.owner.conversation == party.conversation
                && news.owner.writer.is_one_with(&party.writer)
                && !is_own_doing
        };
        let news: Vec<_> = self.head.news.extract_if(.., is_its).collect();
        self.has_changed |= !news.is_empty();
        news
    }

    pub(super) fn note_stamp(&mut self, name: &Name, stamp: u64) {
        for recent in self.head.recent.iter_mut().filter(|recent| recent.path == *name && recent.stamp != stamp) {
            (recent.stamp, self.has_changed) = (stamp, true);
        }
    }

    pub(super) fn note_recent(&mut self, name: &Name, stamp: u64, owners: &[Party]) {
        let recent = &mut self.head.recent;
        recent.retain(|recent| recent.path != *name);
        recent.extend(owners.iter().map(|owner| Recent {
            conversation: owner.conversation,
            path: name.clone(),
            stamp,
        }));
        recent.drain(..recent.len().saturating_sub(MAX_RECENT));
    }

    pub(super) fn tell_owners(
        &mut self,
        Judged { difference, attribution, authors, lost }: &Judged,
        change: Option<String>,
    ) {
        let by: Vec<_> =
            attribution.suspects().iter().map(|&call| self.head.calls[call].call.party.writer.clone()).collect();
        for (place, author) in authors.iter().enumerate() {
            let Some(owner) = author.party.clone() else { continue };
            let (is_lost, own_calls) =
                (lost.contains(&place), by.iter().filter(|writer| writer.is_one_with(&owner.writer)).count());
            let is_own_doing = own_calls > 0 && (own_calls == by.len() || !is_lost);
            // An editor or a hook of the user's may format each file that is written.
            let is_formatted = || {
                let [before, after] = [&difference.before, &difference.after]
                    .map(|version| self.history.content(&difference.name, version));
                by.is_empty()
                    && before.zip(after).is_some_and(|(before, after)| differs_only_in_layout(&before, &after))
            };
            let is_known = self.head.agents.iter().any(|agent| agent.conversation == owner.conversation);
            if is_known && !is_own_doing && (is_lost || !is_formatted()) {
                let news = &mut self.head.news;
                news.retain(|earlier| earlier.is_lost || earlier.path != difference.name || earlier.owner != owner);
                news.drain(..news.len().saturating_sub(MAX_NEWS - 1));
                news.push(News {
                    owner,
                    path: difference.name.clone(),
                    by: by.clone(),
                    change: change.clone(),
                    is_lost,
                });
            }
        }
    }
}
