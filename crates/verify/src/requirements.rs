//! Whether each thing that `[stop] require` lists has clean evidence for a tree.

use firsthand_record::verify::{Kind, Requirement, Standing};
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Attempt, CONFIG_FILE, Config, Details, Snapshot, Subject, TestReport, Workspace};

use crate::named;

/// A requirement by its runs alone, before the question of whether it was weakened.
pub(crate) struct Judged {
    pub(crate) requirement: Requirement,
    pub(crate) subject: Subject,
    /// Of the run that its status rests on.
    pub(crate) details: Option<Details>,
}

impl Judged {
    /// The report that a pass has to come up to: in a run that failed, the tests that failed are yet to pass.
    /// The outer None is for a run whose details are not known.
    pub(crate) fn standard(&self) -> Option<Option<TestReport>> {
        let mut report = self.details.as_ref()?.tests.clone();
        if let Some(TestReport { counts, .. }) = report.as_mut().filter(|_| self.requirement.status == Standing::Failed)
        {
            (counts.passed, counts.failed) = (counts.ran(), 0);
        }
        Some(report)
    }

    pub(crate) fn is_of_this_tree(&self) -> bool {
        matches!(self.requirement.status, Standing::Fresh | Standing::Failed)
    }
}

pub(crate) fn judged(workspace: &Workspace, tree: &Snapshot) -> Result<Vec<Judged>, Failure> {
    let config = workspace.config()?;
    let (subjects, attempts) = (required_subjects(workspace, config)?, workspace.attempts()?);
    let judge = |(id, subject): (&String, Subject)| {
        let tree = tree.for_subject(workspace, &subject);
        if tree.file_count() == 0 && workspace.scope_of(&subject).is_some() {
            let detail =
                format!("{CONFIG_FILE}: no file is among the paths of `{id}`, so no change would make it stale");
            return Err(Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), detail)
                .with_hint("correct them under [stop.paths]; they start at the workspace's root"));
        }
        let (mut status, mut because, attempt) =
            standing(&subject, &attempts, tree.digest(), &|moment| tree.written_since(moment).collect());
        if status == Standing::Fresh && workspace.has_unfinished_attempt(&subject, tree.digest()) {
            (status, because) =
                (Standing::Stale, "a later run on this tree has not ended, or its result was lost".to_owned());
        }
        let verb = if subject.kind == Kind::Run { "run" } else { "leak" };
        let details = attempt.and_then(|attempt| workspace.details_of(attempt));
        let requirement = Requirement {
            id: id.clone(),
            kind: subject.kind,
            status,
            because,
            command: format!("firsthand {verb} {}", shell_word(id)),
            ran_at: attempt.map(|attempt| attempt.ended.to_string()),
            took_ms: details.as_ref().map(|details| details.took_ms),
            tests: details.as_ref().and_then(|details| Some(details.tests.as_ref()?.counts)),
            report: attempt.and_then(|attempt| attempt.report.clone()),
        };
        Ok(Judged { requirement, subject, details })
    };
    config.stop.require.iter().zip(subjects).map(judge).collect()
}

/// In the order of `[stop] require`.
pub fn required_subjects(workspace: &Workspace, config: &Config) -> Result<Vec<Subject>, Failure> {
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
        let changed = files(&last.changed);
        format!("it {outcome}, but {changed} changed while it ran; what it writes itself should be in .gitignore")
    } else {
        // A file's time lags the clock, so one that the run's own flag wrote can seem to be older than its end.
        let written = written_since(last.ended);
        let causes = if written.is_empty() { ", as when a file is removed or --out writes into it" } else { "" };
        format!("it {outcome}, and {} changed since{causes}", files(&written))
    };
    (Standing::Stale, because, Some(last))
}

fn files(paths: &[String]) -> String {
    if paths.is_empty() { "the tree".to_owned() } else { named(paths) }
}

/// The text as one word of a shell's command.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c) || (cfg!(windows) && c == ':'));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "'\\''")) }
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
