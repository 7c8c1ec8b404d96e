//! Our hooks in a host's settings.

use std::sync::LazyLock;

use jsonc_parser::cst::{CstArray, CstObject};
use jsonc_parser::json;
use regex_lite::Regex;

use super::json::{Settings, text_of};
use crate::hosts::{Answer, Host, Phase};

const NOT_INSTALLED: &str = "firsthand is not installed or not on PATH, so nothing is checked in this repository.";
const COMMAND_KEYS: [&str; 3] = ["command", "bash", "powershell"];

fn events(host: Host) -> impl Iterator<Item = (Phase, &'static str)> {
    Phase::ALL.into_iter().flat_map(move |phase| host.events(phase).iter().map(move |event| (phase, *event)))
}

/// Each of the host's events, with the words before the arguments of our hook for it.
pub(in crate::commands) fn wired(text: &str, host: Host) -> Result<Vec<(&'static str, Option<String>)>, String> {
    let settings = Settings::parse(text, host)?;
    let hooks = settings.section("hooks")?;
    let program = |phase: Phase, event| {
        let entries = objects(hooks.array_value(event)).filter(|entry| !is_narrowed(entry));
        let entries = entries.flat_map(|entry| objects(entry.array_value("hooks")).chain([entry]));
        let mut ours = entries.filter_map(|entry| OurHook::in_command(&command_of(&entry)?));
        ours.find(|hook| hook.is_for(phase, host)).map(|hook| hook.program)
    };
    Ok(events(host).map(|(phase, event)| (event, program(phase, event))).collect())
}

fn objects(list: Option<CstArray>) -> impl Iterator<Item = CstObject> {
    list.into_iter().flat_map(|list| list.elements()).filter_map(|item| item.as_object())
}

/// Whether the entry is for only some tools.
fn is_narrowed(entry: &CstObject) -> bool {
    text_of(entry, "matcher").is_some_and(|matcher| !["", "*", ".*"].contains(&&*matcher))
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
        let wanted = program.map(|program| Wanted { program, phase, host });
        let Some(entries) =
            hooks.array_value(event).or_else(|| wanted.as_ref().and_then(|_| hooks.array_value_or_create(event)))
        else {
            wanted.is_none().then_some(()).ok_or(format!("its `hooks.{event}` is not a list"))?;
            continue;
        };
        let (has_wanted, has_removed) = remove_ours(&entries, wanted, false)?;
        has_changed |= has_removed || (wanted.is_some() && !has_wanted);
        match wanted.filter(|_| !has_wanted) {
            Some(wanted) if host == Host::Cursor => {
                drop(entries.append(json!({ "command": (wanted.under("command", "")) })))
            }
            Some(wanted) if is_flat => {
                let [bash, powershell] = ["bash", "powershell"].map(|key| wanted.under(key, ""));
                entries.append(json!({ "type": "command", "bash": bash, "powershell": powershell }));
            }
            Some(wanted) => drop(
                entries.append(json!({ "hooks": [{ "type": "command", "command": (wanted.under("command", "")) }] })),
            ),
            None if has_removed && entries.elements().is_empty() => {
                hooks.get(event).into_iter().for_each(|key| key.remove())
            }
            None => {}
        }
    }
    Ok(settings.finish("hooks", has_changed))
}

/// Our hook for one event.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    program: &'a str,
    phase: Phase,
    host: Host,
}

impl Wanted<'_> {
    /// The command for that key of an entry, with the user's own words before the call. Those are to run in any case.
    fn under(self, key: &str, prefix: &str) -> String {
        let call = format!("{prefix}{} {} --host {}", self.program, self.phase.name(), self.host.name());
        // A path is one machine's. A name is for all, and where it is not found some hosts would deny every call.
        let Some(name) =
            self.program.split(' ').next().filter(|name| name.starts_with("firsthand") && prefix.is_empty())
        else {
            return call;
        };
        let is_between_turns = matches!(self.phase, Phase::Prompt | Phase::Stop);
        let remark = is_between_turns
            .then(|| self.host.shape(self.phase, false, Answer::Remark(NOT_INSTALLED.to_owned())))
            .flatten();
        if key == "powershell" || (key == "command" && self.host.starts_hooks_in_powershell()) {
            let tell =
                remark.map_or(format!("[Console]::Error.WriteLine('{NOT_INSTALLED}')"), |json| format!("'{json}'"));
            return format!("if (-not (Get-Command {name} -ErrorAction Ignore)) {{ {tell}; exit 0 }}; {call}");
        }
        let tell = remark.map_or(format!("echo '{NOT_INSTALLED}' >&2"), |json| format!("echo '{json}'"));
        format!("command -v {name} >/dev/null || {{ {tell}; exit 0; }}; {call}")
    }
}

/// The command after the check that [`Wanted::under`] puts before it.
fn unguarded(command: &str) -> &str {
    let guards = [("command -v firsthand", "; exit 0; }; "), ("if (-not (Get-Command firsthand", "; exit 0 }; ")];
    let after = |(start, end): (&str, &str)| Some(command.strip_prefix(start)?.split_once(end)?.1);
    guards.into_iter().find_map(after).unwrap_or(command)
}

fn command_of(hook: &CstObject) -> Option<String> {
    COMMAND_KEYS.into_iter().find_map(|key| text_of(hook, key))
}

/// A command that ends in a call of our hook.
struct OurHook {
    /// With the word `hook`, if it has one.
    program: String,
    arguments: String,
    /// What the user has put before it, such as a variable or another command.
    prefix: Option<String>,
}

impl OurHook {
    fn in_command(command: &str) -> Option<Self> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            let program = r#"(?:& )?(?:'[^']*'|\\[' ]|"[^"]*"|[^\s'";&|])+"#;
            let arguments = r"(?:pre|post|prompt|stop|end)(?: +--host[ =]\w+)?";
            Regex::new(&format!(r"^\s*(?s:(.*?\s))??({program})( hook)? +({arguments})\s*$")).expect("it is valid")
        });
        let found = FORM.captures(unguarded(command)).filter(|_| command.contains("firsthand"))?;
        let name = found[2].trim_end_matches(['\'', '"']).rsplit(['/', '\\']).next()?.trim_end_matches(".exe");
        let verb = found.get(3).map_or("", |verb| verb.as_str());
        (name == if verb.is_empty() { "firsthand-hook" } else { "firsthand" }).then(|| Self {
            program: format!("{}{verb}", &found[2]),
            arguments: found[4].replace('=', " "),
            prefix: found.get(1).map(|prefix| prefix.as_str().to_owned()),
        })
    }

    fn is_for(&self, phase: Phase, host: Host) -> bool {
        let words: Vec<_> = self.arguments.split_whitespace().collect();
        words[0] == phase.name() && words.get(2).unwrap_or(&Host::Claude.name()).eq_ignore_ascii_case(host.name())
    }
}

/// Removes our hooks but for `kept`. Says whether that, or the user's form of it, is there, and whether any was changed.
fn remove_ours(entries: &CstArray, kept: Option<Wanted>, is_in_narrowed: bool) -> Result<(bool, bool), String> {
    let (mut has_kept, mut has_changed) = (false, false);
    for entry in objects(Some(entries.clone())) {
        let (is_narrowed, command) = (is_in_narrowed || is_narrowed(&entry), command_of(&entry).unwrap_or_default());
        let key = COMMAND_KEYS.into_iter().find(|key| entry.get(key).is_some()).unwrap_or_default();
        let goes = match (entry.array_value("hooks"), OurHook::in_command(&command)) {
            (Some(group), _) => {
                let (kept_here, changed_here) = remove_ours(&group, kept, is_narrowed)?;
                (has_kept, has_changed) = (has_kept | kept_here, has_changed | changed_here);
                changed_here && group.elements().is_empty()
            }
            (None, Some(hook)) if hook.prefix.is_some() && kept.is_none() => {
                return Err(format!(
                    "its hook `{command}` has words of your own before firsthand, so take it out yourself"
                ));
            }
            (None, Some(OurHook { prefix: Some(prefix), .. })) => {
                let renewed = kept.map(|kept| kept.under(key, &prefix)).unwrap_or_default();
                (has_kept, has_changed) = (has_kept || !is_narrowed, has_changed || renewed != command);
                entry
                    .get(key)
                    .filter(|_| renewed != command)
                    .into_iter()
                    .for_each(|key| key.set_value(json!(renewed.clone())));
                false
            }
            (None, _) if kept.is_some_and(|kept| kept.under(key, "") == command) && !is_narrowed => {
                std::mem::replace(&mut has_kept, true)
            }
            (None, hook) => hook.is_some(),
        };
        if goes {
            entry.remove();
            has_changed = true;
        }
    }
    Ok((has_kept, has_changed))
}
