//! `firsthand doctor`, and the server and skill that `init` can add.

use serde_json::Value;

use super::Repo;
use crate::support::{Answer, sdk};

const ALL: &str = "init --host claude,codex,gemini,cursor,copilot --mcp --skill";

fn checks<'a>(answer: &'a Answer, status: &'a str) -> impl Iterator<Item = String> {
    let line = |check: &Value| ["subject", "detail", "fix"].map(|key| check[key].as_str().unwrap_or("-")).join(" | ");
    answer.record["checks"].as_array().unwrap().iter().filter(move |check| check["status"] == status).map(line)
}

#[test]
fn it_finds_runtimes_tries_attaching_and_has_each_hook_deny_an_event() {
    let repo = Repo::requiring("true");
    assert!(checks(&repo.ask("doctor"), "absent").any(|line| line.contains("not wired: claude, codex")));
    repo.ask(ALL);
    let answer = Answer::of(repo.command("doctor --json").env("DOTNET_ROOT", sdk(9).root));
    let good = checks(&answer, "ok").collect::<Vec<_>>().join("\n");
    assert_eq!(answer.state(), "clean", "{answer:#?}");
    for part in
        ["dotnet | .NET 9.", "libmscordaccore.so", "chromium | Chromium", "attach |", "stop | it requires: tests"]
    {
        assert!(good.contains(part), "{part} is not in {good}");
    }
    assert_eq!(["denied a test event", "MCP server is registered"].map(|part| good.matches(part).count()), [5, 5]);
    assert!(repo.text("status").starts_with("No one"));
    let bare = Answer::of(repo.command("doctor --json").env("PATH", "").current_dir(&repo.home));
    assert!(
        ["node |", "java |", "workspace |"]
            .iter()
            .all(|name| checks(&bare, "absent").any(|line| line.starts_with(name)))
    );
}

#[test]
fn each_problem_comes_with_its_fix() {
    for (script, says) in [
        ("echo 'stopp = 1' > firsthand.toml", "config | firsthand.toml: line 1"),
        ("chmod o+w commands.json", "chmod go-w"),
        ("sed -i s/tests/test/ firsthand.toml", "stop | firsthand.toml: [stop] requires `test`"),
        ("echo x | tee .firsthand/leases > .firsthand/leases.copy", "lease reset"),
        ("echo { > .cursor/hooks.json", "cursor | .cursor/hooks.json: it is not valid JSON"),
        (
            "sed -i s/'\"Stop\"'/'\"Other\"'/ .claude/settings.json",
            "no hook for Stop | run `firsthand init --host claude`",
        ),
        ("mkdir ~/.claude && echo '{\"disableAllHooks\":true}' > ~/.claude/settings.json", "remove `disableAllHooks`"),
        ("sed -i 's,command = .*,command = \"/gone\",' .codex/config.toml", "--host codex --mcp`"),
        (
            "printf '#!/bin/sh\\ntouch ran' > firsthand-hook && chmod +x firsthand-hook && \
             sed -i 's,}; firsthand-hook,}; ./firsthand-hook,' .codex/hooks.json",
            "its hooks run `./firsthand-hook`, and not this firsthand",
        ),
    ] {
        let repo = Repo::requiring("true");
        repo.ask(ALL);
        assert_eq!(repo.bash(script), Some(0));
        let problems: Vec<_> = checks(
            &Answer::of(
                repo.command("doctor --json")
                    .env("PATH", std::path::Path::new(super::HOOK).with_file_name("").display().to_string() + ":/bin"),
            ),
            "problem",
        )
        .collect();
        assert!(matches!(&problems[..], [only] if only.contains(says)), "{script}: {problems:?}");
        assert!(!repo.root.join("ran").exists());
    }
}

#[test]
fn a_hook_that_lets_the_test_event_pass_is_a_problem() {
    let repo = Repo::new();
    let script = "cp $(which firsthand) ~ && printf '#!/bin/sh\\ncat >/dev/null' > ~/firsthand-hook && chmod +x ~/firsthand-hook && \
        PATH=~:$PATH && ~/firsthand init && ~/firsthand doctor > ../said";
    assert_eq!(repo.bash(script), Some(1));
    assert!(repo.read("../said").contains("its hook let a test event pass"), "{}", repo.read("../said"));
}

#[test]
fn the_server_and_skill_come_and_go_and_leave_the_users_own_alone() {
    let repo = Repo::new();
    let own = [
        (".mcp.json", "{\r\n  \"mcpServers\": {\r\n    \"db\": { \"command\": \"db\" }\r\n  }\r\n}\r\n"),
        (".codex/config.toml", "\u{feff}# mine\r\nmodel = 'x'\r\n\r\n[mcp_servers.db]\r\ncommand = 'db'\r\n"),
        (".gemini/settings.json", "{\n  // mine\n  \"theme\": \"dark\"\n}\n"),
    ];
    own.iter().for_each(|(name, text)| repo.put(name, text));
    repo.ask(ALL);
    assert!(own.iter().all(|(name, _)| repo.read(name).contains("\"mcp\"")));
    assert!(repo.read(".agents/skills/firsthand-evidence/SKILL.md").starts_with("---\nname: firsthand-evidence\n"));
    repo.bash("sed -i 's/\"mcp\"/\"mcp\", \"--attach\"/; s,/firsthand\",/moved\",' .mcp.json .codex/config.toml");
    repo.put(".claude/skills/firsthand-evidence/SKILL.md", "mine");
    assert!(repo.text(ALL).contains("was left as it is"));
    assert!(
        own[..2]
            .iter()
            .map(|(name, _)| repo.read(name))
            .all(|text| text.contains("--attach") && !text.contains("moved"))
    );
    assert!(repo.ask(ALL).record["hosts"].as_array().unwrap().iter().all(|host| host["changed"] == false));

    repo.ask("init --remove --mcp");
    assert!(repo.read(".gemini/settings.json").contains("BeforeTool") && !repo.root.join(".cursor/mcp.json").exists());
    repo.ask("init --remove");
    own.iter().for_each(|(name, text)| assert_eq!(repo.read(name), *text));
    assert_eq!(repo.read(".claude/skills/firsthand-evidence/SKILL.md"), "mine");
    assert!(!repo.root.join(".agents").exists());
}
