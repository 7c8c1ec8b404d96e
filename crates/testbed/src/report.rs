//! Inputs for `report`: the example with what Roslyn says of it, and made-up logs of any size.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{Sdk, fingerprint, made_once, run, workspace};

/// A built copy of `examples/report`, with Roslyn's findings as SARIF 1.0.0 in `roslyn.sarif` and as 2.1.0 in `v2.sarif`.
pub fn report_example(sdk: &Sdk) -> Result<PathBuf> {
    let source = workspace().join("examples/report");
    let names = ["Program.cs", "Receipt.cs", "Ticker.cs", "Shop.csproj", "scenario.yml"];
    let prints = names.iter().map(|name| fingerprint(&source.join(name), &sdk.root)).collect::<Result<Vec<_>>>()?;
    let folder = made_once(&format!("report-{}", prints.join("-")), |folder| {
        fs::create_dir(folder)?;
        names.iter().try_for_each(|name| fs::copy(source.join(name), folder.join(name)).map(drop))?;
        let home = tempfile::tempdir()?;
        // The two warnings that it is there to show are the only ones that it may have.
        let flags = "build --no-incremental --disable-build-servers -p:AnalysisMode=All \
                     -p:TreatWarningsAsErrors=true -p:WarningsNotAsErrors=CA1001%3BCA2000";
        for log in ["-p:ErrorLog=v2.sarif%2Cversion=2.1", "-p:ErrorLog=roslyn.sarif"] {
            let mut build = sdk.dotnet();
            build.args(flags.split_whitespace()).arg(log).current_dir(folder).env("HOME", home.path());
            run(build.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"))?;
        }
        Ok(())
    })?;
    Ok(fs::canonicalize(folder)?)
}

/// Writes a log in which no two findings form a cluster, with the results of each file spread through it.
pub fn write_bulk_sarif(log: &Path, findings: u32, files: u32) -> Result<()> {
    const RULES: [(&str, &str, &str); 5] = [
        ("CA2000", "warning", "Call System.IDisposable.Dispose on the object created for"),
        ("CA1822", "note", "It does not access instance data, and can be marked as static:"),
        ("CA1062", "warning", "Validate that the parameter is not null before using"),
        ("CA1305", "warning", "The behaviour could vary with the current user's locale in"),
        ("IDE0059", "note", "Unnecessary assignment of a value to"),
    ];
    let mut out = BufWriter::new(File::create(log)?);
    write!(out, r#"{{"version": "2.1.0", "runs": [{{"tool": {{"driver": {{"name": "Bulk"}}}}, "results": ["#)?;
    for index in 0..findings {
        let (file, place) = (index % files, index / files);
        let (rule, level, words) = RULES[(file + place) as usize % RULES.len()];
        let (separator, area, line) = (if index == 0 { "" } else { ", " }, file.isqrt(), 1 + 10 * place);
        write!(
            out,
            r#"{separator}{{"ruleId": "{rule}", "level": "{level}", "message": {{"text": "{words} 'item{index}'"}}, "#
        )?;
        write!(
            out,
            r#""locations": [{{"physicalLocation": {{"artifactLocation": {{"uri": "src/Area{area}/File{file}.cs"}}, "#
        )?;
        write!(out, r#""region": {{"startLine": {line}, "startColumn": 9}}}}}}]}}"#)?;
    }
    writeln!(out, "]}}]}}")?;
    Ok(out.flush()?)
}
