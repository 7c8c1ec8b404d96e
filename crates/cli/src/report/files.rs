//! The files that a report is rendered to.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use firsthand_record::Failure;
use firsthand_record::report::Report;
use firsthand_report::write_sarif;

use super::markdown::markdown;
use crate::flags::OutputFlags;
use crate::output::Output;
use crate::output_file::OutputFile;
use crate::page::report_page;

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct RenderingFlags {
    /// Also write SARIF 2.1.0 to FILE, for GitHub code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also write a self-contained page to FILE, with filters, paths and growth curves
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write Markdown to FILE, short enough for a pull request's comment
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Record,
    Sarif,
    Html,
    Markdown,
}

const FLAGS: [(&str, Form); 4] =
    [("--out", Form::Record), ("--sarif", Form::Sarif), ("--html", Form::Html), ("--markdown", Form::Markdown)];

pub(super) struct Files {
    claimed: Vec<(Form, OutputFile)>,
    refusal: Option<Failure>,
}

impl Files {
    pub(super) fn claim(flags: &RenderingFlags, output: OutputFlags, arguments: &[OsString]) -> (Self, Output) {
        let paths = [&output.out, &flags.sarif, &flags.html, &flags.markdown];
        let named = FLAGS.iter().zip(paths).filter_map(|(&(_, form), path)| Some((form, path.clone()?))).collect();
        let (_, others) = split(arguments);
        let with_record = [&others[..], &Vec::from_iter(output.out.clone().map(OsString::from))].concat();
        (Self::of(named, &others), Output::new(output, None, &with_record))
    }

    /// Those of a command line that was refused.
    pub(super) fn salvage(arguments: &[OsString]) -> Self {
        let (named, others) = split(arguments);
        Self::of(named, &others)
    }

    /// Every file is claimed even after one is refused, so that no earlier rendering is left.
    fn of(named: Vec<(Form, PathBuf)>, other_arguments: &[OsString]) -> Self {
        let (mut files, mut seen) = (Self { claimed: Vec::new(), refusal: None }, Vec::new());
        for (form, path) in named {
            let identity = OutputFile::identity(&path);
            if identity.is_some() && seen.contains(&identity) {
                let failure = Failure::usage(format!("two outputs name the same file, {}", path.display()));
                files.refusal.get_or_insert(failure.with_hint("give each a file of its own"));
                continue;
            }
            seen.push(identity);
            match OutputFile::claim(path.clone(), &[other_arguments, &[path.into()]].concat()) {
                Ok(file) => files.claimed.push((form, file)),
                Err(failure) => _ = files.refusal.get_or_insert(failure),
            }
        }
        files
    }

    pub(super) fn refusal(&self) -> Result<(), Failure> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Writes all that it can, and returns the first failure.
    pub(super) fn write(&self, report: &Report) -> Result<(), Failure> {
        let write = |(form, file): &(Form, OutputFile)| match form {
            Form::Record => Ok(()),
            Form::Sarif => file.write_with(|out| write_sarif(report, out)),
            Form::Html => file.write(&report_page(report)),
            Form::Markdown => file.write(&markdown(report)),
        };
        self.claimed.iter().map(write).collect::<Vec<_>>().into_iter().collect()
    }
}

/// The outputs that the arguments name, and the other arguments, of which any may name an input.
fn split(arguments: &[OsString]) -> (Vec<(Form, PathBuf)>, Vec<OsString>) {
    let (mut named, mut others, mut rest) = (Vec::new(), Vec::new(), arguments.iter().peekable());
    while let Some(argument) = rest.next_if(|&argument| argument != "--") {
        let (name, attached) = firsthand_sys::paths::split_at_equals(argument);
        let Some(&(_, form)) = FLAGS.iter().find(|(flag, _)| flag.as_bytes() == name) else {
            others.push(argument.clone());
            continue;
        };
        let is_value = |word: &&OsString| !word.as_encoded_bytes().starts_with(b"-");
        let value = attached.or_else(|| rest.next_if(is_value).map(OsString::as_os_str));
        named.extend(value.filter(|value| !value.is_empty()).map(|value| (form, value.into())));
    }
    others.extend(rest.cloned());
    (named, others)
}
