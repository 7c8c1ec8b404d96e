//! Several agents make random real edits, scripts and git commands, with calls that overlap, and a user edits in between.
//!
//! The test watches the disk itself, and holds the history against what it saw.
//! `FIRSTHAND_SIMULATIONS=N` plays N seeds in place of the usual few.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use firsthand_history::{History, blob_id};
use firsthand_workspace::Workspace;
use serde_json::json;

use super::agent::{Agent, Begun, hidden};
use super::{Repo, Said};

const STEPS: usize = 200;
const FILES: [&str; 7] =
    ["README.md", "src/api/users.py", "src/ui/app.js", "notes", "docs/a b.md", "docs/plan", "src/new.py"];
const CHECKOUTS: [&str; 2] = ["shop", "other"];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

/// A call that has been let through.
struct Running {
    number: usize,
    call: Begun,
    /// None once it has been run.
    command: Option<String>,
}

/// What one call, or the user, did to one file.
#[derive(Debug)]
struct Effect {
    /// None for the user.
    call: Option<usize>,
    writer: String,
    path: PathBuf,
    before: Option<Vec<u8>>,
    after: Option<Vec<u8>>,
    /// Whether `before` was there only inside a call that had not ended, where no hook can see it.
    was_fleeting: bool,
}

struct Simulation<'a> {
    repo: &'a Repo,
    random: Random,
    agents: Vec<(Agent<'a>, Option<Running>)>,
    effects: Vec<Effect>,
    /// What happened, for whoever reads a failure.
    story: Vec<String>,
}

fn files_in(folder: &Path, found: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.file_name().and_then(|name| name.to_str()) {
            Some(".git" | ".firsthand" | ".claude") => {}
            _ if path.is_dir() => files_in(&path, found),
            _ => _ = found.insert(path.clone(), fs::read(path).unwrap()),
        }
    }
}

impl Simulation<'_> {
    fn disk(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut found = BTreeMap::new();
        CHECKOUTS.iter().for_each(|name| files_in(&self.repo.root.with_file_name(name), &mut found));
        found
    }

    /// Runs a command in an agent's folder, and notes what it really did.
    fn observe(&mut self, agent: usize, call: Option<usize>, command: &str) {
        let before = self.disk();
        self.agents[agent].0.execute(&format!("mkdir -p docs src/api src/ui; {command}"));
        let (after, writer) = (self.disk(), self.agents[agent].0.name.clone());
        let open: Vec<_> =
            self.agents.iter().filter_map(|(_, running)| running.as_ref().map(|running| running.number)).collect();
        for path in before
            .keys()
            .chain(after.keys())
            .filter(|path| before.get(*path) != after.get(*path))
            .collect::<BTreeSet<_>>()
        {
            let maker = self.effects.iter().rfind(|effect| effect.path == *path).and_then(|effect| effect.call);
            let (before, after, was_fleeting) =
                (before.get(path).cloned(), after.get(path).cloned(), maker.is_some_and(|call| open.contains(&call)));
            self.effects.push(Effect { call, writer: writer.clone(), path: path.clone(), before, after, was_fleeting });
        }
    }

    fn begin(&mut self, agent: usize, number: usize) {
        let [file, other] = [0; 2].map(|_| FILES[self.random.below(FILES.len())]);
        let (text, who) = (format!("step{number} wrote{number}"), &self.agents[agent].0);
        let far = format!("../{}", CHECKOUTS[self.random.below(2)]);
        let plain = match self.random.below(22) {
            0..=3 => format!("echo {text} > \"{file}\""),
            4..=6 => format!("echo {text} >> \"{file}\""),
            7 => format!("sed -i \"1s/^/{text} /\" \"{file}\""),
            8 => format!("rm -f \"{file}\""),
            9 => format!("mv \"{file}\" \"{other}\""),
            10 => format!("cp \"{file}\" \"{other}\""),
            11 => format!("echo {text} > {far}/notes"),
            12 => format!("echo {text} > .env"),
            13 => "git checkout -q .".to_owned(),
            14 => format!("git -C {far} reset -q --hard"),
            15 => "git clean -qfd".to_owned(),
            16 => "git stash -q -u".to_owned(),
            17 => "git stash pop -q".to_owned(),
            18 => format!("git add -A && git commit -qm {number}"),
            19 => format!("git add \"{file}\" && git commit -qm {number} && git reset -q --hard HEAD~1"),
            20 => "git checkout -q -f HEAD".to_owned(),
            _ => format!("cat \"{file}\""),
        };
        let (call, command) = match self.random.below(5) {
            0 => (
                who.begin("Write", json!({ "file_path": who.folder.join(file), "content": format!("{text}\n") })),
                format!("echo {text} > \"{file}\""),
            ),
            1 | 2 => (who.begin_shell(&hidden(&plain)), plain),
            _ => (who.begin_shell(&plain), plain),
        };
        self.story.push(format!("{number}: {} begins {command}: {:?}", who.name, call.said));
        self.agents[agent].1 =
            (!matches!(call.said, Said::Deny(_))).then_some(Running { number, call, command: Some(command) });
    }

    /// Takes an agent's call one step on: it begins, runs or ends.
    fn advance(&mut self, agent: usize, number: usize) {
        match &mut self.agents[agent].1 {
            None => self.begin(agent, number),
            Some(Running { number: call, command: command @ Some(_), .. }) => {
                let (call, command) = (*call, command.take().unwrap_or_default());
                self.story.push(format!("{call} runs"));
                self.observe(agent, Some(call), &command);
            }
            running => {
                let Running { number, call, .. } = running.take().unwrap();
                self.story.push(format!("{number} ends: {:?}", self.agents[agent].0.end(call)));
            }
        }
    }

    fn finish_calls(&mut self) {
        while let Some(agent) = self.agents.iter().position(|(_, running)| running.is_some()) {
            self.advance(agent, 0);
        }
    }

    fn step(&mut self, number: usize) {
        let agent = self.random.below(self.agents.len());
        match self.random.below(20) {
            0 | 1 => {
                self.finish_calls();
                let command = format!("echo the user{number} >> \"{}\"", FILES[self.random.below(FILES.len())]);
                self.story.push(format!("the user, beside {}: {command}", self.agents[agent].0.name));
                self.observe(agent, None, &command);
            }
            turn @ 2..=5 if self.agents[agent].1.is_none() => {
                let who = &self.agents[agent].0;
                self.story.push(format!("{} stops or ends", who.name));
                who.send(if turn == 2 { "end" } else { "stop" }, json!({}));
            }
            // Half of the calls run with no other in between.
            6..=11 => (0..3).for_each(|part| {
                if part == 0 || self.agents[agent].1.is_some() {
                    self.advance(agent, number);
                }
            }),
            _ => self.advance(agent, number),
        }
    }

    /// Returns how many versions were restored, and how many changes of a file were certain and uncertain.
    fn check(&self) -> [usize; 3] {
        let history = History::of(&Workspace::find(&self.repo.root).unwrap());
        let changes = history.changes().unwrap();
        let files: Vec<_> =
            changes.iter().flat_map(|change| change.files.iter().map(move |file| (change, file))).collect();
        let files: Vec<_> =
            files.into_iter().map(|(change, file)| (change, file, file.path.under(&history.root_of(change)))).collect();
        let id_of = |bytes: &Option<Vec<u8>>| bytes.as_deref().map(blob_id);
        let (story, mut counts) = (self.story.join("\n"), [0; 3]);
        for (change, file, path) in files.iter().filter(|(_, file, _)| !file.path.to_string().starts_with(".claude")) {
            let Some(writer) = change.writer.as_ref().filter(|_| change.candidates.is_empty()) else {
                counts[2] += 1;
                continue;
            };
            let is_it = |effect: &Effect| {
                effect.call.is_some() && effect.path == *path && id_of(&effect.after).as_deref() == file.after.id()
            };
            assert!(
                self.effects.iter().any(|effect| is_it(effect) && effect.writer == writer.name()),
                "{story}\nnot {writer}'s: {file:?}"
            );
            counts[1] += 1;
        }
        for effect in self
            .effects
            .iter()
            .filter(|effect| effect.call.is_some() && effect.before.is_some() && !effect.was_fleeting)
        {
            let found = files
                .iter()
                .find(|(_, file, path)| *path == effect.path && file.before.id() == id_of(&effect.before).as_deref());
            let (change, ..) = found.unwrap_or_else(|| {
                panic!("{story}\nnot recorded: call {:?} in {}", effect.call, effect.path.display())
            });
            self.repo.command(&format!("undo {} --force --path", change.id)).arg(&effect.path).output().unwrap();
            assert_eq!(fs::read(&effect.path).ok(), effect.before, "{story}\n{effect:?}");
            counts[0] += 1;
        }
        counts
    }
}

#[test]
fn every_destroyed_version_can_be_restored_and_every_change_has_its_holder_or_is_uncertain() {
    let seeds = std::env::var("FIRSTHAND_SIMULATIONS").map_or(3, |count| count.parse().unwrap());
    let play = |seed: u64| {
        println!("seed {seed}");
        let repo = Repo::gated();
        assert_eq!(repo.bash("git worktree add -q ../other"), Some(0));
        let agents =
            [repo.agent("alice"), repo.agent("bob/one"), repo.agent("bob/two"), repo.agent("carol").at("../other")];
        let agents = agents.map(|agent| (agent, None)).into();
        let mut simulation =
            Simulation { repo: &repo, random: Random(seed), agents, effects: Vec::new(), story: Vec::new() };
        (0..STEPS).for_each(|number| simulation.step(number));
        simulation.finish_calls();
        simulation.check()
    };
    let [restored, certain, uncertain] =
        (0..seeds).map(play).fold([0; 3], |sum, counts| [0, 1, 2].map(|at| sum[at] + counts[at]));
    println!("{restored} versions restored; {certain} changes of a file were certain, and {uncertain} uncertain");
    assert!(restored > 10 * seeds as usize && certain > 10 * seeds as usize && uncertain > 0);
}
