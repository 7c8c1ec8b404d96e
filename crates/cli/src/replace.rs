//! `firsthand replace`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use firsthand_flags::replace::Flags;
use firsthand_record::replace::{Digest, Leftovers, Outcome, Replacement, without_absolute_paths};
use firsthand_record::{Collector, Execution, Failure, Record};
use firsthand_replace::{Effect, Request, refused, workspace};
use firsthand_workspace::Workspace;

use crate::output::{Delivery, Output};
use crate::render::{self, Outline, Style, count, inert, size};

pub(crate) fn run(flags: Flags, output: Output) -> ExitCode {
    if flags.leftovers {
        let found = output.attempt(|| workspace::leftovers(&Workspace::current()?));
        return output.emit(Listing(Record::new(Collector::default(), found.map_err(without_absolute_paths))));
    }
    let record = output.attempt(|| workspace::replace(&Workspace::current()?, &request(&flags)?, content(&flags)?));
    output.emit(record.unwrap_or_else(refused))
}

pub(crate) fn refuse(failure: Failure, output: Output) -> ExitCode {
    // Anything but a mistyped flag may be content that was given in place of its file.
    let is_flag = |word: &str| word.starts_with('-') && word.chars().all(|c| c == '-' || c.is_ascii_alphabetic());
    let stray = failure.detail().strip_prefix("unexpected argument '").and_then(|rest| rest.strip_suffix("' found"));
    output.emit(refused(match stray {
        Some(word) if !is_flag(word) => Failure::usage("unexpected argument found")
            .with_hint("each flag takes one value, and that of --content is a file's name or -"),
        _ => failure,
    }))
}

fn request(flags: &Flags) -> Result<Request, Failure> {
    Ok(match (&flags.effect, flags.target.clone()) {
        (Some(file), _) => Request::Effect(Effect::read(open("--effect", file)?)?),
        (None, Some(id)) => Request::Target { id, expected: expected(flags)? },
        (None, None) => Request::Path { path: flags.path.clone().unwrap_or_default(), expected: expected(flags)? },
    })
}

fn expected(flags: &Flags) -> Result<Digest, Failure> {
    flags.expect.as_deref().unwrap_or_default().to_ascii_lowercase().parse().map_err(|cause| {
        Failure::usage(format!("the digest after --expect {cause}"))
            .with_hint("write `sha256:` and then the digits that sha256sum or Get-FileHash prints for the file")
    })
}

fn content(flags: &Flags) -> Result<Box<dyn Read>, Failure> {
    Ok(match &flags.content {
        Some(file) if file != Path::new("-") => Box::new(open("--content", file)?),
        _ => Box::new(io::stdin()),
    })
}

/// The name is not quoted: it may be absolute, or be the content itself by mistake.
fn open(flag: &str, file: &Path) -> Result<File, Failure> {
    File::open(file).map_err(|error| {
        Failure::usage(format!("cannot open the file after {flag}: {error}"))
            .with_hint("give the name of a file, from the current directory")
    })
}

impl Delivery for Replacement {
    fn text(&self, style: Style) -> String {
        let seen = &self.particulars;
        let verdict = match self.outcome() {
            Outcome::ReplacementVerified => style.good("REPLACED"),
            Outcome::NotAttempted => style.bad("NOT ATTEMPTED"),
            Outcome::TargetUnchanged => style.bad("UNCHANGED"),
            Outcome::ReplacementMayHaveOccurred => style.bad("MAY HAVE BEEN REPLACED"),
        };
        let path = seen.canonical_relpath.iter().map(|path| format!("  {}", inert(path)));
        let code =
            self.reason().and_then(|reason| Some(format!("  ({})", serde_json::to_value(reason).ok()?.as_str()?)));
        let mut text = verdict + &path.chain(code).collect::<String>() + "\n";

        let unmet = seen.observed_pre_digest.as_ref().and(seen.expected_pre_digest.as_ref());
        let unmet = unmet.filter(|&expected| Some(expected) != seen.observed_pre_digest.as_ref());
        let retained = seen.retained_relpath.as_deref().map(inert);
        for (label, value) in [
            ("expected", unmet.map(Digest::to_string)),
            ("found", seen.observed_pre_digest.as_ref().map(Digest::to_string)),
            ("now", seen.observed_post_digest.as_ref().map(Digest::to_string)),
            (if self.backup_retained() { "backup" } else { "leftover" }, retained),
        ] {
            text.extend(value.map(|value| format!("  {label:<8}  {value}\n")));
        }
        if let Execution::Clean { scope } = self.execution() {
            text += &style.quiet(format!("Read back and found equal: bytes, {}.", scope.metadata_compared.join(", ")));
            if !scope.open_writers_excluded {
                text += &style.quiet("\nNote: the system could not tell whether a process had the old file open.");
            }
            text += "\n";
        }
        text
    }

    fn exit_code(&self) -> u8 {
        Replacement::exit_code(self)
    }

    fn complaint(&self, style: Style) -> String {
        self.execution().failure().map(|failure| render::failure(failure, style)).unwrap_or_default()
    }

    fn fail(&mut self, failure: Failure) {
        self.fail_to_deliver(failure);
    }
}

/// A record like any other, except that no failure puts an absolute path in it.
#[derive(serde::Serialize)]
struct Listing(Record<Leftovers>);

impl Delivery for Listing {
    fn text(&self, style: Style) -> String {
        self.0.text(style)
    }

    fn exit_code(&self) -> u8 {
        self.0.exit_code()
    }

    fn complaint(&self, style: Style) -> String {
        self.0.complaint(style)
    }

    fn fail(&mut self, failure: Failure) {
        self.0.fail(without_absolute_paths(failure));
    }
}

impl Outline for Leftovers {
    fn headline(&self, style: Style) -> String {
        match self.leftovers.len() {
            0 => style.good("NO LEFTOVERS"),
            _ => format!(
                "{}  each holds a target's old bytes, or new ones that never took their place",
                style.bad("LEFTOVERS")
            ),
        }
    }

    fn details(&self, _: Style) -> String {
        let line = |leftover: &firsthand_replace::Leftover| {
            let digest = leftover.digest.as_ref().map_or("not read".to_owned(), Digest::to_string);
            format!(
                "\n  {}\n    {}  {digest}\n",
                inert(&leftover.relpath),
                leftover.size_bytes.map_or("?".to_owned(), size)
            )
        };
        self.leftovers.iter().map(line).collect()
    }

    fn footer(&self, style: Style) -> String {
        let searched = format!("Folders searched: {}. Nothing was deleted.", count(self.scope.folders_searched));
        let unread = self.scope.folders_unreadable.iter().map(|folder| format!("Note: could not search {folder}."));
        [searched].into_iter().chain(unread).map(|line| style.quiet(inert(&line)) + "\n").collect()
    }
}
