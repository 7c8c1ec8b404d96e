//! The hook as a whole process, by the command that `init` installs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use firsthand_testbed::find_on_path;
use serde_json::{Value, json};

use super::{median, millis, print_heading};

const LEASES: usize = 100;
const CALLS: usize = 100_000;
const PIPELINE: &str = "cd src/mine && grep -n total *.py | head -5 && sed -i 's/a/b/' orders.py";

struct Bench {
    root: PathBuf,
    /// The installed command of each phase, as words.
    hooks: [Vec<String>; 2],
}

pub(super) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [root, peers_root] = ["ours", "theirs"].map(|name| folder.path().join(name));
    let ours = |arguments: &[&str]| {
        firsthand_testbed::run(Command::new(firsthand).args(arguments).current_dir(&root).env("HOME", folder.path()))
    };
    for root in [&root, &peers_root] {
        fs::create_dir_all(root.join("src/mine"))?;
        firsthand_testbed::run(Command::new("git").args(["init", "-q"]).current_dir(root))?;
        fs::write(root.join("src/mine/orders.py"), "total = 1\n")?;
    }
    ours(&["init"])?;
    let settings: Value = serde_json::from_slice(&fs::read(root.join(".claude/settings.json"))?)?;
    let words = |event| {
        settings["hooks"][event][0]["hooks"][0]["command"]
            .as_str()
            .unwrap_or_default()
            .split(' ')
            .map(str::to_owned)
            .collect()
    };
    let bench = Bench { hooks: ["PreToolUse", "PostToolUse"].map(words), root: root.clone() };

    print_heading(
        "The hook, against `dos-hook` on an empty journal",
        &["State", "Call", "firsthand", "dos-hook", "Ratio", "`true`", "Memory"],
    );
    bench.table("empty", &peers_root, runs)?;
    for lane in 0..LEASES {
        fs::create_dir(root.join(format!("src/lane{lane}")))
            .and_then(|()| fs::write(root.join(format!("src/lane{lane}/a.py")), ""))?;
        ours(&["lease", "acquire", &format!("src/lane{lane}"), "--holder", &format!("holder-{lane}"), "--ttl", "9h"])?;
    }
    bench.table("100 leases", &peers_root, runs)?;
    for call in 0..CALLS {
        // Every tenth is denied, and so journalled.
        let (is_post, lane) =
            (call % 2 == 1, if call % 10 == 0 { format!("lane{}", call % LEASES) } else { "mine".to_owned() });
        let input = json!({ "file_path": format!("src/{lane}/file{}.py", call / 2 % 50) });
        bench
            .call(is_post, &bench.event(&root, "Edit", &input, is_post.then(|| format!("edited at a{call:x}")))?)?
            .status()?;
    }
    bench.table("100 leases, after 100,000 calls", &peers_root, runs)
}

impl Bench {
    fn event(&self, root: &Path, tool: &str, input: &Value, result: Option<String>) -> Result<PathBuf> {
        let name = if result.is_some() { "PostToolUse" } else { "PreToolUse" };
        let event = json!({
            "session_id": "0b9c1f0e-5d0a-4a57-9f43-6f1f1e7d2a10", "cwd": root, "hook_event_name": name,
            "tool_name": tool, "tool_input": input, "tool_response": result,
        });
        let file = root.with_extension(name);
        fs::write(&file, event.to_string().replace(",\"tool_response\":null", ""))
            .map(|()| file)
            .context("cannot write an event")
    }

    fn call(&self, is_post: bool, event: &Path) -> Result<Command> {
        started(&self.hooks[usize::from(is_post)], event)
    }

    fn table(&self, state: &str, peers_root: &Path, runs: u32) -> Result<()> {
        for (name, tool, input, is_post) in [
            (
                "before an edit",
                "Edit",
                json!({ "file_path": "src/mine/orders.py", "old_string": "a", "new_string": "b" }),
                false,
            ),
            ("before a pipeline", "Bash", json!({ "command": PIPELINE }), false),
            ("before a denied write", "Write", json!({ "file_path": ".claude/settings.json", "content": "{}" }), false),
            ("after a read", "Read", json!({ "file_path": "src/mine/orders.py" }), true),
        ] {
            let result = is_post.then(|| "  12\tdef total(items):  # see PROJ-1234\n".repeat(100));
            let start = self.event(&self.root, tool, &input, None)?;
            let event = self.event(&self.root, tool, &input, result.clone())?;
            let peers_event = self.event(peers_root, tool, &input, result)?;
            let answer = self.call(is_post, &event)?.stdout(Stdio::piped()).output()?.stdout;
            ensure!(
                String::from_utf8_lossy(&answer).contains("\"deny\"") == name.contains("denied"),
                "the answer {name} is wrong"
            );

            let verb = if is_post { "posttool" } else { "pretool" };
            let peer = find_on_path("dos-hook").map(|peer| {
                [peer.display().to_string(), verb.into(), "--workspace".into(), peers_root.display().to_string()]
            });
            let mut times = [Vec::new(), Vec::new(), Vec::new()];
            for _ in 0..runs * 40 {
                // The peer slows as its journal grows, so it always starts afresh.
                let _ = fs::remove_dir_all(peers_root.join(".dos"));
                if is_post {
                    self.call(false, &start)?.status()?;
                }
                let peer = peer.as_ref().map(|peer| started(peer, &peers_event)).transpose()?;
                let commands =
                    [Some(self.call(is_post, &event)?), peer, Some(started(&["/bin/true".to_owned()], &event)?)];
                for (mut command, times) in
                    commands.into_iter().zip(&mut times).filter_map(|(command, times)| Some((command?, times)))
                {
                    let began = Instant::now();
                    command.status()?;
                    times.push(began.elapsed());
                }
            }
            let [Some(ours), theirs, Some(floor)] = times.map(|times| (!times.is_empty()).then(|| median(times)))
            else {
                continue;
            };
            let (ratio, theirs) = theirs
                .map(|theirs| (format!("{:.2}", ours.div_duration_f64(theirs)), millis(theirs)))
                .unwrap_or_default();
            println!(
                "| {state} | {name} | {} | {theirs} | {ratio} | {} | {} |",
                millis(ours),
                millis(floor),
                self.memory(is_post, &event)?
            );
        }
        Ok(())
    }

    /// The peak resident size, where GNU `time` is installed.
    fn memory(&self, is_post: bool, event: &Path) -> Result<String> {
        let Some(time) = find_on_path("time") else { return Ok(String::new()) };
        let words = [&[time.display().to_string(), "-f%M".to_owned()][..], &self.hooks[usize::from(is_post)]].concat();
        let kilobytes: f64 =
            String::from_utf8(started(&words, event)?.stderr(Stdio::piped()).output()?.stderr)?.trim().parse()?;
        Ok(format!("{:.1} MB", kilobytes * 1.024 / 1000.0))
    }
}

fn started(words: &[String], event: &Path) -> Result<Command> {
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .env("HOME", event.parent().unwrap_or(event))
        .stdin(File::open(event)?)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok(command)
}
