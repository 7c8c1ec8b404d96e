//! The files that bind an agent, which it may therefore not write.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use firsthand_record::Failure;
use firsthand_sys::files::{identity, stamp_at};

use crate::time::Moment;
use crate::{CONFIG_FILE, Checkout, Config, Pattern, STATE_FOLDER, Workspace};

pub const EXECUTABLES: [&str; 2] =
    if cfg!(windows) { ["firsthand.exe", "firsthand-hook.exe"] } else { ["firsthand", "firsthand-hook"] };
pub const ALLOWLIST_VARIABLE: &str = "CONTEXT_KIT_RUNTIME_EVIDENCE_CONFIG";
/// Where a host's hooks can be set or switched off, in a workspace or in the user's home.
const HOST_FILES: [&str; 11] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
    ".github/hooks/firsthand.json",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".copilot/settings.json",
    ".copilot/config.json",
];
const HOST_FOLDERS: [&str; 2] = [".github/hooks/*.json", ".copilot/hooks"];
/// Each variable moves a folder of the user's home: the folder that it names stands for that one.
const HOST_VARIABLES: [(&str, &str); 4] = [
    ("CLAUDE_CONFIG_DIR", ".claude/"),
    ("CODEX_HOME", ".codex/"),
    ("COPILOT_HOME", ".copilot/"),
    ("GEMINI_CLI_HOME", ""),
];
const EXECUTABLE: &str = "the gate's executable";
const HISTORY: &str = "the gate's history";
const LISTED: &str = "listed in [gate] protect";
const HOST_SETTINGS: &str = "a host's hook settings";

/// The paths below `root` that match `pattern`.
#[derive(Debug, Clone)]
pub struct Protected {
    pub root: PathBuf,
    pub pattern: Pattern,
    /// What they are, to finish "It is ...".
    pub what: &'static str,
}

/// Why a file may not be written now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bar {
    Protected,
    Leased { holder: String, expires: Moment },
}

fn moved_host_folder(variable: &str) -> Option<PathBuf> {
    let folder = env::var_os(variable).filter(|folder| !folder.is_empty())?;
    firsthand_sys::paths::real(&folder).or_else(|_| std::path::absolute(&folder)).ok()
}

/// Where the user's own copy of a host's file is, such as `.claude/settings.json`. A variable may have moved it.
pub fn users_host_file(file: &str) -> Option<PathBuf> {
    let is_its_variable = |usual: &str| file.starts_with(if usual.is_empty() { ".gemini/" } else { usual });
    let variable = HOST_VARIABLES.into_iter().find(|(_, usual)| is_its_variable(usual));
    let moved = variable.and_then(|(variable, usual)| Some(moved_host_folder(variable)?.join(&file[usual.len()..])));
    moved.or_else(|| Some(firsthand_sys::paths::home()?.join(file)))
}

impl Protected {
    fn file(path: &Path, what: &'static str) -> Option<Self> {
        Some(Self { root: path.parent()?.to_owned(), pattern: Pattern::file(path.file_name()?.to_str()?), what })
    }

    fn host_settings(root: &Path) -> impl Iterator<Item = Self> {
        let patterns = HOST_FILES.into_iter().map(Pattern::file).chain(HOST_FOLDERS.into_iter().flat_map(str::parse));
        patterns.map(|pattern| Self { root: root.to_owned(), pattern, what: HOST_SETTINGS })
    }

    /// Those that belong to no workspace.
    pub fn of_user() -> Vec<Self> {
        let own = env::current_exe().ok();
        let executables =
            own.iter().flat_map(|own| EXECUTABLES.map(|name| own.with_file_name(name))).chain(own.clone());
        let mut all: Vec<_> = executables.filter_map(|path| Self::file(&path, EXECUTABLE)).collect();
        all.extend(env::var_os(ALLOWLIST_VARIABLE).and_then(|path| Self::file(path.as_ref(), "the allowlist")));
        if let Some(home) = firsthand_sys::paths::home().filter(|home| home.is_absolute()) {
            all.extend(Self::host_settings(&home));
        }
        for (variable, usual) in HOST_VARIABLES {
            let Some(root) = moved_host_folder(variable) else { continue };
            let moved = HOST_FILES.iter().filter_map(|file| file.strip_prefix(usual));
            all.extend(moved.map(|file| Self {
                root: root.clone(),
                pattern: Pattern::file(file),
                what: HOST_SETTINGS,
            }));
        }
        all
    }

    /// Whether it is one of the gate's own files in a workspace, and not a program or a file that the user listed.
    pub fn is_gates_own(&self) -> bool {
        ![LISTED, EXECUTABLE, HISTORY].contains(&self.what)
    }

    /// `path` is absolute and resolved.
    pub fn covers(&self, path: &Path) -> bool {
        crate::root::relative_to(&self.root, path).is_some_and(|inside| self.pattern.matches(&inside))
    }

    /// The first of `all` that covers one of `paths`, by that name or by a link to the same file.
    pub fn find<'a, 'b>(all: &'a [Self], paths: &[&'b Path]) -> Option<(&'a Self, &'b Path)> {
        paths.iter().find_map(|path| Some((all.iter().find(|protected| protected.covers(path))?, *path))).or_else(
            || {
                let stamp = |path| stamp_at(path, &fs::symlink_metadata(path).ok()?).ok();
                let existing: Vec<_> = paths.iter().filter_map(|path| Some((*path, stamp(path)?.identity))).collect();
                all.iter().take_while(|_| !existing.is_empty()).find_map(|protected| {
                    let file = identity(&protected.root.join(protected.pattern.as_file()?)).ok()?;
                    Some((protected, existing.iter().find(|(_, other)| file == *other)?.0))
                })
            },
        )
    }
}

impl Workspace {
    pub fn protected(&self, config: &Config) -> Vec<Protected> {
        let within = |pattern, what| Protected { root: self.root().to_owned(), pattern, what };
        let mut all = vec![
            within(Pattern::file(CONFIG_FILE), "the gate's config"),
            within(Pattern::tree(STATE_FOLDER), "the gate's state"),
        ];
        all.extend(Protected::host_settings(self.root()));
        let shared = self.checkout().map(Checkout::shared_folder);
        all.extend(shared.map(|root| Protected { root, pattern: Pattern::tree(""), what: HISTORY }));
        let scenarios = config.scenarios().map(|(_, path)| (path, "a scenario that the config lists"));
        let listed = scenarios.chain(config.run.allowlist.as_deref().map(|path| (path, "the allowlist")));
        let as_resolved = |path: &Path| self.root().join(path).components().collect::<PathBuf>();
        all.extend(listed.filter_map(|(path, what)| Protected::file(&as_resolved(path), what)));
        all.extend(config.gate.protect.iter().map(|pattern| within(pattern.clone(), LISTED)));
        all
    }

    /// What keeps this process's caller from writing a file, given by its path from the root.
    pub fn bar_to_writing(&self, path: &str) -> Result<Option<Bar>, Failure> {
        let (state, now) = (self.read_state(), Moment::now());
        let leases = state.lease_table()?.leases;
        let protected = [self.protected(self.config()?), Protected::of_user()].concat();
        if !leases.is_overridden(now) && Protected::find(&protected, &[&self.root().join(path)]).is_some() {
            return Ok(Some(Bar::Protected));
        }
        let writer = std::cell::LazyCell::new(|| state.caller(None).writer());
        let tables: Vec<_> = [leases].into_iter().chain(self.leases_of_siblings().map(|(_, leases)| leases)).collect();
        let barring = tables.iter().find_map(|leases| {
            leases.all.iter().find(|lease| lease.pattern.matches(path) && leases.bars(lease, &writer, path, now))
        });
        Ok(barring.map(|lease| Bar::Leased { holder: lease.holder.clone(), expires: lease.expires }))
    }
}
