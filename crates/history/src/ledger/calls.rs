//! The calls that are under way: each begins and ends with a look.

use std::collections::BTreeSet;
use std::io;

use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{Ending, ProcessMark, Writer};
use serde::{Deserialize, Serialize};

use super::{Ledger, Party};
use crate::log::new_id;
use crate::{History, Name, Reach, Version, git};

/// A host may never tell of a call's end, as when the user turns it down.
const LONGEST_CALL: Span = Span::minutes(120);
const MAX_CALLS: usize = 256;
const MAX_FINDINGS: usize = 2000;
const MAX_STASHES: usize = 100;

/// What ties the end of a call to its beginning.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallKey {
    pub conversation: u64,
    /// That of the host's id for it, where it gives one.
    pub id: Option<u64>,
    /// That of the tool and its arguments.
    pub digest: u64,
}

/// What a call is known to do, where that bears on what its changes mean.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Intent {
    /// It only replaces text that the agent has quoted, and so discards nothing unseen.
    pub is_targeted: bool,
    /// It commits or stashes, so what leaves the tree may be safe in git.
    pub saves: bool,
    /// It has git throw changes away.
    pub reverts: bool,
    /// It pops a stash or runs an undo, so what it writes is the work of those who had it before.
    pub gives_back: bool,
    pub stashes: bool,
    /// The commits of the stashes that it applies or drops.
    pub taken_stashes: Vec<String>,
    /// A file, and the id of what a tool is about to put there.
    pub expected: Option<(Name, String)>,
    /// The files that it writes anew, so that the agent knows their content afterwards.
    pub overwritten: Vec<Name>,
    /// The gate's own files that git would take along. They are put back at its end.
    pub spared: Vec<(Name, Version)>,
    /// A part of it goes on after the host has told of its end.
    pub outlives_its_end: bool,
    /// It goes on past the end of the turn, for as long as background work does.
    pub is_background: bool,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Call {
    pub key: CallKey,
    pub party: Party,
    pub host: String,
    pub tool: String,
    pub reach: Reach,
    pub intent: Intent,
    /// What looks have found that it changed, or may have.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    /// The id of the change that has it.
    pub change: String,
    pub path: Name,
    pub before: Version,
    pub after: Version,
    /// Whether the change is put down to this call, and not only to one of several.
    pub is_own: bool,
    /// Whether the file now differs from what git has.
    pub is_uncommitted: bool,
    /// The change that has what was staged of the file, if the call dropped that too.
    pub staged_in: Option<String>,
    /// Whether the version before had uncommitted work of others.
    pub(super) had_others_work: bool,
    /// The others whose work it discarded. None stands for a person.
    pub lost: Vec<Option<Writer>>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub(super) struct OpenCall {
    pub(super) call: Call,
    /// It tells this call from an equal one.
    pub(super) id: String,
    /// The id of the change that gets what is found next.
    pub(super) change: String,
    pub(super) started: Moment,
    /// Whether the host has moved on, and only background work may still write.
    pub(super) has_returned: bool,
    /// The newest stash as it began.
    top_stash: Option<String>,
}

/// Why calls that are under way are looked after.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    EndOf(CallKey),
    EndOfWork,
    /// Someone asks for the history.
    Question,
}

/// A stash that an agent has made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Stash {
    pub(super) commit: String,
    pub(super) party: Party,
    /// Whether it has work of others, which has not been brought back.
    pub(super) has_others_work: bool,
}

impl CallKey {
    fn is(self, other: Self) -> bool {
        let by_id = self.id.zip(other.id).map(|(own, other)| own == other);
        self.conversation == other.conversation && by_id.unwrap_or(self.digest == other.digest)
    }
}

impl OpenCall {
    pub(super) fn covers(&self, name: &Name) -> bool {
        self.call.reach.is_whole_tree || self.call.reach.written.contains(name)
    }

    /// While only background work runs, a person is as likely to have changed a file that the call does not name.
    pub(super) fn answers_for(&self, name: &Name) -> bool {
        !self.has_returned || self.call.reach.written.contains(name)
    }

    /// A file that is found changed again starts another change, so that the version in between can be restored too.
    pub(super) fn prepare_for(&mut self, changed: &BTreeSet<&Name>) {
        if self.call.findings.iter().any(|finding| finding.change == self.change && changed.contains(&finding.path)) {
            self.change = new_id();
        }
    }

    pub(super) fn note(&mut self, finding: Finding) {
        if self.call.findings.len() < MAX_FINDINGS || !finding.lost.is_empty() {
            self.call.findings.push(finding);
        }
    }
}

impl Ledger<'_> {
    /// A look over the call's reach has just been made. `host` is the process that the agent's ownership ends with.
    pub fn begin(&mut self, call: Call, host: Option<ProcessMark>) {
        self.note_agent(call.party.conversation, host);
        let stashes = self.history.checkout().filter(|_| call.intent.stashes).map(git::stashes);
        let (top_stash, calls) = (stashes.and_then(|stashes| stashes.into_iter().next()), &mut self.head.calls);
        // A host that reads two hosts' settings tells of one call twice.
        calls.retain(|open| !open.call.key.is(call.key) || !open.call.findings.is_empty() || open.has_returned);
        calls.drain(..calls.len().saturating_sub(MAX_CALLS - 1));
        calls.push(OpenCall {
            call,
            id: new_id(),
            change: new_id(),
            started: Moment::now(),
            has_returned: false,
            top_stash,
        });
    }

    fn take_call(&mut self, place: usize, goes_on: bool) -> Call {
        self.has_changed = true;
        let open = &mut self.head.calls[place];
        let (call, top_stash) = (open.call.clone(), open.top_stash.clone());
        if goes_on {
            (open.has_returned, open.call.findings, open.change) = (true, Vec::new(), new_id());
        } else {
            self.head.calls.remove(place);
        }
        if let Some(checkout) = self.history.checkout().filter(|_| call.intent.stashes) {
            let now = git::stashes(checkout);
            let made = now.iter().take_while(|id| Some(*id) != top_stash.as_ref()).take(1);
            let has_others_work = call.findings.iter().any(|finding| finding.had_others_work);
            self.head.stashes.retain(|stash| now.contains(&stash.commit));
            self.head.stashes.extend(made.map(|commit| Stash {
                commit: commit.clone(),
                party: call.party.clone(),
                has_others_work,
            }));
            self.head.stashes.drain(..self.head.stashes.len().saturating_sub(MAX_STASHES));
        }
        let is_applied =
            |stash: &&mut Stash| call.intent.gives_back && call.intent.taken_stashes.contains(&stash.commit);
        self.head.stashes.iter_mut().filter(is_applied).for_each(|stash| stash.has_others_work = false);
        call
    }

    /// The stashes that the call has dropped, and that had work of others.
    pub fn dropped_stashes<'a>(&self, call: &'a Call) -> Vec<&'a String> {
        let is_own = |commit: &String| {
            let is_its = |stash: &&Stash| stash.commit == *commit && stash.party.writer.is_one_with(&call.party.writer);
            self.head.stashes.iter().find(is_its).is_some_and(|stash| !stash.has_others_work)
        };
        let taken: Vec<_> =
            call.intent.taken_stashes.iter().filter(|commit| !call.intent.gives_back && !is_own(commit)).collect();
        let left = self.history.checkout().filter(|_| !taken.is_empty()).map(git::stashes).unwrap_or_default();
        taken.into_iter().filter(|commit| !left.contains(commit)).collect()
    }

    /// What a writer's calls that have not ended have done to a file, in order.
    pub fn unreported_changes(&self, writer: &Writer, name: &Name) -> Vec<&Finding> {
        let own = self.head.calls.iter().filter(|open| open.call.party.writer.is_one_with(writer));
        own.flat_map(|open| &open.call.findings).filter(|finding| finding.is_own && finding.path == *name).collect()
    }

    /// A whole look has just been made, so nothing that these did is left to find.
    pub(super) fn forget_abandoned_calls_but(&mut self, ending: Option<&str>) {
        let (now, calls) = (Moment::now(), std::mem::take(&mut self.head.calls));
        let goes_on = |open: &OpenCall| {
            let is_timely = open.call.intent.is_background || now.since(open.started) < LONGEST_CALL;
            ending == Some(&open.id) || (is_timely && self.is_live(open.call.party.conversation))
        };
        self.head.calls = calls.into_iter().filter(goes_on).collect();
    }
}

impl History {
    /// Looks at all that the chosen calls could have changed.
    fn look_after(&self, is_chosen: impl Fn(&OpenCall) -> bool, cause: Cause) -> io::Result<Ledger<'_>> {
        let (mut ledger, mut reach) = (self.existing_ledger()?, Reach::default());
        ledger.head.calls.iter().filter(|open| is_chosen(open)).for_each(|open| reach.add(&open.call.reach));
        let ending = if let Cause::EndOf(key) = cause { Some(key) } else { None };
        let spared = ledger
            .head
            .calls
            .iter()
            .filter(|open| is_chosen(open) && ending.is_some())
            .flat_map(|open| &open.call.intent.spared);
        for (name, version) in spared.filter(|(name, version)| !self.has_version(&name.under(&self.root), version)) {
            let _ = self.put(name, version);
        }
        let mut listing = None;
        if reach.is_whole_tree {
            drop(ledger);
            listing = Some(self.list());
            ledger = self.existing_ledger()?;
        }
        // A call whose end is never told may have been turned down, and a person may have worked since.
        for open in ledger.head.calls.iter_mut().filter(|open| is_chosen(open) && cause == Cause::EndOfWork) {
            open.has_returned = true;
        }
        let ending = ending.and_then(|key| ledger.head.calls.iter().rfind(|open| open.call.key.is(key)));
        let ending = ending.map(|open| open.id.clone());
        ledger.look_for(&reach, listing, ending.as_deref(), false);
        Ok(ledger)
    }

    /// Finds what a call has changed. There is no call if the ledger was not told of its beginning.
    pub fn finish(&self, key: CallKey) -> io::Result<(Ledger<'_>, Option<Call>)> {
        let is_it = |open: &OpenCall| open.call.key.is(key);
        let mut ledger = self.look_after(is_it, Cause::EndOf(key))?;
        let place = ledger.head.calls.iter().rposition(is_it);
        let call = place.map(|place| ledger.take_call(place, ledger.head.calls[place].call.intent.outlives_its_end));
        Ok((ledger, call))
    }

    /// Finds what the calls of some work that has ended have changed, and ends them. Returns the conversation's calls.
    pub fn end(&self, conversation: u64, ending: Ending) -> io::Result<(Ledger<'_>, Vec<Call>)> {
        let is_its = |open: &OpenCall| {
            open.call.party.conversation == conversation && ending.ends(&open.call.party.writer.subagent, false)
        };
        let (mut ledger, mut calls) = (self.look_after(is_its, Cause::EndOfWork)?, Vec::new());
        for place in (0..ledger.head.calls.len()).rev() {
            let open = &ledger.head.calls[place];
            if is_its(open) {
                let goes_on = !ending.ends(&open.call.party.writer.subagent, open.call.intent.is_background);
                calls.push(ledger.take_call(place, goes_on));
            }
        }
        if ending == Ending::Conversation {
            ledger.head.agents.retain(|agent| agent.conversation != conversation);
            ledger.head.news.retain(|news| news.owner.conversation != conversation);
            ledger.has_changed = true;
        }
        Ok((ledger, calls))
    }

    /// Records what the calls that are under way have changed so far. A host that was killed never tells of their end.
    pub fn catch_up(&self) {
        if self.is_writable() {
            let _ = self.look_after(|_| true, Cause::Question).map(Ledger::close);
        }
    }
}
