//! The programs that act on other systems, and which of their arguments could say what they act on.

use super::Options;
use crate::{RemoteCall, is_known};

const PROGRAMS: [&str; 17] = [
    "gh", "glab", "curl", "http", "kubectl", "helm", "aws", "gcloud", "az", "doctl", "flyctl", "heroku", "vercel",
    "stripe", "jira", "acli", "linear",
];
/// A subcommand that starts with one of these changes something that exists already.
const CHANGING_VERBS: &str = "annotate approve archive assign attach cancel close comment delete deregister destroy detach \
    disable drain edit lock merge modify move note patch ready reboot refund refunds remove reopen rerun restart retry review \
    revoke rm rollback scale stop terminate transfer transition uninstall update";
const READING_VERBS: &str = "checks describe diff get list logs ls search show status view watch";
/// The values of these are text, credentials or settings. Any other option is taken to have no value.
const PLAIN_OPTIONS: &str = "-b --body -F --body-file -t --title --subject -m --message -c --comment -r --reason -R --repo \
    -H --header -d --data --data-raw --data-binary --json -f --field --raw-field --form -u --user -o --output -w -A -T \
    -q --jq -l --label --add-label --remove-label --milestone -n --namespace --context --region --zone --profile --project \
    --timeout --replicas --grace-period --max-time --retry --connect-timeout --amount --limit -L";
const METHOD: &str = "-X --request --method";
const MAX_SUBCOMMANDS: usize = 4;

/// Whether a command's text has the name of such a program. It spares parsing the command again.
pub fn may_call_remote(command: &str) -> bool {
    command.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| PROGRAMS.contains(&word))
}

pub(super) fn call(program: &str, arguments: &[String]) -> Option<RemoteCall> {
    PROGRAMS.contains(&program).then_some(())?;
    let names_id = |word: &&String| ["-id", "-ids", "-number"].iter().any(|end| word.ends_with(end));
    let id_options: Vec<_> = arguments.iter().filter(|word| word.starts_with("--")).filter(names_id).cloned().collect();
    // For curl, `-L` and `-f` are switches.
    let plain = PLAIN_OPTIONS.split_ascii_whitespace().filter(|name| program != "curl" || !["-L", "-f"].contains(name));
    let taking_values: Vec<_> = plain.chain([METHOD]).chain(id_options.iter().map(String::as_str)).collect();
    let options = Options::parse(arguments, &taking_values.join(" "), None);
    let mut call = if ["curl", "http"].contains(&program) || options.operands.first()? == "api" {
        request(program, &options)?
    } else {
        subcommand(program, &options.operands)?
    };
    for option in &id_options {
        call.arguments.extend(options.values(option).map(|value| (Some(option.clone()), value.to_owned())));
    }
    call.arguments.retain(|(_, value)| is_known(value));
    Some(call)
}

fn subcommand(program: &str, operands: &[String]) -> Option<RemoteCall> {
    let is_in =
        |verbs: &str, word: &str| verbs.split_ascii_whitespace().any(|verb| word.split('-').next() == Some(verb));
    let is_verb = |word: &String| is_in(CHANGING_VERBS, word) || is_in(READING_VERBS, word);
    let verb = operands.iter().take(MAX_SUBCOMMANDS).position(is_verb)?;
    // An operand may be an address or `kind/name`, whose last part is the id.
    let last_part = |operand: &String| (None, operand.rsplit(['/', '#']).next().unwrap_or_default().to_owned());
    let words =
        operands[..=verb].iter().filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'));
    Some(RemoteCall {
        name: words.fold(program.to_owned(), |name, word| format!("{name} {word}")),
        is_change: is_in(CHANGING_VERBS, &operands[verb]),
        arguments: operands[verb + 1..].iter().map(last_part).collect(),
    })
}

/// An HTTP request, whose ids are parts of its path.
fn request(program: &str, options: &Options) -> Option<RemoteCall> {
    let is_method = |word: &&String| word.bytes().all(|byte| byte.is_ascii_uppercase());
    let method = options.value(METHOD).or(options.operands.first().filter(is_method).map(String::as_str));
    let has_body = options.has("-d --data --data-raw --data-binary --json -F --form --field --raw-field -T")
        || (program != "curl" && options.has("-f"));
    let address = options.operands.iter().find(|operand| operand.contains('/'))?.split(['?', '#']).next()?;
    let is_client = ["curl", "http"].contains(&program);
    let (server, path) = match address.split_once("://") {
        None if !is_client => ("", address),
        split => split.map_or(address, |(_, rest)| rest).split_once('/')?,
    };
    // An agent makes up ids to try its own server with.
    let is_local = ["localhost", "127.", "0.0.0.0", "[::1]"].iter().any(|local| server.starts_with(local));
    // In GitHub's paths, the owner and the repository follow `repos`, and are names.
    let parts = path.trim_start_matches('/').split('/');
    let parts = parts.skip(if path.trim_start_matches('/').starts_with("repos/") { 3 } else { 0 });
    (!is_local && is_known(server)).then(|| RemoteCall {
        name: if is_client { program.to_owned() } else { format!("{program} api") },
        is_change: method.map_or(has_body, |method| !["GET", "HEAD"].contains(&&*method.to_ascii_uppercase())),
        arguments: parts.map(|part| (None, part.to_owned())).collect(),
    })
}
