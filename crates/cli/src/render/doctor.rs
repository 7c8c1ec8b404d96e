//! The text of `doctor`.

use firsthand_record::doctor::{Check, Examination, Health};
use firsthand_record::gate::Found;

use super::{Render, Style, inert};

impl Render for Found<Examination> {
    fn render(&self, style: Style) -> String {
        let checks = &self.findings.checks;
        let width = checks.iter().map(|check| check.subject.len()).max().unwrap_or(0);
        let lines = |Check { subject, status, detail, fix }: &Check| {
            let status = match status {
                Health::Ok => style.good("ok     "),
                Health::Absent => style.quiet("absent "),
                Health::Problem => style.bad("PROBLEM"),
            };
            let fix =
                fix.iter().map(|fix| format!("{:7}  {:width$}  {} {}\n", "", "", style.action("fix:"), inert(fix)));
            format!("{status}  {subject:width$}  {}\n{}", inert(detail), fix.collect::<String>())
        };
        let summary = match self.findings.problems() {
            0 => "No problems.".to_owned(),
            1 => "1 problem.".to_owned(),
            problems => format!("{problems} problems."),
        };
        format!("{}\n{summary}\n", checks.iter().map(lines).collect::<String>())
    }
}
