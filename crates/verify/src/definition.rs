//! What a config requires, and so which files bear on its checks.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use firsthand_record::Failure;
use firsthand_record::verify::{Weakening, WeakeningKind};
use firsthand_run::Invocation;
use firsthand_sys::paths::with_slashes;
use firsthand_workspace::{CONFIG_FILE, Checkout, Config, Workspace, relative_to};

use crate::selectors;
use crate::sources::Language;
use crate::version::Version;

/// Other people's code, which some projects commit or forget to ignore.
const FOREIGN_FOLDERS: [&str; 6] = ["node_modules", "site-packages", "vendor", ".venv", "third_party", "testdata"];
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "pwsh", "powershell"];

pub(crate) struct Definition {
    /// The workspace's path from the repository's root. It is empty, or ends in `/`.
    prefix: String,
    config: Config,
    /// The required commands, by id.
    commands: BTreeMap<String, Invocation>,
}

impl Definition {
    pub(crate) fn current(workspace: &Workspace, checkout: &Checkout) -> Result<Self, Failure> {
        Ok(Self::new(
            prefix_of(workspace, checkout),
            workspace.config()?.clone(),
            firsthand_run::invocations_of(workspace)?,
        ))
    }

    /// A version without a valid config requires nothing.
    pub(crate) fn at(version: &Version, workspace: &Workspace, checkout: &Checkout) -> Result<Self, Failure> {
        let text = |path: &str| -> Result<_, Failure> {
            Ok(version.read(checkout, &[path])?.remove(0).and_then(|content| Some(content.text()?.to_owned())))
        };
        let mut found = Self::new(prefix_of(workspace, checkout), Config::default(), BTreeMap::new());
        found.config =
            text(&found.path_of(CONFIG_FILE.as_ref()))?.and_then(|text| Config::parse(&text).ok()).unwrap_or_default();
        let allowlist = found.allowlist().map(|path| text(&path)).transpose()?.flatten();
        let commands = firsthand_run::invocations_in(&found.config, allowlist.as_deref());
        Ok(Self::new(found.prefix, found.config, commands))
    }

    fn new(prefix: String, config: Config, mut commands: BTreeMap<String, Invocation>) -> Self {
        commands.retain(|id, _| config.stop.require.contains(id));
        Self { prefix, config, commands }
    }

    pub(crate) fn requires_nothing(&self) -> bool {
        self.config.stop.require.is_empty()
    }

    /// From the repository's root, for a path that the config gives.
    fn path_of(&self, listed: &Path) -> String {
        let mut parts: Vec<Component> = Vec::new();
        let whole = Path::new(&self.prefix).join(listed);
        for part in whole.components().filter(|part| *part != Component::CurDir) {
            match (part, parts.last()) {
                (Component::ParentDir, Some(Component::Normal(_))) => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        with_slashes(parts.iter().collect::<std::path::PathBuf>().to_string_lossy()).into_owned()
    }

    fn allowlist(&self) -> Option<String> {
        let listed = self.config.run.allowlist.as_deref()?;
        let in_home = listed.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        Some(self.path_of(in_home.as_deref().unwrap_or(listed)))
    }

    pub(crate) fn is_outside(path: &str) -> bool {
        path.starts_with("../") || Path::new(path).is_absolute()
    }

    /// Git does not say when these change.
    pub(crate) fn files_outside(&self) -> impl Iterator<Item = String> {
        self.allowlist().filter(|path| Self::is_outside(path)).into_iter()
    }

    pub(crate) fn commands(&self) -> impl Iterator<Item = &Invocation> {
        self.commands.values()
    }

    /// The requirement that this file is the whole of: its scenario, or the script that its command starts.
    pub(crate) fn requirement_in(&self, path: &str) -> Option<&str> {
        let is_its_script = |command: &Invocation| match &command.argv[..] {
            [shell, script, ..] if SHELLS.iter().any(|name| Path::new(shell).ends_with(name)) => {
                self.path_of(script.as_ref()) == path
            }
            // Their wrappers only fetch the tool.
            [program, ..] if program.contains("gradlew") || program.contains("mvnw") => false,
            [program, ..] => program.contains(['/', '\\']) && self.path_of(program.as_ref()) == path,
            [] => false,
        };
        let is_it = |id: &&String| {
            self.config.scenario(id).is_some_and(|scenario| self.path_of(scenario) == path)
                || self.commands.get(*id).is_some_and(is_its_script)
        };
        self.config.stop.require.iter().find(is_it).map(String::as_str)
    }

    /// `firsthand.toml` or the allowlist. They are compared by what they require, and not as text.
    pub(crate) fn is_config(&self, path: &str) -> bool {
        path == self.path_of(CONFIG_FILE.as_ref()) || self.allowlist().as_deref() == Some(path)
    }

    pub(crate) fn is_protected(&self, path: &str) -> bool {
        let inside = path.strip_prefix(&self.prefix).filter(|_| !self.is_config(path));
        inside.is_some_and(|inside| self.config.gate.protect.iter().any(|pattern| pattern.matches(inside)))
    }

    /// Whether it may have tests of this workspace, or select them.
    pub(crate) fn may_affect_tests(&self, path: &str) -> bool {
        let is_foreign = path.split('/').any(|folder| FOREIGN_FOLDERS.contains(&folder));
        let is_above = || self.prefix.starts_with(path.rfind('/').map_or("", |slash| &path[..=slash]));
        let is_test = Language::of(path).is_some() && path.starts_with(&self.prefix);
        let is_selector = || selectors::may_select(path) && (path.starts_with(&self.prefix) || is_above());
        !is_foreign && (is_test || is_selector())
    }

    /// Whether its text is needed, and not only whether it has changed.
    pub(crate) fn reads(&self, path: &str) -> bool {
        self.is_config(path) || self.may_affect_tests(path) || self.requirement_in(path).is_some()
    }

    pub(crate) fn bears_on(&self, path: &str) -> bool {
        self.reads(path) || self.is_protected(path)
    }

    /// More requirements, and other limits, weaken nothing.
    pub(crate) fn weakened_in(&self, later: &Self) -> Vec<Weakening> {
        let config = self.path_of(CONFIG_FILE.as_ref());
        let weakening = |path: &String, requirement: Option<&String>, detail| Weakening {
            kind: WeakeningKind::ProtectedFileChanged,
            path: Some(path.clone()),
            requirement: requirement.cloned(),
            detail,
        };
        let mut found = Vec::new();
        for id in &self.config.stop.require {
            let paths = |definition: &Self| definition.config.stop.paths.get(id).map(|scope| scope.texts());
            let is_wider = |(old, new): (Vec<String>, Vec<String>)| {
                new.starts_with(&old) && !new[old.len()..].iter().any(|more| more.starts_with('!'))
            };
            if !later.config.stop.require.contains(id) {
                found.push(weakening(&config, None, format!("`{id}` is no longer required")));
            } else if self.commands.get(id) != later.commands.get(id)
                || self.config.scenario(id) != later.config.scenario(id)
            {
                let file = later
                    .allowlist()
                    .filter(|_| self.commands.contains_key(id) && !later.config.run.commands.contains_key(id));
                found.push(weakening(
                    file.as_ref().unwrap_or(&config),
                    Some(id),
                    format!("what `{id}` runs has changed"),
                ));
            } else if paths(later).is_some() && !paths(self).zip(paths(later)).is_some_and(is_wider) {
                found.push(weakening(&config, Some(id), format!("`{id}` depends on fewer paths")));
            }
        }
        let unprotected =
            self.config.gate.protect.iter().filter(|pattern| !later.config.gate.protect.contains(pattern));
        found
            .extend(unprotected.map(|pattern| weakening(&config, None, format!("`{pattern}` is no longer protected"))));
        found
    }
}

fn prefix_of(workspace: &Workspace, checkout: &Checkout) -> String {
    relative_to(checkout.root(), workspace.root())
        .filter(|inside| !inside.is_empty())
        .map(|inside| format!("{inside}/"))
        .unwrap_or_default()
}
