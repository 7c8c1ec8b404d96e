//! The file of reviewed commands. No message quotes a value from it, since an argument may be a secret.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use firsthand_record::run::{AllowlistFile, Limits, OnOutputLimit};
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_sys::files::{Exposure, exposure, mode, plain_file};
use firsthand_sys::paths;
use serde_json::{Map, Value};

use crate::{is_run_id, quoted, refusal, sha256, strict_json};

const MAX_FILE_MIB: u64 = 4;
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
const MAX_ARGUMENTS: usize = 128;
const MAX_ARGUMENT_CHARS: usize = 4096;
const IDS_IN_A_HINT: usize = 12;

#[derive(Debug)]
pub(crate) struct Allowlist {
    pub(crate) file: AllowlistFile,
    pub(crate) commands: BTreeMap<String, Command>,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub(crate) argv: Vec<String>,
    pub(crate) limits: Limits,
    /// Whether `firsthand.toml` lists it, and not an allowlist's file.
    pub(crate) is_in_config: bool,
    /// Where its test runner writes JUnit XML, from the workspace's root.
    pub(crate) reports: Vec<String>,
}

/// Who may be able to write an allowlist's file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writers {
    Owner,
    /// The file is part of a checkout, whose umask decides its mode, as it does for the code that the commands run.
    Group,
}

impl Allowlist {
    /// A fault in any command refuses them all.
    pub(crate) fn load(given: &Path, writers: Writers) -> Result<Self, Failure> {
        let path = paths::real(given).map_err(|error| unreadable(given, &error))?;
        let bytes = read_trusted(&path, writers)?;
        let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| invalid(&path, "it is not UTF-8 text", "save it as UTF-8"))?;
        let commands = parse(text.strip_prefix('\u{feff}').unwrap_or(text))
            .map_err(|cause| invalid(&path, &cause, "correct it; `firsthand run --help` shows the format"))?;
        Ok(Self { file: AllowlistFile { config: path.display().to_string(), config_sha256: sha256(&bytes) }, commands })
    }

    pub(crate) fn take(&mut self, id: &str) -> Result<Command, Failure> {
        self.commands.remove(id).ok_or_else(|| {
            let ids: Vec<_> = self.commands.keys().map(String::as_str).collect();
            let hint = match ids.len() {
                0 => "it has no commands; ask its owner to add one".to_owned(),
                1..=IDS_IN_A_HINT => format!("choose one of: {}", ids.join(", ")),
                _ => "choose one that --list shows".to_owned(),
            };
            refusal(format!("command {} is not allowlisted in {}", quoted(id), self.file.config), hint)
        })
    }
}

fn invalid(path: &Path, cause: &str, hint: &str) -> Failure {
    let detail = format!("the allowlist {}: {cause}", path.display());
    Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), detail).with_hint(hint)
}

fn unreadable(path: &Path, error: &io::Error) -> Failure {
    invalid(path, &error.to_string(), "name a JSON file that you own and can read")
}

/// The checks are made on the descriptor that is read, so the file cannot be swapped after them.
fn read_trusted(path: &Path, writers: Writers) -> Result<Vec<u8>, Failure> {
    let unreadable = |error| unreadable(path, &error);
    let file = plain_file().read(true).open(path).map_err(unreadable)?;
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(unreadable(io::Error::other("it is not a regular file")));
    }
    match exposure(&file).map_err(unreadable)? {
        Some(Exposure::Owner { owner, user }) => {
            let cause = format!("it must be owned by the effective user, {user}, and its owner is {owner}");
            return Err(invalid(path, &cause, "review it, then use a copy of your own"));
        }
        Some(Exposure::Writable { .. })
            if writers == Writers::Group && mode(&metadata).is_some_and(|mode| mode & 0o022 == 0o020) => {}
        Some(Exposure::Writable { access, remedy }) => {
            return Err(invalid(path, &format!("it is {access}"), &format!("review it, then run `{remedy}` on it")));
        }
        None => {}
    }
    let mut bytes = Vec::new();
    file.take((MAX_FILE_MIB << 20) + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_FILE_MIB << 20 {
        return Err(invalid(path, &format!("it is larger than {MAX_FILE_MIB} MiB"), "split it into smaller ones"));
    }
    Ok(bytes)
}

pub(crate) fn parse(text: &str) -> Result<BTreeMap<String, Command>, String> {
    let root = strict_json::parse(text)
        .map_err(|error| if error.is_data() { error.to_string() } else { format!("it is not valid JSON: {error}") })?;
    let root = with_keys(&root, &["version", "commands"], &[])?;
    if root["version"].as_u64() != Some(1) {
        return Err("version must be the number 1".into());
    }
    let commands = root["commands"].as_object().ok_or("commands must be an object, with ids as its keys")?;
    parse_commands(commands, parse_command)
}

pub(crate) fn parse_commands<'a>(
    entries: impl IntoIterator<Item = (&'a String, &'a Value)>,
    parse_command: impl Fn(&Value) -> Result<Command, String>,
) -> Result<BTreeMap<String, Command>, String> {
    let entries = entries.into_iter().map(|(id, entry)| {
        if !is_run_id(id) || id.contains(char::is_uppercase) {
            return Err(format!("the command id {} does not match [a-z0-9][a-z0-9._-]{{0,63}}", quoted(id)));
        }
        Ok((id.clone(), parse_command(entry).map_err(|cause| format!("command {}: {cause}", quoted(id)))?))
    });
    entries.collect()
}

pub(crate) fn parse_command(entry: &Value) -> Result<Command, String> {
    let entry = with_keys(entry, &["argv", "timeout_seconds", "max_output_bytes"], &["env", "on_output_limit"])?;
    let argv = strings(&entry["argv"]).filter(|argv| (1..=MAX_ARGUMENTS).contains(&argv.len()));
    let argv = argv.ok_or_else(|| format!("argv must be a list of 1 to {MAX_ARGUMENTS} strings"))?;
    let is_unfit = |item: &String| item.contains('\0') || !(1..=MAX_ARGUMENT_CHARS).contains(&item.chars().count());
    if let Some(index) = argv.iter().position(is_unfit) {
        return Err(format!("argv[{index}] must have 1 to {MAX_ARGUMENT_CHARS} characters, and no NUL"));
    }
    let timeout_seconds = (entry["timeout_seconds"].as_f64())
        .filter(|&seconds| seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS)
        .ok_or_else(|| format!("timeout_seconds must be a number above 0 and up to {MAX_TIMEOUT_SECONDS}"))?;
    let max_output_bytes = (entry["max_output_bytes"].as_u64())
        .filter(|bytes| (1..=MAX_OUTPUT_BYTES).contains(bytes))
        .ok_or_else(|| format!("max_output_bytes must be a whole number from 1 to {MAX_OUTPUT_BYTES}"))?;
    let on_output_limit = match entry.get("on_output_limit").map(Value::as_str) {
        None | Some(Some("stop")) => OnOutputLimit::Stop,
        Some(Some("keep-ends")) => OnOutputLimit::KeepEnds,
        _ => return Err(r#"on_output_limit must be "stop" or "keep-ends""#.into()),
    };
    let env = entry.get("env").map(|names| {
        strings(names)
            .filter(|names| names.iter().all(|name| is_variable_name(name)))
            .ok_or("env must be a list of variables' names, with no `=`, `$`, `*` or space")
    });
    let limits = Limits { timeout_seconds, max_output_bytes, on_output_limit, env: env.transpose()? };
    Ok(Command { argv, limits, is_in_config: false, reports: Vec::new() })
}

fn with_keys<'a>(value: &'a Value, required: &[&str], optional: &[&str]) -> Result<&'a Map<String, Value>, String> {
    let object = value.as_object().ok_or_else(|| format!("expected an object with {}", required.join(", ")))?;
    let known = [required, optional].concat();
    if let Some(key) = object.keys().find(|key| !known.contains(&key.as_str())) {
        return Err(format!("unknown key {} (the keys are {})", quoted(key), known.join(", ")));
    }
    match required.iter().find(|&&key| !object.contains_key(key)) {
        Some(key) => Err(format!("missing key {}", quoted(key))),
        None => Ok(object),
    }
}

/// `$HOME` or `CARGO_*` would pass nothing through, and nobody would be told.
fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || "=$*\0".contains(c))
}

pub(crate) fn strings(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}
