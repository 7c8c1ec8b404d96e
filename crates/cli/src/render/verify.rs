//! The text of `verify`.

use firsthand_record::Tree;
use firsthand_record::gate::Found;
use firsthand_record::verify::{Acceptance, Kind, Requirement, Standing, Verification};

use super::{Outline, Render, Style, count, inert};

/// Of the weakenings, and of the tests that changed. The record has them all.
const MAX_LISTED: usize = 20;

impl Outline for Found<Verification> {
    fn headline(&self, style: Style) -> String {
        let (all, unmet) = (self.findings.requirements.len(), self.findings.unmet().count());
        let verdict = if unmet == 0 { style.good("VERIFIED") } else { style.bad("UNVERIFIED") };
        format!("{verdict}  {} of {all} passed on this tree\n", all - unmet)
    }

    fn details(&self, style: Style) -> String {
        let requirements = &self.findings.requirements;
        let width = requirements.iter().map(|required| required.id.chars().count()).max().unwrap_or(0);
        let lines = |Requirement { id, status, because, command, tests, .. }: &Requirement| {
            let name = format!("{:9}", status.name());
            let name = match status {
                Standing::Fresh => style.good(name),
                Standing::Failed | Standing::Weakened => style.bad(name),
                Standing::Stale | Standing::NeverRun => style.action(name),
            };
            let next = match status {
                Standing::Fresh => None,
                Standing::Weakened => {
                    Some(format!("restore it or, if the change is right, have a person run: {command}"))
                }
                _ => Some(format!("run: {command}")),
            };
            let next = next.map(|next| format!("  {:9}  {:width$}  {}\n", "", "", inert(&next)));
            let tests = tests
                .filter(|_| matches!(status, Standing::Fresh | Standing::Failed))
                .map(|tests| format!(" ({tests})"));
            format!(
                "  {name}  {:width$}  {}{}\n{}",
                inert(id),
                inert(because),
                tests.unwrap_or_default(),
                next.unwrap_or_default()
            )
        };
        let Verification { weakenings, changed_tests, compared_with, .. } = &self.findings;
        let tests = changed_tests.iter().map(|test| format!("{:7}  {}: {}", test.change.name(), test.path, test.name));
        let heading = format!("Weakened since {}:", compared_with.as_deref().unwrap_or_default());
        requirements.iter().map(lines).collect::<String>()
            + &section(&heading, weakenings.iter().map(ToString::to_string).collect())
            + &section("Tests that changed:", tests.collect())
    }

    fn footer(&self, style: Style) -> String {
        let Verification { tree, files, commit, .. } = &self.findings;
        let commit = commit.as_ref().map(|commit| match commit.is_the_tree {
            true => format!(" It is exactly commit {:.12}.", commit.id),
            false => {
                format!("\nIt differs from commit {:.12}; `firsthand verify --commit HEAD` asks about that.", commit.id)
            }
        });
        let is_unreported = self.findings.requirements.iter().all(|required| required.tests.is_none())
            && self
                .findings
                .requirements
                .iter()
                .any(|required| required.kind == Kind::Run && required.status == Standing::Fresh);
        let unreported = if is_unreported {
            "\nNo test runner's report was recognised, so which tests ran is not known."
        } else {
            ""
        };
        let files = count(*files);
        style.quiet(format!(
            "The tree is {tree:.19}, of {files} tracked and unignored files.{}{unreported}",
            commit.unwrap_or_default()
        )) + "\n"
    }
}

fn section(heading: &str, mut lines: Vec<String>) -> String {
    if lines.len() > MAX_LISTED {
        let more = lines.drain(MAX_LISTED..).count();
        lines.push(format!("and {more} more"));
    }
    let lines: String = lines.iter().map(|line| format!("  {}\n", inert(line))).collect();
    if lines.is_empty() { lines } else { format!("\n{heading}\n{lines}") }
}

impl Render for Found<Acceptance> {
    fn render(&self, style: Style) -> String {
        let accepted = section(
            "They differ from the last accepted ones:",
            self.findings.accepted.iter().map(ToString::to_string).collect(),
        );
        format!("{}  later passes are compared with the checks as they are now\n{accepted}", style.good("ACCEPTED"))
    }
}

/// For a record whose tree changed while it was being made.
pub(crate) fn tree_note(tree: Option<&Tree>, style: Style) -> Option<String> {
    let changed = Some(tree?.changed()).filter(|changed| !changed.is_empty())?;
    Some(style.quiet(inert(&format!("Note: the working tree changed while it ran: {}.", changed.join(", ")))))
}
