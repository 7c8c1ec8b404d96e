//! `firsthand doctor`: whether the workspace and its hosts work as they are set up to.

use std::env::consts::EXE_SUFFIX;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use firsthand_record::doctor::{Check, Examination};
use firsthand_record::gate::Part;
use firsthand_workspace::{CONFIG_FILE, Workspace, users_host_file};
use serde_json::json;

use super::install::json::switch;
use super::install::{Programs, hooks, read, server};
use super::{Answered, found};
use crate::hosts::{Host, Phase};
use firsthand_verify::required_subjects;

const HOLDER: &str = "firsthand-doctor";

/// `checks` are those of the machine.
pub fn doctor(mut checks: Vec<Check>) -> Answered<Examination> {
    let workspace = Workspace::current();
    match &workspace {
        Ok(workspace) => {
            checks.extend(workspace_checks(workspace));
            let programs = Programs::here()?;
            let mut unwired = Vec::new();
            for host in Host::ALL {
                let [hooks, server] = [Part::Hooks, Part::Mcp].map(|part| host_check(host, part, workspace, &programs));
                unwired.extend(hooks.is_none().then(|| host.name()));
                // Some hosts share a file, so a server alone does not show that this one is used.
                let is_shared = hooks.is_none() && host == Host::Copilot;
                checks.extend(hooks.into_iter().chain(server.filter(|_| !is_shared)));
            }
            checks.dedup();
            let names = unwired.join(", ");
            let fix = "run `firsthand init --host NAME` for any that you use";
            checks.extend((!names.is_empty()).then(|| Check::absent("hosts", format!("not wired: {names}"), fix)));
        }
        Err(failure) => checks.push(Check::absent("workspace", failure.detail(), failure.hint().unwrap_or_default())),
    }
    let here = env::current_dir().unwrap_or_default();
    found("doctor", workspace.as_ref().map_or(&here, |workspace| workspace.root()), Examination { checks })
}

fn workspace_checks(workspace: &Workspace) -> Vec<Check> {
    let config = match workspace.config() {
        Ok(config) => config,
        Err(failure) => return vec![Check::of("config", Err(failure))],
    };
    let has_file = workspace.root().join(CONFIG_FILE).exists();
    let described = if has_file { format!("{CONFIG_FILE} is understood") } else { "the defaults apply".to_owned() };
    let mut checks = vec![Check::ok("config", described)];
    let commands = firsthand_run::subjects(workspace);
    let has_commands = commands.is_ok();
    if config.run.allowlist.is_some() || !config.run.commands.is_empty() {
        let ids = commands.map(|commands| commands.into_iter().map(|command| command.name).collect::<Vec<_>>());
        checks.push(Check::of("allowlist", ids.map(|ids| format!("it has: {:.100}", ids.join(", ")))));
    }
    if !config.stop.require.is_empty() && has_commands {
        let tree =
            required_subjects(workspace, config).and_then(|_| workspace.attempts()).and_then(|_| workspace.snapshot());
        checks.push(Check::of("stop", tree.map(|_| format!("it requires: {:.100}", config.stop.require.join(", ")))));
    }
    if workspace.has_state() {
        checks.push(Check::of("state", workspace.check_state().map(|()| "it can be read and locked".to_owned())));
    }
    checks
}

/// None, if that part is not in its settings.
fn host_check(host: Host, part: Part, workspace: &Workspace, programs: &Programs) -> Option<Check> {
    let project_file = workspace.root().join(host.file(part));
    let has_hooks = |path: &PathBuf| {
        let events = read(path).ok().flatten().and_then(|text| hooks::wired(&text, host).ok());
        events.is_some_and(|events| events.iter().any(|(_, command)| command.is_some()))
    };
    let loaded =
        (part == Part::Hooks).then(|| files_loaded_here(host, workspace).into_iter().find(has_hooks)).flatten();
    if part == Part::Hooks && loaded.is_none() && has_hooks(&project_file) {
        let flag = if host.repository_wide_file().is_some() && workspace.root().join(".git").is_dir() {
            ""
        } else {
            " --user"
        };
        let fix =
            format!("run `firsthand init --host {}{flag}`, or start it in {}", host.name(), workspace.root().display());
        return Some(Check::problem(host.name(), "started in this folder, it loads no hooks", fix));
    }
    // A project's file that cannot be parsed is a problem even if another has the hooks.
    let is_broken = |path: &Path| !read(path).is_ok_and(|text| hooks::wired(&text.unwrap_or_default(), host).is_ok());
    let text =
        read(&loaded.filter(|_| !is_broken(&project_file)).unwrap_or(project_file)).map_err(|error| error.to_string());
    let check = text.map(Option::unwrap_or_default).and_then(|text| match part {
        Part::Hooks => Ok(hooks_check(host, &hooks::wired(&text, host)?, workspace, programs)),
        _ => Ok(server::registered(&text, host)?.map(|program| server_check(host, &program, programs))),
    });
    let broken = |cause| Check::problem(host.name(), format!("{}: {cause}", host.file(part)), "correct that file");
    check.unwrap_or_else(|cause| Some(broken(cause)))
}

/// The settings that a host reads when it starts in the current folder, the project's first.
fn files_loaded_here(host: Host, workspace: &Workspace) -> Vec<PathBuf> {
    let here = firsthand_sys::paths::current_folder().unwrap_or_default();
    let start = if matches!(host, Host::Claude | Host::Gemini) { &here } else { workspace.root() };
    let main_root = workspace.checkout().and_then(|checkout| checkout.common_folder().parent());
    // On Windows, Claude reads this file only where it starts.
    let second =
        host.repository_wide_file().map(|file| main_root.filter(|_| !cfg!(windows)).unwrap_or(start).join(file));
    [Some(start.join(host.file(Part::Hooks))), second, host.users_file()].into_iter().flatten().collect()
}

fn server_check(host: Host, program: &str, programs: &Programs) -> Check {
    if is_same_program(program, &programs.firsthand) {
        return Check::ok(host.name(), "the MCP server is registered");
    }
    let fix = format!("run `firsthand init --host {} --mcp`", host.name());
    Check::problem(
        host.name(),
        format!("its MCP server is `{program}`, and not this firsthand"),
        way_to_us(program, fix, programs),
    )
}

/// A name with no folder is what `init` writes, so running that again would not help.
fn way_to_us(program: &str, init: String, programs: &Programs) -> String {
    let folder = Path::new(&programs.firsthand).parent().filter(|_| program.starts_with("firsthand"));
    folder.map_or(init, |folder| format!("put {} first on PATH", folder.display()))
}

fn hooks_check(
    host: Host,
    wired: &[(&str, Option<String>)],
    workspace: &Workspace,
    programs: &Programs,
) -> Option<Check> {
    let problem = |detail: String, fix: &str| Some(Check::problem(host.name(), detail, fix));
    let init = format!("run `firsthand init --host {}`", host.name());
    // A cloned repository's settings may name any program, so only our own is started.
    let ours = |command| as_our_words(command, host, programs).ok_or(command);
    let words =
        match wired.iter().filter_map(|(_, command)| command.as_deref()).map(ours).collect::<Result<Vec<_>, _>>() {
            Ok(words) => words.into_iter().next()?,
            Err(other) => {
                return problem(
                    format!("its hooks run `{other}`, and not this firsthand"),
                    &way_to_us(other, init, programs),
                );
            }
        };
    let missing: Vec<_> = wired.iter().filter(|(_, command)| command.is_none()).map(|(event, _)| *event).collect();
    if !missing.is_empty() {
        return problem(format!("it has no hook for {}", missing.join(", ")), &init);
    } else if let Some((file, key)) = switched_off(host, workspace) {
        return problem(format!("{file} switches its hooks off"), &format!("remove `{key}` there"));
    }
    match is_denied(host, &words, workspace.root()) {
        Ok(true) => {
            let caveat = host.next_step(Part::Hooks).map(|step| format!("; {step}")).unwrap_or_default();
            Some(Check::ok(host.name(), format!("its hooks are set, and denied a test event{caveat}")))
        }
        Ok(false) => problem("its hook let a test event pass".to_owned(), "install firsthand again"),
        Err(error) => problem(format!("its hook could not be run: {error}"), "install firsthand again"),
    }
}

/// What to start for a hook's command, if that names this installation.
fn as_our_words(command: &str, host: Host, programs: &Programs) -> Option<Vec<String>> {
    let (named, words) = match command.strip_suffix(" hook") {
        Some(named) => (named, vec![programs.firsthand.clone(), "hook".to_owned()]),
        None => (command, programs.hook.clone()),
    };
    (command == programs.hook_command(host) || is_same_program(named.trim_matches(['\'', '"']), &words[0]))
        .then_some(words)
}

/// `named` may be a name on `PATH`.
pub(super) fn is_same_program(named: &str, ours: &str) -> bool {
    let file = if Path::new(named).extension().is_some() { named.to_owned() } else { format!("{named}{EXE_SUFFIX}") };
    let on_path =
        || env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&file)).find(|path| path.is_file());
    let path =
        if named.contains(['/', '\\']) { Path::new(named).is_absolute().then(|| named.into()) } else { on_path() };
    path.and_then(|path| fs::canonicalize(path).ok())
        .is_some_and(|path| fs::canonicalize(ours).is_ok_and(|ours| ours == path))
}

/// The file, and the key in it.
fn switched_off(host: Host, workspace: &Workspace) -> Option<(String, &'static str)> {
    let (files, key, off): (&[&str], _, _) = match host {
        Host::Claude => (&[".claude/settings.local.json", ".claude/settings.json"], "disableAllHooks", true),
        Host::Copilot => (
            &[".github/copilot/settings.local.json", ".github/copilot/settings.json", ".copilot/settings.json"],
            "disableAllHooks",
            true,
        ),
        Host::Gemini => (&[".gemini/settings.json"], "hooksConfig.enabled", false),
        Host::Codex | Host::Cursor => return None,
    };
    let setting = |path: &Path| switch(&read(path).ok()??, host, key);
    // The nearest file that has the key decides.
    let mut paths = files
        .iter()
        .map(|file| workspace.root().join(file))
        .chain(files.iter().filter_map(|file| users_host_file(file)));
    let (path, value) = paths.find_map(|path| setting(&path).map(|value| (path, value)))?;
    (value == off).then(|| (path.display().to_string(), key))
}

/// Sends the hook a call that no agent may ever make, and then the end of that conversation.
fn is_denied(host: Host, program: &[String], root: &Path) -> io::Result<bool> {
    let event = json!({
        "session_id": HOLDER, "cwd": root, "tool_name": "Bash", "tool_input": { "command": "firsthand override --for 1m" },
    });
    let send = |phase: Phase| {
        let mut hook = Command::new(&program[0]);
        hook.args(&program[1..])
            .args([phase.name(), "--host", host.name()])
            .env(firsthand_workspace::HOLDER_VARIABLE, HOLDER);
        let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        hook.stdin.take().map_or(Ok(()), |mut input| input.write_all(event.to_string().as_bytes()))?;
        hook.wait_with_output()
    };
    let answer = send(Phase::Pre).and_then(|answer| send(Phase::End).map(|_| answer))?;
    Ok(answer.status.success() && serde_json::from_slice(&answer.stdout).is_ok_and(|answer| host.is_denial(&answer)))
}
