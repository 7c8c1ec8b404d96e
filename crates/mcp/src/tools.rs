//! The tools, and how each is listed.

#[macro_use]
mod inputs;
// It uses a macro of the module above.
mod heap;

use std::sync::Arc;

use firsthand_record::gate::{Findings, Leasing};
use firsthand_record::heap::{Census, Diff, Dups, Holders, Roots, Show, Suspects, Threads, Waste};
use firsthand_record::leak::Leaks;
use firsthand_record::verify::Verification;
use firsthand_record::{Evidence, Failure, replace, run};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use self::inputs::Input;
use crate::Grants;
use crate::call::Call;

pub(crate) struct Tool {
    pub(crate) name: &'static str,
    /// That of its records.
    pub(crate) schema: &'static str,
    only_reads: bool,
    input_schema: fn() -> schemars::Schema,
    plan: fn(Value, &Grants) -> Result<Vec<String>, Failure>,
}

pub(crate) const ALL: [Tool; 18] = [
    Tool::of::<heap::HeapRoots>("heap_roots", Roots::SCHEMA).reading(),
    Tool::of::<heap::HeapCensus>("heap_census", Census::SCHEMA).reading(),
    Tool::of::<heap::HeapSuspects>("heap_suspects", Suspects::SCHEMA).reading(),
    Tool::of::<heap::HeapDups>("heap_dups", Dups::SCHEMA).reading(),
    Tool::of::<heap::HeapShow>("heap_show", Show::SCHEMA).reading(),
    Tool::of::<heap::HeapHolders>("heap_holders", Holders::SCHEMA).reading(),
    Tool::of::<heap::HeapThreads>("heap_threads", Threads::SCHEMA).reading(),
    Tool::of::<heap::HeapWaste>("heap_waste", Waste::SCHEMA).reading(),
    Tool::of::<heap::HeapDiff>("heap_diff", Diff::SCHEMA).reading(),
    Tool::of::<inputs::Leak>("leak", Leaks::SCHEMA),
    Tool::of::<inputs::Run>("run", run::SCHEMA),
    Tool::of::<inputs::RunList>("run_list", run::SCHEMA).reading(),
    Tool::of::<inputs::Replace>("replace", replace::SCHEMA),
    Tool::of::<inputs::LeaseAcquire>("lease_acquire", Leasing::SCHEMA),
    Tool::of::<inputs::LeaseRenew>("lease_renew", Leasing::SCHEMA),
    Tool::of::<inputs::LeaseRelease>("lease_release", Leasing::SCHEMA),
    Tool::of::<inputs::LeaseList>("lease_list", Leasing::SCHEMA).reading(),
    Tool::of::<inputs::Verify>("verify", Verification::SCHEMA).reading(),
];

fn input_schema<I: Input>() -> schemars::Schema {
    // Some hosts take neither references nor a `$schema`.
    let plain = |settings: &mut SchemaSettings| (settings.inline_subschemas, settings.meta_schema) = (true, None);
    SchemaSettings::draft2020_12().with(plain).into_generator().into_root_schema_for::<I>()
}

fn plan<I: Input>(input: Value, grants: &Grants) -> Result<Vec<String>, Failure> {
    let invalid = |error| {
        Failure::usage(format!("the tool's arguments are wrong: {error}")).with_hint("see the tool's input schema")
    };
    serde_json::from_value::<I>(input).map_err(invalid)?.arguments(grants)
}

impl Tool {
    const fn of<I: Input>(name: &'static str, schema: &'static str) -> Self {
        Self { name, schema, only_reads: false, input_schema: input_schema::<I>, plan: plan::<I> }
    }

    const fn reading(self) -> Self {
        Self { only_reads: true, ..self }
    }

    pub(crate) fn call(&self, input: Value, grants: &Grants) -> Result<Call, Failure> {
        let content = input["content"].as_str().map(str::to_owned);
        let keeps_heap_open = ![&input["dump"], &input["pid"]].iter().all(|target| target.is_null());
        Ok(Call { arguments: (self.plan)(input, grants)?, input: content, keeps_heap_open })
    }

    /// Its description is that of its input's type.
    pub(crate) fn listing(&self) -> rmcp::model::Tool {
        let mut input = std::mem::take((self.input_schema)().ensure_object());
        let description = input.remove("description").and_then(|text| Some(text.as_str()?.replace('\n', " ")));
        input.remove("title");
        input.entry("properties").or_insert(json!({}));
        rmcp::model::Tool::new(self.name, description.unwrap_or_default(), input)
            .with_raw_output_schema(Arc::new(self.envelope()))
            .with_annotations(ToolAnnotations::new().read_only(self.only_reads))
    }

    /// The whole schema of a record would take more of a model's context than most answers do.
    fn envelope(&self) -> JsonObject {
        let state = json!({ "type": "string", "enum": ["clean", "observed", "not_evaluated", "error"] });
        rmcp::model::object(json!({
            "type": "object",
            "required": ["schema", "execution"],
            "properties": {
                "schema": { "type": "string", "const": self.schema },
                "execution": { "type": "object", "required": ["state"], "properties": { "state": state } },
            },
        }))
    }
}
