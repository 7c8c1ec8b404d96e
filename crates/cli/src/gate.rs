//! The gate's commands.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use firsthand_flags::gate::{Command, LeaseVerb};
use firsthand_gate::Host;
use firsthand_gate::commands::{self, Acquisition, Answered, Selection};
use firsthand_record::doctor::Examination;
use firsthand_record::gate::{Alive, Explanation, Findings, Found, Installation, Leasing, Log, Override, Part, Status};
use firsthand_record::history::{Changes, Undoing};
use firsthand_record::verify::{Acceptance, Verification};
use firsthand_record::{Collector, Failure, Record};

use crate::output::{Journalling, Output};
use crate::render::{Render, Style};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

pub(crate) fn answer<F: Findings>(output: Output, evaluate: impl FnOnce() -> Answered<F>) -> ExitCode
where
    Found<F>: Render,
{
    let outcome = output.attempt(evaluate);
    output.emit(Record::new(Collector::default(), outcome))
}

pub(crate) fn run(command: Command, output: Output) -> ExitCode {
    match command {
        Command::Init { hosts, mcp, skill, user, remove } => {
            let is_all = remove && !mcp && !skill;
            let chosen = [(Part::Hooks, !remove), (Part::Mcp, mcp), (Part::Skill, skill)];
            let parts: Vec<_> =
                chosen.into_iter().filter(|(_, is_chosen)| *is_chosen || is_all).map(|(part, _)| part).collect();
            answer(output, || {
                let hosts = named_hosts(&hosts)?;
                let hosts = match remove {
                    _ if !hosts.is_empty() => &hosts[..],
                    false => &commands::hosts_in_use(),
                    true => &Host::ALL,
                };
                match remove {
                    _ if user => commands::set_users_hooks(hosts, remove),
                    false => commands::init(hosts, &parts),
                    true => commands::uninstall(hosts, &parts),
                }
            })
        }
        Command::Explain { command, holder } => {
            answer(output.journalling(Journalling::Nothing), || commands::explain(&command, holder.name))
        }
        Command::Lease(LeaseVerb::List) => answer(output.journalling(Journalling::Nothing), commands::list),
        Command::Lease(LeaseVerb::Reset) => answer(output, commands::reset),
        Command::Lease(LeaseVerb::Acquire { patterns, holder, ttl, pid, shared }) => {
            answer(output, || commands::acquire(&patterns, holder.name, &Acquisition { ttl, pid, is_shared: shared }))
        }
        Command::Lease(LeaseVerb::Renew { choice, ttl }) => {
            answer(output, || commands::renew(&choice.patterns, choice.holder.name, ttl))
        }
        Command::Lease(LeaseVerb::Release(choice)) => {
            answer(output, || commands::release(&choice.patterns, choice.holder.name))
        }
        Command::Override { span } => answer(output, || commands::lift_protection(span)),
        Command::Alive { pid, on_host } => {
            answer(output.journalling(Journalling::Nothing), || commands::alive(pid, on_host.as_deref()))
        }
        Command::Verify(flags) => crate::verify::run(&flags, output),
        Command::Accept => answer(output, commands::accept),
        Command::Status { watch: false } => answer(output.journalling(Journalling::Nothing), commands::status),
        Command::Status { watch: true } => watch_status(output.journalling(Journalling::Nothing)),
        Command::History { path, last, holder, id, diff } => {
            let selection = Selection { path, last, holder, id, with_diff: diff };
            answer(output.journalling(Journalling::Nothing), || commands::history(&selection))
        }
        Command::Undo { id, paths, force } => answer(output, || commands::undo(id.as_deref(), &paths, force)),
        Command::Log { last, holder } => {
            answer(output.journalling(Journalling::Nothing), || commands::log(last, holder.as_deref()))
        }
    }
}

/// It ends when the status cannot be told, or nobody reads it any more.
fn watch_status(output: Output) -> ExitCode {
    let (mut screen, mut shown) = (io::stdout(), None);
    loop {
        let found = match output.attempt(commands::status) {
            Ok(found) => found,
            Err(failure) => return answer::<Status>(output, || Err(failure)),
        };
        if shown.replace(found.findings.clone()).as_ref() != Some(&found.findings) {
            let text = match screen.is_terminal() {
                _ if output.is_json() => serde_json::json!(Record::new(Collector::default(), Ok(found))).to_string(),
                true => CLEAR_SCREEN.to_owned() + &found.render(Style::for_stream(&screen)),
                false => found.render(Style::PLAIN),
            };
            if writeln!(screen, "{text}").is_err() {
                return ExitCode::SUCCESS;
            }
        }
        thread::sleep(WATCH_INTERVAL);
    }
}

fn named_hosts(names: &[String]) -> Result<Vec<Host>, Failure> {
    let unknown = |name, choices| Failure::usage(format!("there is no host called `{name}`")).with_hint(choices);
    names.iter().map(|name| name.parse().map_err(|choices: String| unknown(name, choices))).collect()
}

/// For a refused command line. None, unless the command is one of the gate's.
pub(crate) fn refuser(command: &str) -> Option<fn(Failure, Output) -> ExitCode> {
    fn refuse<F: Findings>(failure: Failure, output: Output) -> ExitCode
    where
        Found<F>: Render,
    {
        answer::<F>(output, || Err(failure))
    }
    Some(match command {
        "init" => refuse::<Installation>,
        "doctor" => refuse::<Examination>,
        "explain" => refuse::<Explanation>,
        "lease" => refuse::<Leasing>,
        "override" => refuse::<Override>,
        "alive" => refuse::<Alive>,
        "status" => refuse::<Status>,
        "verify" => refuse::<Verification>,
        "history" => refuse::<Changes>,
        "undo" => refuse::<Undoing>,
        "accept" => refuse::<Acceptance>,
        "log" => refuse::<Log>,
        _ => return None,
    })
}
