//! Who is running this command: a person, or an agent through its shell.

use std::env;

use crate::liveness::ancestors;
use crate::time::Moment;
use crate::{CallUnderWay, Conversation, ProcessMark, State, StoredConversation, digest};

pub const HOLDER_VARIABLE: &str = "FIRSTHAND_HOLDER";
/// Hosts that tell their shells which conversation they serve do it in one of these.
const CONVERSATION_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    /// The name that it goes by.
    pub name: String,
    /// The holder of the conversation that it is a part of.
    pub agent: Option<String>,
    pub host: Option<ProcessMark>,
    /// Whether the name is only the login, which any number of workers may share.
    pub is_anonymous: bool,
}

impl Caller {
    /// An agent cannot become another holder by naming it.
    pub fn identity(&self) -> &str {
        self.agent.as_deref().unwrap_or(&self.name)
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
        let login =
            || format!("user:{}", env::var("USER").or_else(|_| env::var("LOGNAME")).unwrap_or("unknown".to_owned()));
        let is_anonymous = named.is_none() && agent.is_none();
        let (agent, host) = agent.map(|found| (found.conversation.holder, found.conversation.process)).unzip();
        Caller { name: named.or(agent.clone()).unwrap_or_else(login), agent, host: host.flatten(), is_anonymous }
    }

    /// The hook noted the arguments of our call before the agent's shell made it.
    fn calling_agent(&self, may_guess: bool) -> Option<StoredConversation> {
        let arguments: Vec<_> = env::args_os().skip(1).map(|argument| digest(&[&argument.to_string_lossy()])).collect();
        let is_ours = |noted: &Vec<Option<u64>>| {
            noted.len() == arguments.len()
                && noted.iter().zip(&arguments).all(|(noted, ours)| noted.is_none_or(|noted| noted == *ours))
        };
        let mut busy: Vec<_> = self.conversations().filter(|stored| !stored.conversation.calls.is_empty()).collect();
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
            let mut fitting =
                (0..busy.len()).filter(|&at| is_above(&busy[at]) && has_call(&busy[at], &|call| call.is_unknown));
            fitting.next().filter(|_| may_guess && fitting.next().is_none())
        };
        let mut stored = busy.swap_remove(busy.iter().position(is_named).or(noted).or_else(guessed)?);
        stored.conversation.last_own_call = Some(Moment::now());
        let _ = self.keep(&mut stored);
        Some(stored)
    }
}
