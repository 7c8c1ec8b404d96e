//! Archives. One that the command itself makes is modelled as the list of its members.

use super::effects::{DONE, fill, unknown};
use super::{Call, Options};
use crate::HOLE;
use crate::files::Node;
use crate::interpreter::{Shell, Status};

const MARK: &str = "\u{2}archive\n";
const MAX_MEMBERS: usize = 2000;

/// The hole keeps any other program from taking it for the real bytes.
pub(super) fn listing(members: Option<Vec<String>>) -> String {
    members.map(|members| format!("{MARK}{}\n", members.join("\n"))).unwrap_or_default() + HOLE
}

fn gather(shell: &mut Shell, folder: &str, names: &[String]) -> Option<Vec<String>> {
    let mut members = Vec::new();
    shell.is_thorough().then_some(())?;
    for name in names {
        let path = shell.in_folder(&shell.path(folder), |shell| shell.path(name));
        match shell.look(&path, false)? {
            Node::Folder => {
                let files =
                    shell.files.below(&path, MAX_MEMBERS)?.into_iter().filter(|(_, node)| *node != Node::Folder);
                members.extend(files.map(|(file, _)| format!("{}/{file}", name.trim_end_matches('/'))));
            }
            Node::Absent => {}
            _ => members.push(name.clone()),
        }
    }
    Some(members)
}

/// Writes the members that are `wanted`, or all, each without its first `strip` names.
fn extract(
    shell: &mut Shell,
    call: &Call,
    archive: &str,
    folder: &str,
    wanted: Option<&[String]>,
    strip: usize,
) -> Status {
    let text = if shell.files.is_changed(&shell.path(archive)) || archive == "-" {
        shell.read(archive)
    } else {
        String::new()
    };
    let members = text.strip_prefix(MARK).and_then(|rest| rest.strip_suffix(HOLE));
    let Some((members, wanted)) = members.zip(wanted.filter(|names| !names.concat().contains(['*', '?', '\0']))) else {
        shell.files.has_met_hole = true;
        return fill(shell, call, folder);
    };
    let is_wanted =
        |member: &&str| wanted.is_empty() || wanted.iter().any(|name| std::path::Path::new(member).starts_with(name));
    for member in
        members.lines().filter(is_wanted).filter_map(|member| member.splitn(strip.saturating_add(1), '/').nth(strip))
    {
        shell.write(&format!("{folder}/{member}"));
    }
    shell.prints_something().or(DONE)
}

pub(super) fn tar(shell: &mut Shell, call: &Call) -> Status {
    let mut arguments = call.arguments.to_vec();
    // Its first argument is options even without a dash.
    arguments.iter_mut().take(1).filter(|first| !first.starts_with('-')).for_each(|first| first.insert(0, '-'));
    let options =
        Options::parse(&arguments, "-f --file -C --directory -T -X --exclude --strip-components --transform", None);
    let (archive, folder) = (options.value("-f --file").unwrap_or("-"), options.value("-C --directory").unwrap_or("."));
    let is_plain = !options
        .has("-T -X --exclude --transform -k --keep-old-files --skip-old-files -r --append -u --update --delete");
    let names = Some(&options.operands[..]).filter(|_| is_plain && options.values("-C --directory").count() < 2);
    if options.has("--to-command") || (options.has("--remove-files") && names.is_none()) {
        unknown(shell, call);
    }
    if options.has("-x --extract --get") && !options.has("-O --to-stdout") {
        let strip = options.value("--strip-components").and_then(|count| count.parse().ok());
        return extract(shell, call, archive, folder, names, strip.unwrap_or(0));
    } else if !options.has("-c --create -r --append -u --update --delete") {
        return shell.prints_something();
    }
    let text = listing(names.and_then(|names| gather(shell, folder, names)));
    for name in names.filter(|_| options.has("--remove-files")).unwrap_or_default() {
        shell.in_folder(&shell.path(folder), |shell| shell.files.remove(&shell.path(name), true));
    }
    if archive == "-" {
        shell.print(&text)
    } else {
        shell.files.write(&shell.path(archive), &text)
    }
    DONE
}

pub(super) fn zip(shell: &mut Shell, call: &Call) -> Status {
    let (archive, names) = call.options.operands.split_first()?;
    let members = call.options.has_only("-r -q -9").then(|| gather(shell, ".", names)).flatten();
    let extension = if archive.rsplit('/').next()?.contains('.') { "" } else { ".zip" };
    if archive != "-" {
        shell.files.write(&shell.path(&format!("{archive}{extension}")), &listing(members));
    }
    if call.options.has("-m --move") { unknown(shell, call) } else { shell.prints_something().or(DONE) }
}

pub(super) fn unzip(shell: &mut Shell, call: &Call) -> Status {
    let (archive, names) = call.options.operands.split_first()?;
    extract(
        shell,
        call,
        archive,
        call.options.value("-d").unwrap_or("."),
        call.options.has_only("-o -q -d").then_some(names),
        0,
    )
}
