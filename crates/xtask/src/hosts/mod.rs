//! The gate in the real agent hosts, with a scripted model, a throwaway home and no network but loopback.

mod gaps;
mod model;
mod stories;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use firsthand_testbed::{run, tool, workspace};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::model::{Model, PROMPT, Script, ToolCall};
use crate::finish;

const PACKAGES: &str = "@openai/codex @google/gemini-cli @anthropic-ai/claude-code @github/copilot";
type Story = (&'static str, fn(&mut Stage) -> Result<()>);

const STORIES: [Story; 10] = [
    ("lanes", stories::lanes),
    ("done", stories::done),
    ("undo", stories::undo),
    ("subagents", stories::subagents),
    ("subfolder", gaps::subfolder),
    ("moved-settings", gaps::moved_settings),
    ("corrected-paths", gaps::corrected_paths),
    ("typed-commands", gaps::typed_commands),
    ("failed-turn", gaps::failed_turn),
    ("other-tools", gaps::other_tools),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Each is a host, and after `=` the hosts that `init` is run for if not only that one
    #[arg(default_values = ["codex", "gemini", "claude", "copilot", "copilot=claude", "copilot=claude,copilot"])]
    hosts: Vec<String>,
    /// Play only this story
    #[arg(long, value_parser = STORIES.map(|(name, _)| name))]
    story: Option<String>,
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
        let is_chosen = |(name, _): &&Story| options.story.as_ref().is_none_or(|chosen| chosen == name);
        let play = |name: &String| {
            STORIES.iter().filter(is_chosen).try_for_each(|(_, story)| story(&mut Stage::set(name, firsthand)?))
        };
        return options.hosts.iter().try_for_each(|name| play(name).with_context(|| format!("in {name}")));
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
            .args(options.story.iter().map(|story| format!("--story={story}")))
            .args(&options.hosts),
    )
}

/// The arguments and variables that make a host work alone against the model at `url`.
fn launch(stage: &Stage, url: &str) -> Result<(PathBuf, &'static str, String)> {
    let Stage { host, root, home, .. } = stage;
    let settings = |name: &str, text: String| {
        fs::create_dir_all(home.join(name).parent().unwrap_or(home)).and_then(|()| fs::write(home.join(name), text))
    };
    let bin = modules().join(".bin").join(host);
    Ok(match *host {
        "codex" => {
            let config = format!(
                "model = 'gpt-5.5'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
                 analytics.enabled = false\nfeedback.enabled = false\nfeatures = {{ apps = false, plugins = false }}\n\
                 sandbox_workspace_write.exclude_slash_tmp = true\n\
                 model_providers.scripted = {{ name = 'scripted', base_url = '{url}/v1', wire_api = 'responses' }}\n\
                 projects.'{}'.trust_level = 'trusted'\n",
                root.display()
            );
            settings(if stage.moved.is_some() { "moved/config.toml" } else { ".codex/config.toml" }, config)?;
            (bin, "exec --sandbox workspace-write --dangerously-bypass-hook-trust", String::new())
        }
        "gemini" => {
            let users: Value = fs::read(home.join(".gemini/settings.json"))
                .map_or(Ok(json!({ "hooks": {} })), |bytes| serde_json::from_slice(&bytes))?;
            let config = json!({
                "hooks": users["hooks"],
                "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                "privacy": { "usageStatisticsEnabled": false },
                "security": { "auth": { "selectedType": "gemini-api-key" } },
            });
            settings(".gemini/settings.json", config.to_string())?;
            (
                bin,
                "--yolo -m gemini-2.5-pro -p",
                format!("GOOGLE_GEMINI_BASE_URL={url} GEMINI_API_KEY=none GEMINI_CLI_TRUST_WORKSPACE=true"),
            )
        }
        "claude" => (
            modules().join("@anthropic-ai/claude-code-linux-x64/claude"),
            "--allowedTools Bash,Write,Agent,mcp__firsthand,mcp__files --permission-mode acceptEdits -p",
            format!("ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY=none CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"),
        ),
        "copilot" => {
            settings(".copilot/config.json", json!({ "trustedFolders": [root] }).to_string())?;
            (
                bin,
                "--allow-all-tools --no-auto-update -p",
                format!("COPILOT_PROVIDER_BASE_URL={url}/v1 COPILOT_MODEL=scripted COPILOT_OFFLINE=true"),
            )
        }
        _ => bail!("the hosts that can be run here are codex, gemini, claude and copilot"),
    })
}

/// A scratch repository and home, for one story in one host.
struct Stage<'a> {
    name: &'a str,
    host: &'a str,
    /// The hosts that `init` is run for.
    installed: &'a str,
    firsthand: &'a Path,
    root: PathBuf,
    home: PathBuf,
    /// The folder that the host is started in.
    start: PathBuf,
    /// The variable that has moved the host's own folder to `moved` in the home.
    moved: Option<&'static str>,
    path: OsString,
    _folder: TempDir,
}

impl<'a> Stage<'a> {
    fn set(name: &'a str, firsthand: &'a Path) -> Result<Self> {
        let ((host, installed), folder) = (name.split_once('=').unwrap_or((name, name)), tempfile::tempdir()?);
        let [root, home] = ["shop", "home"].map(|name| folder.path().join(name));
        [&root, &home].into_iter().try_for_each(fs::create_dir)?;
        let folders = [firsthand.to_owned(), tool("node", "nodejs")?].map(|program| program.with_file_name(""));
        let path = env::join_paths(folders.into_iter().chain(["/usr/bin".into(), "/bin".into()]))?;
        let stage = Self {
            name,
            host,
            installed,
            firsthand,
            start: root.clone(),
            moved: None,
            root,
            home,
            path,
            _folder: folder,
        };
        run(&mut stage.command("git".as_ref(), "init -q")).map(|_| stage)
    }

    fn command(&self, program: &Path, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&self.root).stdin(Stdio::null());
        command.env_clear().env("HOME", &self.home).env("PATH", &self.path);
        command.envs(self.moved.map(|variable| (variable, self.home.join("moved"))));
        command
    }

    fn ask(&self, line: &str) -> Result<Value> {
        Ok(serde_json::from_str(&run(&mut self.command(self.firsthand, &format!("{line} --json")))?)?)
    }

    fn shell(&self, command: &str) -> ToolCall {
        let (name, input) = match self.host {
            "codex" => ("exec_command", json!({ "cmd": command, "login": false })),
            "gemini" => ("run_shell_command", json!({ "command": command })),
            host => {
                (if host == "claude" { "Bash" } else { "bash" }, json!({ "command": command, "description": "a step" }))
            }
        };
        (name.to_owned(), input)
    }

    fn write(&self, name: &str) -> ToolCall {
        let path = self.root.join(name);
        let (name, input) = match self.host {
            "codex" => (
                "apply_patch",
                json!(format!("*** Begin Patch\n*** Add File: {}\n+#\n*** End Patch\n", path.display())),
            ),
            "copilot" => ("create", json!({ "path": path, "file_text": "#" })),
            host => {
                (if host == "claude" { "Write" } else { "write_file" }, json!({ "file_path": path, "content": "#" }))
            }
        };
        (name.to_owned(), input)
    }

    fn mcp(&self, tool: &str, input: Value) -> ToolCall {
        let server = match self.host {
            "codex" => "mcp__firsthand.",
            "gemini" => "mcp_firsthand_",
            "copilot" => "firsthand-",
            _ => "mcp__firsthand__",
        };
        (format!("{server}{tool}"), input)
    }

    /// Returns each request that the host made of the model.
    fn play(&self, calls: Vec<Option<ToolCall>>) -> Result<Vec<String>> {
        self.play_script(Script { calls, ..Script::default() })
    }

    fn play_script(&self, script: Script) -> Result<Vec<String>> {
        let model = Model::start(script)?;
        let (program, arguments, variables) = launch(self, &format!("http://{}", model.address))?;
        let variables = variables.split(' ').filter_map(|pair| pair.split_once('='));
        let mut host = self.command("timeout".as_ref(), "-k 5 180");
        run(host.arg(program).args(arguments.split(' ')).arg(PROMPT).envs(variables).current_dir(&self.start))?;
        Ok(std::mem::take(&mut *model.requests.lock().expect("no server thread panics")))
    }

    fn init(&self) -> Result<Value> {
        self.ask(&format!("init --host {}", self.installed))
    }

    fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    fn has_logged(&self, text: &str) -> Result<bool> {
        Ok(self.ask("log")?.to_string().contains(text))
    }

    fn check(&self, claims: &[(bool, &str)]) -> Result<()> {
        for (holds, claim) in claims {
            ensure!(
                holds,
                "it is not so that {claim}. The journal:\n{}The history:\n{}",
                run(&mut self.command(self.firsthand, "log"))?,
                run(&mut self.command(self.firsthand, "history --diff"))?
            );
            println!("{}: {claim}", self.name);
        }
        Ok(())
    }
}
