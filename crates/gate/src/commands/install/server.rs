//! Registering the MCP server. Of an entry that is there, only the program changes, so a user's flags stay.

use jsonc_parser::json;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::json::{BOM, Settings, text_of};
use crate::hosts::Host;

const NAME: &str = "firsthand";
const JSON_SECTION: &str = "mcpServers";
const TOML_SECTION: &str = "mcp_servers";
/// Codex gives a call a minute, unless it is told otherwise.
const CODEX_TIMEOUT_SECONDS: i64 = 3600;

pub(super) fn edited(old: &str, host: Host, program: Option<&str>) -> Result<Option<String>, String> {
    match registered(old, host)?.as_deref() {
        same if same == program => Ok(Some(old.to_owned())),
        _ if host == Host::Codex => edited_toml(old, program),
        _ => edited_json(old, host, program),
    }
}

/// The program that the host is told to start.
pub(in crate::commands) fn registered(text: &str, host: Host) -> Result<Option<String>, String> {
    if host == Host::Codex {
        let command =
            |config: DocumentMut| Some(config.get(TOML_SECTION)?.get(NAME)?.get("command")?.as_str()?.to_owned());
        return parse_toml(text).map(command);
    }
    let settings = Settings::parse(text, host)?;
    Ok(settings.section(JSON_SECTION)?.object_value(NAME).and_then(|entry| text_of(&entry, "command")))
}

fn edited_json(old: &str, host: Host, program: Option<&str>) -> Result<Option<String>, String> {
    let settings = Settings::parse(old, host)?;
    let servers = settings.section(JSON_SECTION)?;
    match (servers.get(NAME), program) {
        (entry, None) => entry.into_iter().for_each(|entry| entry.remove()),
        (Some(entry), Some(program)) => {
            let command = entry.object_value().and_then(|entry| entry.get("command"));
            command.ok_or(format!("its server `{NAME}` has no command"))?.set_value(json!(program));
        }
        // Cursor does not start a server in the project's folder.
        (None, Some(program)) if host == Host::Cursor => {
            servers.append(NAME, json!({ "command": program, "args": ["mcp", "--root", "${workspaceFolder}"] }));
        }
        (None, Some(program)) => drop(servers.append(NAME, json!({ "command": program, "args": ["mcp"] }))),
    }
    Ok(settings.finish(JSON_SECTION, true))
}

fn parse_toml(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: toml_edit::TomlError| format!("it is not valid TOML: {}", error.message()))
}

fn edited_toml(old: &str, program: Option<&str>) -> Result<Option<String>, String> {
    let mut config = parse_toml(old)?;
    let mut section = Table::new();
    section.set_implicit(true);
    let servers = config.entry(TOML_SECTION).or_insert(section.into()).as_table_like_mut();
    let servers = servers.ok_or(format!("its `{TOML_SECTION}` is not a table"))?;
    let mut comments = String::new();
    match (servers.get_mut(NAME), program) {
        (_, None) => {
            let above = |entry: Item| Some(entry.as_table()?.decor().prefix()?.as_str()?.to_owned());
            comments = servers.remove(NAME).and_then(above).filter(|above| above.contains('#')).unwrap_or_default();
        }
        (Some(entry), Some(program)) => {
            *entry
                .get_mut("command")
                .filter(|old| old.is_str())
                .ok_or(format!("its server `{NAME}` has no command"))? = value(program);
        }
        (None, Some(program)) => {
            let arguments = Array::from_iter(["mcp"]);
            let keys = [
                ("command", value(program)),
                ("args", value(arguments)),
                ("tool_timeout_sec", value(CODEX_TIMEOUT_SECONDS)),
            ];
            servers.insert(NAME, Item::Table(Table::from_iter(keys)));
        }
    }
    let new = config.to_string() + &comments;
    let new = if old.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new };
    let bom = if old.starts_with(BOM) { BOM } else { "" };
    Ok((!new.trim().is_empty()).then(|| format!("{bom}{new}")))
}
