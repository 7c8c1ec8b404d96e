//! The history of changes, and an undo.

use firsthand_record::gate::Found;
use firsthand_record::history::{Change, ChangeKind, ChangedFile, Changes, Undoing};
use firsthand_workspace::readable_name;

use super::gate::{lines, some_of};
use super::{Render, Style, counted, inert, unlisted_note};

const MAX_LISTED_FILES: usize = 12;

fn maker(change: &Change, style: Style) -> String {
    let candidates = change.candidates.iter().map(|holder| readable_name(holder)).collect::<Vec<_>>();
    match (&change.name, change.uncertain) {
        (Some(name), false) => inert(name),
        (Some(name), true) if candidates.len() < 2 => {
            format!("{} {}, or a person", style.action("uncertain:"), inert(name))
        }
        (Some(name), true) => {
            format!("{} most likely {}, of {}", style.action("uncertain:"), inert(name), inert(&candidates.join(", ")))
        }
        (None, _) if candidates.is_empty() => "outside any call".to_owned(),
        (None, _) => format!("{} calls of {} overlapped", style.action("uncertain:"), inert(&candidates.join(" and "))),
    }
}

fn file_lines(file: &ChangedFile, style: Style) -> String {
    let kind = match file.kind {
        ChangeKind::Added => "added   ",
        ChangeKind::Modified => "modified",
        ChangeKind::Deleted => "deleted ",
    };
    let owners = inert(&file.discarded.join(" and "));
    let discarded = (!owners.is_empty()).then(|| format!("  {}", style.bad(format!("discarded the work of {owners}"))));
    let unkept = (!file.kept).then(|| format!("  {}", style.action("not kept")));
    let painted = |line: &str| {
        let text = line.split('\t').map(inert).collect::<Vec<_>>().join("\t");
        match line.as_bytes().first() {
            Some(b'+') => style.good(text),
            Some(b'-') => style.bad(text),
            Some(b'@') => style.quiet(text),
            _ => text,
        }
    };
    let heading =
        format!("  {kind}  {}{}{}", inert(&file.path), discarded.unwrap_or_default(), unkept.unwrap_or_default());
    lines([heading].into_iter().chain(file.diff.iter().flat_map(|diff| diff.lines()).map(painted)))
}

impl Render for Found<Changes> {
    fn render(&self, style: Style) -> String {
        let Changes { changes, unlisted } = &self.findings;
        let mut text = lines(changes.is_empty().then(|| "The history has no such change.".to_owned()));
        for change in changes {
            let tool = change.tool.iter().chain(&change.undoes).cloned().collect::<Vec<_>>().join(" ");
            let elsewhere = (change.worktree != self.scope.place).then(|| format!("in {}", change.worktree));
            let about: Vec<_> = [change.host.clone(), Some(tool).filter(|tool| !tool.is_empty()), elsewhere]
                .into_iter()
                .flatten()
                .collect();
            let (id, time) = (style.action(inert(&change.id)), style.quiet(&change.time));
            text +=
                format!("{id}  {time}  {}  {}", maker(change, style), style.quiet(inert(&about.join(", ")))).trim_end();
            text += "\n";
            let is_shown = |(place, file): &(usize, &ChangedFile)| {
                *place < MAX_LISTED_FILES || file.diff.is_some() || !file.discarded.is_empty()
            };
            let shown: Vec<_> =
                change.files.iter().enumerate().filter(is_shown).map(|(_, file)| file_lines(file, style)).collect();
            let more = (change.files.len() - shown.len()) as u64;
            text += &(shown.concat()
                + &lines(
                    (more > 0).then(|| style.quiet(format!("  {}; --json lists them", counted(more, "more file")))),
                ));
        }
        text + &lines((*unlisted > 0).then(|| style.quiet(unlisted_note(*unlisted, "change", "--last"))))
    }
}

impl Render for Found<Undoing> {
    fn render(&self, style: Style) -> String {
        let Undoing { undone, id, worktree, restored, conflicts, barred, not_kept, refused, .. } = &self.findings;
        let (undone, hint) = (inert(undone), |text: &str| format!("{} {text}", style.action("hint:")));
        let elsewhere = if *worktree == self.scope.place { String::new() } else { format!(" in {}", inert(worktree)) };
        let mut text = match id {
            _ if *refused && !barred.is_empty() => vec![
                format!("{}  protected, or another agent's: {}", style.bad("REFUSED"), some_of(barred)),
                hint("ask the user to run this undo in their own terminal"),
            ],
            _ if *refused => vec![
                format!("{}  changed since {undone}{elsewhere}: {}", style.bad("REFUSED"), some_of(conflicts)),
                hint(
                    "undo the later changes first, pick other files with --path, or add --force, which keeps what it overwrites",
                ),
            ],
            Some(id) => vec![
                format!("{}  {undone}{elsewhere}: {}", style.good("UNDONE"), some_of(restored)),
                style.quiet(format!("`firsthand undo {id}` takes this back.")),
            ],
            None if not_kept.is_empty() => vec![format!("The files are already as they were before {undone}.")],
            None => Vec::new(),
        };
        if !not_kept.is_empty() {
            text.push(format!("{}  too large, or no longer stored: {}", style.bad("NOT RESTORED"), some_of(not_kept)));
        }
        lines(text)
    }
}
