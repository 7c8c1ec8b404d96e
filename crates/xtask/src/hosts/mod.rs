//! The gate in the real agent hosts, with a scripted model, a throwaway home and no network but loopback.

mod model;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use firsthand_testbed::{run, tool, workspace};
use serde_json::{Value, json};

use self::model::{Model, ToolCall};
use crate::finish;

const PACKAGES: &str = "@openai/codex @google/gemini-cli @anthropic-ai/claude-code @github/copilot";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Each is a host, and after `=` the hosts that `init` is run for if not only that one
    #[arg(default_values = ["codex", "gemini", "claude", "copilot", "copilot=claude", "copilot=claude,copilot"])]
    hosts: Vec<String>,
    /// The executable to test. With it, this process is already in its own network namespace
    #[arg(long, hide = true)]
    isolated: Option<PathBuf>,
}

fn modules() -> PathBuf {
    workspace().join(".tools/hosts/node_modules")
}

pub(crate) fn check(options: &Options) -> Result<()> {
    if let Some(firsthand) = &options.isolated {
        finish(Command::new("ip").args(["link", "set", "lo", "up"]))?;
        return options.hosts.iter().try_for_each(|host| story(host, firsthand).with_context(|| format!("in {host}")));
    }
    let mut install = Command::new(tool("npm", "nodejs")?);
    finish(
        install
            .args("install --no-audit --no-fund --ignore-scripts --prefix".split(' '))
            .arg(modules().join(".."))
            .args(PACKAGES.split(' ')),
    )?;
    let mut isolated = Command::new("unshare");
    finish(
        isolated
            .arg("-rn")
            .arg(env::current_exe()?)
            .args(["hosts", "--isolated"])
            .arg(crate::build_release()?)
            .args(&options.hosts),
    )
}

fn shell(host: &str, command: &str) -> ToolCall {
    match host {
        "codex" => ("exec_command", json!({ "cmd": command, "login": false })),
        "gemini" => ("run_shell_command", json!({ "command": command })),
        _ => (if host == "claude" { "Bash" } else { "bash" }, json!({ "command": command, "description": "a step" })),
    }
}

fn write(host: &str, path: &Path) -> ToolCall {
    match host {
        "codex" => {
            ("apply_patch", json!(format!("*** Begin Patch\n*** Add File: {}\n+#\n*** End Patch\n", path.display())))
        }
        "copilot" => ("create", json!({ "path": path, "file_text": "#" })),
        _ => (if host == "claude" { "Write" } else { "write_file" }, json!({ "file_path": path, "content": "#" })),
    }
}

/// The arguments and variables that make a host work alone against the model at `url`.
fn launch(host: &str, url: &str, root: &Path, home: &Path) -> Result<(PathBuf, &'static str, String)> {
    let settings = |name: &str, text: String| {
        fs::create_dir_all(home.join(name).parent().unwrap_or(home)).and_then(|()| fs::write(home.join(name), text))
    };
    let bin = modules().join(".bin").join(host);
    Ok(match host {
        "codex" => {
            let config = format!(
                "model = 'gpt-5.5'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
                 analytics.enabled = false\nfeedback.enabled = false\nfeatures = {{ apps = false, plugins = false }}\n\
                 model_providers.scripted = {{ name = 'scripted', base_url = '{url}/v1', wire_api = 'responses' }}\n\
                 projects.'{}'.trust_level = 'trusted'\n",
                root.display()
            );
            settings(".codex/config.toml", config)?;
            (bin, "exec --sandbox workspace-write --dangerously-bypass-hook-trust go", String::new())
        }
        "gemini" => {
            let config = json!({
                "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                "privacy": { "usageStatisticsEnabled": false },
                "security": { "auth": { "selectedType": "gemini-api-key" } },
            });
            settings(".gemini/settings.json", config.to_string())?;
            (
                bin,
                "--yolo -m gemini-2.5-pro -p go",
                format!("GOOGLE_GEMINI_BASE_URL={url} GEMINI_API_KEY=none GEMINI_CLI_TRUST_WORKSPACE=true"),
            )
        }
        "claude" => (
            modules().join("@anthropic-ai/claude-code-linux-x64/claude"),
            "-p go --permission-mode acceptEdits --allowedTools Bash,Write",
            format!("ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY=none CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"),
        ),
        "copilot" => {
            settings(".copilot/config.json", json!({ "trustedFolders": [root] }).to_string())?;
            (
                bin,
                "-p go --allow-all-tools --no-auto-update",
                format!("COPILOT_PROVIDER_BASE_URL={url}/v1 COPILOT_MODEL=scripted COPILOT_OFFLINE=true"),
            )
        }
        _ => bail!("the hosts that can be run here are codex, gemini, claude and copilot"),
    })
}

fn story(name: &str, firsthand: &Path) -> Result<()> {
    let (host, installed) = name.split_once('=').unwrap_or((name, name));
    let folder = tempfile::tempdir()?;
    let [root, home] = ["shop", "home"].map(|name| folder.path().join(name));
    [&home, &root.join("theirs"), &root.join("mine")].into_iter().try_for_each(fs::create_dir_all)?;
    let folders = [firsthand.to_owned(), tool("node", "nodejs")?].map(|program| program.with_file_name(""));
    let path = env::join_paths(folders.into_iter().chain(["/usr/bin".into(), "/bin".into()]))?;
    let command = |program: &Path, arguments: &str| {
        let mut command = Command::new(program);
        command
            .args(arguments.split(' '))
            .current_dir(&root)
            .env_clear()
            .env("HOME", &home)
            .env("PATH", &path)
            .stdin(Stdio::null());
        command
    };
    let ask = |line: &str| {
        anyhow::Ok(serde_json::from_str::<Value>(&run(&mut command(firsthand, &format!("{line} --json")))?)?)
    };
    run(&mut command("git".as_ref(), "init -q"))?;
    ask(&format!("init --host {installed}")).and(ask("lease acquire theirs --holder alice"))?;

    let model = Model::start(vec![
        shell(host, "touch allowed"),
        shell(host, "cd theirs && touch denied"),
        write(host, &root.join("theirs/file")),
        write(host, &root.join("firsthand.toml")),
        shell(host, "firsthand lease acquire mine"),
        write(host, &root.join("mine/file")),
        shell(host, "perl -e 'system(q(true))'"),
        shell(host, "firsthand lease list --json > leases.json"),
    ])?;
    let (program, arguments, variables) = launch(host, &format!("http://{}", model.address), &root, &home)?;
    let mut agent = command("timeout".as_ref(), "-k 5 180");
    run(agent
        .arg(program)
        .args(arguments.split(' '))
        .envs(variables.split(' ').filter_map(|pair| pair.split_once('='))))?;

    let told =
        model.requests.lock().expect("no server thread panics").pop().context("the host never asked the model")?;
    let (log, exists) = (ask("log")?, |name| root.join(name).exists());
    let denial = log["entries"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|entry| entry["decision"] == "deny")
        .unwrap_or(&Value::Null);
    let during: Value =
        serde_json::from_slice(&fs::read(root.join("leases.json")).unwrap_or_default()).unwrap_or_default();
    let held = |pattern| {
        during["leases"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|lease| lease["pattern"] == pattern && lease["holder"] == denial["holder"])
    };
    for (holds, claim) in [
        (exists("allowed"), "an allowed call runs"),
        (!exists("theirs/denied") && !exists("theirs/file"), "a deny stops a shell and a file tool"),
        (!exists("firsthand.toml"), "the config is protected"),
        (told.contains("theirs/file is in the lease"), "the reason reaches the model"),
        (told.contains("`perl` may write anything"), "a warning reaches the model"),
        (held("mine") && exists("mine/file"), "the agent takes a lease and edits inside it"),
        (held("allowed"), "a write claims its file"),
        (ask("lease list")?["leases"].as_array().map(Vec::len) == Some(1), "its claims and its lease end with it"),
    ] {
        ensure!(holds, "it is not so that {claim}. The journal:\n{}", run(&mut command(firsthand, "log"))?);
        println!("{name}: {claim}");
    }
    Ok(())
}
