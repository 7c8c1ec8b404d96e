//! Who is running this command: a person, or an agent through its shell or the MCP server.

use std::env;

use crate::liveness::ancestors;
use crate::time::Moment;
use crate::{CallUnderWay, Conversation, ProcessMark, State, StoredConversation, Writer, digest};

pub const HOLDER_VARIABLE: &str = "FIRSTHAND_HOLDER";
/// Hosts that tell their shells which conversation they serve do it in one of these.
const CONVERSATION_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"];

/// Begins the first argument of a call that `firsthand mcp` makes.
pub const SERVER_FLAG: &str = "--for-server=";

/// That argument. The hook sees the tool's call before the server does, and notes the same one.
pub fn server_ticket(tool: &str, input: &serde_json::Value) -> String {
    let subject = ["patterns", "path", "target"].map(|key| input[key].to_string()).concat();
    format!("{SERVER_FLAG}{:x}", digest(&[tool, &subject]))
}

fn is_for_server() -> bool {
    env::args_os().nth(1).is_some_and(|first| first.as_encoded_bytes().starts_with(SERVER_FLAG.as_bytes()))
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    /// The name that it goes by.
    pub name: String,
    /// The holder of the conversation that it is a part of.
    pub agent: Option<String>,
    /// The subagent of that conversation, if it is one.
    pub subagent: String,
    pub host: Option<ProcessMark>,
    /// Whether the name is only the login, which any number of workers may share.
    pub is_anonymous: bool,
}

impl Caller {
    /// An agent cannot become another holder by naming it.
    pub fn identity(&self) -> &str {
        self.agent.as_deref().unwrap_or(&self.name)
    }

    pub fn writer(&self) -> Writer {
        Writer { holder: self.identity().to_owned(), subagent: self.subagent.clone() }
    }
}

pub fn holder_from_environment() -> Option<String> {
    env::var(HOLDER_VARIABLE).ok().filter(|holder| !holder.is_empty())
}

impl State {
    /// `named` is the holder that the command line gives.
    pub fn caller(&self, named: Option<String>) -> Caller {
        let named = named.or_else(holder_from_environment);
        let agent = self.calling_agent(named.is_none());
        let login = || format!("user:{}", firsthand_sys::login_name().unwrap_or("unknown".to_owned()));
        let is_anonymous = named.is_none() && agent.is_none();
        if let Some(server) = ancestors().next().filter(|_| is_anonymous && is_for_server()) {
            // A host without our hooks has a server for each agent.
            let host = Some(ProcessMark::of(server));
            return Caller {
                name: format!("mcp:{server}"),
                agent: None,
                subagent: String::new(),
                host,
                is_anonymous: false,
            };
        }
        let (conversation, subagent) = agent.unzip();
        let (agent, host) = conversation.map(|found| (found.holder, found.process)).unzip();
        Caller {
            name: named.or(agent.clone()).unwrap_or_else(login),
            agent,
            subagent: subagent.unwrap_or_default(),
            host: host.flatten(),
            is_anonymous,
        }
    }

    /// The hook noted the arguments of our call before the agent's shell made it. Also returns the subagent.
    fn calling_agent(&self, may_guess: bool) -> Option<(Conversation, String)> {
        let is_for_server = is_for_server();
        let arguments = env::args_os().skip(1).take(if is_for_server { 1 } else { usize::MAX });
        let arguments: Vec<_> = arguments.map(|argument| digest(&[&argument.to_string_lossy()])).collect();
        let is_ours = |noted: &Vec<Option<u64>>| {
            noted.len() == arguments.len()
                && noted.iter().zip(&arguments).all(|(noted, ours)| noted.is_none_or(|noted| noted == *ours))
        };
        let is_busy =
            |Conversation { calls, is_in_turn, .. }: &Conversation| !calls.is_empty() || (is_for_server && *is_in_turn);
        let mut busy: Vec<_> = self.conversations().filter(|stored| is_busy(&stored.conversation)).collect();
        let (named_ids, ancestors): (_, Vec<_>) =
            (CONVERSATION_VARIABLES.map(env::var), ancestors().take(if busy.is_empty() { 0 } else { 32 }).collect());
        let has_call = |stored: &StoredConversation, fits: &dyn Fn(&CallUnderWay) -> bool| {
            stored.conversation.calls.iter().any(fits)
        };
        let is_named = |stored: &StoredConversation| named_ids.iter().flatten().any(|id| *id == stored.conversation.id);
        let is_above =
            |stored: &StoredConversation| stored.conversation.process.is_some_and(|host| ancestors.contains(&host.pid));
        let has_noted = |stored: &StoredConversation| has_call(stored, &|call| call.own_calls.iter().any(is_ours));
        // Of agents that make one call at once, each process takes the one that has waited longest.
        // A call that the user turned down stays noted until the turn ends, so a newer one comes first.
        busy.sort_by_key(|stored| {
            let Conversation { last_own_call, last_call, .. } = stored.conversation;
            (!is_above(stored), last_own_call.filter(|&time| time >= last_call), std::cmp::Reverse(last_call))
        });
        let noted = busy.iter().position(has_noted);
        // A script may make the call unseen. Then only one conversation may fit.
        let guessed = || {
            let mut fitting = (0..busy.len())
                .filter(|&at| is_above(&busy[at]) && (is_for_server || has_call(&busy[at], &|call| call.is_unknown)));
            fitting.next().filter(|_| may_guess && fitting.next().is_none())
        };
        // A server outlives the conversation that its environment names.
        let named = busy.iter().position(is_named).filter(|_| !is_for_server || noted.is_none());
        let mut stored = busy.swap_remove(named.or(noted).or_else(guessed)?);
        stored.conversation.last_own_call = Some(Moment::now());
        let _ = self.keep(&mut stored);
        let call = stored.conversation.calls.iter().rfind(|call| call.own_calls.iter().any(is_ours));
        let subagent = call.map(|call| call.subagent.clone()).unwrap_or_default();
        Some((stored.conversation, subagent))
    }
}
