//! Whether a call may go ahead. In doubt about a known write, it refuses.

mod protection;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use firsthand_record::Failure;
use firsthand_record::gate::{Decision, LeaseKind, Rule, Ruling};
use firsthand_shell::{Footprint, Manner, OwnCall, Tree, Unknown, is_known};
use firsthand_sys::paths::{below, folded};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Config, Lease, Leases, Pattern, Protected, Workspace, Writer, relative_to};
use walkdir::WalkDir;

pub(crate) use self::protection::protection;
use crate::hosts::lists;
use crate::ruling;

const MAX_NAMED: usize = 3;
const HARMLESS_VARIABLES: &str =
    "FIRSTHAND_HOLDER NO_COLOR FORCE_COLOR TERM COLUMNS LANG LC_ALL PAGER GIT_PAGER RUST_BACKTRACE";
pub(crate) const ASK_FOR_OVERRIDE: &str =
    "Ask the user to do it, or to run `firsthand override --for 10m` in their own terminal.";

/// A call, and what one workspace has to hold it against.
pub(crate) struct Case<'a> {
    pub(crate) writer: &'a Writer,
    pub(crate) footprint: &'a Footprint,
    pub(crate) workspace: &'a Workspace,
    pub(crate) leases: Result<&'a Leases, &'a Failure>,
    pub(crate) now: Moment,
}

pub(crate) fn is_denied(rulings: &[Ruling]) -> bool {
    rulings.iter().any(|ruling| ruling.decision == Decision::Deny)
}

/// Every path that a footprint names, written or not.
pub(crate) fn named_paths(footprint: &Footprint) -> impl Iterator<Item = &Path> {
    let trees = footprint.trees.iter().map(|tree| &tree.path);
    let folders = footprint.unknown.iter().filter_map(|unknown| unknown.within.as_ref());
    footprint.writes.iter().chain(&footprint.attempts).chain(trees).chain(folders).map(PathBuf::as_path)
}

/// A file that writing `tree` would write, and that `pattern` below `root` matches.
fn written_in(tree: &Tree, root: &Path, pattern: &Pattern) -> Option<PathBuf> {
    let base = root.join(pattern.base());
    let start = below(&tree.path, &base).or(below(&base, &tree.path).map(|_| "".as_ref()))?;
    let files = WalkDir::new(tree.listing.join(start).components().collect::<PathBuf>()).into_iter().flatten();
    let written = files
        .filter(|file| !file.file_type().is_dir())
        .filter_map(|file| Some(tree.path.join(file.path().strip_prefix(&tree.listing).ok()?)));
    written.into_iter().find(|path| relative_to(root, path).is_some_and(|inside| pattern.matches(&inside)))
}

impl Case<'_> {
    /// `warned` has the leases that the caller has been warned of, in order, and gets any new ones.
    pub(crate) fn admit(&self, warned: &mut Vec<u64>) -> Vec<Ruling> {
        let Footprint { unknown, own_calls, .. } = self.footprint;
        let is_overridden = self.leases.is_ok_and(|leases| leases.is_overridden(self.now));
        let mut rulings: Vec<_> =
            own_calls.iter().find_map(|call| self.own_call(call, is_overridden)).into_iter().collect();
        if !is_overridden && named_paths(self.footprint).next().is_some() {
            // With a broken config, what is always protected still is, and no write in the workspace goes ahead.
            let (config, built_in) = (self.workspace.config(), Config::default());
            let mut protected = self.workspace.protected(config.as_ref().map_or(&built_in, |config| config));
            let checkout = self.workspace.checkout();
            // A worktree that goes as a whole takes no rules away from the repository.
            if let Some(worktree) = checkout.filter(|found| found.is_linked() && self.footprint.removes(found.root())) {
                protected.retain(|file| !file.root.starts_with(worktree.root()));
            }
            let protected = [protected, Protected::of_user()].concat();
            let removal = checkout.and_then(|checkout| protection::repository_removal(checkout, self.footprint));
            rulings.extend(removal.or_else(|| protection(&protected, self.footprint, self.workspace.root())));
            if let Err(failure) = config
                && self.writes_inside()
            {
                let message = format!(
                    "What is protected could not be checked ({failure}), so no write goes ahead. Ask the user to correct that file."
                );
                rulings.push(ruling(Decision::Deny, Rule::BrokenPredicate, message));
            }
        }
        match self.leases {
            Ok(leases) => {
                rulings.extend(self.collisions(leases).or_else(|| self.collisions_with_other_worktrees()));
                rulings.extend((!is_denied(&rulings)).then(|| self.doubt(leases, warned)).flatten());
            }
            Err(failure) if self.writes_inside() || !unknown.is_empty() => rulings.push(unchecked(failure)),
            Err(_) => {}
        }
        rulings
    }

    fn writes_inside(&self) -> bool {
        let Footprint { writes, trees, .. } = self.footprint;
        writes
            .iter()
            .chain(trees.iter().map(|tree| &tree.path))
            .any(|path| below(self.workspace.root(), path).is_some())
    }

    fn collisions_with_other_worktrees(&self) -> Option<Ruling> {
        // Bringing in commits, or removing a finished worktree, is no work on the leased paths.
        let is_work = |path: &PathBuf| !self.footprint.changes_only(path, Manner::is_by_git);
        let writes = self.footprint.writes.iter().filter(|path| is_work(path)).cloned().collect();
        let footprint = Footprint { writes, trees: self.footprint.trees.clone(), ..Footprint::default() };
        let case = Case { footprint: &footprint, ..*self };
        let is_judged = case.writes_inside() && !self.footprint.removes(self.workspace.root());
        is_judged.then(|| self.workspace.leases_of_siblings().find_map(|(_, leases)| case.collisions(&leases)))?
    }

    fn collisions(&self, leases: &Leases) -> Option<Ruling> {
        let (root, Footprint { writes, trees, unknown, .. }) = (self.workspace.root(), self.footprint);
        let mut files: Vec<_> = writes.iter().filter_map(|write| relative_to(root, write)).collect();
        files.sort_unstable_by(|a, b| folded(a).cmp(&folded(b)));
        let certain = unknown.iter().filter(|unknown| !unknown.is_tentative);
        let folders: Vec<_> = certain.filter_map(|unknown| relative_to(root, unknown.within.as_ref()?)).collect();
        let collision = |lease: &Lease| {
            let in_trees =
                trees.iter().filter_map(|tree| self.workspace.relative(&written_in(tree, root, &lease.pattern)?));
            // Whatever is written in a folder that the lease has whole is written in the lease.
            let whole =
                folders.iter().filter(|folder| lease.pattern.covers_folder(folder)).map(|folder| format!("{folder}/"));
            let base = folded(lease.pattern.base());
            let near = files[files.partition_point(|file| folded(file) < base)..]
                .iter()
                .take_while(|file| folded(file).starts_with(&*base));
            let mut paths = near
                .filter(|file| lease.pattern.matches(file))
                .map(|file| file.to_string())
                .chain(whole)
                .chain(in_trees);
            let path = paths.find(|path| leases.bars(lease, self.writer, path, self.now))?;
            Some(format!("{path} is {}", self.described(lease)))
        };
        let others = leases.all.iter().filter(|lease| !lease.belongs_to(self.writer) && self.now < lease.expires);
        let found: Vec<_> = others.filter_map(collision).take(MAX_NAMED).collect();
        let advice = "Work on other files, or wait for that to end; `firsthand lease list` shows what is held. If you need it now, ask the user.";
        (!found.is_empty())
            .then(|| ruling(Decision::Deny, Rule::LeaseConflict, format!("{}. {advice}", found.join("; "))))
    }

    fn described(&self, lease: &Lease) -> String {
        let until = format!("{} (in {})", lease.expires, lease.expires.since(self.now));
        match lease.kind {
            LeaseKind::Claim => {
                format!(
                    "being edited by another agent, {}, until its turn ends or it is idle at {until}",
                    lease.writer()
                )
            }
            _ => format!("in the lease `{}` of {}, which expires at {until}", lease.pattern, lease.writer()),
        }
    }

    /// The leases of others that the unknown part of the call could reach. Some may have ended.
    pub(crate) fn exposed<'a>(&'a self, leases: &'a Leases) -> impl Iterator<Item = (&'a Lease, &'a Unknown)> {
        let root = self.workspace.root();
        let reach = move |unknown: &'a Unknown| match &unknown.within {
            Some(folder) if below(folder, root).is_none() => {
                Some((unknown, Some(Pattern::tree(relative_to(root, folder)?))))
            }
            _ => Some((unknown, None)),
        };
        let reaches: Vec<_> = self.footprint.unknown.iter().filter_map(reach).collect();
        let others = leases.all.iter().filter(|lease| !lease.belongs_to(self.writer) && self.now < lease.expires);
        others.filter_map(move |lease| {
            Some((
                lease,
                reaches.iter().find(|(_, reach)| reach.as_ref().is_none_or(|reach| reach.overlaps(&lease.pattern)))?.0,
            ))
        })
    }

    fn doubt(&self, leases: &Leases, warned: &mut Vec<u64>) -> Option<Ruling> {
        let new: Vec<_> = self
            .exposed(leases)
            .filter(|(lease, _)| warned.binary_search(&lease.id).is_err() && lease.is_live(self.now))
            .collect();
        let (_, unknown) = new.first()?;
        // Leases are in the order of their ids.
        warned.retain(|id| leases.all.binary_search_by_key(id, |lease| lease.id).is_ok());
        warned.extend(new.iter().map(|(lease, _)| lease.id));
        warned.sort_unstable();
        let mut held: Vec<_> = new
            .iter()
            .take(MAX_NAMED)
            .map(|(lease, _)| format!("`{}` is held by {}", lease.pattern, lease.writer()))
            .collect();
        held.extend(
            (new.len() > MAX_NAMED).then(|| format!("`firsthand lease list` has {} more", new.len() - MAX_NAMED)),
        );
        let message = format!(
            "What this call writes is unknown ({}), so it was not checked. See that it stays out of others' leases: {}.",
            unknown.cause,
            held.join("; ")
        );
        Some(ruling(Decision::Warn, Rule::UnknownFootprint, message))
    }

    fn own_call(&self, call: &OwnCall, is_overridden: bool) -> Option<Ruling> {
        let outline = &call.outline;
        let holder = outline.value("holder").and_then(OsStr::to_str).or(call.holder.as_deref());
        let operands: Vec<_> = outline.operands.iter().filter_map(|operand| operand.to_str()).collect();
        let deed = match outline.command()[..] {
            // An agent that could extend an override would never be bound again.
            [verb @ ("override" | "accept"), ..] => {
                return Some(ruling(
                    Decision::Deny,
                    Rule::Protected,
                    format!("Only a person may run `firsthand {verb}`. Ask the user to run it in their own terminal."),
                ));
            }
            _ if is_overridden => return None,
            ["init"] if outline.has("remove") => "remove the gate's hooks",
            ["hook", ..] => "send the gate an event of its own making",
            ["lease", "reset", ..] => "end every holder's leases",
            ["lease", "release" | "renew"] if self.names_anothers(holder, &operands, &call.folder) => {
                "release or change another holder's lease"
            }
            ["mcp", ..] if holder.is_some_and(|name| name != self.writer.holder) => "serve as another holder",
            // An unknown word could be any of the commands and flags above.
            [] | ["lease" | "init"] if !operands.iter().all(|word| is_known(word)) => {
                "run firsthand with arguments that cannot be checked"
            }
            [verb, ..] => return self.tampering(verb, call),
            [] => return None,
        };
        Some(ruling(Decision::Deny, Rule::Protected, format!("This would {deed}. {ASK_FOR_OVERRIDE}")))
    }

    /// A variable such as `PATH` can make a listed command do anything, and its record would still be clean.
    fn tampering(&self, verb: &str, call: &OwnCall) -> Option<Ruling> {
        let config = self.workspace.config();
        let has_hole = !call.arguments.iter().all(|word| is_known(word));
        let is_named = |id: &String| has_hole || call.outline.words().any(|(_, word)| word == id.as_str());
        let makes_evidence = |id: &String| match verb {
            "run" => is_named(id),
            "verify" => has_hole || call.outline.has("run"),
            "leak" => config.as_ref().is_ok_and(|config| config.scenario(id).is_some()),
            _ => verb == "mcp",
        };
        let name = call.exported.iter().find(|name| !lists(HARMLESS_VARIABLES, name))?;
        let message = format!(
            "Setting {name} could change what required evidence shows. Run `firsthand {verb}` with no variable set. \
             If it needs one, ask the user to put that in the allowlist or the scenario."
        );
        // With a broken config, anything may be required.
        let is_evidence = match &config {
            Ok(config) => config.stop.require.iter().any(makes_evidence),
            Err(_) => ["run", "leak", "mcp"].contains(&verb),
        };
        is_evidence.then(|| ruling(Decision::Deny, Rule::Protected, message))
    }

    fn names_anothers(&self, holder: Option<&str>, patterns: &[&str], here: &Path) -> bool {
        let all = self.leases.map_or(&[][..], |leases| &leases.all);
        let is_own_name = |name: &str| {
            let mut named = all.iter().filter(|lease| lease.is_held_by(name) && self.now < lease.expires).peekable();
            name == self.writer.holder
                || (named.peek().is_some() && named.all(|lease| lease.is_held_by(&self.writer.holder)))
        };
        let is_anothers = |pattern: Pattern| {
            let named: Vec<_> = all
                .iter()
                .filter(|lease| lease.pattern.spelling() == pattern.spelling() && lease.is_live(self.now))
                .collect();
            !named.is_empty() && !named.iter().any(|lease| lease.is_held_by(&self.writer.holder))
        };
        holder.is_some_and(|name| !is_own_name(name))
            || patterns.iter().flat_map(|typed| self.workspace.pattern(typed, here)).any(is_anothers)
    }
}

pub(crate) fn unchecked(failure: &Failure) -> Ruling {
    let message = format!(
        "Collisions with other agents were not checked: {failure}. To mend it, {}.",
        failure.hint().unwrap_or_default()
    );
    ruling(Decision::Warn, Rule::UncheckedCollisions, message)
}

#[cfg(all(test, unix))]
mod tests;
