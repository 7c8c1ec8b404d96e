//! Scores `firsthand leak` on the corpus.

pub(crate) mod peers;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{fs, io};

use anyhow::{Result, ensure};
use firsthand_testbed::corpus::Case;
use serde_json::Value;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only the cases whose names contain one of these, such as `jvm/`
    names: Vec<String>,
    /// Only that batch
    #[arg(long)]
    batch: Option<u32>,
    /// The executable to score, in place of a release build
    #[arg(long, value_name = "FILE")]
    firsthand: Option<PathBuf>,
    /// Only check that each case builds and plays
    #[arg(long)]
    check: bool,
    /// Score fuite and memlab on the page cases instead
    #[arg(long)]
    peers: bool,
    /// Keep each record in this folder
    #[arg(long, value_name = "DIR")]
    records: Option<PathBuf>,
}

/// One run of `leak`.
struct Played {
    exit_code: Option<i32>,
    record: Value,
    seconds: f64,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut cases = Case::all()?;
    cases.retain(|case| options.names.is_empty() || options.names.iter().any(|name| case.name().contains(name)));
    cases.retain(|case| options.batch.is_none_or(|batch| batch == case.batch));
    ensure!(!cases.is_empty(), "no case has such a name and batch");
    if options.peers {
        return peers::score(&cases);
    }
    let firsthand = options.firsthand.as_ref().map_or_else(crate::build_release, |file| Ok(fs::canonicalize(file)?))?;
    if options.check {
        return cases.iter().try_for_each(|case| check(case, &firsthand, options));
    }

    println!("| Case | Caught | Spared | Holder | Line | One | Leak, s | Twin, s |\n|{}", "---|".repeat(8));
    let mut totals = [0; 5];
    for case in &cases {
        let (leaky, fixed) = (play(case, "leaky", &firsthand, options)?, play(case, "fixed", &firsthand, options)?);
        let score = case.score(&leaky.record);
        let (is_caught, is_spared) = (leaky.exit_code == Some(1), fixed.exit_code == Some(0));
        let marks = [is_caught, is_spared, score.has_holder, score.has_line, score.is_one_finding];
        let marks = tally(&mut totals, marks);
        println!("| {} | {marks} | {:.1} | {:.1} |", case.name(), leaky.seconds, fixed.seconds);
    }
    println!("| Of {} | {} | | |", cases.len(), totals.map(|total| total.to_string()).join(" | "));
    Ok(())
}

/// Adds the marks to the totals, and returns them as cells of a table.
fn tally<const N: usize>(totals: &mut [usize; N], marks: [bool; N]) -> String {
    totals.iter_mut().zip(marks).for_each(|(total, mark)| *total += usize::from(mark));
    marks.map(|mark| if mark { "yes" } else { "NO" }).join(" | ")
}

fn check(case: &Case, firsthand: &Path, options: &Options) -> Result<()> {
    for form in ["leaky", "fixed"] {
        let Played { exit_code, record, .. } = play(case, form, firsthand, options)?;
        ensure!(matches!(exit_code, Some(0 | 1)), "{} does not play as {form}: {record:#}", case.name());
    }
    println!("{} plays", case.name());
    Ok(())
}

fn play(case: &Case, form: &str, firsthand: &Path, options: &Options) -> Result<Played> {
    let (folder, mut scenario) = case.scenario(form)?;
    if options.check {
        scenario["iterations"] = 1.into();
    }
    let file = tempfile::Builder::new().suffix(".yml").tempfile_in(&folder)?;
    fs::write(&file, scenario.to_string())?;
    let started = Instant::now();
    let output = Command::new(firsthand).args(["leak", "--json"]).arg(file.path()).current_dir(folder).output()?;
    let seconds = started.elapsed().as_secs_f64();
    let keep = |folder: &PathBuf| -> io::Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join(format!("{}.{form}.json", case.stem())), &output.stdout)
    };
    options.records.iter().try_for_each(keep)?;
    Ok(Played { exit_code: output.status.code(), record: serde_json::from_slice(&output.stdout)?, seconds })
}
