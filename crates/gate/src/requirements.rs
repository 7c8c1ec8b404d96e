//! Whether each thing that `[stop] require` lists has clean evidence for the tree as it is now.

use firsthand_record::verify::{Kind, Requirement, Standing, Verification};
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Attempt, CONFIG_FILE, Config, Snapshot, Subject, Workspace};

use crate::shell_word;

const MAX_NAMED: usize = 3;

pub(crate) fn verification(workspace: &Workspace, config: &Config, tree: &Snapshot) -> Result<Verification, Failure> {
    let subjects = required_subjects(workspace, config)?;
    let attempts = workspace.attempts()?;
    let written_since = |moment| tree.written_since(moment).collect();
    let requirement = |(id, subject): (&String, &Subject)| {
        let (status, because, attempt) = standing(subject, &attempts, tree.digest(), &written_since);
        let verb = if subject.kind == Kind::Run { "run" } else { "leak" };
        Requirement {
            id: id.clone(),
            kind: subject.kind,
            status,
            because,
            command: format!("firsthand {verb} {}", shell_word(id)),
            ran_at: attempt.map(|attempt| attempt.ended.to_string()),
            report: attempt.and_then(|attempt| attempt.report.clone()),
        }
    };
    let requirements = config.stop.require.iter().zip(&subjects).map(requirement).collect();
    Ok(Verification { tree: tree.digest().to_owned(), files: tree.file_count(), requirements })
}

/// In the order of `[stop] require`.
pub(crate) fn required_subjects(workspace: &Workspace, config: &Config) -> Result<Vec<Subject>, Failure> {
    let commands = firsthand_run::subjects(workspace)?;
    let subject = |id: &String| {
        let invalid = |cause: String, hint: &str| {
            let detail = format!("{CONFIG_FILE}: [stop] requires `{id}`, {cause}");
            Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), detail).with_hint(hint)
        };
        match (commands.iter().find(|command| command.name == *id), config.scenario(id)) {
            (Some(command), None) => Ok(command.clone()),
            (None, Some(path)) => workspace.scenario(path).map_err(|error| {
                invalid(
                    format!("and {} cannot be read: {error}", path.display()),
                    "give its path from the workspace's root",
                )
            }),
            (Some(_), Some(_)) => Err(invalid("which is both a command and a scenario".into(), "rename one of them")),
            (None, None) => Err(invalid(
                "which is neither in the allowlist nor a scenario".into(),
                "name an id that `firsthand run --list` shows, one under [leak.scenarios], or a scenario's path",
            )),
        }
    };
    config.stop.require.iter().map(subject).collect()
}

/// The last run on this tree decides. `attempts` has the oldest first.
fn standing<'a>(
    subject: &Subject,
    attempts: &'a [Attempt],
    tree: &str,
    written_since: &dyn Fn(Moment) -> Vec<String>,
) -> (Standing, String, Option<&'a Attempt>) {
    let mut own = attempts.iter().rev().filter(|attempt| attempt.subject.is_named_as(subject));
    let decides = |attempt: &&Attempt| {
        attempt.subject == *subject && attempt.after == tree && (attempt.before == tree || attempt.fault.is_some())
    };
    if let Some(attempt) = own.clone().find(decides) {
        return match &attempt.fault {
            None => (Standing::Fresh, "it passed on this tree".to_owned(), Some(attempt)),
            Some(fault) => (Standing::Failed, format!("it {fault} on this tree"), Some(attempt)),
        };
    }
    let Some(last) = own.next() else { return (Standing::NeverRun, "it has no record here".to_owned(), None) };
    let outcome = last.fault.as_deref().unwrap_or("passed");
    let because = if last.subject != *subject {
        let definition = if subject.kind == Kind::Run { "its entry in the allowlist" } else { "the scenario" };
        format!("it {outcome}, and {definition} has changed since")
    } else if last.after == tree {
        let changed = named(&last.changed);
        format!("it {outcome}, but {changed} changed while it ran; what it writes itself should be in .gitignore")
    } else {
        // A file's time lags the clock, so one that the run's own flag wrote can seem to be older than its end.
        let written = written_since(last.ended);
        let causes = if written.is_empty() { ", as when a file is removed or --out writes into it" } else { "" };
        format!("it {outcome}, and {} changed since{causes}", named(&written))
    };
    (Standing::Stale, because, Some(last))
}

fn named(files: &[String]) -> String {
    match files.len() {
        0 => "the tree".to_owned(),
        1..=MAX_NAMED => files.join(", "),
        _ => format!("{} and more", files[..MAX_NAMED].join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each attempt is its definition, the trees before and after, and `+` if it passed.
    fn judged(attempts: &str) -> (Standing, String) {
        let subject = |definition: &str| Subject::new(Kind::Run, "tests", definition.as_bytes());
        let attempt = |text: &str| Attempt {
            subject: subject(&text[..1]),
            before: text[1..2].to_owned(),
            after: text[2..3].to_owned(),
            changed: Vec::new(),
            ended: Moment(0),
            fault: (!text.ends_with('+')).then(|| "failed".to_owned()),
            report: None,
        };
        let mut attempts: Vec<_> = attempts.split_whitespace().map(attempt).collect();
        attempts.push(Attempt { subject: Subject::new(Kind::Leak, "tests", b"1"), ..attempt("1AA+") });
        let (status, because, _) = standing(&subject("1"), &attempts, "A", &|_| Vec::new());
        (status, because)
    }

    #[test]
    fn the_last_run_of_this_definition_on_this_tree_decides() {
        use Standing::{Failed, Fresh, NeverRun, Stale};
        for (attempts, expected) in [
            ("", NeverRun),
            ("1AA+", Fresh),
            ("1AA-", Failed),
            ("1AA+ 1AA-", Failed),
            ("1AA- 1AA+", Fresh),
            ("1AA+ 1BB-", Fresh),
            ("1AA- 1BB+", Failed),
            ("1BB+", Stale),
            ("1BB-", Stale),
            ("1BA+", Stale),
            ("1AB+", Stale),
            ("1BA-", Failed),
            ("2AA+", Stale),
            ("1AA- 2AA+", Failed),
        ] {
            assert_eq!(judged(attempts).0, expected, "{attempts}");
        }
    }

    #[test]
    fn stale_evidence_says_what_changed() {
        for (attempts, cause) in [("2AA+", "in the allowlist"), ("1BA+", "while it ran"), ("1BB+", "changed since")] {
            assert!(judged(attempts).1.contains(cause), "{attempts}");
        }
    }
}
