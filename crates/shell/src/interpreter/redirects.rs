//! A command with its redirects.

use super::{Shell, Status};
use crate::files::Node;
use crate::syntax::{Redirect, Stage};
use crate::{HOLE, Manner};

enum Opened {
    Input(String),
    /// A path, and the text that it begins with.
    Output((String, String)),
    Other,
}

impl Shell {
    pub(super) fn run_stage(&mut self, stage: &Stage) -> Status {
        self.nested(|shell| {
            // Words are expanded before a redirect creates its file.
            let prepared = shell.prepare(&stage.command);
            let (mut outer_input, mut destination) = (None, None);
            for redirect in &stage.redirects {
                match shell.open(redirect) {
                    Opened::Input(text) => drop(outer_input.get_or_insert(std::mem::replace(&mut shell.input, text))),
                    Opened::Output(path) => destination = Some(path),
                    Opened::Other => {}
                }
            }
            let hides_errors =
                stage.redirects.iter().any(|redirect| redirect.number == Some(2) || redirect.operator == "&>");
            let expected_errors = shell.expects_errors;
            shell.expects_errors |= hides_errors;
            let (status, output) = shell.captured(|shell| shell.run_command(&stage.command, prepared));
            shell.expects_errors = expected_errors;
            match destination {
                Some((path, earlier)) => {
                    shell.files.in_manner(Manner::Edit, |files| files.write(&path, &(earlier + &output)))
                }
                None => shell.print(&output),
            }
            shell.input = outer_input.unwrap_or_else(|| std::mem::take(&mut shell.input));
            status
        })
    }

    fn open(&mut self, redirect: &Redirect) -> Opened {
        let Some(word) = redirect.target.get() else { return Opened::Other };
        let targets = match redirect.operator {
            "<<" | "<<-" => vec![self.joined(word)],
            "<<<" => vec![self.joined(word) + "\n"],
            _ => self.fields(std::slice::from_ref(word)),
        };
        let Ok([target]) = <[String; 1]>::try_from(targets) else { return Opened::Other };
        let manner = if redirect.operator.ends_with(">>") { Manner::Edit } else { Manner::Replace };
        let is_descriptor = target.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        match (redirect.operator, redirect.number) {
            ("<", None | Some(0)) => {
                self.files.note_read(&self.path(&target), false);
                Opened::Input(if self.is_thorough() { self.read(&target) } else { HOLE.into() })
            }
            ("<<" | "<<-" | "<<<", None | Some(0)) => Opened::Input(target),
            ("<" | "<<" | "<<-" | "<<<" | "<&", _) => Opened::Other,
            (">&", None | Some(1)) if target == "2" => Opened::Output(("/dev/null".to_owned(), String::new())),
            (">&", _) if is_descriptor => Opened::Other,
            (_, None | Some(1)) if redirect.operator != "<>" => {
                let path = self.path(&target);
                let earlier = match self.look(&target, true) {
                    _ if !redirect.operator.ends_with(">>") => String::new(),
                    Some(Node::Absent) => String::new(),
                    _ if self.is_thorough() => self.files.text(&path),
                    _ => HOLE.to_owned(),
                };
                self.files.in_manner(manner, |files| files.write(&path, &earlier));
                Opened::Output((path, earlier))
            }
            _ => {
                let path = self.path(&target);
                self.files.in_manner(manner, |files| files.write(&path, HOLE));
                Opened::Other
            }
        }
    }
}
