//! A workspace's commands: those in `firsthand.toml`, and those of the allowlist that it names.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use firsthand_record::run::AllowlistFile;
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_sys::files::{Exposure, exposure};
use firsthand_sys::paths;
use firsthand_workspace::{CONFIG_FILE, Config, Workspace};
use serde_json::{Value, json};

use crate::allowlist::{self, Allowlist, Command, Writers, parse_command, parse_commands, strings};
use crate::request::allowlist_of;
use crate::{quoted, sha256};

/// A real suite takes minutes, and prints more than anybody reads.
const DEFAULT_TIMEOUT_SECONDS: u64 = 1800;
const DEFAULT_OUTPUT_BYTES: u64 = 1 << 20;
const SHELL_SYNTAX: [char; 13] = ['|', '&', ';', '<', '>', '$', '`', '"', '\'', '*', '(', '\\', '\n'];

/// The file that each id is in. None has an id that another has.
pub(crate) fn allowlists(workspace: &Workspace) -> Result<Vec<Allowlist>, Failure> {
    let mut all = Vec::from_iter(in_config(workspace)?);
    if let Some(path) = allowlist_of(workspace)? {
        let is_inside = paths::real(&path).is_ok_and(|path| workspace.relative(&path).is_some());
        let separate = Allowlist::load(&path, if is_inside { Writers::Group } else { Writers::Owner })?;
        if let Some(id) = all.iter().flat_map(|own| own.commands.keys()).find(|id| separate.commands.contains_key(*id))
        {
            return Err(invalid(&format!("the command {} is in the allowlist too", quoted(id)), "keep one of them"));
        }
        all.push(separate);
    }
    Ok(all)
}

fn invalid(cause: &str, hint: &str) -> Failure {
    Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), format!("{CONFIG_FILE}: {cause}"))
        .with_hint(hint)
}

fn in_config(workspace: &Workspace) -> Result<Option<Allowlist>, Failure> {
    let (config, path) = (workspace.config()?, workspace.root().join(CONFIG_FILE));
    if config.run.commands.is_empty() {
        return Ok(None);
    }
    // Anybody can put a config into a shared folder such as /tmp, above the one that we are in.
    if let Some(owner) = other_owner(&path).filter(|owner| other_owner(workspace.root()).as_ref() != Some(owner)) {
        return Err(invalid(
            &format!("it lists commands, and belongs to another user, {owner}"),
            "review it, then use a copy of your own",
        ));
    }
    let commands = parse_commands(&config.run.commands, with_defaults)
        .map_err(|cause| invalid(&cause, "correct it; `firsthand run --help` shows the format"))?;
    let bytes = fs::read(&path).map_err(|error| invalid(&error.to_string(), "check that you may read it"))?;
    Ok(Some(Allowlist {
        file: AllowlistFile { config: path.display().to_string(), config_sha256: sha256(&bytes) },
        commands,
    }))
}

fn other_owner(path: &Path) -> Option<String> {
    match exposure(&File::open(path).ok()?).ok()?? {
        Exposure::Owner { owner, .. } => Some(owner),
        Exposure::Writable { .. } => None,
    }
}

/// An entry is a table as in an allowlist, or only its `argv`: a list, or plain words in one string.
fn with_defaults(entry: &Value) -> Result<Command, String> {
    let mut table =
        entry.as_object().cloned().unwrap_or_else(|| [("argv".to_owned(), entry.clone())].into_iter().collect());
    if let Some(line) = table.get("argv").and_then(Value::as_str) {
        if line.contains(SHELL_SYNTAX) || line.split_whitespace().next().is_some_and(|first| first.contains('=')) {
            return Err(r#"no shell reads it; write it as a list, such as ["sh", "-c", "..."]"#.into());
        }
        table["argv"] = line.split_whitespace().collect();
    }
    let reports =
        table.remove("reports").map(|paths| strings(&paths).ok_or("reports must be a list of paths")).transpose()?;
    let defaults = [
        ("timeout_seconds", json!(DEFAULT_TIMEOUT_SECONDS)),
        ("max_output_bytes", json!(DEFAULT_OUTPUT_BYTES)),
        ("on_output_limit", json!("keep-ends")),
    ];
    for (key, value) in defaults {
        table.entry(key).or_insert(value);
    }
    Ok(Command { is_in_config: true, reports: reports.unwrap_or_default(), ..parse_command(&table.into())? })
}

/// What decides the result of a command, as opposed to its limits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocation {
    pub argv: Vec<String>,
    /// The variables that are passed through, unless all are.
    pub env: Option<Vec<String>>,
}

fn invocations(commands: BTreeMap<String, Command>) -> BTreeMap<String, Invocation> {
    commands.into_iter().map(|(id, command)| (id, Invocation { argv: command.argv, env: command.limits.env })).collect()
}

pub fn invocations_of(workspace: &Workspace) -> Result<BTreeMap<String, Invocation>, Failure> {
    Ok(allowlists(workspace)?.into_iter().flat_map(|list| invocations(list.commands)).collect())
}

/// Those of a config and the text of its allowlist, as some commit has them. What is not valid has none.
pub fn invocations_in(config: &Config, allowlist: Option<&str>) -> BTreeMap<String, Invocation> {
    let separate = allowlist.and_then(|text| allowlist::parse(text.trim_start_matches('\u{feff}')).ok());
    [parse_commands(&config.run.commands, with_defaults).ok(), separate]
        .into_iter()
        .flatten()
        .flat_map(invocations)
        .collect()
}
