//! JUnit XML, for a runner that prints no report.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use firsthand_workspace::TestReport;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::{Outcome, note};
use crate::request::Request;

/// A file's time can lag the clock.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// From the files that the command lists, or else from those that Gradle or Maven wrote beside a build file.
pub(crate) fn from_junit(
    request: &Request,
    tree: impl Iterator<Item = PathBuf>,
    started: SystemTime,
) -> Option<TestReport> {
    let command = &request.command;
    let starts = |tool: &str| command.argv.iter().any(|word| word.contains(tool));
    let (mut places, mut since): (Vec<_>, _) =
        (command.reports.iter().map(|path| request.cwd.join(path)).collect(), started);
    if places.is_empty() && starts("gradle") {
        places = beside(tree, &["build.gradle", "build.gradle.kts"], "build/test-results");
        // Gradle leaves the results of a task that is up to date, and removes those that are not.
        since = SystemTime::UNIX_EPOCH + CLOCK_SLACK;
    } else if places.is_empty() && starts("mvn") {
        places = beside(tree, &["pom.xml"], "target/surefire-reports");
    }
    let mut report = None;
    while let Some(place) = places.pop() {
        let Ok(found) = fs::symlink_metadata(&place) else { continue };
        let is_new = found.modified().is_ok_and(|time| time + CLOCK_SLACK >= since);
        if found.is_dir() {
            places.extend(fs::read_dir(&place).into_iter().flatten().flatten().map(|entry| entry.path()));
        } else if found.is_file() && is_new && place.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("xml")) {
            read(&place, report.get_or_insert_default());
        }
    }
    report
}

fn beside(tree: impl Iterator<Item = PathBuf>, names: &[&str], folder: &str) -> Vec<PathBuf> {
    tree.filter(|path| names.iter().any(|name| path.ends_with(name))).map(|path| path.with_file_name(folder)).collect()
}

/// Damage ends the file, and the tests after it then count as not having run.
fn read(path: &Path, report: &mut TestReport) -> Option<()> {
    let (mut reader, mut buffer) = (Reader::from_reader(BufReader::new(File::open(path).ok()?)), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut name, mut outcome) = (String::new(), Outcome::Passed);
    loop {
        match reader.read_event_into(&mut buffer).ok()? {
            Event::Start(element) => match element.name().as_ref() {
                b"testcase" => {
                    let parts: Vec<_> =
                        ["classname", "name"].into_iter().filter_map(|key| attribute(&element, key)).collect();
                    (name, outcome) = (parts.join("::"), Outcome::Passed);
                }
                b"skipped" => outcome = Outcome::Skipped,
                b"failure" | b"error" => outcome = Outcome::Failed,
                _ => {}
            },
            Event::End(element) if element.name().as_ref() == b"testcase" => note(report, &name, outcome),
            Event::Eof => return Some(()),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(element: &BytesStart, key: &str) -> Option<String> {
    Some(element.try_get_attribute(key).ok()??.unescape_value().ok()?.into_owned())
}
