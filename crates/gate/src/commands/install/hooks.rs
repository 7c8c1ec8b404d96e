//! Our hooks in a host's settings.

use jsonc_parser::cst::{CstArray, CstObject};
use jsonc_parser::json;

use super::json::{Settings, text_of};
use crate::hosts::{Host, Phase};

fn events(host: Host) -> impl Iterator<Item = (Phase, &'static str)> {
    Phase::ALL.into_iter().flat_map(move |phase| host.events(phase).iter().map(move |event| (phase, *event)))
}

/// Each of the host's events, with the words before the arguments of our hook for it.
pub(in crate::commands) fn wired(text: &str, host: Host) -> Result<Vec<(&'static str, Option<String>)>, String> {
    let settings = Settings::parse(text, host)?;
    let hooks = settings.section("hooks")?;
    let objects =
        |list: Option<CstArray>| list.into_iter().flat_map(|list| list.elements()).filter_map(|item| item.as_object());
    let program = |phase: Phase, event| {
        let arguments = format!(" {} --host {}", phase.name(), host.name());
        let entries =
            objects(hooks.array_value(event)).flat_map(|entry| objects(entry.array_value("hooks")).chain([entry]));
        let mut ours = entries.filter_map(|entry| command_of(&entry)).filter(|command| is_ours(command));
        ours.find_map(|command| command.strip_suffix(&arguments).map(str::to_owned))
    };
    Ok(events(host).map(|(phase, event)| (event, program(phase, event))).collect())
}

/// The settings with our hooks running `program`, or with none of ours. None if nothing is left in them.
pub(super) fn edited(old: &str, host: Host, program: Option<&str>) -> Result<Option<String>, String> {
    let settings = Settings::parse(old, host)?;
    let is_flat = matches!(host, Host::Cursor | Host::Copilot);
    if is_flat && settings.top.get("version").is_none() {
        settings.top.insert(0, "version", json!(1));
    }
    let (hooks, mut has_changed) = (settings.section("hooks")?, false);
    for (phase, event) in events(host) {
        let wanted = program.map(|program| format!("{program} {} --host {}", phase.name(), host.name()));
        let Some(entries) =
            hooks.array_value(event).or_else(|| wanted.as_ref().and_then(|_| hooks.array_value_or_create(event)))
        else {
            wanted.is_none().then_some(()).ok_or(format!("its `hooks.{event}` is not a list"))?;
            continue;
        };
        let (has_wanted, has_removed) = remove_ours(&entries, wanted.as_deref());
        has_changed |= has_removed || (wanted.is_some() && !has_wanted);
        match wanted.filter(|_| !has_wanted) {
            Some(command) if host == Host::Cursor => drop(entries.append(json!({ "command": command }))),
            Some(command) if is_flat && host.starts_hooks_in_powershell() => {
                drop(entries.append(json!({ "type": "command", "powershell": command })))
            }
            Some(command) if is_flat => drop(entries.append(json!({ "type": "command", "bash": command }))),
            Some(command) => drop(entries.append(json!({ "hooks": [{ "type": "command", "command": command }] }))),
            None if has_removed && entries.elements().is_empty() => {
                hooks.get(event).into_iter().for_each(|key| key.remove())
            }
            None => {}
        }
    }
    Ok(settings.finish("hooks", has_changed))
}

fn command_of(hook: &CstObject) -> Option<String> {
    ["command", "bash", "powershell"].into_iter().find_map(|key| text_of(hook, key))
}

fn is_ours(command: &str) -> bool {
    let words: Vec<_> = command
        .split_whitespace()
        .rev()
        .map(|word| word.trim_end_matches('\'').rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe"))
        .collect();
    matches!(words[..], [_, "--host", _, "firsthand-hook", ..] | [_, "--host", _, "hook", "firsthand", ..])
}

/// Removes our hooks but for `kept`. Says whether that is there, and whether any was removed.
fn remove_ours(entries: &CstArray, kept: Option<&str>) -> (bool, bool) {
    let (mut has_kept, mut has_removed) = (false, false);
    for entry in entries.elements().iter().filter_map(|entry| entry.as_object()) {
        let goes = match (entry.array_value("hooks"), command_of(&entry)) {
            (Some(group), _) => {
                let (kept_here, removed_here) = remove_ours(&group, kept);
                (has_kept, has_removed) = (has_kept | kept_here, has_removed | removed_here);
                removed_here && group.elements().is_empty()
            }
            (None, Some(command)) if Some(&*command) == kept => std::mem::replace(&mut has_kept, true),
            (None, command) => command.is_some_and(|command| is_ours(&command)),
        };
        if goes {
            entry.remove();
            has_removed = true;
        }
    }
    (has_kept, has_removed)
}
