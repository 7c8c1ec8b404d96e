//! The envelope around a command's evidence, and its form as JSON.

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Failure;

/// What a command saw when it looked.
pub trait Evidence: Sized {
    /// The record's `schema`.
    const SCHEMA: &'static str;
    /// What was covered: `execution.scope`.
    type Scope: Serialize + DeserializeOwned + JsonSchema;
    /// The top-level keys that only an evaluated record has.
    type Findings: Serialize + DeserializeOwned + JsonSchema;

    /// Whether what was asked about is there.
    fn is_observed(&self) -> bool;
    fn to_parts(&self) -> (Self::Scope, Self::Findings);
    /// Fails when the findings claim something that the scope does not support.
    fn from_parts(scope: Self::Scope, findings: Self::Findings) -> Result<Self, &'static str>;
}

/// The evidence of a command line that names no command. There is none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NoCommand {}

impl Evidence for NoCommand {
    const SCHEMA: &'static str = "firsthand-usage/1";
    type Scope = ();
    type Findings = ();

    fn is_observed(&self) -> bool {
        match *self {}
    }

    fn to_parts(&self) -> ((), ()) {
        match *self {}
    }

    fn from_parts((): (), (): ()) -> Result<Self, &'static str> {
        Err("a usage record cannot be evaluated")
    }
}

/// Who looked, and at what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Collector {
    pub tool: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// A process id or a path, as it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

impl Default for Collector {
    fn default() -> Self {
        Self { tool: "firsthand".into(), version: env!("CARGO_PKG_VERSION").into(), mode: None, target: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Attach,
    Dump,
}

/// The record's `execution.state`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Clean,
    Observed,
    NotEvaluated,
    Error,
}

impl State {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Clean => 0,
            Self::Observed => 1,
            Self::NotEvaluated | Self::Error => 2,
        }
    }
}

/// The `execution` of a record that also has keys of its own when it reaches no conclusion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Execution<Scope> {
    Clean {
        scope: Scope,
    },
    Observed {
        scope: Scope,
    },
    #[serde(untagged)]
    Failed(Failure),
}

impl<Scope> Execution<Scope> {
    pub fn state(&self) -> State {
        match self {
            Self::Clean { .. } => State::Clean,
            Self::Observed { .. } => State::Observed,
            Self::Failed(failure) => failure.state(),
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Self::Failed(failure) = self { Some(failure) } else { None }
    }
}

/// The result of one command.
#[derive(Debug, Clone, PartialEq)]
pub struct Record<E> {
    pub collector: Collector,
    pub outcome: Result<E, Failure>,
}

impl<E: Evidence> Record<E> {
    pub fn new(collector: Collector, outcome: Result<E, Failure>) -> Self {
        Self { collector, outcome }
    }

    pub fn state(&self) -> State {
        match &self.outcome {
            Ok(evidence) if evidence.is_observed() => State::Observed,
            Ok(_) => State::Clean,
            Err(failure) => failure.state(),
        }
    }

    pub(crate) fn schema() -> schemars::Schema {
        let mut schema = schemars::schema_for!(Wire<E::Scope, E::Findings>);
        schema.insert("title".into(), E::SCHEMA.into());
        let properties = schemars::json_schema!({ "schema": { "const": E::SCHEMA } });
        schema.insert("properties".into(), properties.into());
        schema
    }
}

/// A record of a run that either looked, and says at what, or says why it has nothing to show.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a record with a scope and its findings, or with a failure and no findings")]
enum Wire<Scope, Findings> {
    Evaluated {
        schema: String,
        execution: Evaluation<Scope>,
        collector: Collector,
        #[serde(flatten)]
        findings: Findings,
    },
    Unevaluated(Unevaluated),
}

/// It has no verdict and no findings, not even empty ones.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Unevaluated {
    schema: String,
    execution: Failure,
    collector: Collector,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Evaluation<Scope> {
    state: Conclusion,
    scope: Scope,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Conclusion {
    Clean,
    Observed,
}

impl Conclusion {
    fn of(evidence: &impl Evidence) -> Self {
        if evidence.is_observed() { Self::Observed } else { Self::Clean }
    }
}

impl<E: Evidence> Serialize for Record<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (schema, collector) = (E::SCHEMA.to_owned(), self.collector.clone());
        match &self.outcome {
            Ok(evidence) => {
                let (scope, findings) = evidence.to_parts();
                let execution = Evaluation { state: Conclusion::of(evidence), scope };
                Wire::Evaluated { schema, execution, collector, findings }
            }
            Err(failure) => Wire::Unevaluated(Unevaluated { schema, execution: failure.clone(), collector }),
        }
        .serialize(serializer)
    }
}

impl<'de, E: Evidence> Deserialize<'de> for Record<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (schema, record) = match Wire::deserialize(deserializer)? {
            Wire::Evaluated { schema, execution, collector, findings } => {
                let evidence = E::from_parts(execution.scope, findings).map_err(D::Error::custom)?;
                if execution.state != Conclusion::of(&evidence) {
                    return Err(D::Error::custom("the state does not follow from the scope"));
                }
                (schema, Self::new(collector, Ok(evidence)))
            }
            Wire::Unevaluated(wire) => (wire.schema, Self::new(wire.collector, Err(wire.execution))),
        };
        if schema != E::SCHEMA {
            return Err(D::Error::custom(format!("expected schema {}, found {schema}", E::SCHEMA)));
        }
        Ok(record)
    }
}
