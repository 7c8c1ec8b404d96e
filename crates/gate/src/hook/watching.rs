//! The history's part in each event: keeping bytes before a call, and finding what changed after it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use firsthand_history::{Call, CallKey, Finding, History, Ledger, Listing, Party};
use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_shell::Footprint;
use firsthand_workspace::{Conversation, Ending, LeaseIndex, Pattern, ProcessMark, Sightings, Workspace, digest};

use super::{Occasion, Visit};
use crate::notices::{self, some_of};
use crate::ownership::Guard;
use crate::ruling;
use crate::watch::{Site, fingerprint};

const MAX_COMPARED_PER_CALL: usize = 200;
const MAX_COMPARED: usize = 2000;

impl Occasion<'_> {
    fn party(&self) -> Party {
        Party {
            writer: self.writer.clone(),
            conversation: Conversation::key_of(&self.conversation, &self.writer.holder),
        }
    }

    fn call_key(&self) -> CallKey {
        let id = self.event.call_id.as_deref().map(|id| digest(&[id]));
        CallKey { conversation: self.party().conversation, id, digest: self.event.digest() }
    }
}

/// The ledgers of the checkouts that a call bears on, locked from the look until the call is noted or denied.
pub(super) struct Watch<'a> {
    ledgers: Vec<(&'a Site, Ledger<'a>)>,
    footprint: &'a Footprint,
    /// What the agent is to hear, whatever becomes of the call.
    pub(super) notices: Vec<Ruling>,
    /// The files in which it has lost work. It may write those again without reading them.
    pub(super) wiped: Vec<PathBuf>,
}

impl<'a> Watch<'a> {
    pub(super) fn begin(
        occasion: &Occasion,
        footprint: &'a Footprint,
        sites: &'a [Site],
        listings: Vec<Option<Listing>>,
    ) -> Self {
        let mut watch = Self { ledgers: Vec::new(), footprint, notices: Vec::new(), wiped: Vec::new() };
        for (site, listing) in sites.iter().zip(listings) {
            let is_idle = site.reach.is_empty() && site.acts(footprint).next().is_none();
            if site.history.checkout().is_none() && !is_idle {
                let _ = site.workspace.create_state();
            }
            let mut ledger = match if is_idle { site.history.existing_ledger() } else { site.history.ledger() } {
                Ok(ledger) => ledger,
                Err(error) => {
                    watch.notices.extend((!is_idle).then(|| notices::not_kept(error)));
                    continue;
                }
            };
            if !site.reach.is_empty() {
                ledger.look(&site.reach, listing);
            }
            let (news, root) = (ledger.take_news(&occasion.party()), site.history.root());
            watch.notices.extend(notices::news(&news, root, &occasion.folder));
            watch.wiped.extend(
                news.iter().filter(|item| item.is_lost && item.change.is_some()).map(|item| item.path.under(root)),
            );
            Guard { writer: &occasion.writer, footprint, site }.confirm(&mut ledger);
            watch.ledgers.push((site, ledger));
        }
        watch
    }

    pub(super) fn judge(&mut self, occasion: &Occasion, sightings: &Sightings) -> Vec<Ruling> {
        let (writer, footprint) = (&occasion.writer, self.footprint);
        self.ledgers
            .iter_mut()
            .filter_map(|(site, ledger)| Guard { writer, footprint, site }.judge(ledger, sightings))
            .collect()
    }

    /// Notes a call that goes ahead. Returns the workspaces that wait for its end.
    pub(super) fn note_call(&mut self, occasion: &Occasion, host: Option<ProcessMark>) -> Vec<&'a Workspace> {
        let (tool, mut watched) = (&occasion.event.tool, Vec::new());
        for (site, ledger) in self.ledgers.iter_mut().filter(|(site, _)| !site.reach.is_empty()) {
            let call = Call {
                key: occasion.call_key(),
                party: occasion.party(),
                host: occasion.host.name().to_owned(),
                tool: tool.name.chars().take(200).collect(),
                reach: site.reach.clone(),
                intent: site.intent(tool, occasion.host, self.footprint, ledger),
                findings: Vec::new(),
            };
            ledger.begin(call, host);
            watched.push(&site.workspace);
        }
        watched
    }

    pub(super) fn close(self) -> Vec<Ruling> {
        let troubles = self.ledgers.into_iter().filter_map(|(_, ledger)| ledger.close()).map(notices::not_kept);
        self.notices.into_iter().chain(troubles).collect()
    }
}

/// What some calls have really changed in one checkout.
pub(super) struct Changed {
    pub(super) workspace: Workspace,
    history: History,
    calls: Vec<Call>,
    pub(super) notices: Vec<Ruling>,
}

impl Changed {
    /// Of the call whose end the event tells or, with `ending`, of all the calls of the work that has ended.
    pub(super) fn of(occasion: &Occasion, workspace: &Workspace, ending: Option<Ending>) -> Self {
        let history = History::of(workspace);
        let ended = match ending {
            Some(ending) => history.end(occasion.party().conversation, ending),
            None => history.finish(occasion.call_key()).map(|(ledger, call)| (ledger, Vec::from_iter(call))),
        };
        let (calls, notices) = match ended {
            Ok((ledger, calls)) => {
                let mut told: Vec<_> =
                    calls.iter().flat_map(|call| notices::discarded(call, &ledger, &occasion.folder)).collect();
                told.extend(ledger.close().map(notices::not_kept));
                (calls, told)
            }
            Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => Default::default(),
            Err(error) => (Vec::new(), vec![notices::not_kept(error)]),
        };
        Self { workspace: workspace.clone(), history, calls, notices }
    }

    fn own_findings(&self) -> impl Iterator<Item = (&Call, &Finding)> {
        self.calls
            .iter()
            .flat_map(|call| call.findings.iter().filter(|finding| finding.is_own).map(move |finding| (call, finding)))
    }

    pub(super) fn has_changes(&self) -> bool {
        self.own_findings().next().is_some()
    }

    /// Tells of the files that another worktree has changed too, unless `compared` has them. Returns those to add to it.
    pub(super) fn compare_with_other_worktrees(&mut self, compared: &[u64]) -> Vec<u64> {
        let key = |finding: &Finding| digest(&[&finding.path.under(self.history.root()).to_string_lossy()]);
        let is_new_work = |(call, finding): &(&Call, &Finding)| {
            (finding.is_uncommitted || call.reach.named.contains(&finding.path))
                && !call.intent.gives_back
                && !compared.contains(&key(finding))
        };
        let new: Vec<_> =
            self.own_findings().filter(is_new_work).map(|(_, finding)| finding).take(MAX_COMPARED_PER_CALL).collect();
        let files: Vec<_> = new.iter().map(|finding| (finding.path.clone(), finding.before.clone())).collect();
        let keys = new.into_iter().map(key).collect();
        self.notices.extend(self.history.overlaps(&files).iter().map(notices::overlap));
        keys
    }

    /// An agent's own change does not make what it has read stale.
    pub(super) fn update_sightings(&self, sightings: &mut Sightings) {
        for (call, Finding { path, before, after, .. }) in self.own_findings() {
            let (place, subagent) = (path.under(self.history.root()), &call.party.writer.subagent);
            let [before, Some(after)] = [before, after].map(|version| version.id().map(fingerprint)) else {
                sightings.forget(&place);
                continue;
            };
            before.into_iter().for_each(|before| sightings.follow_own_change(subagent, &place, before, after));
            if call.intent.overwritten.contains(path) {
                sightings.note(subagent, &place, after);
            }
        }
    }
}

pub(super) fn note_compared(conversation: &mut Conversation, keys: Vec<u64>) {
    let compared = &mut conversation.compared_paths;
    compared.extend(keys);
    compared.drain(..compared.len().saturating_sub(MAX_COMPARED));
}

impl Visit<'_> {
    /// Claims what a script has written, and tells of what it has written in another's lease.
    pub(super) fn answer_for(
        &mut self,
        occasion: &Occasion,
        changed: &Changed,
        host: Option<ProcessMark>,
    ) -> Vec<Ruling> {
        let Ok(table) = &self.table else { return Vec::new() };
        let (leases, writer, mut free, mut held) = (&table.leases, &occasion.writer, Vec::new(), Vec::new());
        let unforeseen = changed
            .own_findings()
            .filter(|(call, finding)| !call.reach.written.contains(&finding.path) && !call.intent.gives_back);
        let others =
            std::cell::LazyCell::new(|| LeaseIndex::of(leases.all.iter().filter(|lease| !lease.belongs_to(writer))));
        for (_, finding) in unforeseen {
            let place = finding.path.under(changed.history.root());
            let Some(path) = self.workspace.relative(&place) else { continue };
            let pattern = Pattern::file(&path);
            match others
                .near(&pattern)
                .find(|lease| lease.pattern.matches(&path) && leases.bars(lease, writer, &path, self.now))
            {
                Some(lease) if lease.pattern.as_file().is_some() => {
                    held.push(format!("{path}, held by {}", lease.writer()))
                }
                Some(lease) => held.push(format!("{path}, in `{}` of {}", lease.pattern, lease.writer())),
                // A claim on what it has just wiped would lock the owner out.
                None if finding.is_uncommitted && finding.lost.iter().all(Option::is_none) => free.push(place),
                None => {}
            }
        }
        let message = format!(
            "This call changed files that are another's, and whose holder had no call under way for them: {}.",
            some_of(&held)
        );
        let warning = (!held.is_empty()).then(|| ruling(Decision::Warn, Rule::ChangedInLease, message));
        let free: Vec<&Path> = free.iter().map(|path| &**path).collect();
        warning.into_iter().chain(self.claim(occasion, &free, host, false)).collect()
    }
}
