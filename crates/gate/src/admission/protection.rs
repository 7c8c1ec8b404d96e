//! Whether a call would change a protected file, or remove the repository.

use std::path::{Path, PathBuf};

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_shell::{Footprint, Manner};
use firsthand_sys::paths::{below, with_slashes};
use firsthand_workspace::{Checkout, Protected};

use super::{ASK_FOR_OVERRIDE, named_paths, written_in};
use crate::ruling;

/// Whether ordinary work on the whole tree may change a protected file that it comes across.
///
/// A switch or a stash loses nothing. What a revert or a clean takes of the gate's own files is put back afterwards.
fn is_tolerated(manner: Manner, file: &Protected) -> bool {
    match manner {
        Manner::Switch | Manner::Stash => true,
        Manner::Revert | Manner::Clean | Manner::Tidy => file.is_gates_own(),
        Manner::Edit | Manner::Replace | Manner::Remove => false,
    }
}

pub(crate) fn protection(protected: &[Protected], footprint: &Footprint, shown_from: &Path) -> Option<Ruling> {
    let unnamed: Vec<_> =
        footprint.unknown.iter().filter_map(|unknown| Some(unknown.within.as_ref()?.join("..."))).collect();
    let may_be_tolerated = |manner| !matches!(manner, Manner::Edit | Manner::Replace | Manner::Remove);
    let (in_passing, named): (Vec<_>, Vec<_>) = named_paths(footprint)
        .chain(unnamed.iter().map(PathBuf::as_path))
        .partition(|path| footprint.changes_only(path, may_be_tolerated));
    let is_refused = |file: &Protected, path: &Path| !footprint.changes_only(path, |manner| is_tolerated(manner, file));
    let come_across = || {
        let refusing = |path| protected.iter().find(|file| file.covers(path) && is_refused(file, path));
        in_passing.iter().find_map(|path| Some((refusing(path)?, path.to_path_buf())))
    };
    let in_trees = || {
        let reached = |file: &Protected| {
            let mut trees = footprint.trees.iter().filter(|tree| is_refused(file, &tree.path));
            trees.find_map(|tree| written_in(tree, &file.root, &file.pattern))
        };
        protected.iter().find_map(|file| Some((file, reached(file)?)))
    };
    let by_name = Protected::find(protected, &named).map(|(file, path)| (file, path.to_owned()));
    let (file, path) = by_name.or_else(come_across).or_else(in_trees)?;
    let path = with_slashes(below(shown_from, &path).unwrap_or(&path).to_string_lossy());
    let message = format!("This would change {path}, which is protected: it is {}. {ASK_FOR_OVERRIDE}", file.what);
    Some(ruling(Decision::Deny, Rule::Protected, message))
}

/// Without `.git`, neither a commit nor the gate's history could give anything back.
pub(super) fn repository_removal(checkout: &Checkout, footprint: &Footprint) -> Option<Ruling> {
    let vital = ["HEAD", "objects", "refs"].map(|name| checkout.common_folder().join(name));
    let message = format!(
        "This would remove or break .git, which is protected: it has every commit, and the history that `firsthand undo` \
         restores from. {ASK_FOR_OVERRIDE}"
    );
    let is_unlinked =
        checkout.is_linked() && footprint.removes(&checkout.root().join(".git")) && !footprint.removes(checkout.root());
    (is_unlinked || vital.iter().any(|path| footprint.removes(path)))
        .then(|| ruling(Decision::Deny, Rule::Protected, message))
}
