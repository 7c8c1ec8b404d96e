//! The text of `verify`.

use firsthand_record::Tree;
use firsthand_record::gate::Found;
use firsthand_record::verify::{Requirement, Standing, Verification};

use super::{Outline, Style, count, inert};

impl Outline for Found<Verification> {
    fn headline(&self, style: Style) -> String {
        let (all, unmet) = (self.findings.requirements.len(), self.findings.unmet().count());
        let verdict = if unmet == 0 { style.good("VERIFIED") } else { style.bad("UNVERIFIED") };
        format!("{verdict}  {} of {all} passed on this tree\n", all - unmet)
    }

    fn details(&self, style: Style) -> String {
        let requirements = &self.findings.requirements;
        let width = requirements.iter().map(|required| required.id.chars().count()).max().unwrap_or(0);
        let lines = |Requirement { id, status, because, command, .. }: &Requirement| {
            let name = format!("{:9}", status.name());
            let name = match status {
                Standing::Fresh => style.good(name),
                Standing::Failed => style.bad(name),
                Standing::Stale | Standing::NeverRun => style.action(name),
            };
            let next =
                (*status != Standing::Fresh).then(|| format!("  {:9}  {:width$}  run: {}\n", "", "", inert(command)));
            format!("  {name}  {:width$}  {}\n{}", inert(id), inert(because), next.unwrap_or_default())
        };
        requirements.iter().map(lines).collect()
    }

    fn footer(&self, style: Style) -> String {
        let Verification { tree, files, .. } = &self.findings;
        style.quiet(format!("The tree is {tree:.19}, of {} tracked and unignored files.", count(*files))) + "\n"
    }
}

/// For a record whose tree changed while it was being made.
pub(crate) fn tree_note(tree: Option<&Tree>, style: Style) -> Option<String> {
    let changed = Some(tree?.changed()).filter(|changed| !changed.is_empty())?;
    Some(style.quiet(inert(&format!("Note: the working tree changed while it ran: {}.", changed.join(", ")))))
}
