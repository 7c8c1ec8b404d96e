//! One event in, one answer out. Whatever goes wrong, it exits 0: some hosts take any other code for a denial.

mod after;
mod before;
mod claims;
mod done;
#[cfg(fuzzing)]
pub mod fuzzing;
mod subagents;
mod watching;

use std::env;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::time::Duration;

use firsthand_flags::hook::Flags;
use firsthand_record::Failure;
use firsthand_record::gate::{self, Decision, Rule, Ruling};
use firsthand_sys::paths;
use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{
    Conversation, LeaseTable, State, StoredConversation, Workspace, Writer, digest, holder_from_environment,
};

pub(crate) use self::before::{rulings_elsewhere, setting};
use crate::admission::is_denied;
use crate::hosts::{Answer, Event, Host, Phase};

const HOOK_USAGE: &str = "firsthand hook pre|post|prompt|stop|end [--host claude|codex|gemini|cursor|copilot]";
const MAX_EVENT_BYTES: u64 = 256 << 20;
/// A host tells its hooks where the conversation began in one of these.
const PROJECT_VARIABLES: [&str; 2] = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"];
const MAX_LAST_EVENTS: usize = 32;
const MAX_UNDELIVERED: usize = 8;
/// After this, the call is judged by what can be read without the lock.
const PATIENCE: Duration = Duration::from_secs(2);
pub(crate) const LONG_SILENCE: Span = Span::minutes(15);

/// Answers the event on standard input. `arguments` follow the word `hook`. Returns the exit code.
pub fn serve_hook(arguments: impl Iterator<Item = OsString>) -> u8 {
    let flags = match Flags::of(arguments) {
        Err(help) if !help.use_stderr() => return help.print().is_err().into(),
        parsed => parsed.ok().filter(|flags| !flags.no_record.is_asked_for_one()),
    };
    let Some((host, phase)) = flags.as_ref().and_then(host_and_phase) else {
        let _ = writeln!(io::stderr(), "error: the hook was started wrongly\nhint: it takes {HOOK_USAGE}");
        // With 2, a host would block the call.
        return 1;
    };
    firsthand_sys::survive_file_size_limit();
    let mut bytes = Vec::with_capacity(8192);
    let _ = io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut bytes);
    if bytes.len() as u64 == MAX_EVENT_BYTES {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
    }
    if let Some(answer) = guarded(|| respond(host, phase, &String::from_utf8_lossy(&bytes))).flatten() {
        let _ = io::stdout().write_all(format!("{answer}\n").as_bytes());
    }
    0
}

fn host_and_phase(flags: &Flags) -> Option<(Host, Phase)> {
    Some((flags.host.parse().ok()?, Phase::ALL.into_iter().find(|phase| phase.name() == flags.phase)?))
}

/// None if it panics.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

/// An event, with who sent it and from where.
struct Occasion<'a> {
    host: Host,
    /// The host that this hook was set for.
    dialect: Host,
    event: Event<'a>,
    /// The host's id for the conversation. A subagent is a part of its parent's.
    conversation: String,
    /// Its holder is empty if the event does not say.
    writer: Writer,
    folder: PathBuf,
}

/// The state of one workspace, for the length of one event.
struct Visit<'a> {
    workspace: &'a Workspace,
    state: State,
    table: Result<LeaseTable, Failure>,
    has_changed_table: bool,
    stored: StoredConversation,
    now: Moment,
}

fn respond(dialect: Host, phase: Phase, text: &str) -> Option<serde_json::Value> {
    let event = Event::parse(text, phase)?;
    let given = event.folder.as_deref().unwrap_or(".");
    let given = std::path::absolute(paths::from_bash(given).unwrap_or(Path::new(given).into())).ok()?;
    let (folder, conversation) =
        (paths::real(&given).unwrap_or(given), event.conversation.as_deref().unwrap_or_default().to_owned());
    // Cursor drops a warning before a call, even from a hook that was set for Claude.
    let host = match dialect {
        _ if event.is_from_cursor => Host::Cursor,
        // Copilot runs Claude's hooks too, and after a call reads only its own shape of answer.
        Host::Claude if env::var_os("COPILOT_PROJECT_DIR").is_some() => Host::Copilot,
        _ => dialect,
    };
    let mut occasion =
        Occasion { host, dialect, writer: Writer::of(&holder_of(&conversation)), conversation, folder, event };
    let workspace = Workspace::find(&occasion.folder);
    subagents::identify(&mut occasion, workspace.as_ref());
    if host == Host::Copilot
        && dialect == Host::Claude
        && workspace.as_ref().is_some_and(|own| is_repeated(&occasion, text, own))
    {
        return None;
    }
    let answer = match occasion.event.phase {
        Phase::Pre => before::call(&occasion, workspace.as_ref()),
        Phase::Post => after::call(&occasion, workspace),
        Phase::Prompt if occasion.event.subagent.is_some() => None,
        _ => after::turn(&occasion, workspace),
    };
    host.shape(occasion.event.phase, occasion.event.is_failure_event, answer?)
}

/// Copilot runs the hooks of both of Claude's settings files. Each event has its time in it, so equal ones are one.
fn is_repeated(occasion: &Occasion, text: &str, workspace: &Workspace) -> bool {
    let (state, event) = (workspace.lock_state(PATIENCE), digest(&[text]));
    let mut stored = state.conversation(&occasion.conversation, &occasion.writer.holder);
    let known = &mut stored.conversation.last_events;
    let is_repeated = text.contains("\"timestamp\"") && known.contains(&event);
    known.drain(..known.len().saturating_sub(MAX_LAST_EVENTS - 1));
    known.push(event);
    let _ = state.keep(&mut stored);
    is_repeated
}

fn holder_of(conversation: &str) -> String {
    holder_from_environment().unwrap_or_else(|| conversation.to_owned())
}

fn spoken<'a>(messages: impl Iterator<Item = &'a String>) -> Option<String> {
    Some(messages.map(|message| format!("firsthand: {message}")).collect::<Vec<_>>().join("\n"))
        .filter(|text| !text.is_empty())
}

fn denial(rulings: &[Ruling]) -> Option<Answer> {
    let with =
        |decision| rulings.iter().filter(move |ruling| ruling.decision == decision).map(|ruling| &ruling.message);
    spoken(with(Decision::Deny).chain(with(Decision::Warn))).filter(|_| is_denied(rulings)).map(Answer::Deny)
}

impl<'a> Visit<'a> {
    fn begin(occasion: &Occasion, workspace: &'a Workspace) -> Self {
        let state = workspace.lock_state(PATIENCE);
        let stored = state.conversation(&occasion.conversation, &occasion.writer.holder);
        Self { workspace, table: state.lease_table(), has_changed_table: false, stored, now: Moment::now(), state }
    }

    fn conversation(&mut self) -> &mut Conversation {
        &mut self.stored.conversation
    }

    /// A sign of life, which renews the holder's leases.
    fn note_call(&mut self, occasion: &Occasion) {
        let (conversation, now) = (&mut self.stored.conversation, self.now);
        conversation.host = occasion.host.name().to_owned();
        subagents::remember(conversation, &occasion.writer.subagent);
        conversation.find_host();
        if !conversation.is_in_turn || now.since(conversation.last_call) > LONG_SILENCE {
            conversation.busy_since = now;
        }
        (conversation.last_call, conversation.is_in_turn) = (now, true);
        if let Ok(LeaseTable { leases, .. }) = &mut self.table {
            self.has_changed_table |=
                leases.renew_on_call(&occasion.writer, conversation.key(), conversation.process, now);
        }
    }

    /// Stores the leases, if they have changed.
    fn save_table(&mut self) -> Result<(), Failure> {
        match &mut self.table {
            Ok(table) if std::mem::take(&mut self.has_changed_table) => {
                let conversation = &self.stored.conversation;
                if let Some(call) = conversation.calls.iter().rfind(|call| call.is_unknown) {
                    table.leases.keep_claims_during_call(conversation.key(), call.started);
                }
                self.state.save(table, false)
            }
            _ => Ok(()),
        }
    }

    /// Journals the rulings, stores what changed, and says as much as the host can take now.
    fn end(mut self, occasion: &Occasion, mut rulings: Vec<Ruling>) -> Option<Answer> {
        let Occasion { host, event, writer: Writer { holder, .. }, .. } = occasion;
        if is_denied(&rulings) {
            // News of lost work is told once, so it goes with the denial. Other warnings were about this call.
            let is_news = |ruling: &Ruling| matches!(ruling.rule, Rule::DiscardedWork | Rule::OwnWorkChanged);
            rulings.retain(|ruling| ruling.decision != Decision::Warn || is_news(ruling));
        }
        let _ = self.save_table();
        for ruling in rulings.iter().cloned() {
            let (holder, host, tool) =
                (holder.clone(), host.name().to_owned(), event.tool.name.chars().take(200).collect());
            let _ = self.state.journal(gate::Event::Ruled { holder, host, tool, ruling }, self.now);
        }
        let warnings = rulings.iter().filter(|ruling| ruling.decision == Decision::Warn).map(|ruling| &ruling.message);
        let is_loss = rulings.iter().any(|ruling| matches!(ruling.rule, Rule::DiscardedWork | Rule::NotKept));
        let waiting = &mut self.stored.conversation.undelivered;
        let answer = denial(&rulings).or_else(|| {
            if event.phase == Phase::Stop {
                return spoken(warnings).map(Answer::Remark);
            }
            waiting.extend(warnings.filter(|warning| !waiting.contains(warning)).cloned().collect::<Vec<_>>());
            waiting.drain(..waiting.len().saturating_sub(MAX_UNDELIVERED));
            host.can_warn(event.phase, event.is_failure_event)
                .then(|| spoken(std::mem::take(waiting).iter()))
                .flatten()
                .map(if is_loss { Answer::Alarm } else { Answer::Warn })
        });
        let _ = self.state.keep(&mut self.stored);
        if self.stored.is_new() || !matches!(event.phase, Phase::Pre | Phase::Post) {
            self.workspace.back_up_state();
        }
        answer
    }
}

/// The variables that a command's footprint may rest on. Others could put a secret into a message.
fn known_variables() -> Vec<(String, String)> {
    // Git Bash makes these its own way. Its `PATH` is not ours, and so is left unknown.
    let value = |name: &str| match name {
        "HOME" => Some(
            paths::in_bash(env::var_os(name).or_else(|| Some(paths::home()?.into()))?.into_string().ok()?).into_owned(),
        ),
        "PATH" if cfg!(windows) => None,
        _ => env::var(name).ok(),
    };
    let names = ["HOME", "TMPDIR", "PATH"].into_iter().chain(PROJECT_VARIABLES);
    names.filter_map(|name| Some((name.to_owned(), value(name)?))).collect()
}
