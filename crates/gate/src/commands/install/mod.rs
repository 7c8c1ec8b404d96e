//! `firsthand init`: our entries in the hosts' settings, with all else left as it was written.

mod everywhere;
mod files;
pub(super) mod hooks;
pub(super) mod json;
pub(super) mod server;
mod suites;
mod used_hosts;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::path::PathBuf;

use firsthand_record::gate::{HostSettings, Installation, Part};
use firsthand_record::{Classification, Failure, ReasonCode, Stage};
use firsthand_sys::paths::with_slashes;
use firsthand_workspace::{EXECUTABLES, STATE_FOLDER, Workspace};

pub use self::everywhere::set_users_hooks;
pub(super) use self::files::read;
pub use self::used_hosts::hosts_in_use;
use super::{Answered, found};
use crate::hosts::Host;
use crate::shell_word;

const SKILL: &str = include_str!("SKILL.md");

/// How hosts are to start this installation.
pub(super) struct Programs {
    pub(super) firsthand: String,
    /// The words before a hook's own arguments.
    pub(super) hook: Vec<String>,
}

impl Programs {
    pub(super) fn here() -> Result<Self, Failure> {
        let own =
            std::env::current_exe().map_err(|error| Failure::usage(format!("cannot find this executable: {error}")))?;
        let text = |path: PathBuf| {
            let refusal = |_| Failure::usage("this executable's path is not UTF-8").with_hint("install it elsewhere");
            // Every shell on Windows takes `/`, and bash would drop a `\`.
            path.into_os_string().into_string().map(|text| with_slashes(text).into_owned()).map_err(refusal)
        };
        let [_, small] = EXECUTABLES.map(|name| own.with_file_name(name));
        let firsthand = text(own)?;
        let hook = if small.is_file() { vec![text(small)?] } else { vec![firsthand.clone(), "hook".to_owned()] };
        Ok(Self { firsthand, hook })
    }

    /// By name alone, so that the settings can be committed.
    fn on_path() -> Result<Self, Failure> {
        let has_small_one = Self::here()?.hook.len() == 1;
        let hook = if has_small_one { &["firsthand-hook"][..] } else { &["firsthand", "hook"] };
        Ok(Self { firsthand: "firsthand".to_owned(), hook: hook.iter().map(|&word| word.to_owned()).collect() })
    }

    pub(super) fn hook_command(&self, host: Host) -> String {
        let mut words: Vec<_> = self.hook.iter().map(|word| shell_word(word)).collect();
        if host.starts_hooks_in_powershell() && words[0] != self.hook[0] {
            // Without `&` it would print the path. It takes typographic quotes for quotes too.
            let doubled = |c: char| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
            words[0] = format!("& '{}'", self.hook[0].chars().flat_map(doubled).collect::<String>());
        }
        words.join(" ")
    }
}

pub fn init(hosts: &[Host], parts: &[Part]) -> Answered<Installation> {
    let mut installed = set_parts("init", hosts, parts, Some(&Programs::on_path()?))?;
    let Installation { required, next_steps, .. } = &mut installed.findings;
    let own = Programs::here()?.firsthand;
    if !super::doctor::is_same_program("firsthand", &own) {
        let folder = std::path::Path::new(&own).parent().map(|folder| folder.display().to_string()).unwrap_or_default();
        next_steps.push(format!("put {folder} first on PATH, where the hosts look for firsthand"));
    }
    *required = suites::require(&Workspace::current()?)?;
    // The config may be a new one.
    let workspace = Workspace::current()?;
    let _ = workspace
        .snapshot()
        .and_then(|tree| firsthand_verify::advance(&workspace, &tree, firsthand_verify::Hands::Person));
    if workspace.config()?.stop.require.is_empty() {
        next_steps
            .push("nothing is required before an agent is done yet; `firsthand verify --help` shows how".to_owned());
    } else {
        next_steps.extend(
            (!required.is_empty()).then(|| "run `firsthand verify --run`, and commit what this has written".to_owned()),
        );
    }
    Ok(installed)
}

pub fn uninstall(hosts: &[Host], parts: &[Part]) -> Answered<Installation> {
    set_parts("init --remove", hosts, parts, None)
}

/// The file with our part as `programs` would have it, or without our part. None if nothing is left in it.
fn edited(old: Option<&str>, host: Host, part: Part, programs: Option<&Programs>) -> Result<Option<String>, String> {
    match (part, old, programs) {
        (_, None, None) => Ok(None),
        (Part::Hooks, ..) => hooks::edited(
            old.unwrap_or_default(),
            host,
            programs.map(|programs| programs.hook_command(host)).as_deref(),
        ),
        (Part::Mcp, ..) => server::edited(old.unwrap_or_default(), host, programs.map(|programs| &*programs.firsthand)),
        (Part::Skill, None, _) => Ok(Some(SKILL.to_owned())),
        (Part::Skill, Some(old), None) if is_our_skill(old) => Ok(None),
        (Part::Skill, Some(old), _) => Ok(Some(old.to_owned())),
    }
}

/// As git may have checked it out.
fn is_our_skill(text: &str) -> bool {
    text.lines().eq(SKILL.lines())
}

fn is_wired(host: Host, workspace: &Workspace) -> bool {
    let text = read(&workspace.root().join(host.file(Part::Hooks))).ok().flatten().unwrap_or_default();
    hooks::wired(&text, host).is_ok_and(|events| events.iter().any(|(_, program)| program.is_some()))
}

fn set_parts(verb: &str, hosts: &[Host], parts: &[Part], programs: Option<&Programs>) -> Answered<Installation> {
    let workspace = Workspace::current()?;
    if programs.is_some() {
        workspace.config()?;
    }
    // Every file is understood before any is written. Some hosts and parts share one.
    let (mut texts, mut settings) = (BTreeMap::new(), Vec::new());
    let (hosts, others): (Vec<_>, Vec<_>) = Host::ALL.into_iter().partition(|host| hosts.contains(host));
    for (host, &part) in hosts.into_iter().flat_map(|host| parts.iter().map(move |part| (host, part))) {
        let file = host.file(part);
        let refuse = |cause| not_understood(file, cause);
        let stored = read(&workspace.root().join(file)).map_err(|error| refuse(error.to_string()))?;
        let old: Option<String> = texts.get(file).cloned().unwrap_or(stored);
        let shares_it = |other: &Host| other.file(part) == file && is_wired(*other, &workspace);
        let stays = programs.is_none() && old.is_some() && others.iter().any(shares_it);
        let new = if stays { old.clone() } else { edited(old.as_deref(), host, part, programs).map_err(refuse)? };
        let next_step = match part {
            _ if stays => Some("another wired host reads this file too; to remove it, name both with --host"),
            Part::Skill if new.as_deref().is_some_and(|text| !is_our_skill(text)) => {
                Some("it differs from this version's, and was left as it is; delete it to have it written anew")
            }
            _ => host.next_step(part).filter(|_| programs.is_some()),
        };
        let second =
            host.repository_wide_file().filter(|_| part == Part::Hooks && everywhere::is_checkouts_root(&workspace));
        let second_text =
            second.map(|second| everywhere::edited_file(&workspace.root().join(second), host, programs)).transpose()?;
        let second_change = second.zip(second_text.flatten());
        let changed = new != old || second_change.is_some();
        if programs.is_some() || changed || next_step.is_some() || (part == Part::Hooks && old.is_some()) {
            let (host, file, next_step) = (host.name().to_owned(), file.to_owned(), next_step.map(str::to_owned));
            settings.push(HostSettings { host, part, file, also_in: second.map(str::to_owned), changed, next_step });
        }
        texts.extend((new != old).then_some((file, new)).into_iter().chain(second_change));
    }

    if programs.is_some() {
        workspace.create_state().map_err(|error| unwritable(STATE_FOLDER, error))?;
    }
    for (file, text) in texts {
        files::store(&workspace.root().join(file), text.as_deref(), workspace.root())
            .map_err(|error| unwritable(file, error))?;
    }
    for second in settings.iter().filter_map(|host| host.also_in.as_deref()) {
        everywhere::keep_out_of_commits(&workspace, second).map_err(|error| unwritable(".git/info/exclude", error))?;
    }
    match programs {
        Some(_) => workspace.back_up_state(),
        None if !Host::ALL.into_iter().any(|host| is_wired(host, &workspace)) => workspace.forget_backup(),
        None => {}
    }
    found(verb, workspace.root(), Installation { hosts: settings, ..Installation::default() })
}

fn unwritable(name: &str, error: io::Error) -> Failure {
    Failure::error(Classification::OutputFailed, Stage::Perform, format!("cannot write {name}: {error}"))
        .with_hint("check that you may write there and that the disk has room, and run this again")
}

fn not_understood(file: impl Display, cause: String) -> Failure {
    Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), format!("{file}: {cause}"))
        .with_hint("correct that file, and run this again; nothing was changed")
}
