//! The gate's records.

use firsthand_record::gate::{
    Alive, Decision, Entry, Event, Explanation, Found, Installation, Lease, LeaseKind, Leasing, Liveness, Log,
    Override, Part, Progress, Ruling, Status, Suite,
};
use firsthand_workspace::time::Span;
use serde_json::Value;

use super::{Render, Style, counted, inert, unlisted_note};

const MAX_LISTED_WRITES: usize = 100;
const MAX_NAMED_FILES: usize = 8;

pub(super) fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

fn lease_lines(leases: &[Lease], style: Style) -> impl Iterator<Item = String> {
    let width = leases.iter().map(|lease| lease.pattern.chars().count()).max().unwrap_or(0).min(48);
    leases.iter().map(move |lease| {
        let kind = match lease.kind {
            LeaseKind::Exclusive => "",
            LeaseKind::Shared => "shared, ",
            LeaseKind::Claim => "claimed by a write, ",
        };
        let process = lease.pid.map(|pid| format!(" or with process {pid}")).unwrap_or_default();
        let terms = style.quiet(format!("{kind}ends in {}{process}", Span(lease.expires_in_ms)));
        format!("  {:width$}  {}  {terms}", inert(&lease.pattern), inert(&lease.holder))
    })
}

pub(super) fn some_of(paths: &[String]) -> String {
    let more = paths.len().checked_sub(MAX_NAMED_FILES + 1).map(|more| format!(" and {} more", more + 1));
    inert(&paths[..paths.len().min(MAX_NAMED_FILES)].join(", ")) + &more.unwrap_or_default()
}

fn decision(ruling: &Ruling, style: Style) -> String {
    match ruling.decision {
        Decision::Deny => style.bad("DENY"),
        Decision::Warn => style.action("WARN"),
        Decision::Observe => style.quiet("NOTE"),
    }
}

impl Render for Found<Leasing> {
    fn render(&self, style: Style) -> String {
        let Leasing { holder, leases, conflicts, refused } = &self.findings;
        let (holder, number) = (inert(holder.as_deref().unwrap_or_default()), counted(leases.len() as u64, "lease"));
        let hint = |text| vec![format!("{} {text}", style.action("hint:"))];
        let (headline, after) = match self.scope.verb.trim_start_matches("lease ") {
            "acquire" if *refused => {
                (format!("{}  it overlaps", style.bad("REFUSED")), hint("take other paths, or wait for that to end"))
            }
            _ if *refused && conflicts.is_empty() => (
                format!("{}  {holder} has no such live lease", style.bad("REFUSED")),
                hint("`firsthand lease list` shows what is held"),
            ),
            _ if *refused => (
                format!("{}  it is another's", style.bad("REFUSED")),
                hint("a person can act for that holder with --holder"),
            ),
            "acquire" => (format!("{}  {number}", style.good("GRANTED")), Vec::new()),
            "renew" => (format!("{}  {number}", style.good("RENEWED")), Vec::new()),
            "list" => (counted(leases.len() as u64, "live lease"), Vec::new()),
            _ => {
                let ended = leases.iter().map(|lease| format!("  {}  {}", inert(&lease.pattern), inert(&lease.holder)));
                return lines([format!("{}  {number}", style.good("RELEASED"))].into_iter().chain(ended));
            }
        };
        lines([headline].into_iter().chain(lease_lines(if *refused { conflicts } else { leases }, style)).chain(after))
    }
}

impl Render for Found<Alive> {
    fn render(&self, style: Style) -> String {
        let Alive { verdict, pid, because } = &self.findings;
        format!(
            "{}  process {pid}: {because}\n",
            if *verdict == Liveness::Alive { style.good("ALIVE") } else { style.bad("GONE") }
        )
    }
}

impl Render for Found<Status> {
    fn render(&self, style: Style) -> String {
        let Status { holders, override_until } = &self.findings;
        let mut text = lines(
            holders.is_empty().then(|| "No one holds a lease, and the gate knows of no agent at work.".to_owned()),
        );
        for holder in holders {
            let verdict = match holder.verdict {
                Progress::Advancing => style.good("ADVANCING"),
                Progress::Spinning => style.action("SPINNING "),
                Progress::Stalled => style.bad("STALLED  "),
                Progress::Waiting => style.quiet("WAITING  "),
            };
            let branch = holder.branch.as_ref().map(|branch| format!("on {branch}"));
            let worktree = (holder.worktree != self.scope.place).then(|| format!("in {}", holder.worktree));
            let id = (holder.name != holder.holder).then(|| holder.holder.clone());
            let about: Vec<_> = [holder.host.clone(), branch, worktree, id].into_iter().flatten().collect();
            text += &format!(
                "{verdict}  {}: {}  {}\n",
                inert(&holder.name),
                holder.because,
                style.quiet(inert(&about.join(", ")))
            );
            if !holder.files.is_empty() || holder.verified.is_some() {
                let verified = holder
                    .verified
                    .map(|is_verified| if is_verified { style.good("verified") } else { style.action("unverified") });
                let files = (!holder.files.is_empty()).then(|| format!("uncommitted: {}", some_of(&holder.files)));
                text += &format!("  {}\n", verified.into_iter().chain(files).collect::<Vec<_>>().join("; "));
            }
            text += &lines(lease_lines(&holder.leases, style));
        }
        text + &lines(override_until.iter().map(|until| style.action(format!("Protection is lifted until {until}."))))
    }
}

impl Render for Found<Explanation> {
    fn render(&self, style: Style) -> String {
        let Explanation { writes, trees, unknown, rulings } = &self.findings;
        let mut listed: Vec<_> =
            writes.iter().take(MAX_LISTED_WRITES).map(|path| format!("writes   {}", inert(path))).collect();
        listed.extend(
            writes
                .len()
                .checked_sub(MAX_LISTED_WRITES + 1)
                .map(|more| format!("writes   {} more; --json lists them", more + 1)),
        );
        listed.extend(trees.iter().map(|folder| format!("writes   {}/, which has many files", inert(folder))));
        listed.extend(unknown.iter().map(|cause| format!("{}  {}", style.action("unknown"), inert(cause))));
        listed.extend(listed.is_empty().then(|| "writes nothing".to_owned()));
        lines(
            listed
                .into_iter()
                .chain(rulings.iter().map(|ruling| format!("\n{}  {}", decision(ruling, style), ruling.message))),
        )
    }
}

impl Render for Found<Installation> {
    fn render(&self, style: Style) -> String {
        let (hosts, is_removal) = (&self.findings.hosts, self.scope.verb.ends_with("remove"));
        let mut listed = Vec::new();
        for host in hosts {
            let part = match host.part {
                Part::Hooks => "hooks",
                Part::Mcp => "MCP server",
                Part::Skill => "skill",
            };
            let deed = match (is_removal, host.changed) {
                (false, true) => format!("{part} set in"),
                (false, false) => format!("{part} already set in"),
                (true, true) => format!("{part} removed from"),
                (true, false) if host.next_step.is_some() => format!("{part} kept in"),
                (true, false) => format!("no {part} of ours in"),
            };
            let second = host.also_in.as_ref().map(|file| format!(" and {file}")).unwrap_or_default();
            listed.push(format!("{}: {deed} {}{second}", host.host, inert(&host.file)));
            listed.extend(host.next_step.iter().map(|step| format!("  {} {step}", style.action("next:"))));
        }
        let suites = self.findings.required.iter();
        listed.extend(suites.map(|Suite { id, argv, found_in }| {
            inert(&format!("firsthand.toml: requires `{id}`, which runs `{}`, going by {found_in}", argv.join(" ")))
        }));
        listed.extend(self.findings.next_steps.iter().map(|step| format!("{} {}", style.action("next:"), inert(step))));
        listed.push(match is_removal {
            true if hosts.is_empty() => "No host has settings here.".to_owned(),
            true => style.quiet("The leases and the journal are still in .firsthand."),
            false => style.quiet("The hooks apply to new conversations."),
        });
        lines(listed)
    }
}

impl Render for Found<Override> {
    fn render(&self, _: Style) -> String {
        match &self.findings.until {
            Some(until) => format!("Agents may change protected files until {until}. Leases still apply.\n"),
            None => "Protection applies again.\n".to_owned(),
        }
    }
}

fn summary(record: &Value) -> String {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let (execution, schema) = (&record["execution"], text(&record["schema"]).unwrap_or_default());
    let named = schema.trim_start_matches("firsthand-").trim_end_matches("/1").to_owned();
    let outcome = [&record["verdict"], &record["outcome"], &record["observations"]["termination_reason"]]
        .into_iter()
        .find_map(text);
    let outcome =
        outcome.or((record["refused"] == true).then(|| "refused".to_owned())).or_else(|| text(&execution["state"]));
    let subjects =
        ["holder", "reproduction_command_id", "canonical_relpath", "until", "undone"].map(|key| &record[key]);
    let leases = ["leases", "conflicts"]
        .into_iter()
        .filter_map(|key| record[key].as_array())
        .flatten()
        .map(|lease| &lease["pattern"]);
    let causes = [&record["collector"]["target"], &execution["reason"]["detail"], &execution["error"]["detail"]];
    let details: Vec<_> = subjects.into_iter().chain(leases).chain(causes).filter_map(text).collect();
    format!(
        "{}  {}  {}",
        text(&execution["scope"]["verb"]).unwrap_or(named),
        outcome.unwrap_or_default(),
        details.join(" ")
    )
}

impl Render for Found<Log> {
    fn render(&self, style: Style) -> String {
        let Log { entries, unlisted, damaged_lines } = &self.findings;
        let entry = |Entry { time, event }: &Entry| match event {
            Event::Ruled { holder, host, tool, ruling } => {
                let who = inert(format!("{holder} ({host})  {tool}").trim_end());
                format!(
                    "{}  {}  {who}\n    {}",
                    style.quiet(inert(time)),
                    decision(ruling, style),
                    inert(&ruling.message)
                )
            }
            Event::Ran { record } => format!("{}  {}", style.quiet(inert(time)), inert(summary(record).trim_end())),
        };
        let earlier = (*unlisted > 0).then(|| style.quiet(unlisted_note(*unlisted, "earlier line", "--last")));
        let damaged = (*damaged_lines > 0)
            .then(|| style.action(format!("{} could not be read.", counted(*damaged_lines, "damaged line"))));
        let none = entries.is_empty().then(|| "The journal has no such entry.".to_owned());
        lines(earlier.into_iter().chain(entries.iter().map(entry)).chain(none).chain(damaged))
    }
}
