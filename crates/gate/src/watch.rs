//! From a call's footprint to what each checkout's history has to watch.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use firsthand_history::{History, Intent, Ledger, Listing, Name, Reach, blob_id};
use firsthand_shell::{Footprint, GitAct, Manner};
use firsthand_sys::paths::{self, below};
use firsthand_workspace::{Workspace, digest};

use crate::hosts::{Host, Tool};

/// With more files than this, asking git which are uncommitted is quicker than copying each.
const MANY_FILES: usize = 32;
const MAX_WORDS: usize = 2000;
const MAX_MENTIONS: usize = 256;
/// Reading a larger file leaves no sighting, so a whole-file write of it is never taken to be stale.
const MAX_SIGHTED_BYTES: u64 = 8 << 20;

/// One checkout that a call bears on.
pub(crate) struct Site {
    pub(crate) workspace: Workspace,
    pub(crate) history: History,
    pub(crate) reach: Reach,
    /// The files and folders in it that a command of unknown footprint has in its text.
    mentioned: Vec<Name>,
}

/// The files and folders that a command of unknown footprint has in its text, as in `python fix.py .env`.
pub(crate) fn mentions(tool: &Tool, footprint: &Footprint, folder: &Path) -> Vec<PathBuf> {
    let command = tool.command().filter(|_| !footprint.unknown.is_empty()).unwrap_or_default();
    let words = command.split(|c: char| c.is_whitespace() || "'\"`=,;:()[]{}<>|&".contains(c));
    let words: BTreeSet<_> = words
        .filter(|word| !word.is_empty() && paths::network_share(word.as_ref()).is_none())
        .take(MAX_WORDS)
        .collect();
    let folders = if footprint.folders.is_empty() { &[folder.to_owned()][..] } else { &footprint.folders };
    let places = words.iter().flat_map(|word| folders.iter().map(move |folder| folder.join(word))).take(MAX_WORDS);
    // A file that a script is to create may be in another checkout, and then its folder says which.
    let existing = |place: PathBuf| match place.exists() {
        true => Some(place),
        false => place
            .parent()
            .filter(|above| !folders.iter().any(|folder| folder == above) && above.is_dir())
            .map(Path::to_owned),
    };
    places.filter_map(existing).take(MAX_MENTIONS).filter_map(|place| paths::real(place).ok()).collect()
}

/// The checkouts that the call bears on, in the order in which their ledgers are locked.
///
/// `others` are the workspaces besides `own` that it is known to write in. Unless `is_complete`, the tool may write files
/// that the footprint does not have.
pub(crate) fn sites(
    footprint: &Footprint,
    mentions: &[PathBuf],
    is_complete: bool,
    own: Option<&Workspace>,
    others: &[Workspace],
) -> Vec<Site> {
    let is_elsewhere = |place: &&PathBuf| own.is_none_or(|own| place.as_path() != own.root());
    let is_watched = |found: &Workspace| {
        own == Some(found) || found.has_state() || own.is_some_and(|own| own.siblings().contains(found))
    };
    let visited = footprint.folders.iter().chain(mentions).chain(footprint.git.iter().map(|(root, _)| root));
    let visited = visited.filter(is_elsewhere).filter_map(|place| Workspace::find(place)).filter(is_watched);
    let site = |workspace: Workspace| Site {
        history: History::of(&workspace),
        workspace,
        reach: Reach::default(),
        mentioned: Vec::new(),
    };
    let mut sites: Vec<_> = own.into_iter().chain(others).cloned().chain(visited).map(site).collect();
    sites.sort_by(|a, b| a.history.root().cmp(b.history.root()));
    sites.dedup_by(|a, b| a.history.root() == b.history.root());

    let is_many = footprint.writes.len() > MANY_FILES;
    for path in &footprint.writes {
        let Some((site, name)) = named_site(&mut sites, path) else { continue };
        // Git lists whatever it could revert or stash, and has the rest in its commits.
        let is_listed = footprint.changes_only(path, |manner| matches!(manner, Manner::Revert | Manner::Stash))
            || (footprint.changes_only(path, |manner| manner == Manner::Switch)
                && !footprint.removes(site.history.root()));
        site.reach.is_whole_tree |=
            is_many || footprint.removes(site.history.root()) || footprint.manners_of(path).any(Manner::is_by_git);
        site.reach.named.extend((!is_listed).then(|| name.clone()));
        site.reach.written.insert(name);
    }
    // A file that is not there now, or is written only on a condition, may be changed all the same.
    for path in footprint.attempts.iter().filter(|path| !path.is_dir()).take(MAX_MENTIONS) {
        if let Some((site, name)) = named_site(&mut sites, path) {
            site.reach.named.insert(name.clone());
            site.reach.written.insert(name);
        }
    }
    for path in mentions {
        // A script that is handed a file of another checkout may do anything there.
        site_of(&mut sites, path).into_iter().for_each(|site| site.reach.is_whole_tree = true);
        named_site(&mut sites, path).into_iter().for_each(|(site, name)| site.mentioned.push(name));
    }
    let commits = footprint.git.iter().filter(|(_, act)| footprint.makes_commit || !matches!(act, GitAct::Stage(_)));
    for place in footprint.folders.iter().chain(commits.map(|(root, _)| root)) {
        site_of(&mut sites, place).into_iter().for_each(|site| site.reach.is_whole_tree = true);
    }
    let runs_undo = footprint.own_calls.iter().any(|call| call.outline.command() == ["undo"]);
    let is_unbounded = !is_complete || runs_undo || footprint.unknown.iter().any(|unknown| unknown.within.is_none());
    for Site { history, reach, .. } in &mut sites {
        let meets = |folder: &Path| below(history.root(), folder).or(below(folder, history.root())).is_some();
        let is_own =
            own.is_some_and(|own| own.checkout().map_or(own.root(), |checkout| checkout.root()) == history.root());
        let mut within = footprint.unknown.iter().filter_map(|unknown| unknown.within.as_deref());
        reach.is_whole_tree |= (is_own && is_unbounded) || within.any(meets);
        for tree in footprint.trees.iter().filter(|tree| meets(&tree.path)) {
            reach.is_whole_tree = true;
            reach.named.extend(history.unlisted_files_in(&tree.path));
        }
    }
    sites
}

/// The innermost of the checkouts that a path is in.
fn site_of<'a>(sites: &'a mut [Site], path: &Path) -> Option<&'a mut Site> {
    sites.iter_mut().rfind(|site| below(site.history.root(), path).is_some())
}

fn named_site<'a>(sites: &'a mut [Site], path: &Path) -> Option<(&'a mut Site, Name)> {
    let site = site_of(sites, path)?;
    site.history.name_of(path).map(|name| (site, name))
}

impl Site {
    /// Asks git for the uncommitted files, if the call could change any of them.
    pub(crate) fn list(&mut self) -> Option<Listing> {
        self.reach.is_whole_tree.then(|| self.history.list_before(&mut self.reach, &self.mentioned))
    }

    pub(crate) fn acts<'a>(&'a self, footprint: &'a Footprint) -> impl Iterator<Item = &'a GitAct> {
        footprint.git.iter().filter(|(root, _)| root == self.history.root()).map(|(_, act)| act)
    }

    /// A look over the call's reach has just been made.
    pub(crate) fn intent(&self, tool: &Tool, host: Host, footprint: &Footprint, ledger: &mut Ledger) -> Intent {
        let has = |wanted: &GitAct| self.acts(footprint).any(|act| act == wanted);
        let is_so =
            |name: &Name, manner| footprint.manners_of(&name.under(self.history.root())).any(|own| own == manner);
        let only_file = self.reach.written.first().filter(|_| footprint.writes.len() == 1);
        let expected = only_file.and_then(|name| {
            let before = || self.history.content(name, &ledger.version(name)?.clone());
            Some((name.clone(), blob_id(tool.content_after(before)?.as_bytes())))
        });
        let taken = self
            .acts(footprint)
            .flat_map(|act| if let GitAct::TakeStashes(commits) = act { &commits[..] } else { &[] });
        let reverts = footprint.manners.iter().any(|(_, manner)| *manner == Manner::Revert);
        // Codex tells of a command's end when its process exits, and not of what is typed into it before that.
        let is_session = host == Host::Codex && tool.starts_session();
        Intent {
            is_targeted: tool.is_editor() && footprint.manners.iter().all(|(_, manner)| *manner == Manner::Edit),
            saves: (footprint.makes_commit && !reverts) || (has(&GitAct::Stash) && !has(&GitAct::DropOwnStash)),
            reverts,
            gives_back: has(&GitAct::Unstash)
                || footprint.own_calls.iter().any(|call| call.outline.command() == ["undo"]),
            stashes: has(&GitAct::Stash),
            taken_stashes: taken.cloned().collect(),
            expected,
            overwritten: self
                .reach
                .written
                .iter()
                .filter(|name| is_so(name, Manner::Replace))
                .take(MANY_FILES)
                .cloned()
                .collect(),
            spared: self.spared(footprint, ledger),
            outlives_its_end: footprint.is_background && host != Host::Codex,
            is_background: footprint.is_background || is_session,
        }
    }

    /// The gate's own uncommitted files that a revert or a clean of the whole tree would take along.
    fn spared(&self, footprint: &Footprint, ledger: &mut Ledger) -> Vec<(Name, firsthand_history::Version)> {
        let is_swept =
            |path: &&PathBuf| footprint.changes_only(path, |manner| matches!(manner, Manner::Revert | Manner::Clean));
        let swept: Vec<_> = footprint.writes.iter().filter(is_swept).collect();
        let config =
            self.workspace.config().ok().filter(|_| !swept.is_empty() && !footprint.removes(self.history.root()));
        let protected = config.map(|config| self.workspace.protected(config)).unwrap_or_default();
        let is_ours = |path: &&&PathBuf| protected.iter().any(|file| file.is_gates_own() && file.covers(path));
        let names = swept.iter().filter(is_ours).filter_map(|path| self.history.name_of(path));
        let with_version = |name: Name| {
            let version = ledger.is_uncommitted(&name).then(|| ledger.version(&name).cloned())??;
            version.id().is_some().then_some((name, version))
        };
        names.filter_map(with_version).collect()
    }
}

/// Stands for a version in a conversation's sightings.
pub(crate) fn fingerprint(id: &str) -> u64 {
    digest(&[id])
}

/// The version of each file that the call shows to the agent.
pub(crate) fn sightings(reads: &[PathBuf]) -> Vec<(&Path, u64)> {
    let mut budget = 4 * MAX_SIGHTED_BYTES;
    let sighted = |path: &PathBuf| {
        let bytes = fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_SIGHTED_BYTES)?.len();
        budget = budget.checked_sub(bytes)?;
        Some(fingerprint(&blob_id(&fs::read(path).ok()?)))
    };
    reads
        .iter()
        .map(PathBuf::as_path)
        .zip(reads.iter().map(sighted))
        .filter_map(|(path, version)| Some((path, version?)))
        .collect()
}
