//! Uncommitted work stays its agent's after the turn, and git's own state is shared by all who work in a checkout.

use std::collections::BTreeSet;
use std::path::Path;

use firsthand_history::{Finding, History, Ledger, Name};
use firsthand_record::gate::{Decision, LeaseKind, Rule, Ruling};
use firsthand_shell::{Footprint, GitAct, Manner};
use firsthand_sys::paths::below;
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Conversation, Lease, LeaseIndex, Leases, Pattern, Sightings, Writer, config};

use crate::admission::ASK_FOR_OVERRIDE;
use crate::notices::some_of;
use crate::watch::{Site, fingerprint};
use crate::{ruling, shell_word};

/// A longer list of an agent's own files would not fit in a host's answer.
const MAX_OWN_FILES: usize = 60;

/// A call, and one checkout that it bears on.
pub(crate) struct Guard<'a> {
    pub(crate) writer: &'a Writer,
    pub(crate) footprint: &'a Footprint,
    pub(crate) site: &'a Site,
}

/// What a change in that manner does to another's work, to finish "This would ...". None if it builds on that work.
fn harm(manner: Manner) -> Option<&'static str> {
    match manner {
        Manner::Edit | Manner::Tidy | Manner::Switch => None,
        Manner::Replace => Some("overwrite"),
        Manner::Remove | Manner::Clean => Some("delete"),
        Manner::Stash => Some("stash"),
        Manner::Revert => Some("revert"),
    }
}

impl Guard<'_> {
    fn root(&self) -> &Path {
        self.site.history.root()
    }

    fn staged(&self) -> BTreeSet<Name> {
        let paths = self
            .site
            .acts(self.footprint)
            .flat_map(|act| if let GitAct::Stage(paths) = act { &paths[..] } else { &[] });
        paths.filter_map(|path| self.site.history.name_of(path)).collect()
    }

    /// The files that the call does more to than edit, each with its manner.
    fn at_risk(&self, ledger: &mut Ledger) -> Vec<(Name, Manner)> {
        let worst = |path: &Path| self.footprint.manners_of(path).filter(|manner| harm(*manner).is_some()).max();
        let named =
            self.site.reach.written.iter().filter_map(|name| Some((name.clone(), worst(&name.under(self.root()))?)));
        let owned = if self.footprint.trees.is_empty() { Vec::new() } else { ledger.owned_files() };
        let in_trees = owned.into_iter().filter_map(|(name, _)| {
            let path = name.under(self.root());
            let has_it = |tree: &&firsthand_shell::Tree| {
                below(&tree.path, &path).is_some_and(|rest| tree.listing.join(rest).exists())
            };
            Some((name, worst(&self.footprint.trees.iter().find(has_it)?.path)?))
        });
        named.chain(in_trees).collect()
    }

    /// Asks git, if a denial could rest on work that a person has committed since.
    pub(crate) fn confirm(&self, ledger: &mut Ledger) {
        let mut names = self.at_risk(ledger).into_iter().map(|(name, _)| name).chain(self.staged());
        if names.any(|name| !ledger.other_owners(&name, self.writer).is_empty()) {
            ledger.confirm();
        }
    }

    pub(crate) fn judge(&self, ledger: &mut Ledger, sightings: &Sightings) -> Option<Ruling> {
        let defaults = config::Gate::default();
        let settings = self.site.workspace.config().map_or(&defaults, |config| &config.gate);
        let leases = || self.site.workspace.read_state().lease_table().map(|table| table.leases).unwrap_or_default();
        let stale = self.stale_write(ledger, sightings);
        let of_others = settings.auto_claim.then(|| self.harm_to_others(ledger, sightings)).flatten();
        let in_git = self.site.acts(self.footprint).next().and_then(|_| {
            let leases = leases();
            self.switch(&leases, settings)
                .or_else(|| self.stash_taking(ledger))
                .or_else(|| self.staging(ledger, &leases))
        });
        stale.or_else(|| of_others.or(in_git).filter(|_| !leases().is_overridden(Moment::now())))
    }

    /// Whether the file is as this writer last saw it. None if it has not seen it, or there is nothing to see.
    fn is_as_seen(&self, name: &Name, ledger: &mut Ledger, sightings: &Sightings) -> Option<bool> {
        let seen = sightings.of(&self.writer.subagent, &name.under(self.root()))?;
        let follow = |seen, Finding { before, after, .. }: &Finding| {
            after.id().filter(|_| before.id().map(fingerprint) == Some(seen)).map_or(seen, fingerprint)
        };
        let seen = ledger.unreported_changes(self.writer, name).into_iter().fold(seen, follow);
        Some(fingerprint(ledger.version(name)?.id()?) == seen)
    }

    fn stale_write(&self, ledger: &mut Ledger, sightings: &Sightings) -> Option<Ruling> {
        let is_overwritten =
            |name: &&Name| self.footprint.manners_of(&name.under(self.root())).any(|manner| manner == Manner::Replace);
        let overwritten = self.site.reach.written.iter().filter(is_overwritten);
        let stale: Vec<_> =
            overwritten.filter(|name| self.is_as_seen(name, ledger, sightings) == Some(false)).collect();
        let message = format!(
            "{} changed after you read it, and writing the whole file would undo that: read it again, and then make your change.",
            some_of(&stale)
        );
        (!stale.is_empty()).then(|| ruling(Decision::Deny, Rule::StaleRead, message))
    }

    fn harm_to_others(&self, ledger: &mut Ledger, sightings: &Sightings) -> Option<Ruling> {
        let (mut harmed, mut owners, mut worst) = (Vec::new(), BTreeSet::new(), Manner::Replace);
        for (name, manner) in self.at_risk(ledger) {
            let is_informed = manner == Manner::Replace && self.is_as_seen(&name, ledger, sightings) == Some(true);
            let others = ledger.other_owners(&name, self.writer);
            if !others.is_empty() && !is_informed {
                owners.extend(others.into_iter().map(|party| party.writer));
                worst = worst.max(manner);
                harmed.push(name);
            }
        }
        let advice = match worst {
            Manner::Replace => "Read it first, and keep those changes in what you write.".to_owned(),
            _ => format!(
                "You may read and edit those files, but not discard their changes. {} {ASK_FOR_OVERRIDE}",
                self.own_files(ledger, None)
            ),
        };
        let message = format!(
            "This would {} the uncommitted work of {} in {}. {advice}",
            harm(worst)?,
            some_of(&Vec::from_iter(owners)),
            some_of(&harmed)
        );
        (!harmed.is_empty()).then(|| ruling(Decision::Deny, Rule::Ownership, message))
    }

    /// A sentence that lists the files which only this writer has changed.
    fn own_files(&self, ledger: &mut Ledger, leases: Option<&Leases>) -> String {
        let is_claim = |lease: &&Lease| lease.kind == LeaseKind::Claim && lease.belongs_to(self.writer);
        let claimed = leases
            .iter()
            .flat_map(|leases| &leases.all)
            .filter(is_claim)
            .map(|lease| self.site.workspace.root().join(lease.pattern.base()));
        let claimed: Vec<_> =
            claimed.filter(|path| path.exists()).filter_map(|path| self.site.history.name_of(&path)).collect();
        let owned = ledger
            .owned_files()
            .into_iter()
            .filter(|(_, party)| party.writer.is_one_with(self.writer))
            .map(|(name, _)| name);
        let mut own: BTreeSet<_> = owned.chain(claimed).collect();
        own.retain(|name| ledger.other_owners(name, self.writer).is_empty());
        let words: Vec<_> = own.iter().take(MAX_OWN_FILES).map(|name| shell_word(&name.to_string())).collect();
        match own.len() {
            0 => "No uncommitted file here is yours alone.".to_owned(),
            1..=MAX_OWN_FILES => format!("Name only your own files, which from the root are: {}.", words.join(" ")),
            _ => format!(
                "Name only your own files, which from the root are: {}, and more that `firsthand status --json` lists.",
                words.join(" ")
            ),
        }
    }

    /// Unfinished work must stay out of a commit. Finished work is safe in one, but its agent should have a say.
    fn staging(&self, ledger: &mut Ledger, leases: &Leases) -> Option<Ruling> {
        let (staged, now) = (self.staged(), Moment::now());
        let others = LeaseIndex::of(leases.all.iter().filter(|lease| !lease.belongs_to(self.writer)));
        let holder_of = |name: &Name| {
            let path = self.site.workspace.relative(&name.under(self.root()))?;
            let is_barring =
                |lease: &&Lease| lease.pattern.matches(&path) && leases.bars(lease, self.writer, &path, now);
            others.near(&Pattern::file(&path)).find(is_barring).map(|lease| (name.clone(), lease.writer()))
        };
        let (mut files, mut owners): (Vec<_>, BTreeSet<_>) = staged.iter().filter_map(holder_of).unzip();
        let is_unfinished = !files.is_empty();
        for name in staged.iter().filter(|_| !is_unfinished) {
            // A subagent may well be asked to commit what its siblings have finished.
            let others: Vec<_> = ledger
                .other_owners(name, self.writer)
                .into_iter()
                .filter(|party| party.writer.holder != self.writer.holder)
                .collect();
            files.extend((!others.is_empty()).then(|| name.clone()));
            owners.extend(others.into_iter().map(|party| party.writer));
        }
        files.first()?;
        let (files, owners, own) =
            (some_of(&files), some_of(&Vec::from_iter(owners)), self.own_files(ledger, Some(leases)));
        Some(if is_unfinished {
            let message = format!(
                "This would stage or commit the unfinished work of {owners} in {files}. {own} Put them after `git add --` and `git commit --`."
            );
            ruling(Decision::Deny, Rule::SharedGitState, message)
        } else {
            let message = format!(
                "This also takes the uncommitted work of {owners} in {files}. Unless the user asked for that, take it out again. {own}"
            );
            ruling(Decision::Warn, Rule::SharedGitState, message)
        })
    }

    fn switch(&self, leases: &Leases, settings: &config::Gate) -> Option<Ruling> {
        self.site.acts(self.footprint).find(|act| **act == GitAct::SwitchBranch)?;
        let now = Moment::now();
        let is_claim =
            |lease: &&Lease| lease.kind == LeaseKind::Claim && !lease.belongs_to(self.writer) && lease.is_live(now);
        let is_working = |other: &Conversation| {
            other.is_in_turn
                && other.turn.may_have_written
                && other.holder != self.writer.holder
                && now.since(other.last_call) < settings.claim_idle
                && !other.process.is_some_and(|process| process.is_provably_gone())
        };
        let others =
            self.site.workspace.read_state().conversations().map(|stored| stored.conversation).filter(is_working);
        let working: BTreeSet<_> = leases
            .all
            .iter()
            .filter(is_claim)
            .map(Lease::writer)
            .chain(others.map(|other| Writer::of(&other.holder)))
            .collect();
        working.first()?;
        let message = format!(
            "This would switch the branch under {}, which is working in this checkout, and its commits would land on yours. \
             Make a checkout of your own with `git worktree add`, or wait for its turn to end.",
            some_of(&Vec::from_iter(working))
        );
        Some(ruling(Decision::Deny, Rule::SharedGitState, message))
    }

    fn stash_taking(&self, ledger: &Ledger) -> Option<Ruling> {
        let taken: Vec<_> = self
            .site
            .acts(self.footprint)
            .flat_map(|act| if let GitAct::TakeStashes(commits) = act { &commits[..] } else { &[] })
            .collect();
        let elsewhere = taken
            .first()
            .map(|_| self.site.workspace.siblings())
            .into_iter()
            .flatten()
            .flat_map(|sibling| History::of(sibling).stashes());
        let stashes: Vec<_> = ledger.stashes().into_iter().chain(elsewhere).collect();
        let (_, owner) =
            stashes.iter().find(|(commit, owner)| taken.contains(&commit) && !owner.is_one_with(self.writer))?;
        let advice = match stashes.iter().rfind(|(_, owner)| owner.is_one_with(self.writer)) {
            Some((own, _)) => format!("Yours is {own:.12}: run `git stash apply {own:.12}`."),
            None => "You have made none.".to_owned(),
        };
        let message = format!(
            "That stash is the work of {owner}, since all agents and worktrees share one list of stashes. {advice}"
        );
        Some(ruling(Decision::Deny, Rule::SharedGitState, message))
    }
}
