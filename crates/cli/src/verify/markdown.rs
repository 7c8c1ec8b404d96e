//! A verification as Markdown, short enough for a pull request's comment.

use firsthand_record::Failure;
use firsthand_record::gate::Found;
use firsthand_record::time::Span;
use firsthand_record::verify::{Author, ChangedTest, Requirement, Verification};

use crate::markdown::{code, text, within};

/// The first and last line. What stands between them is ours to replace.
const MARKS: [&str; 2] = ["<!-- firsthand verify -->\n", "\n<!-- end of firsthand verify -->\n"];
/// For each of four sections, so that all fit GitHub's 65,536.
const SECTION_BYTES: usize = 14_000;
const MAX_PATHS: usize = 20;

pub(crate) fn is_verify_markdown(text: &str) -> bool {
    text.starts_with(MARKS[0]) && text.ends_with(MARKS[1])
}

pub(super) fn markdown(outcome: &Result<Found<Verification>, Failure>) -> String {
    let body = match outcome {
        Ok(found) => of_verdict(&found.findings),
        Err(failure) => format!("## NOT VERIFIED: there is no verdict\n\n{}\n", text(failure.detail())),
    };
    [MARKS[0], &body, MARKS[1]].concat()
}

fn of_verdict(verified: &Verification) -> String {
    let (all, unmet) = (verified.requirements.len(), verified.unmet().count());
    let mut out =
        format!("## {}: {} of {all} passed\n\n", if unmet == 0 { "VERIFIED" } else { "UNVERIFIED" }, all - unmet);
    out += &match &verified.commit {
        Some(commit) if commit.is_the_tree => format!("Commit {}: {}\n", commit.id, text(&commit.title)),
        Some(commit) => {
            format!("Uncommitted changes on top of commit {}. This says nothing of that commit itself.\n", commit.id)
        }
        None => "Nothing is committed yet.\n".to_owned(),
    };
    out += "\n| Check | Status | Tests | Took | Ran at |\n|---|---|---|---|---|\n";
    out += &within(SECTION_BYTES, verified.requirements.iter().map(check), all, "check");
    if !verified.weakenings.is_empty() {
        out += &format!("\n### Weakened since {}\n\n", verified.compared_with.as_deref().unwrap_or_default());
        let rows = verified.weakenings.iter().map(|weakening| format!("- {}\n", text(&weakening.to_string())));
        out += &within(SECTION_BYTES, rows, verified.weakenings.len(), "change");
    }
    if verified.changed_tests.is_empty() {
        out += "\nNo test changed, in the languages whose tests firsthand reads.\n";
    } else {
        out += "\n### Tests that changed\n\n| Test | Change | File |\n|---|---|---|\n";
        let row =
            |test: &ChangedTest| format!("| {} | {} | {} |\n", text(&test.name), test.change.name(), code(&test.path));
        out += &within(SECTION_BYTES, verified.changed_tests.iter().map(row), verified.changed_tests.len(), "test");
    }
    if !verified.authors.is_empty() {
        out += "\n### Who changed what\n\n| Agent | Files |\n|---|---|\n";
        out += &within(SECTION_BYTES, verified.authors.iter().map(author), verified.authors.len(), "agent");
    }
    out
}

fn check(required: &Requirement) -> String {
    let tests = required.tests.map_or("no report".to_owned(), |tests| tests.to_string());
    let took = required
        .took_ms
        .map(|took| if took < 60_000 { format!("{:.1}s", took as f64 / 1000.0) } else { Span(took).to_string() });
    let [took, ran_at] = [took, required.ran_at.clone()].map(Option::unwrap_or_default);
    format!(
        "| {} | **{}**: {} | {tests} | {took} | {ran_at} |\n",
        code(&required.id),
        required.status.name(),
        text(&required.because)
    )
}

fn author(Author { holder, paths }: &Author) -> String {
    let mut files: Vec<_> = paths.iter().take(MAX_PATHS).map(|path| code(path)).collect();
    files.extend((paths.len() > MAX_PATHS).then(|| format!("and {} more", paths.len() - MAX_PATHS)));
    format!("| {} | {} |\n", holder.as_deref().map_or("No agent that was seen here".to_owned(), text), files.join(", "))
}
