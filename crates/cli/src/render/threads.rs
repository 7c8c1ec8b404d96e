//! The text of `heap threads`.

use firsthand_record::heap::{StackFrame, Threads};

use super::names::{fit, without_middle};
use super::path::contents;
use super::{Outline, Style, count, counted, inert, provenance, size, unlisted_note};

/// A longer stack shows this many frames at each end, and those that hold something. The record has all.
const FRAMES_AT_END: usize = 12;
const INDENT: usize = 11;

impl Outline for Threads {
    fn headline(&self, _: Style) -> String {
        let scope = &self.scope;
        let (threads, stacks) =
            (counted(scope.threads_found, "thread"), counted(scope.stacks_found, "different stack"));
        format!("{threads} with {stacks}, and {} that only threads hold", size(scope.bytes_held_by_threads))
    }

    fn details(&self, style: Style) -> String {
        let mut text = String::new();
        for group in &self.threads {
            let noun = if group.is_virtual { "virtual thread" } else { "thread" };
            let lead = format!("{:>9}  {}  ", size(group.retained_bytes), counted(group.count, noun));
            let names = without_middle(&inert(&group.names.join(", ")), style.width.saturating_sub(lead.len()));
            text += &format!("\n{}\n", (lead + &names).trim_end());
            let is_shown = |&(depth, frame): &(usize, &StackFrame)| {
                depth < FRAMES_AT_END || depth + FRAMES_AT_END >= group.frames.len() || !frame.locals.is_empty()
            };
            let mut next = 0;
            for (depth, frame) in group.frames.iter().enumerate().filter(is_shown) {
                if depth > next {
                    text += &format!(
                        "{:INDENT$}{}\n",
                        "",
                        style.quiet(format!("({})", counted((depth - next) as u64, "more frame")))
                    );
                }
                (next, text) = (depth + 1, text + &frame_lines(frame, style));
            }
            text += &contents(&group.contents, INDENT, style);
        }
        if let unlisted @ 1.. = self.scope.stacks_found - self.threads.len() as u64 {
            text += &format!("\n{}\n", unlisted_note(unlisted, "stack", "--top"));
        }
        text
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}

fn frame_lines(frame: &StackFrame, style: Style) -> String {
    let place =
        frame.location.as_ref().map(|location| format!("  {}", inert(&location.to_string()))).unwrap_or_default();
    let method = fit(&format!("at {}", frame.method), style.width.saturating_sub(INDENT + place.len()));
    let mut text = format!("{:INDENT$}{method}{}\n", "", if place.is_empty() { place } else { style.quiet(place) });
    for local in &frame.locals {
        let (lead, id) = (
            format!("{:INDENT$}   {} in {} x ", "", size(local.retained_bytes), count(local.count)),
            format!("  id {}", local.id),
        );
        let name = fit(&local.type_name, style.width.saturating_sub(lead.len() + id.len()));
        text += &format!("{}{}\n", style.action(lead + &name), style.quiet(id));
    }
    text
}
