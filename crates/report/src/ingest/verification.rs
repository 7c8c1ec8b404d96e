//! A record of `verify`, which says something only of the tree that it was made on.

use std::fs;
use std::path::{Path, PathBuf};

use firsthand_record::report::{InputState, Severity};
use firsthand_record::verify::{Standing, Verification};
use firsthand_workspace::Workspace;

use super::Ledger;
use super::records::plain_rule;

const TOOL: &str = "firsthand verify";
const UNMET: &str = "CHECK-UNMET";

pub(super) fn read(verified: Verification, ledger: &mut Ledger) {
    if let Err(why) = require_same_tree(&verified, ledger) {
        ledger.gap(InputState::NotEvaluated, &why, "run `firsthand verify` again, on the tree that --root is in");
    }
    for required in &verified.requirements {
        let line = format!("`{}` is {}: {}", required.id, required.status.name(), required.because);
        match required.status {
            Standing::Fresh => ledger.input.notes.push(line),
            _ => _ = ledger.keep(plain_rule(TOOL, UNMET, Severity::P1), &line),
        }
    }
}

/// The record, and the report's other inputs, may have been written into the tree since.
fn require_same_tree(verified: &Verification, ledger: &Ledger) -> Result<(), String> {
    let root = ledger.context.root.folder().and_then(|root| fs::canonicalize(root).ok());
    let workspace = root.as_deref().and_then(Workspace::find);
    let workspace =
        workspace.ok_or("the root is in no git repository, so its tree cannot be compared with the verified one")?;
    let tree = workspace.snapshot().map_err(|failure| failure.to_string())?;
    let inputs: Vec<PathBuf> = ledger.inputs.iter().filter_map(|input| fs::canonicalize(input).ok()).collect();
    let own = fs::canonicalize(Path::new(&ledger.input.path)).ok();
    let is_same = [&[], own.as_slice(), &inputs].into_iter().any(|later| tree.digest_without(later) == verified.tree);
    is_same.then_some(()).ok_or_else(|| "the working tree has changed since it was verified".to_owned())
}
