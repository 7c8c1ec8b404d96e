//! A scenario that has been checked.

mod check;
mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::file::schema;

/// A scenario with every key explained.
pub const EXAMPLE: &str = include_str!("example.yml");
/// Stands for the port that the program listens on.
pub(crate) const PORT: &str = "{port}";

#[derive(Debug)]
pub struct Scenario {
    pub(crate) name: String,
    /// Where commands run.
    pub(crate) folder: PathBuf,
    pub(crate) subject: Subject,
    /// The application, or a page's server.
    pub(crate) program: Option<Vec<String>>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) ready: Option<Ready>,
    pub(crate) webdriver: Option<String>,
    pub(crate) capabilities: Map<String, Value>,
    pub(crate) warmup: u32,
    pub(crate) iterations: u32,
    pub(crate) threshold: f64,
    pub(crate) timeout: Duration,
    /// Each with its line.
    pub(crate) steps: Vec<(u64, Step)>,
    pub(crate) suspects: Vec<Suspect>,
}

impl Scenario {
    /// The process that it measures, if it does not start that itself.
    pub fn running_process(&self) -> Option<u32> {
        if let Subject::Process(pid) = self.subject { Some(pid) } else { None }
    }
}

/// Whose heap is measured.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    App,
    Process(u32),
    Page(String),
}

#[derive(Debug)]
pub(crate) enum Ready {
    Stdout(String),
    Http(String),
}

#[derive(Debug, JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Step {
    /// Write a line to the program's standard input, then wait for `expect` on its standard output.
    Send {
        line: String,
        expect: Option<String>,
    },
    /// Make a request. Without `status`, any below 400 will do.
    Http(Request),
    /// Run a command, which has to exit 0.
    Exec {
        argv: Vec<String>,
    },
    /// Press the control with that id.
    #[schemars(transform = also_open_and_close)]
    Click {
        target: String,
    },
    Wait {
        ms: u32,
    },
}

fn also_open_and_close(variant: &mut schemars::Schema) {
    if let Some(action) = variant.pointer_mut("/properties/action") {
        *action = serde_json::json!({ "enum": ["click", "open", "close"] });
    }
}

#[derive(Debug, Clone, Default, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    pub(crate) url: String,
    /// GET, or POST if there is a body.
    pub(crate) method: Option<String>,
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Option<String>,
    pub(crate) status: Option<u16>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Suspect {
    /// In full, without generic arguments, or as the simple name.
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    /// The rule of its finding, such as RUNTIME-LEAK-SUBSCRIPTION.
    pub(crate) rule: String,
    /// The source file of its finding.
    pub(crate) location: Option<String>,
    pub(crate) line: Option<u32>,
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Send { .. } => "send",
            Self::Http(_) => "http",
            Self::Exec { .. } => "exec",
            Self::Click { .. } => "click",
            Self::Wait { .. } => "wait",
        })
    }
}
