//! A scenario as it is written, with the line of each part.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use super::{Ignore, Step, Suspect};

pub(super) const MAX_ROUNDS: u32 = 100_000;

/// The JSON Schema of a scenario file, for editors.
pub fn schema() -> schemars::Schema {
    schemars::schema_for!(File)
}

/// A cycle that should leave nothing behind, for `firsthand leak`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(
    title = "firsthand leak scenario",
    extend("oneOf" = [{ "required": ["app"] }, { "required": ["pid"] }, { "required": ["url"] }])
)]
pub(super) struct File {
    /// By default, the name of the file.
    pub(super) name: Option<String>,
    /// The .NET, Node or JVM program to start and measure.
    #[schemars(with = "Option<Argv>")]
    pub(super) app: Option<Spanned<Argv>>,
    /// The running process to measure.
    #[schemars(with = "Option<u32>")]
    pub(super) pid: Option<Spanned<u32>>,
    /// The page to open in Chromium and measure: an address, or the path of a file.
    #[schemars(with = "Option<String>")]
    pub(super) url: Option<Spanned<String>>,
    /// A program to start before the page is opened.
    #[schemars(with = "Option<Argv>")]
    pub(super) server: Option<Spanned<Argv>>,
    /// Variables to add to the environment of every command.
    pub(super) env: Option<BTreeMap<String, String>>,
    /// What to wait for before the first round.
    #[schemars(with = "Option<Readiness>")]
    pub(super) ready: Option<Spanned<Readiness>>,
    /// The address of a running WebDriver server. By default a page gets a chromedriver of its own.
    #[schemars(with = "Option<String>")]
    pub(super) webdriver: Option<Spanned<String>>,
    /// What to ask of the WebDriver session.
    #[serde(default)]
    pub(super) capabilities: Map<String, Value>,
    /// Rounds before the baseline. By default 1.
    #[schemars(with = "Option<u32>", range(max = MAX_ROUNDS))]
    pub(super) warmup: Option<Spanned<u32>>,
    /// Look after every round, for this many and up to twice as many more. By default hundreds are played, with a few looks.
    #[schemars(with = "Option<u32>", range(min = 1, max = MAX_ROUNDS))]
    pub(super) iterations: Option<Spanned<u32>>,
    /// Seconds that the rounds may take, without `iterations`. The growth that is allowed scales with it. By default 60.
    #[schemars(with = "Option<f64>")]
    pub(super) budget: Option<Spanned<f64>>,
    /// Instances that may be kept per round.
    #[schemars(with = "Option<f64>", range(min = 0))]
    pub(super) threshold: Option<Spanned<f64>>,
    /// Seconds for the start, and for each step. By default 30.
    #[schemars(with = "Option<f64>")]
    pub(super) timeout: Option<Spanned<f64>>,
    /// Steps to take once before the first round, such as a login.
    #[schemars(with = "Option<Vec<Step>>")]
    pub(super) setup: Option<Vec<Spanned<Keys>>>,
    /// One round.
    #[schemars(with = "Vec<Step>", length(min = 1))]
    pub(super) steps: Spanned<Vec<Spanned<Keys>>>,
    /// The only types to judge. By default everything is watched.
    #[schemars(with = "Option<Vec<Suspect>>")]
    pub(super) suspects: Option<Vec<Spanned<Suspect>>>,
    /// Holders whose growth is known, and is no reason to fail.
    #[schemars(with = "Option<Vec<Ignore>>")]
    pub(super) ignore: Option<Vec<Spanned<Ignore>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub(super) struct Readiness {
    /// Text that the program prints.
    pub(super) stdout: Option<String>,
    /// An address that answers with a status below 400.
    pub(super) http: Option<String>,
}

/// The keys of every action. Read as a tagged enum, they would lose their lines, and `line: 1` its text.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {
    pub(super) action: Action,
    pub(super) line: Option<Spanned<String>>,
    pub(super) expect: Option<Spanned<String>>,
    pub(super) url: Option<Spanned<String>>,
    pub(super) method: Option<Spanned<String>>,
    pub(super) headers: Option<Spanned<BTreeMap<String, String>>>,
    pub(super) body: Option<Spanned<String>>,
    pub(super) status: Option<Spanned<u16>>,
    pub(super) argv: Option<Spanned<Argv>>,
    pub(super) target: Option<Spanned<String>>,
    pub(super) selector: Option<Spanned<String>>,
    pub(super) text: Option<Spanned<String>>,
    pub(super) ms: Option<Spanned<u32>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    Send,
    Http,
    Exec,
    Open,
    Click,
    Close,
    Type,
    Goto,
    Back,
    Wait,
}

/// A program and its arguments, or one path.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum Argv {
    List(Vec<String>),
    Path(String),
}

impl<'de> Deserialize<'de> for Argv {
    /// The derived one would refuse an argument that looks like a number.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Argv;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of a program and its arguments, or one path")
            }

            fn visit_str<E>(self, path: &str) -> Result<Argv, E> {
                Ok(Argv::Path(path.to_owned()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Argv, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(words)).map(Argv::List)
            }
        }
        deserializer.deserialize_any(Either)
    }
}
