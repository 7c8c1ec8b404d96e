//! `firsthand.toml`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use firsthand_record::{Failure, ReasonCode};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::time::Span;
use crate::{CONFIG_FILE, Pattern, Workspace};

const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub gate: Gate,
    pub history: History,
    pub run: Run,
    pub replace: Replace,
    pub leak: Leak,
    pub stop: Stop,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    #[serde(deserialize_with = "patterns")]
    pub protect: Vec<Pattern>,
    pub auto_claim: bool,
    /// How long a claim outlasts its holder's last call.
    #[serde(deserialize_with = "parsed")]
    pub claim_idle: Span,
    pub provenance: Provenance,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    Observe,
    Warn,
    Block,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// A larger file is watched, and its bytes are not kept.
    pub max_file_bytes: u64,
    /// Past this, the oldest changes are forgotten.
    pub max_bytes: u64,
}

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    /// From the workspace's root, unless it is absolute.
    pub allowlist: Option<PathBuf>,
    /// By id. `run` checks them as it does those of an allowlist.
    pub commands: BTreeMap<String, serde_json::Value>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Replace {
    #[serde(deserialize_with = "patterns")]
    pub allow: Vec<Pattern>,
    pub max_bytes: u64,
    pub targets: BTreeMap<String, ReplaceTarget>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplaceTarget {
    pub path: String,
}

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Leak {
    /// Paths from the workspace's root, by id.
    pub scenarios: BTreeMap<String, PathBuf>,
}

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    /// Each is the id of a command or scenario, or the path of a scenario.
    pub require: Vec<String>,
    /// What a requirement depends on, by its entry in `require`. Without one, that is the whole tree.
    pub paths: BTreeMap<String, Scope>,
}

/// Some of the workspace's paths. Of patterns that match a path, the last decides; one that starts with `!` leaves out.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Scope(Vec<(bool, Pattern)>);

impl TryFrom<Vec<String>> for Scope {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, String> {
        if texts.is_empty() {
            return Err("it needs at least one path".to_owned());
        }
        let rule = |text: &String| Ok((!text.starts_with('!'), text.strip_prefix('!').unwrap_or(text).parse()?));
        texts.iter().map(rule).collect::<Result<_, _>>().map(Self)
    }
}

impl Scope {
    /// A path outside the workspace is None. It counts only where the patterns begin by leaving out.
    pub fn includes(&self, path: Option<&str>) -> bool {
        let last = self.0.iter().rfind(|(_, pattern)| path.is_some_and(|path| pattern.matches(path)));
        last.map_or(!self.0[0].0, |(is_included, _)| *is_included)
    }

    /// Its patterns, as they were written.
    pub fn texts(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|(is_included, pattern)| format!("{}{pattern}", if *is_included { "" } else { "!" }))
            .collect()
    }
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, String> {
        let config: Self = toml::from_str(text).map_err(|error| {
            let line = firsthand_record::line_at(text.as_bytes(), error.span().map_or(0, |span| span.start));
            format!("line {line}: {}", error.message())
        })?;
        match config.stop.paths.keys().find(|id| !config.stop.require.contains(id)) {
            Some(id) => Err(format!("[stop.paths] has `{id}`, which `require` does not")),
            None => Ok(config),
        }
    }

    /// Those under `[leak.scenarios]`, and those that are required by their path, which is then their id.
    pub fn scenarios(&self) -> impl Iterator<Item = (&str, &Path)> {
        let is_path = |id: &&String| {
            let extension = Path::new(id).extension().unwrap_or_default().to_ascii_lowercase();
            !self.leak.scenarios.contains_key(*id) && (id.contains('/') || extension == "yml" || extension == "yaml")
        };
        let by_path = self.stop.require.iter().filter(is_path).map(|id| (id.as_str(), Path::new(id)));
        self.leak.scenarios.iter().map(|(id, path)| (id.as_str(), path.as_path())).chain(by_path)
    }

    pub fn scenario(&self, id: &str) -> Option<&Path> {
        self.scenarios().find(|(listed, _)| *listed == id).map(|(_, path)| path)
    }
}

impl Default for Gate {
    fn default() -> Self {
        Self { protect: Vec::new(), auto_claim: true, claim_idle: Span::minutes(5), provenance: Provenance::Warn }
    }
}

impl Default for History {
    fn default() -> Self {
        Self { max_file_bytes: 64 << 20, max_bytes: 1 << 30 }
    }
}

impl Default for Replace {
    fn default() -> Self {
        Self { allow: Vec::new(), max_bytes: 8 << 20, targets: BTreeMap::new() }
    }
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(deserializer: D) -> Result<T, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
}

fn patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    Vec::<String>::deserialize(deserializer)?.iter().map(|text| text.parse().map_err(D::Error::custom)).collect()
}

impl Workspace {
    /// The defaults apply only where there is no `firsthand.toml`. The file is read once, however often this is called.
    pub fn config(&self) -> Result<&Config, Failure> {
        self.found.config.get_or_init(|| self.read_config()).as_ref().map_err(Failure::clone)
    }

    fn read_config(&self) -> Result<Config, Failure> {
        let invalid = |cause: &dyn Display| {
            Failure::not_evaluated(ReasonCode::InvalidConfig, None, format!("{CONFIG_FILE}: {cause}"))
                .with_hint(format!("correct {CONFIG_FILE}, and save it as UTF-8"))
        };
        let path = self.root().join(CONFIG_FILE);
        match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Config::default()),
            Ok(file) if !file.is_file() || file.len() > MAX_BYTES => {
                return Err(invalid(&"it is not a regular file of up to 1 MiB"));
            }
            _ => {}
        }
        let text = fs::read_to_string(path).map_err(|error| invalid(&error))?;
        Config::parse(&text).map_err(|cause| invalid(&cause))
    }

    /// The config and the files that it lists, from the root. Of a config that cannot be understood, every
    /// quoted text counts.
    pub fn listed_files(&self) -> Vec<PathBuf> {
        let listed: Vec<_> = match self.config() {
            Ok(config) => {
                let targets = config.replace.targets.values().map(|target| Path::new(&target.path));
                let scenarios = config.scenarios().map(|(_, path)| path);
                targets.chain(scenarios).chain(config.run.allowlist.as_deref()).map(Path::to_owned).collect()
            }
            Err(_) => quoted_texts(&self.root().join(CONFIG_FILE)),
        };
        [listed, vec![CONFIG_FILE.into()]].concat()
    }
}

fn quoted_texts(file: &Path) -> Vec<PathBuf> {
    let mut bytes = Vec::new();
    if file.is_file() {
        let _ = fs::File::open(file).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
    }
    // Without its zeros, UTF-16 reads as ASCII.
    String::from_utf8_lossy(&bytes).replace('\0', "").split(['"', '\'']).map(PathBuf::from).collect()
}
