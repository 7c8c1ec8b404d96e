//! Records as text for a person.

mod census;
mod diff;
mod doctor;
mod dups;
mod gate;
mod history;
mod holders;
pub(crate) mod leak;
mod names;
mod path;
pub(crate) mod report;
mod roots;
mod show;
mod suspects;
mod threads;
mod verify;
mod waste;

use std::env;
use std::fmt::Display;
use std::io::IsTerminal;

use firsthand_record::heap::Source;
pub(crate) use firsthand_record::inert;
use firsthand_record::{Failure, NoCommand};

pub(crate) use self::census::row_noun;
pub(crate) use self::path::{PathView, advice};
pub(crate) use self::show::{entry_label, item_label};
pub(crate) use self::suspects::multiplicity;
pub(crate) use self::verify::tree_note;

const PIPED_WIDTH: usize = 120;
const MIN_WIDTH: usize = 40;

pub(crate) trait Render {
    fn render(&self, style: Style) -> String;
}

/// Text in three parts, of which a page shares the first and the last.
pub(crate) trait Outline {
    /// The conclusion, without a final line break.
    fn headline(&self, style: Style) -> String;
    fn details(&self, style: Style) -> String;
    /// What was read, and how exactly.
    fn footer(&self, style: Style) -> String;
}

impl<T: Outline> Render for T {
    fn render(&self, style: Style) -> String {
        format!("{}\n{}\n{}", self.headline(style), self.details(style), self.footer(style))
    }
}

impl Outline for NoCommand {
    fn headline(&self, _: Style) -> String {
        match *self {}
    }

    fn details(&self, _: Style) -> String {
        match *self {}
    }

    fn footer(&self, _: Style) -> String {
        match *self {}
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Style {
    has_colour: bool,
    /// The columns that a line of a heap's names should fit into.
    width: usize,
}

impl Style {
    pub(crate) const PLAIN: Self = Self { has_colour: false, width: PIPED_WIDTH };

    pub(crate) fn for_stream(stream: &impl IsTerminal) -> Self {
        let is_refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|term| term == "dumb");
        let measured =
            || terminal_size::terminal_size().filter(|_| stream.is_terminal()).map(|(width, _)| width.0.into());
        let width = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).or_else(measured);
        Self { has_colour: stream.is_terminal() && !is_refused, width: width.unwrap_or(PIPED_WIDTH).max(MIN_WIDTH) }
    }

    /// A line that ends in a name, which is shortened to fit. `lead` has no colours.
    fn line(self, lead: &str, name: &str) -> String {
        format!("{lead}{}\n", names::fit(name, self.width.saturating_sub(lead.chars().count())))
    }

    fn paint(self, code: &str, text: impl Display) -> String {
        if self.has_colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_string() }
    }

    pub(crate) fn bad(self, text: impl Display) -> String {
        self.paint("1;31", text)
    }

    pub(crate) fn good(self, text: impl Display) -> String {
        self.paint("1;32", text)
    }

    pub(crate) fn action(self, text: impl Display) -> String {
        self.paint("1;33", text)
    }

    pub(crate) fn quiet(self, text: impl Display) -> String {
        self.paint("2", text)
    }
}

pub(crate) fn failure(failure: &Failure, style: Style) -> String {
    let hint = failure.hint().map(|hint| format!("{} {}\n", style.action("hint:"), inert(hint)));
    let tail: String =
        failure.output_tail().iter().map(|line| format!("{} {}\n", style.quiet("  |"), inert(line))).collect();
    format!("{} {}\n{tail}{}", style.bad("error:"), inert(failure.detail()), hint.unwrap_or_default())
}

fn provenance(source: &Source, objects: u64, style: Style) -> String {
    let paused = source.paused_ms.map(|paused| format!("; the process was paused for {} ms", count(paused)));
    let read = format!("Read {} objects from {}{}.", count(objects), source.runtime, paused.unwrap_or_default());
    let notes = source.limitations.iter().map(|limitation| format!("Note: {limitation}."));
    [read].into_iter().chain(notes).map(|line| style.quiet(inert(&line)) + "\n").collect()
}

fn unlisted_note(number: u64, noun: &str, flag: &str) -> String {
    let (plural, pronoun) = if number == 1 { ("", "it") } else { ("s", "them") };
    format!("{} more {noun}{plural}; raise {flag} to list {pronoun}", count(number))
}

pub(crate) fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub(crate) fn signed(change: i64, magnitude: fn(u64) -> String) -> String {
    format!("{}{}", if change < 0 { '-' } else { '+' }, magnitude(change.unsigned_abs()))
}

/// In powers of 1,000.
pub(crate) fn size(bytes: u64) -> String {
    let mut value = bytes as f64;
    let mut unit = "B";
    for larger in ["kB", "MB", "GB", "TB"] {
        if value < 999.95 {
            break;
        }
        (value, unit) = (value / 1000.0, larger);
    }
    format!("{value:.*} {unit}", usize::from(unit != "B"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_at_a_glance() {
        assert_eq!([0, 999, 1000, 12_345_678].map(count), ["0", "999", "1,000", "12,345,678"]);
        assert_eq!([999, 1000, 999_960, 1_234_567].map(size), ["999 B", "1.0 kB", "1.0 MB", "1.2 MB"]);
    }

    #[test]
    fn a_name_cannot_drive_the_terminal() {
        assert_eq!(inert("Größe\x1b[2J\n\u{9b}\u{202e}"), r"Größe\u{1b}[2J\u{a}\u{9b}\u{202e}");
    }
}
