//! A call of firsthand itself, read by firsthand's own parser.

use firsthand_flags::{CommandLine, Outline, Parsed};

use super::Call;
use super::effects::unknown;
use crate::files::{Content, Node};
use crate::interpreter::{Shell, Status};
use crate::{HOLE, OwnCall, is_known};

pub(super) fn calls_us(shell: &mut Shell, call: &Call) -> Status {
    let implied = (call.name == "firsthand-hook").then(|| "hook".to_owned());
    let arguments: Vec<_> = implied.into_iter().chain(call.arguments.iter().cloned()).collect();
    let has_hole = !arguments.iter().all(|argument| is_known(argument));
    shell.files.has_met_hole |= has_hole;
    let outline = match CommandLine::parse(&arguments) {
        // An unknown word could be a flag that takes `--help` as its value.
        CommandLine { parsed: Parsed::Help(_), .. } if !has_hole => Outline::default(),
        line => line.outline,
    };
    for (_, file) in outline.outputs() {
        shell.write(&file.to_string_lossy());
    }
    let status = play(shell, call, &outline);
    shell.files.footprint.own_calls.push(OwnCall {
        arguments,
        outline,
        holder: shell.array("FIRSTHAND_HOLDER").map(|values| values.concat()),
        exported: shell.scope.exported.iter().cloned().collect(),
        folder: shell.files.native(&shell.scope.folder).unwrap_or_default().into_owned(),
    });
    status
}

fn play(shell: &mut Shell, call: &Call, outline: &Outline) -> Status {
    match outline.command()[..] {
        // `replace` refuses a protected or leased file itself. Its path is from the workspace's root.
        ["replace"] => {
            if let Some((root, path)) = shell.repository.as_ref().zip(outline.value("path")) {
                let file = format!("{}/{}", root.display(), path.display());
                shell.files.put(&file, Node::File(Content::Text(HOLE.to_owned())), false);
            }
            shell.prints_something()
        }
        ["run" | "leak" | "mcp"] if !outline.has("list") => unknown(shell, call),
        _ => shell.prints_something(),
    }
}
