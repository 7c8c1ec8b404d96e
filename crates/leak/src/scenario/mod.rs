//! A scenario that has been checked.

mod check;
mod file;
mod steps;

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
/// Stands for the address at which a script can take over the browser.
pub(crate) const BROWSER: &str = "{browser}";
/// What `iterations` and `threshold` are where they apply and are not given.
pub(crate) const USUAL_ITERATIONS: u32 = 10;
pub(crate) const USUAL_THRESHOLD: f64 = 0.5;
pub(crate) const USUAL_BUDGET: Duration = Duration::from_secs(60);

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
    /// None if the rounds are bounded by `budget` instead.
    pub(crate) iterations: Option<u32>,
    pub(crate) budget: Duration,
    pub(crate) threshold: Option<f64>,
    pub(crate) timeout: Duration,
    /// Each step comes with its line.
    pub(crate) setup: Vec<(u64, Step)>,
    pub(crate) steps: Vec<(u64, Step)>,
    pub(crate) suspects: Vec<Suspect>,
    pub(crate) ignore: Vec<Ignore>,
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
    /// Run a command, which has to exit 0. For a page, `{browser}` is the address of its DevTools server.
    Exec {
        argv: Vec<String>,
    },
    /// Press a control.
    #[schemars(transform = also_open_and_close)]
    Click(Control),
    /// Replace what a control of a page has with `text`, key by key.
    Type {
        #[serde(flatten)]
        control: Control,
        text: String,
    },
    /// Take the page to an address, which may be relative to the present one.
    Goto {
        url: String,
    },
    /// Take the page one step back in its history.
    Back,
    Wait {
        ms: u32,
    },
}

fn also_open_and_close(variant: &mut schemars::Schema) {
    if let Some(action) = variant.pointer_mut("/properties/action") {
        *action = serde_json::json!({ "enum": ["click", "open", "close"] });
    }
}

/// Exactly one of its fields is set.
#[derive(Debug, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Control {
    /// The control's id.
    pub(crate) target: Option<String>,
    /// In place of `target`, a CSS selector for a page.
    pub(crate) selector: Option<String>,
}

impl std::fmt::Display for Control {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.target, &self.selector) {
            (Some(id), _) => write!(f, "a control with the id {id:?}"),
            (None, selector) => write!(f, "an element that matches {:?}", selector.as_deref().unwrap_or_default()),
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ignore {
    /// As a finding has it after "held by", or the end of that, such as `Shop.Audit.Entries` or `sessions`.
    pub(crate) holder: String,
    /// Why its growth is accepted. The record shows it.
    pub(crate) reason: String,
}

impl Ignore {
    pub(crate) fn covers(&self, holder: &str) -> bool {
        let before = holder.strip_suffix(self.holder.trim());
        before.is_some_and(|before| before.is_empty() || before.ends_with([' ', '.', '+', '$']))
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
            Self::Click(_) => "click",
            Self::Type { .. } => "type",
            Self::Goto { .. } => "goto",
            Self::Back => "back",
            Self::Wait { .. } => "wait",
        })
    }
}
