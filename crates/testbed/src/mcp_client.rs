//! The official MCP client, at the version that `package.json` has.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{fingerprint, made_once, npm, run, tool, workspace};

const PACKAGE: &str = "@modelcontextprotocol/sdk";

/// Node, and the script that drives the client. It takes the server's command line.
pub fn mcp_client() -> Result<[PathBuf; 2]> {
    let (node, script) = (tool("node", "nodejs")?, workspace().join("crates/testbed/node/mcp.mjs"));
    let manifest = fs::read_to_string(workspace().join("package.json"))?;
    let version = manifest.split(PACKAGE).nth(1).and_then(|rest| rest.split('"').nth(2));
    let version = version.context("package.json has no MCP client")?;
    let folder = made_once(&format!("mcp-{}", fingerprint(&script, version.as_ref())?), |folder| {
        run(npm("install --no-audit --no-fund --ignore-scripts --prefix")?
            .arg(folder)
            .arg(format!("{PACKAGE}@{version}")))?;
        Ok(fs::copy(&script, folder.join("mcp.mjs")).map(drop)?)
    })?;
    Ok([node, folder.join("mcp.mjs")])
}
