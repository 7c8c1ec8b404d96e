//! From what the user typed to a run that may go ahead.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use firsthand_record::run::{AllowlistFile, ListedCommand, Listing, SCHEMA};
use firsthand_record::{Collector, Execution, Failure, ReasonCode, Stage};
use firsthand_sys::paths;
use firsthand_workspace::{ALLOWLIST_VARIABLE, CONFIG_FILE, Snapshot, Workspace};

use crate::allowlist::{Allowlist, Command, Writers};
use crate::{is_run_id, listed, quoted, refusal, retention};

const DATA_VARIABLE: &str = "CONTEXT_KIT_DATA";

/// The flags of context-kit's `run-evidence-command.py`. An empty path counts as an absent one.
#[derive(Debug, Clone, Default)]
pub struct LongForm {
    pub config: Option<OsString>,
    pub command_id: String,
    pub claim: String,
    pub environment_label: String,
    pub cwd: OsString,
    pub artifact_dir: Option<OsString>,
    pub run_id: String,
}

/// A command that the allowlist permits, with all that its report must say. Making one writes nothing.
pub struct Request {
    pub(crate) allowlist: AllowlistFile,
    pub(crate) command_id: String,
    pub(crate) command: Command,
    pub(crate) claim: String,
    pub(crate) label: String,
    pub(crate) cwd: PathBuf,
    pub(crate) destination: Destination,
    pub(crate) run_id: String,
    /// The commit that `cwd` is a separate checkout of.
    pub(crate) stands_for: Option<Snapshot>,
}

/// Where the artifacts go.
#[derive(Debug)]
pub(crate) enum Destination {
    Folder(PathBuf),
    State(Workspace),
}

impl Request {
    pub fn long_form(flags: LongForm) -> Result<Self, Failure> {
        let config =
            located(flags.config, ALLOWLIST_VARIABLE, None)?.ok_or_else(|| absent("--config", ALLOWLIST_VARIABLE))?;
        let folder = located(flags.artifact_dir, DATA_VARIABLE, Some("runtime-evidence"))?
            .ok_or_else(|| absent("--artifact-dir", DATA_VARIABLE))?;
        if !is_run_id(&flags.run_id) {
            return Err(Failure::usage(format!("the run id {} is not valid", quoted(&flags.run_id))).with_hint(
                "use up to 64 letters, digits, dots, underscores and hyphens, starting with a letter or digit",
            ));
        }
        let mut allowlist = Allowlist::load(&config, Writers::Owner)?;
        Ok(Self {
            command: allowlist.take(&flags.command_id)?,
            allowlist: allowlist.file,
            command_id: flags.command_id,
            claim: not_blank(flags.claim, "--claim")?,
            label: not_blank(flags.environment_label, "--environment-label")?,
            cwd: working_folder(&expand_home(flags.cwd.into())?)?,
            destination: Destination::Folder(folder),
            run_id: flags.run_id,
            stands_for: None,
        })
    }

    /// Runs at the workspace's root, with its allowlist, and keeps the artifacts in its state.
    pub fn in_workspace(workspace: Workspace, command_id: &str, claim: Option<String>) -> Result<Self, Failure> {
        let mut all = listed::allowlists(&workspace)?;
        let own = all.iter().position(|list| list.commands.contains_key(command_id));
        let mut allowlist = own.map(|at| all.swap_remove(at)).or_else(|| merged(all)).ok_or_else(no_allowlist)?;
        Ok(Self {
            command: allowlist.take(command_id)?,
            allowlist: allowlist.file,
            command_id: command_id.to_owned(),
            claim: not_blank(claim.unwrap_or_else(|| format!("The command {command_id} succeeds")), "--claim")?,
            label: "workspace".into(),
            cwd: workspace.root().to_owned(),
            destination: Destination::State(workspace),
            run_id: retention::new_run_id(command_id),
            stands_for: None,
        })
    }

    /// Runs in the workspace's folder of a separate checkout, as evidence of that commit.
    #[must_use]
    pub fn apart(self, folder: &Path, commit: &Snapshot) -> Self {
        Self { cwd: folder.to_owned(), stands_for: Some(commit.clone()), label: "separate checkout".into(), ..self }
    }

    /// Whether its output is shown without the sequences that colour it.
    pub fn drops_colours(&self) -> bool {
        self.command.is_in_config
    }
}

/// The commands in `config`, or else in the workspace's allowlist, or else in the one that the environment names.
pub fn list(config: Option<OsString>) -> Result<Listing, Failure> {
    let of_workspace = match Workspace::current() {
        Ok(workspace) if config.as_ref().is_none_or(|path| path.is_empty()) => merged(listed::allowlists(&workspace)?),
        _ => None,
    };
    let named =
        || Allowlist::load(&located(config, ALLOWLIST_VARIABLE, None)?.ok_or_else(no_allowlist)?, Writers::Owner);
    let allowlist = of_workspace.map_or_else(named, Ok)?;
    Ok(Listing {
        schema: SCHEMA.into(),
        execution: Execution::Clean { scope: allowlist.file },
        collector: Collector::default(),
        commands: allowlist
            .commands
            .into_iter()
            .map(|(id, command)| ListedCommand { id, limits: command.limits })
            .collect(),
    })
}

/// All of their commands, under the name of the first.
fn merged(all: Vec<Allowlist>) -> Option<Allowlist> {
    all.into_iter().reduce(|mut first, next| {
        first.commands.extend(next.commands);
        first
    })
}

pub(crate) fn allowlist_of(workspace: &Workspace) -> Result<Option<PathBuf>, Failure> {
    workspace.config()?.run.allowlist.clone().map(|path| Ok(workspace.root().join(expand_home(path)?))).transpose()
}

fn no_allowlist() -> Failure {
    let hint =
        format!("list commands under `[run.commands]` in {CONFIG_FILE}, or an `allowlist` under `[run]`; see --help");
    Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), "no allowlist is configured")
        .with_hint(hint)
}

fn absent(flag: &str, variable: &str) -> Failure {
    Failure::usage(format!("neither {flag} nor {variable} is set")).with_hint("set one; no location is guessed")
}

/// The flag's path, or else the variable's with `subfolder` added.
fn located(flag: Option<OsString>, variable: &str, subfolder: Option<&str>) -> Result<Option<PathBuf>, Failure> {
    let path = |value: Option<OsString>| value.filter(|value| !value.is_empty()).map(PathBuf::from);
    let inherited = path(env::var_os(variable)).map(|mut path| {
        path.extend(subfolder);
        path
    });
    path(flag).or(inherited).map(expand_home).transpose()
}

/// A path from a variable or a config file has met no shell.
fn expand_home(path: PathBuf) -> Result<PathBuf, Failure> {
    if !path.as_os_str().as_encoded_bytes().starts_with(b"~") {
        return Ok(path);
    }
    let expanded = path.strip_prefix("~").ok().zip(env::home_dir()).map(|(rest, home)| home.join(rest));
    expanded.ok_or_else(|| refusal(format!("cannot expand the ~ in {}", path.display()), "write the path in full"))
}

fn working_folder(path: &Path) -> Result<PathBuf, Failure> {
    let cause = match paths::real(path) {
        _ if !path.is_absolute() => "it is relative".to_owned(),
        Ok(folder) if folder.is_dir() => return Ok(folder),
        Ok(_) => "it is not a directory".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(refusal(format!("--cwd {}: {cause}", path.display()), "cwd must be an existing absolute directory"))
}

fn not_blank(text: String, flag: &str) -> Result<String, Failure> {
    if text.trim().is_empty() {
        return Err(Failure::usage(format!("{flag} must not be empty")).with_hint("give it a few words for the report"));
    }
    Ok(text)
}
