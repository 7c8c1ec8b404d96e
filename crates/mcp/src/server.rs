//! The protocol's side of a call.

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use firsthand_record::{Classification, Collector, Failure, NoCommand, Record, Stage};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ErrorData, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::watch;

use crate::abridge::abridged;
use crate::call::{Call, Started};
use crate::open_heap::OpenHeap;
use crate::transport::Stdio;
use crate::{Grants, tools};

/// A client may give up on a call that it hears nothing of.
const HEARTBEAT: Duration = Duration::from_secs(5);
const INSTRUCTIONS: &str = "\
Each tool answers with a record. `execution.state` is `clean` if it looked and found nothing, `observed` if it found \
what was asked about, and `not_evaluated` or `error` if it did not look: never report those two as a pass. \
`verify` says what must pass before your work is done.";

struct Server {
    executable: PathBuf,
    grants: Grants,
    /// Closes once the client has gone.
    client: watch::Receiver<()>,
    /// A call takes it, so one that comes meanwhile opens a heap of its own.
    open_heap: Mutex<Option<OpenHeap>>,
}

/// Serves the current directory's workspace until the client goes away, and its calls have ended.
pub fn serve(executable: PathBuf, grants: Grants) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        let (presence, client) = watch::channel(());
        match (Server { executable, grants, client, open_heap: Mutex::default() }).serve(Stdio::open(presence)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::TransportError { .. }) => Ok(()),
            Err(_) => Err(io::Error::other("the client did not begin with a valid `initialize` request")),
        }
    })
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("firsthand", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::ALL.iter().map(tools::Tool::listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::ALL.iter().find(|tool| tool.name == request.name);
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {:.80}", request.name), None))?;
        let input = Value::Object(request.arguments.unwrap_or_default());
        let ticket = firsthand_workspace::server_ticket(tool.name, &input);
        let record = match tool.call(input, &self.grants) {
            Ok(call) => self.perform(call, &ticket, &context).await,
            Err(refusal) => Err(refusal),
        };
        let record = abridged(record.unwrap_or_else(|failure| unevaluated(failure, tool.schema)));
        let has_looked = record["execution"]["state"] == "clean" || record["execution"]["state"] == "observed";
        Ok(if has_looked { CallToolResult::structured(record) } else { CallToolResult::structured_error(record) }
            .into())
    }
}

impl Server {
    async fn perform(&self, call: Call, ticket: &str, context: &RequestContext<RoleServer>) -> Result<Value, Failure> {
        let broken = |error: io::Error| {
            Failure::error(Classification::Interrupted, Stage::Perform, format!("the call broke: {error}"))
                .with_hint("check its arguments, and that the machine has memory to spare")
        };
        let Started { mut lifeline, mut record } =
            call.start(&self.executable, ticket, &self.open_heap).map_err(broken)?;
        let (mut waited, mut client) = (Duration::ZERO, self.client.clone());
        loop {
            tokio::select! {
                ended = &mut record => {
                    let (record, process) = ended.map_err(io::Error::other).flatten().map_err(broken)?;
                    if let Some((input, process)) = lifeline.zip(process) {
                        *self.open_heap.lock().unwrap_or_else(PoisonError::into_inner) = Some(OpenHeap { input, process });
                    }
                    return Ok(record);
                }
                () = context.ct.cancelled(), if lifeline.is_some() => lifeline = None,
                _ = client.changed(), if lifeline.is_some() => lifeline = None,
                () = tokio::time::sleep(HEARTBEAT) => {
                    waited += HEARTBEAT;
                    if let Some(token) = context.meta.get_progress_token().filter(|_| !context.ct.is_cancelled()) {
                        let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, waited.as_secs_f64())).await;
                    }
                }
            }
        }
    }
}

fn unevaluated(failure: Failure, schema: &str) -> Value {
    let mut record = serde_json::json!(Record::<NoCommand>::new(Collector::default(), Err(failure)));
    record["schema"] = schema.into();
    record
}
