//! The files that a command reads or relies on, which no output may replace even when they are empty.

use std::fs;
use std::path::{Path, PathBuf};

use firsthand_flags::{Outline, OutputKind};
use firsthand_sys::files::{identity, stamp_of_input};
use firsthand_sys::paths;
use firsthand_workspace::{ALLOWLIST_VARIABLE, STATE_FOLDER, Workspace};

pub(super) fn is_an_input(path: &Path, outline: &Outline) -> bool {
    let (real_path, file) = (paths::real(path).ok(), identity(path).ok());
    let is_replace = outline.command() == ["replace"];
    // A file that another process is replacing keeps its path, but not its identity.
    let is_it = |other: &Path| {
        identity(other).is_ok_and(|other| Some(other) == file)
            || paths::real(other).is_ok_and(|other| Some(other) == real_path)
    };
    named_inputs(outline).any(is_it)
        || real_path.as_deref().is_some_and(is_state_or_evidence)
        || (is_replace && stamp_of_input().is_ok_and(|input| Some(input.identity) == file))
        || unnamed_inputs(outline, is_replace).iter().any(|input| is_it(input))
}

/// Any word that is not known to be something else may name an input.
fn named_inputs(outline: &Outline) -> impl Iterator<Item = &Path> {
    let is_no_input = |flag| flag == "type" || OutputKind::ALL.iter().any(|kind| kind.flag() == flag);
    outline.words().filter(move |(flag, _)| !flag.is_some_and(is_no_input)).map(|(_, word)| Path::new(word))
}

fn is_state_or_evidence(path: &Path) -> bool {
    let points_to_itself = |report: &[u8]| {
        let report: serde_json::Value = serde_json::from_slice(report).unwrap_or_default();
        let pointer =
            report["artifact_output_pointers"]["report"].as_str().and_then(|pointer| paths::real(pointer).ok());
        pointer == Some(path.with_extension("json"))
    };
    let is_artifact =
        path.extension().is_some_and(|kind| ["json", "stdout", "stderr"].iter().any(|ours| kind == *ours))
            && ["stdout", "stderr"].iter().all(|stream| path.with_extension(stream).is_file())
            && fs::read(path.with_extension("json")).is_ok_and(|report| points_to_itself(&report));
    is_artifact || path.iter().any(|name| name == STATE_FOLDER)
}

/// Those that no argument names from the current directory.
fn unnamed_inputs(outline: &Outline, is_replace: bool) -> Vec<PathBuf> {
    let mut inputs = Vec::from_iter(std::env::var_os(ALLOWLIST_VARIABLE).map(PathBuf::from));
    if let Ok(workspace) = Workspace::current() {
        let targets = named_inputs(outline).filter(|_| is_replace).map(Path::to_owned);
        // As `replace` reads a path, a final `/` means nothing.
        inputs.extend(
            targets.chain(workspace.listed_files()).map(|path| workspace.root().join(path).components().collect()),
        );
    }
    inputs
}
