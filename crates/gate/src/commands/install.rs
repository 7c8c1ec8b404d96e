//! `firsthand init`: our entries in the hosts' settings, with all else left as it was written.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use firsthand_record::gate::{HostSettings, Installation};
use firsthand_record::{Classification, Failure, ReasonCode, Stage};
use firsthand_workspace::{EXECUTABLES, Workspace};
use jsonc_parser::cst::{CstArray, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::{Answered, found};
use crate::hosts::{Host, Phase};

const BOM: &str = "\u{feff}";
const MAX_SETTINGS_BYTES: u64 = 16 << 20;

pub fn init(hosts: &[Host]) -> Answered<Installation> {
    let own =
        std::env::current_exe().map_err(|error| Failure::usage(format!("cannot find this executable: {error}")))?;
    let [_, small] = EXECUTABLES.map(|name| own.with_file_name(name));
    let (program, verb) = if small.is_file() { (small, "") } else { (own, " hook") };
    let program = program
        .to_str()
        .ok_or_else(|| Failure::usage("this executable's path is not UTF-8").with_hint("install it elsewhere"))?;
    let is_plain = program.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c));
    let program = if is_plain { program.to_owned() } else { format!("'{}'", program.replace('\'', "'\\''")) };
    set_hooks("init", hosts, Some(&format!("{program}{verb}")))
}

pub fn uninstall(hosts: &[Host]) -> Answered<Installation> {
    set_hooks("init --remove", hosts, None)
}

fn set_hooks(verb: &str, hosts: &[Host], program: Option<&str>) -> Answered<Installation> {
    let workspace = Workspace::current()?;
    if program.is_some() {
        workspace.config()?;
    }
    // Every file is understood before any is written.
    let plan = |host: Host| {
        let path = workspace.root().join(host.settings_file());
        let refuse = |cause: String| {
            Failure::not_evaluated(
                ReasonCode::InvalidConfig,
                Some(Stage::Prepare),
                format!("{}: {cause}", host.settings_file()),
            )
            .with_hint("correct that file, and run this again; nothing was changed")
        };
        let old = read(&path).map_err(|error| refuse(error.to_string()))?;
        let new = edited(old.as_deref().unwrap_or_default(), host, program).map_err(refuse)?;
        Ok((host, path, old, new))
    };
    let plans =
        Host::ALL.into_iter().filter(|host| hosts.contains(host)).map(plan).collect::<Result<Vec<_>, Failure>>()?;
    let unwritable = |name: &str, error: io::Error| {
        Failure::error(Classification::OutputFailed, Stage::Perform, format!("cannot write {name}: {error}"))
            .with_hint("check that you may write there and that the disk has room, and run this again")
    };
    if program.is_some() {
        workspace.create_state().map_err(|error| unwritable(firsthand_workspace::STATE_FOLDER, error))?;
    }
    let mut settings = Vec::new();
    for (host, path, old, new) in plans.into_iter().filter(|(_, _, old, _)| old.is_some() || program.is_some()) {
        let changed = new != old;
        if changed {
            store(&path, new.as_deref(), workspace.root()).map_err(|error| unwritable(host.settings_file(), error))?;
        }
        let next_step = host.next_step().filter(|_| program.is_some()).map(str::to_owned);
        settings.push(HostSettings {
            host: host.name().to_owned(),
            file: host.settings_file().to_owned(),
            changed,
            next_step,
        });
    }
    found(verb, workspace.root(), Installation { hosts: settings })
}

fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        Ok(file) if !file.is_file() || file.len() > MAX_SETTINGS_BYTES => {
            Err(io::Error::other("it is not a regular file of up to 16 MiB"))
        }
        _ => fs::read_to_string(path).map(Some),
    }
}

/// Replaces the file that the path leads to, keeping its owner and mode. With no text, removes it.
fn store(path: &Path, text: Option<&str>, root: &Path) -> io::Result<()> {
    if text.is_none() && !path.is_symlink() {
        fs::remove_file(path)?;
        let _ = path.ancestors().skip(1).take_while(|folder| *folder != root).try_for_each(fs::remove_dir);
        return Ok(());
    }
    let path = path.canonicalize().unwrap_or(path.to_owned());
    let folder = path.parent().unwrap_or(root);
    fs::create_dir_all(folder)?;
    let mut sibling = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(old) = fs::metadata(&path) {
        std::os::unix::fs::fchown(sibling.as_file(), Some(old.uid()), Some(old.gid()))?;
        sibling.as_file().set_permissions(old.permissions())?;
    }
    sibling.write_all(text.unwrap_or("{}\n").as_bytes()).and_then(|()| sibling.as_file().sync_all())?;
    sibling.persist(path).map(drop).map_err(|failed| failed.error)
}

/// The settings with our hooks running `program`, or with none of ours. None if nothing is left in them.
fn edited(old: &str, host: Host, program: Option<&str>) -> Result<Option<String>, String> {
    let (bom, text) = old.split_at(if old.starts_with(BOM) { BOM.len() } else { 0 });
    // Only Gemini reads comments. Any other host would ignore the whole file, our hooks too.
    if host != Host::Gemini && !text.trim().is_empty() {
        serde_json::from_str::<serde::de::IgnoredAny>(text)
            .map_err(|error| format!("it is not valid JSON: {error}"))?;
    }
    let strict = ParseOptions {
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &strict).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let settings = root.object_value_or_create().ok_or("it is not a JSON object")?;
    if settings
        .properties()
        .iter()
        .filter(|key| key.name().is_some_and(|name| name.decoded_value().is_ok_and(|name| name == "hooks")))
        .count()
        > 1
    {
        return Err("it has `hooks` twice".to_owned());
    }
    let is_flat = matches!(host, Host::Cursor | Host::Copilot);
    if is_flat && settings.get("version").is_none() {
        settings.insert(0, "version", json!(1));
    }
    let (hooks, mut has_changed) =
        (settings.object_value_or_create("hooks").ok_or("its `hooks` is not an object")?, false);
    for (phase, event) in
        Phase::ALL.into_iter().flat_map(|phase| host.events(phase).iter().map(move |event| (phase, *event)))
    {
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
            Some(command) if is_flat => drop(entries.append(json!({ "type": "command", "bash": command }))),
            Some(command) => drop(entries.append(json!({ "hooks": [{ "type": "command", "command": command }] }))),
            None if has_removed && entries.elements().is_empty() => {
                hooks.get(event).into_iter().for_each(|key| key.remove())
            }
            None => {}
        }
    }
    if !has_changed {
        return Ok(Some(old.to_owned()));
    } else if hooks.properties().is_empty() {
        settings.get("hooks").into_iter().for_each(|key| key.remove());
    }
    let new = root.to_string();
    let is_bare = ["{}", "{\"version\":1}"].contains(&new.split_whitespace().collect::<String>().as_str());
    Ok((!is_bare).then(|| format!("{bom}{new}")))
}

fn command_of(hook: &CstObject) -> Option<String> {
    hook.get("command").or_else(|| hook.get("bash"))?.value()?.as_string_lit()?.decoded_value().ok()
}

fn is_ours(command: &str) -> bool {
    let words: Vec<_> = command
        .split_whitespace()
        .rev()
        .map(|word| word.trim_end_matches('\'').rsplit('/').next().unwrap_or_default())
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
