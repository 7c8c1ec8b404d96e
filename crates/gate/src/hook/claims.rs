//! Claims: taken by writing a file, and ended with the work that wrote it.

use std::path::Path;

use firsthand_record::gate::{Decision, LeaseKind, Rule, Ruling};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Ending, Lease, LeaseTable, Pattern, ProcessMark, Workspace, config};

use super::{Occasion, PATIENCE, Visit};
use crate::hosts::{Host, Phase};
use crate::ruling;

const MAX_CLAIMS_PER_CALL: usize = 512;

impl Occasion<'_> {
    /// Which work a prompt, a stop or an end is the end of. `had_background_work` is what the last stop said.
    pub(super) fn ending(&self, had_background_work: bool) -> Ending<'_> {
        let event = &self.event;
        // These list no background work, and tell of each subagent's stop.
        let may_go_on = matches!(self.host, Host::Codex | Host::Copilot);
        match event.phase {
            _ if event.subagent.is_some() => Ending::Subagent(&self.writer.subagent),
            Phase::End if event.was_cut_short => Ending::Turn,
            Phase::End => Ending::Conversation,
            Phase::Prompt if had_background_work || event.is_notification || may_go_on => Ending::Foreground,
            Phase::Stop
                if event.has_background_work.unwrap_or(may_go_on || (had_background_work && event.was_cut_short)) =>
            {
                Ending::Foreground
            }
            _ => Ending::Turn,
        }
    }
}

/// A lease that was taken in another worktree is stored there, and a write here is a sign of life for it too.
pub(super) fn renew_leases_elsewhere(occasion: &Occasion, workspace: &Workspace) {
    let now = Moment::now();
    let is_due = |lease: &Lease| {
        lease.belongs_to(&occasion.writer) && now < lease.expires && lease.expires.since(now).0 < lease.ttl.0 / 10 * 9
    };
    for (sibling, _) in workspace.leases_of_siblings().filter(|(_, leases)| leases.all.iter().any(is_due)) {
        let state = sibling.lock_state(PATIENCE);
        let Ok(mut table) = state.lease_table() else { continue };
        let due = table.leases.all.iter_mut().filter(|lease| lease.kind != LeaseKind::Claim && is_due(lease));
        due.for_each(|lease| lease.expires = now.plus(lease.ttl));
        let _ = state.save(&mut table, false);
    }
}

impl Visit<'_> {
    /// Claims those of `paths` that are in this workspace, and says if that could not be stored.
    pub(super) fn claim(
        &mut self,
        occasion: &Occasion,
        paths: &[&Path],
        host: Option<ProcessMark>,
        is_background: bool,
    ) -> Option<Ruling> {
        let (workspace, now, writer, defaults) = (self.workspace, self.now, &occasion.writer, config::Gate::default());
        let settings = workspace.config().map_or(&defaults, |config| &config.gate);
        let is_claiming = settings.auto_claim && !writer.holder.is_empty();
        let LeaseTable { leases, .. } = self.table.as_mut().ok().filter(|_| is_claiming)?;
        let claim = |path: String| Lease {
            conversation: self.stored.conversation.key(),
            process: host,
            subagent: writer.subagent.clone(),
            is_background,
            ..Lease::new(&writer.holder, Pattern::file(path), LeaseKind::Claim, settings.claim_idle, now)
        };
        let inside = paths.iter().filter_map(|path| workspace.relative(path)).filter(|path| !path.starts_with(".git/"));
        let claims: Vec<_> = inside.take(MAX_CLAIMS_PER_CALL).map(claim).collect();
        claims.first()?;
        leases.claim(claims, now);
        self.has_changed_table = true;
        let failure = self.save_table().err().filter(|_| workspace.has_state())?;
        let message = format!("This write was not recorded ({failure}), so other agents are not kept from the file.");
        Some(ruling(Decision::Warn, Rule::UncheckedCollisions, message))
    }

    pub(super) fn end_work(&mut self, ending: Ending) {
        let conversation = &mut self.stored.conversation;
        let ends_claims =
            |table: &mut LeaseTable| table.leases.end_claims(&conversation.holder, conversation.key(), ending);
        self.has_changed_table |= self.table.as_mut().is_ok_and(ends_claims);
        conversation.calls.retain(|call| !ending.ends(&call.subagent, false));
        if !matches!(ending, Ending::Subagent(_)) {
            (conversation.outcomes, conversation.is_in_turn) = (Vec::new(), false);
            conversation.has_background_work = ending == Ending::Foreground;
        }
    }
}
