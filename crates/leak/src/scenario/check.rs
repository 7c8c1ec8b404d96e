//! Reading a scenario, and refusing whatever could not be played.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_sys::paths;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_saphyr::Spanned;

use super::file::{Argv, File, Keys, MAX_ROUNDS};
use super::steps::Context;
use super::{Ignore, PORT, Scenario, Subject, Suspect, USUAL_BUDGET, USUAL_ITERATIONS};

const MAX_BYTES: u64 = 1 << 20;
const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TIMEOUT: f64 = 86_400.0;
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b':').remove(b'.').remove(b'-');

/// A line, and what is wrong there.
pub(super) type Mistake = (Option<u64>, String);

pub(super) fn mistake<T>(at: &Spanned<T>, what: impl Into<String>) -> Mistake {
    (Some(at.referenced.line()), what.into())
}

impl Scenario {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let checked = text_of(path).map_err(|cause| (None, cause)).and_then(|text| parse(&text, path));
        checked.map_err(|(line, what)| {
            let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
            refusal(format!("{}{line}: {what}", path.display()))
                .with_hint("`firsthand leak --example` prints a scenario to compare with")
        })
    }

    /// A round asks for each address from a program that is started in the working directory. A path stands for
    /// that path on the port where the program listens.
    pub fn of_requests(addresses: &[String], program: &[String]) -> Result<Self, Failure> {
        let step = |address: &String| {
            let host = if address.starts_with('/') { format!("http://localhost:{PORT}") } else { String::new() };
            serde_json::json!({ "action": "http", "url": host + address })
        };
        let (name, steps) = (format!("GET {}", addresses.join(" ")), Vec::from_iter(addresses.iter().map(step)));
        // The name leaves out the query, which may have a secret.
        let file = serde_json::json!({ "name": name.split('?').next(), "app": program, "steps": steps });
        parse(&file.to_string(), Path::new("")).map_err(|(_, what)| {
            refusal(format!("--get: {what}")).with_hint("give a path such as /work, or a whole address")
        })
    }
}

fn refusal(detail: String) -> Failure {
    Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), detail)
}

fn parse(text: &str, path: &Path) -> Result<Scenario, Mistake> {
    let file = serde_saphyr::from_str(text).map_err(|error| {
        let (text, line) = (error.without_snippet().to_string(), error.location().map(|at| at.line()));
        (line, in_plain_words(text.rsplit_once(" at line ").map_or(&*text, |(what, _)| what)).to_owned())
    })?;
    check(file, path)
}

fn in_plain_words(parser_message: &str) -> &str {
    match parser_message {
        "invalid u32" | "invalid u16" => "expected a whole number, without quotes or a sign, that is not too large",
        "invalid floating point" => "expected a number, without quotes or a unit",
        "expected mapping start" => "expected keys, as in `{ key: value }`, with a plain space after each colon",
        "expected sequence start" => "expected a list",
        "expected string scalar" => "expected text; put what has braces or brackets in quotes",
        other if other.contains("may not precede any of") => "put a value that has braces, such as {port}, in quotes",
        other if other.contains("DuplicateKeyPolicy") => other.split(", set ").next().unwrap_or(other),
        other => other,
    }
}

fn text_of(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    match (read.map_err(|error| format!("cannot read it: {error}"))? as u64, &bytes[..]) {
        (length, _) if length > MAX_BYTES => Err("a scenario is limited to 1 MiB".to_owned()),
        (_, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => Err("it is UTF-16 text; save it as UTF-8".to_owned()),
        _ if bytes.trim_ascii().is_empty() => Err("it is empty".to_owned()),
        _ => String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text; save it as that".to_owned()),
    }
}

fn check(file: File, path: &Path) -> Result<Scenario, Mistake> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folder = paths::real(folder).map_err(|error| (None, format!("cannot open its folder: {error}")))?;
    let only_one = "give only one of `app`, `pid` and `url`; a page's own program is its `server`";
    let subject = match (&file.app, &file.pid, &file.url) {
        (Some(_), None, None) => Subject::App,
        (None, Some(pid), None) => Subject::Process(pid.value),
        (None, None, Some(url)) => Subject::Page(page(url, &folder)?),
        (None, None, None) => return Err((None, "it needs one of `app`, `pid` and `url`".to_owned())),
        (_, Some(pid), _) => return Err(mistake(pid, only_one)),
        (.., Some(url)) => return Err(mistake(url, only_one)),
    };
    if let Some(server) = file.server.as_ref().filter(|_| file.url.is_none()) {
        return Err(mistake(server, "`server` goes with `url`"));
    }
    let program = file.app.or(file.server).map(|argv| command(argv, &folder)).transpose()?;
    let context = Context {
        has_program: program.is_some(),
        has_port: program.is_some() || file.pid.is_some(),
        has_controls: file.url.is_some() || file.webdriver.is_some(),
        has_page: file.url.is_some(),
        folder,
    };
    file.url.iter().try_for_each(|url| context.port_in(url, &url.value))?;
    if file.steps.value.is_empty() {
        return Err(mistake(&file.steps, "`steps` is empty, so nothing would be tested"));
    }

    let rounds = |least| move |rounds| (least..=MAX_ROUNDS).contains(&rounds);
    let is_timeout = |seconds| seconds > 0.0 && seconds <= MAX_TIMEOUT;
    let seconds = |given, key| {
        let seconds = number(given, is_timeout, format!("`{key}` is in seconds, up to {MAX_TIMEOUT}"))?;
        Ok::<_, Mistake>(seconds.map(Duration::from_secs_f64))
    };
    let iterations = number(file.iterations, rounds(1), format!("`iterations` is from 1 to {MAX_ROUNDS}"))?;
    let iterations = iterations.or(file.pid.is_some().then_some(USUAL_ITERATIONS));
    if let Some(budget) = file.budget.as_ref().filter(|_| iterations.is_some()) {
        return Err(mistake(budget, "`budget` does not go with `iterations` or `pid`, which bound the rounds"));
    }
    let step = |keys: Spanned<Keys>| Ok((keys.referenced.line(), context.step(keys)?));
    Ok(Scenario {
        name: file.name.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned()),
        subject,
        program,
        env: file.env.unwrap_or_default(),
        ready: file.ready.map(|ready| context.ready(ready)).transpose()?,
        webdriver: file.webdriver.map(|url| context.address(&url, &url.value)).transpose()?,
        capabilities: file.capabilities,
        warmup: number(file.warmup, rounds(0), format!("`warmup` is from 0 to {MAX_ROUNDS}"))?.unwrap_or(1),
        iterations,
        budget: seconds(file.budget, "budget")?.unwrap_or(USUAL_BUDGET),
        threshold: number(file.threshold, |kept| (0.0..f64::INFINITY).contains(&kept), "`threshold` is 0 or more")?,
        timeout: seconds(file.timeout, "timeout")?.unwrap_or(USUAL_TIMEOUT),
        setup: file.setup.into_iter().flatten().map(step).collect::<Result<_, Mistake>>()?,
        steps: file.steps.value.into_iter().map(step).collect::<Result<_, Mistake>>()?,
        suspects: file.suspects.into_iter().flatten().map(suspect).collect::<Result<_, _>>()?,
        ignore: file.ignore.into_iter().flatten().map(ignore).collect::<Result<_, _>>()?,
        folder: context.folder,
    })
}

fn number<T: Copy>(
    given: Option<Spanned<T>>,
    is_valid: impl Fn(T) -> bool,
    rule: impl Into<String>,
) -> Result<Option<T>, Mistake> {
    given.map(|given| is_valid(given.value).then_some(given.value).ok_or_else(|| mistake(&given, rule))).transpose()
}

fn ignore(entry: Spanned<Ignore>) -> Result<Ignore, Mistake> {
    match [&entry.value.holder, &entry.value.reason].iter().any(|text| text.trim().is_empty()) {
        true => Err(mistake(&entry, "an entry of `ignore` needs a `holder` and a `reason`")),
        false => Ok(entry.value),
    }
}

fn suspect(suspect: Spanned<Suspect>) -> Result<Suspect, Mistake> {
    match &suspect.value {
        Suspect { type_name, rule, .. } if type_name.trim().is_empty() || rule.trim().is_empty() => {
            Err(mistake(&suspect, "a suspect needs a `type` and a `rule`"))
        }
        Suspect { location: None, line: Some(_), .. } => Err(mistake(&suspect, "`line` needs a `location`")),
        _ => Ok(suspect.value),
    }
}

fn page(url: &Spanned<String>, folder: &Path) -> Result<String, Mistake> {
    if url.value.contains("://") {
        return Ok(url.value.clone());
    }
    let (path, rest) = url.value.split_at(url.value.find(['?', '#']).unwrap_or(url.value.len()));
    let file = Some(folder.join(path)).filter(|file| file.is_file());
    let file = file.ok_or_else(|| mistake(url, "`url` is neither an address, such as http://..., nor a file"))?;
    let file = file.as_os_str().as_encoded_bytes().split(|&byte| std::path::is_separator(byte.into()));
    let names: Vec<_> = file.map(|name| percent_encode(name, ESCAPED_IN_PATHS).to_string()).collect();
    // A drive's letter comes after the third slash.
    Ok(format!("file://{}{}{rest}", if names[0].is_empty() { "" } else { "/" }, names.join("/")))
}

pub(super) fn command(argv: Spanned<Argv>, folder: &Path) -> Result<Vec<String>, Mistake> {
    let words = match &argv.value {
        Argv::Path(path) if folder.join(path).is_file() => vec![Path::new(".").join(path).display().to_string()],
        Argv::Path(path) if path.contains(' ') => {
            return Err(mistake(&argv, "there is no such file; write a command as a list, such as [node, app.js]"));
        }
        Argv::Path(path) => vec![path.clone()],
        Argv::List(words) => words.clone(),
    };
    let has_program = words.first().is_some_and(|program| !program.is_empty());
    has_program.then_some(words).ok_or_else(|| mistake(&argv, "the command is empty"))
}
