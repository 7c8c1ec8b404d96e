//! The official MCP client, at the version that `package.json` has.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::{fingerprint, made_once, run, tool, workspace};

const PACKAGE: &str = "@modelcontextprotocol/sdk";

/// Node, and the script that drives the client. It takes the server's command line.
pub fn mcp_client() -> Result<[PathBuf; 2]> {
    let (node, script) = (tool("node", "nodejs")?, workspace().join("crates/testbed/node/mcp.mjs"));
    let manifest = fs::read_to_string(workspace().join("package.json"))?;
    let version = manifest.split(PACKAGE).nth(1).and_then(|rest| rest.split('"').nth(2));
    let version = version.context("package.json has no MCP client")?;
    let folder = made_once(&format!("mcp-{}", fingerprint(&script, version.as_ref())?), |folder| {
        // npm looks for node on PATH.
        let others = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([node.with_file_name("")].into_iter().chain(env::split_paths(&others)))?;
        let mut npm = Command::new(tool("npm", "nodejs")?);
        npm.args("install --no-audit --no-fund --ignore-scripts --prefix".split(' ')).arg(folder).env("PATH", path);
        run(npm.arg(format!("{PACKAGE}@{version}")))?;
        Ok(fs::copy(&script, folder.join("mcp.mjs")).map(drop)?)
    })?;
    Ok([node, folder.join("mcp.mjs")])
}
