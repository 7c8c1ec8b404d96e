//! What the hosts' tools do, by their names and arguments.

use std::borrow::Cow;
use std::path::Path;

use firsthand_shell::{Footprint, Manner, OwnCall, Setting};
use firsthand_sys::paths::real;
use firsthand_workspace::{digest, server_ticket};

use super::{Host, gemini};
use crate::json::{self, Object};

const SHELLS: &str = "bash shell run_shell_command exec_command shell_command local_shell monitor";
const WRITERS: &str = "write edit multiedit notebookedit write_file replace create str_replace_editor str_replace_based_edit_tool \
    strreplace editnotebook edit_file search_replace apply_patch applypatch";
/// Those of them that write the whole file.
const OVERWRITERS: &str = "write write_file create";
const REMOVERS: &str = "delete delete_file";
/// What these are given is run by something that is not parsed.
const UNPARSED: &str = "powershell write_powershell";
/// They type into a program that an earlier call left running, which is often a shell.
const TYPISTS: &str = "write_stdin write_bash";
/// They run another agent, or write a file of the host's.
const DELEGATES: &str =
    "save_memory task agent spawn_agent wait_agent invoke_agent send_input sendmessage taskoutput taskstop";
/// They keep the agent's own notes, or talk to the user.
const NOTES: &str = "taskcreate taskupdate todowrite write_todos update_todo update_plan report_intent enterplanmode \
    exitplanmode askuserquestion ask_user request_user_input";
const LOCAL_READERS: &str =
    "read view read_file read_many_files grep grep_search search_file_content rg glob ls list_directory";
/// Those of `firsthand mcp` that write, or need to know who is calling.
const OWN_TOOLS: [&str; 6] = ["lease_acquire", "lease_renew", "lease_release", "replace", "run", "leak"];
const READING_VERBS: &str =
    "get list search find read fetch query lookup describe show view check count browse download retrieve";
const MUTATING_VERBS: &str = "add append apply approve archive assign book cancel charge close comment complete create delete deploy \
    disable dismiss drop edit enable escalate grant insert invite issue link mark merge modify move pay patch post publish put refund \
    reject remove rename reopen replace reply reset resolve restart revoke save schedule send set submit terminate transfer transition \
    unassign update upload upsert write change execute trigger start stop register push purchase";
const EDITING_VERBS: &str = "append edit insert modify patch replace write";
/// They take no ids that could be invented, and yet may write files.
const ACTING_VERBS: &str = "download fix format run";
/// A path under a name with one of these says where or from what, and is not itself written.
const NOT_TARGETS: &str = "content contents data encoding id input project repo root template text type workspace";
/// What one of these is given is only read, but for a destination.
const SENDING_VERBS: &str = "comment post publish push reply send submit upload";
/// These are the verb only where no other is.
const ALSO_NOUNS: &str = "book change charge comment issue link merge patch post refund schedule transfer trigger";
const INTERPRETERS: &str = "sh bash zsh dash fish python python3 node irb";
const MAX_PREDICTED_BYTES: usize = 64 << 20;
const PATH_KEYS: [&str; 7] =
    ["file_path", "path", "notebook_path", "filePath", "target_file", "target_notebook", "absolute_path"];

pub(crate) struct Tool<'a> {
    pub(crate) name: Cow<'a, str>,
    /// JSON.
    pub(crate) input: Cow<'a, str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Shell,
    Write,
    Remove,
    Unparsed,
    Inward,
    ReadHere,
    /// It asks something else, such as an MCP server.
    Lookup,
    Mutate,
}

pub(crate) fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// `ticketId`, `ticket_id` and `ticket-id` have the same words.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for character in name.chars() {
        spaced.extend((was_lower && character.is_uppercase()).then_some(' '));
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        was_lower = character.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

impl Tool<'_> {
    pub(crate) fn arguments(&self) -> Object<'_> {
        Object::parse(&self.input).unwrap_or_default()
    }

    pub(crate) fn action(&self) -> Action {
        let kinds = [
            (SHELLS, Action::Shell),
            (WRITERS, Action::Write),
            (LOCAL_READERS, Action::ReadHere),
            (REMOVERS, Action::Remove),
            (UNPARSED, Action::Unparsed),
            (TYPISTS, Action::Unparsed),
            (DELEGATES, Action::Inward),
            (NOTES, Action::Inward),
        ];
        let known = kinds.into_iter().find(|(names, _)| lists(names, &self.name)).map(|(_, action)| action);
        let mutates = || self.verb().is_some_and(|verb| lists(MUTATING_VERBS, &verb));
        known.unwrap_or_else(|| if mutates() { Action::Mutate } else { Action::Lookup })
    }

    fn verb(&self) -> Option<String> {
        let mut words = words(self.name.rsplit("__").next().unwrap_or_default());
        // `search_and_replace` is no search.
        words.sort_by_key(|word| (word != "replace", lists(ALSO_NOUNS, word)));
        words.into_iter().find(|word| lists(READING_VERBS, word) || lists(MUTATING_VERBS, word))
    }

    /// Whether it writes no file but those of its footprint.
    pub(crate) fn has_whole_footprint(&self) -> bool {
        match self.action() {
            Action::ReadHere | Action::Shell => true,
            Action::Inward => lists(NOTES, &self.name),
            Action::Lookup => {
                let acts = |word: &String| {
                    lists(ACTING_VERBS, word) || lists(MUTATING_VERBS, word) && !lists(ALSO_NOUNS, word)
                };
                self.name.contains("firsthand") || self.verb().is_some() && !words(&self.name).iter().any(acts)
            }
            _ => false,
        }
    }

    /// Equal for calls that do the same, however they are described.
    pub(crate) fn digest(&self, subagent: &str) -> u64 {
        let mut arguments = self.arguments().0;
        arguments.retain(|(key, _)| key != "description" || self.action() != Action::Shell);
        arguments.sort();
        let whole = arguments.is_empty().then_some(&*self.input);
        let parts =
            arguments.iter().flat_map(|(key, value)| [&**key, value]).chain(whole).chain([&*self.name, subagent]);
        digest(&parts.collect::<Vec<_>>())
    }

    pub(crate) fn command(&self) -> Option<String> {
        let command = self.arguments().raw(&["command", "cmd"])?;
        let quoted = |word: &&str| Some(format!("'{}' ", json::text(word)?.replace('\'', "'\\''")));
        json::text(command).map(Cow::into_owned).or_else(|| json::elements(command)?.iter().map(quoted).collect())
    }

    pub(crate) fn path(&self) -> Option<String> {
        self.arguments().text(&PATH_KEYS).map(Cow::into_owned)
    }

    fn is_reading(&self) -> bool {
        lists("read view read_file", &self.name) || self.arguments().raw(&["command"]) == Some("\"view\"")
    }

    fn overwrites(&self) -> bool {
        lists(OVERWRITERS, &self.name) || self.arguments().raw(&["command"]) == Some("\"create\"")
    }

    /// Whether the host is asked to leave the command running.
    fn is_backgrounded(&self) -> bool {
        let arguments = self.arguments();
        ["run_in_background", "is_background", "detach"].iter().any(|key| arguments.raw(&[key]) == Some("true"))
            || arguments.raw(&["mode"]) == Some("\"async\"")
            || lists("monitor", &self.name)
    }

    /// Whether it is a host's own tool for changing files.
    pub(crate) fn is_editor(&self) -> bool {
        self.action() == Action::Write
    }

    /// What an editor is about to put in its file, where its arguments say so. `before` reads that file.
    pub(crate) fn content_after(&self, before: impl FnOnce() -> Option<Vec<u8>>) -> Option<String> {
        let arguments = self.is_editor().then(|| self.arguments())?;
        let text = |keys: &[&str]| json::text(arguments.raw(keys)?);
        if self.overwrites() {
            return text(&["content", "contents", "file_text"]).map(Cow::into_owned);
        }
        let (old, new) =
            (text(&["old_string", "old_str"]).filter(|old| !old.is_empty())?, text(&["new_string", "new_str"])?);
        let before = String::from_utf8(before()?).ok()?;
        // Each host refuses text that is there twice, unless it is to replace all.
        let growth = before.matches(&*old).count().checked_mul(new.len()).filter(|bytes| *bytes < MAX_PREDICTED_BYTES);
        growth.filter(|_| before.contains(&*old)).map(|_| before.replace(&*old, &new))
    }

    /// Whether it starts a shell or an interpreter that waits for input.
    pub(crate) fn starts_session(&self) -> bool {
        let command = self.command().unwrap_or_default();
        let mut words = command.split_whitespace();
        let program = words.next().and_then(|program| program.rsplit('/').next());
        program.is_some_and(|program| lists(INTERPRETERS, program)) && words.all(|word| word.starts_with('-'))
    }

    /// Whether it may write files that its footprint does not have. A subagent's calls are told of one by one.
    pub(crate) fn may_write_unseen(&self) -> bool {
        matches!(self.action(), Action::Mutate | Action::Lookup)
            && !self.has_whole_footprint()
            && self.own_name().is_none()
    }

    pub(crate) fn starts_subagent(&self) -> bool {
        lists("task agent spawn_agent invoke_agent", &self.name)
    }

    /// Each host puts the server's name before a tool's in a way of its own, and Cursor leaves it out.
    fn own_name(&self) -> Option<&'static str> {
        let is_own = |tool: &&str| {
            let Some(server) = self.name.strip_suffix(tool) else { return false };
            server.trim_end_matches(['_', '-', ':', '.', '/']).ends_with("firsthand")
                || tool.starts_with("lease")
                || (*tool == "replace" && self.arguments().text(&["expect"]).is_some())
        };
        OWN_TOOLS.into_iter().find(is_own)
    }

    /// As that of the command which the server runs for it.
    fn own_footprint(&self, tool: &str, setting: &Setting) -> Footprint {
        let mut footprint = match (tool, self.path().zip(setting.repository.as_ref())) {
            ("replace", Some((path, root))) => {
                setting.named(&[root.join(path).display().to_string()], Manner::Edit, &[])
            }
            ("run" | "leak", _) => Footprint::of_unknown("what a listed command writes is not known"),
            _ => Footprint::default(),
        };
        let arguments = vec![server_ticket(tool, &serde_json::from_str(&self.input).unwrap_or_default())];
        footprint.own_calls.push(OwnCall {
            arguments,
            outline: firsthand_flags::Outline::default(),
            holder: None,
            exported: Vec::new(),
            folder: setting.folder.clone(),
        });
        footprint
    }

    pub(crate) fn footprint(&self, setting: &Setting, host: Host) -> Footprint {
        if let Some(tool) = self.own_name() {
            return self.own_footprint(tool, setting);
        }
        let arguments = self.arguments();
        match (self.action(), self.path()) {
            (Action::Shell, _) => {
                let folder = arguments.text(&["dir_path", "working_directory", "workdir", "directory", "cwd"]);
                let setting = Setting { folder: setting.folder.join(&*folder.unwrap_or_default()), ..setting.clone() };
                let command = self.command().unwrap_or_default();
                let mut footprint = if host.is_bash(&self.name) {
                    setting.command(&command)
                } else {
                    setting.unparsed_command(&command)
                };
                footprint.is_background |= self.is_backgrounded();
                footprint
            }
            (Action::Write | Action::ReadHere, Some(path)) if self.is_reading() => {
                let path = if host == Host::Gemini {
                    gemini::files_meant(&path, &setting.folder, false).remove(0)
                } else {
                    path
                };
                Footprint { reads: Vec::from_iter(real(setting.folder.join(path))), ..Footprint::default() }
            }
            (Action::Write, Some(path)) => {
                let is_searched = self.name == "replace" && arguments.text(&["old_string"]).is_some();
                let paths = if host == Host::Gemini {
                    gemini::files_meant(&path, &setting.folder, is_searched)
                } else {
                    vec![path]
                };
                setting.named(&paths, if self.overwrites() { Manner::Replace } else { Manner::Edit }, &[])
            }
            (Action::Write, None) => {
                let patch =
                    arguments.text(&["command", "input", "patch", "patchText"]).or_else(|| json::text(&self.input));
                setting.patch(&patch.unwrap_or_default())
            }
            (Action::Remove, Some(path)) => setting.named(&[], Manner::Remove, &[path]),
            (Action::Unparsed, _) if cfg!(windows) && lists("powershell", &self.name) => {
                setting.unparsed_command(&self.command().unwrap_or_default())
            }
            (Action::Unparsed, _) if arguments.text(&["command", "chars", "input"]).is_some() => {
                let typed = arguments.text(&["chars", "input"]).filter(|_| lists(TYPISTS, &self.name));
                // If it is a shell that reads this, it is most likely still in the folder that it began in.
                let mut footprint =
                    typed.map(|typed| setting.command(&typed.replace("{enter}", "\n"))).unwrap_or_default();
                footprint.unknown =
                    Footprint::of_unknown(format!("what `{}` is given is not parsed", self.name)).unknown;
                footprint
            }
            (Action::Mutate, _) if arguments.raw(&["repo", "owner"]).is_none() => self.servers_footprint(setting),
            (Action::Lookup, Some(path)) if words(&self.name).iter().any(|word| word == "read") => {
                Footprint { reads: Vec::from_iter(real(setting.folder.join(path))), ..Footprint::default() }
            }
            _ => Footprint::default(),
        }
    }

    /// That of another server's tool, by its verb and the names of its arguments.
    fn servers_footprint(&self, setting: &Setting) -> Footprint {
        let (arguments, verb) = (self.arguments(), self.verb().unwrap_or_default());
        let has = |name: &str, wanted: &str| words(name).iter().any(|word| lists(wanted, word));
        let is_about_files = has(&self.name, "file files directory folder");
        let is_place =
            |key: &str| has(key, "path file filepath filename") || is_about_files && has(key, "source destination");
        // `pathInProject` is a target, and `projectPath` is none.
        let is_target = |key: &str| is_place(key) && (!has(key, NOT_TARGETS) || has(key, "in"));
        let places = arguments.0.iter().filter(|(key, _)| is_target(key));
        let (mut written, mut removed, mut is_unsure) = (Vec::new(), Vec::new(), false);
        for (key, path) in places.filter_map(|(key, value)| Some((key, json::text(value)?.into_owned()))) {
            // A server's relative path need not start here, so it counts where it fits what is on disk.
            is_unsure |= Path::new(&path).is_relative() && !lists(SENDING_VERBS, &verb);
            let Some(path) = placed(&path, setting) else { continue };
            let is_sure = is_about_files
                || lists(EDITING_VERBS, &verb) && (has(key, "file filepath relative") || Path::new(&path).is_file());
            match &*verb {
                _ if lists(SENDING_VERBS, &verb) && !has(key, "destination") => {}
                _ if !is_sure => is_unsure = true,
                "delete" | "remove" => removed.push(path),
                "move" | "rename" if has(key, "source old from") => removed.push(path),
                _ => written.push(path),
            }
        }
        let unknown = is_unsure.then(|| Footprint::of_unknown(format!("`{}` may write here", self.name)).unknown);
        let manner = if lists("write create move rename", &verb) { Manner::Replace } else { Manner::Edit };
        let named = setting.named(&written, manner, &removed);
        Footprint { unknown: [named.unknown.clone(), unknown.unwrap_or_default()].concat(), ..named }
    }
}

/// A relative path starts at the call's folder or at the workspace's root: the one that has the file, or else its folder.
fn placed(path: &str, setting: &Setting) -> Option<String> {
    let places =
        [Some(&setting.folder), setting.repository.as_ref()].into_iter().flatten().map(|start| start.join(path));
    let in_a_folder = || places.clone().find(|place| place.is_absolute() && place.parent().is_some_and(Path::exists));
    let place = places.clone().find(|place| Path::new(path).is_absolute() || place.exists()).or_else(in_a_folder)?;
    Some(place.to_string_lossy().into_owned())
}
