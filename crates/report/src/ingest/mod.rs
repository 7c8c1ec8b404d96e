//! One input, recognised by its content, with every result in it counted.

mod harness;
mod records;
mod sarif;
pub(crate) mod text;
mod verification;

use std::io::Read;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use firsthand_record::report::{Check, Finding, Input, InputState, Particulars, Severity, Tally};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::taxonomy::{RETENTION, UNMAPPED};
use crate::{Root, Taxonomy, fingerprint, paths};

const MAX_MESSAGE_BYTES: usize = 2000;
const FORMATS: &str = "give a SARIF 2.1.0 or 1.0.0 log, a firsthand record or a leak-harness result";
const MISSING: &str = "check the path, and that the tool which writes it has run";
const RUN_AGAIN: &str = "fix what stopped the tool, and run it again";

/// How paths and rules are made comparable.
#[derive(Debug)]
pub struct Context {
    pub root: Root,
    pub taxonomy: Taxonomy,
}

/// What one input has, and how far that can be trusted.
#[derive(Debug)]
pub struct Reading {
    pub(crate) input: Input,
    pub(crate) findings: Vec<Finding>,
}

impl Reading {
    pub fn of_files(paths: &[PathBuf], context: &Context) -> Vec<Self> {
        paths.iter().map(|path| Self::of_one_among(path, paths, context)).collect()
    }

    pub fn of_file(path: &Path, context: &Context) -> Self {
        Self::of_one_among(path, &[path.to_owned()], context)
    }

    fn of_one_among(path: &Path, inputs: &[PathBuf], context: &Context) -> Self {
        // `leak` names files from where it ran, which its record does not say.
        let here = path::absolute(".").into_iter();
        let beside = path::absolute(path).ok().and_then(|file| Some(file.parent()?.to_owned()));
        let folders = context.root.folder().map(PathBuf::from).into_iter().chain(here).chain(beside).collect();
        let mut reading = Self::of_text(&path.to_string_lossy(), text::json_file(path), folders, inputs, context);
        if reading.input.state.is_gap() && reading.input.format.is_none() && !path.exists() {
            reading.input.hint = Some(MISSING.to_owned());
        }
        reading
    }

    pub fn of(name: &str, bytes: impl Read, context: &Context) -> Self {
        Self::of_text(name, text::json_object(bytes, 0), Vec::new(), &[], context)
    }

    fn of_text(
        name: &str,
        text: Result<String, String>,
        folders: Vec<PathBuf>,
        inputs: &[PathBuf],
        context: &Context,
    ) -> Self {
        let input = Input {
            path: name.to_owned(),
            state: InputState::Clean,
            format: None,
            tools: Vec::new(),
            detail: None,
            hint: None,
            tally: Tally::default(),
            notes: Vec::new(),
        };
        let mut ledger =
            Ledger { context, folders, inputs, name: context.root.relative(name).into(), input, findings: Vec::new() };
        if let Err(why) = text.and_then(|text| recognise(text, &mut ledger)) {
            let hint = if ledger.input.format.is_some() { "run the tool that wrote it again" } else { FORMATS };
            ledger.gap(InputState::NotEvaluated, &why, hint);
        }
        ledger.close()
    }
}

/// The keys that tell the formats apart.
#[derive(Deserialize)]
struct Marks {
    schema: Option<Value>,
    version: Option<Value>,
    runs: Option<IgnoredAny>,
    execution: Option<IgnoredAny>,
    findings: Option<IgnoredAny>,
}

fn recognise(text: String, ledger: &mut Ledger) -> Result<(), String> {
    // Only SARIF is ever huge, so it is tried first and parsed once.
    let refusal = match sarif::Log::parse(&text) {
        Ok(log) if log.is_supported() => {
            drop(text);
            sarif::read(log, ledger);
            return Ok(());
        }
        parsed => parsed.err(),
    };
    let marks: Marks = serde_json::from_str(&text).map_err(|error| text::explain(&error))?;
    let [schema, version] = [&marks.schema, &marks.version].map(|mark| mark.as_ref().and_then(Value::as_str));
    match (schema, version, refusal) {
        (Some(schema), ..) if records::is_ours(schema) => records::read(schema, &text, ledger),
        (_, Some(version), Some(error)) if sarif::VERSIONS.contains(&version) => {
            ledger.input.format = Some(format!("SARIF {version}"));
            Err(text::explain(&error))
        }
        (_, Some(version), _) if marks.runs.is_some() => Err(format!("it is SARIF {version}, which is not supported")),
        _ if marks.runs.is_some() => Err("it has `runs` as SARIF does, but no `version`".to_owned()),
        _ if marks.findings.is_some() && marks.execution.is_none() => harness::read(&text, ledger),
        (_, Some("2.1.0"), _) => Err(sarif::NO_RUNS.to_owned()),
        _ => Err("it is JSON, but neither SARIF nor a record".to_owned()),
    }
}

/// A rule as its tool describes it.
#[derive(Clone, Copy)]
struct Rule<'a> {
    tool: &'a str,
    id: &'a str,
    /// For a rule that the taxonomy does not know.
    severity: Severity,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// Whatever the taxonomy says.
    Unstated,
    Heap,
}

/// Where the readers of every format put what they read.
struct Ledger<'a> {
    context: &'a Context,
    /// Where a runtime finding's relative path may begin, the likeliest first.
    folders: Vec<PathBuf>,
    /// All the files that the report reads.
    inputs: &'a [PathBuf],
    name: Arc<str>,
    input: Input,
    findings: Vec<Finding>,
}

impl Ledger<'_> {
    fn check(&self, rule: Rule) -> Check {
        let taxonomy = &self.context.taxonomy;
        let (is_heap, mapped) = (rule.origin == Origin::Heap, taxonomy.classify(rule.id));
        let category = mapped.map(|(category, _)| category).or(taxonomy.named(RETENTION).filter(|_| is_heap));
        Check {
            tool: one_line(rule.tool.into()).into(),
            rule: one_line(rule.id.into()).into(),
            category: category.map_or(UNMAPPED.into(), |category| category.name.clone()),
            category_id: category.and_then(|category| category.id),
            severity: category.map_or(rule.severity, |category| category.severity),
            runtime: is_heap || mapped.is_some_and(|(_, is_runtime)| is_runtime),
            input: self.name.clone(),
            is_leak: category.is_some_and(|category| category.is_leak),
            title: None,
            description: category.and_then(|category| category.description.clone()),
            help_uri: None,
        }
    }

    /// Keeps a finding that is about no file, and returns it to have more filled in.
    fn keep(&mut self, rule: Rule, message: &str) -> &mut Finding {
        let finding = finding(Arc::new(self.check(rule)), Arc::default(), message.into());
        self.findings.push(finding);
        self.findings.last_mut().expect("one was just added")
    }

    /// A runtime finding's file, from the root.
    fn in_root(&self, path: &str) -> String {
        let path = paths::from_path_or_uri(path);
        let on_disk = self.folders.iter().map(|folder| folder.join(&*path)).filter(|file| file.is_file());
        let mut in_root = on_disk.map(|file| self.context.root.relative(&file.to_string_lossy()));
        in_root.find(|path| !paths::is_absolute(path)).unwrap_or_else(|| self.context.root.relative(&path))
    }

    fn keep_at(&mut self, rule: Rule, message: &str, (path, line): (&str, u32), particulars: Particulars) {
        let path = self.in_root(path);
        let finding = self.keep(rule, message);
        finding.line = if path.is_empty() { 0 } else { line };
        (finding.path, finding.particulars) = (path.into(), Some(particulars.into()));
    }

    fn ran(&mut self, tool: &str) {
        self.input.tools.push(one_line(tool.into()).into());
    }

    /// The first gap is the one that is explained.
    fn gap(&mut self, state: InputState, why: &str, hint: &str) {
        if !self.input.state.is_gap() {
            let [why, hint] = [why, hint].map(|text| Some(one_line(text.into()).into()));
            (self.input.state, self.input.detail, self.input.hint) = (state, why, hint);
        }
    }

    fn close(self) -> Reading {
        let Self { mut input, mut findings, .. } = self;
        // Here their messages are still in the order of memory.
        findings.par_iter_mut().for_each(|finding| finding.fingerprint.hash = fingerprint::hash(finding));
        input.tally.keep(findings.len() as u64);
        input.tools.sort();
        input.tools.dedup();
        if input.state == InputState::Clean && !findings.is_empty() {
            input.state = InputState::Observed;
        }
        let mut outside = findings.iter().map(|finding| &*finding.path).filter(|path| paths::is_absolute(path));
        if let Some(first) = outside.next() {
            let (results, example) = outside.fold((1, first), |(results, least), path| (results + 1, least.min(path)));
            let are = if results == 1 { "result is" } else { "results are" };
            input.notes.push(format!("{results} {are} outside the root, as in {example}: see --root and --strip"));
        }
        Reading { input, findings }
    }
}

fn finding(check: Arc<Check>, path: Arc<str>, message: Box<str>) -> Finding {
    let (message, fingerprint) = (one_line(message), Default::default());
    Finding { check, path, line: 0, column: 0, message, fingerprint, baseline: None, particulars: None }
}

fn one_line(text: Box<str>) -> Box<str> {
    if text.len() <= MAX_MESSAGE_BYTES && memchr::memchr3(b'\n', b'\r', b'\t', text.as_bytes()).is_none() {
        return text;
    }
    let mut line = text.split_ascii_whitespace().take(MAX_MESSAGE_BYTES).collect::<Vec<_>>().join(" ");
    if line.len() > MAX_MESSAGE_BYTES {
        let end = (0..=MAX_MESSAGE_BYTES - '…'.len_utf8()).rfind(|&end| line.is_char_boundary(end));
        line.replace_range(end.unwrap_or(0).., "…");
    }
    line.into()
}

/// A line or a column, with 0 for none.
#[derive(Default, Deserialize)]
#[serde(from = "Option<i64>")]
struct Position(u32);

impl From<Option<i64>> for Position {
    fn from(number: Option<i64>) -> Self {
        Self(number.and_then(|number| number.try_into().ok()).unwrap_or(0))
    }
}
