//! One command sets a project up, and what it writes works for everybody.

use std::process::Command;

use serde_json::{Value, json};

use super::Repo;

#[test]
fn init_finds_the_projects_tests() {
    let script = r#"{"scripts":{"test":"mocha"}}"#;
    for (files, expected) in [
        (&[("package.json", script)][..], "tests: npm test"),
        (&[("package.json", &format!("\u{feff}{script}")), ("pnpm-lock.yaml", "")], "tests: pnpm test"),
        (&[("package.json", r#"{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}"#)], ""),
        (&[("tests/test_a.py", ""), (".venv/bin/python", "")], "tests: .venv/bin/python -m pytest"),
        (&[("Cargo.toml", "[workspace]\r\n"), ("Makefile", "test:\n")], "tests: cargo test --workspace"),
        (&[("go.mod", ""), ("package.json", script)], "node-tests: npm test, go-tests: go test -v ./..."),
        (&[("Shop.sln", "")], "tests: dotnet test"),
        (&[("test/Shop.Tests.csproj", "Microsoft.NET.Test.Sdk")], "tests: dotnet test test/Shop.Tests.csproj"),
        (&[("pom.xml", ""), ("mvnw", "")], "tests: ./mvnw -B test"),
        (&[("build.gradle.kts", "")], "tests: gradle test"),
        (&[("Makefile", "all:\ncheck: all\n")], "tests: make check"),
    ] {
        let repo = Repo::new();
        files.iter().for_each(|(name, text)| repo.put(name, text));
        let suites = repo.ask("init").record["required"].take();
        let suites: Vec<firsthand_record::gate::Suite> = serde_json::from_value(suites).unwrap_or_default();
        let said: Vec<_> = suites.iter().map(|suite| format!("{}: {}", suite.id, suite.argv.join(" "))).collect();
        assert_eq!(said.join(", "), expected);
        assert_eq!(repo.ask("verify").state(), if expected.is_empty() { "not_evaluated" } else { "observed" });
        assert_eq!(repo.ask("init").record["required"], Value::Null);
    }
}

#[test]
fn init_finds_the_hosts_in_use_and_keeps_what_the_config_has() {
    let repo = Repo::new();
    [("GEMINI.md", ""), ("../home/.codex/config.toml", ""), ("go.mod", "")]
        .iter()
        .for_each(|(name, text)| repo.put(name, text));
    repo.put("firsthand.toml", "# Ours.\r\ngate.protect = ['docs']");
    let record = repo.ask("init").record;
    let hosts: Vec<_> = record["hosts"].as_array().unwrap().iter().map(|host| host["host"].as_str().unwrap()).collect();
    assert!(hosts.contains(&"codex") && hosts.contains(&"gemini") && !hosts.contains(&"cursor"), "{hosts:?}");
    let config = repo.read("firsthand.toml");
    assert!(
        config.starts_with("# Ours.\r\ngate.protect = ['docs']\r\n") && config.ends_with("require = [\"tests\"]\r\n"),
        "{config}"
    );
}

#[test]
fn a_teammates_clone_works_under_another_umask_and_without_firsthand() {
    let repo = Repo::requiring("true");
    repo.must(&format!(
        "firsthand init --host claude,codex,gemini,cursor,copilot --mcp && git add -A && {}",
        super::COMMIT
    ));
    let folder = std::path::Path::new(super::HOOK).parent().unwrap().display();
    assert_eq!(repo.bash(&format!("git grep -qF -e {folder} -e $PWD")), Some(1));
    repo.must("umask 002 && git clone -q . ../mate && cd ../mate && firsthand verify --run && firsthand init && git diff --quiet");

    let settings: Value = serde_json::from_str(&repo.read(".claude/settings.json")).unwrap();
    let without_us = |event: &str| {
        let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        let output =
            Command::new("/bin/sh").args(["-c", command]).env_clear().env("PATH", "/nonexistent").output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(without_us("PreToolUse"), "");
    let told: Value = serde_json::from_str(&without_us("UserPromptSubmit")).unwrap();
    assert!(told["systemMessage"].as_str().unwrap().contains("not installed"));
}

#[test]
fn a_command_in_the_config_has_defaults_that_suit_a_real_suite() {
    let repo = Repo::requiring("true");
    let noisy = r#"['sh', '-c', 'yes | head -c 3000000; printf "\033[32mgreen\033[0m"']"#;
    let config = repo.read("firsthand.toml");
    repo.put("firsthand.toml", &format!("run.commands.noisy = {noisy}\n{config}"));
    assert!(repo.text("run noisy").contains("\ngreen\nnoisy exited with 0"));
    let ids: Vec<_> = repo.record_of("run --list")["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(|command| command["id"].clone())
        .collect();
    assert_eq!(json!(ids), json!(["noisy", "other", "tests"]));
    for (entry, says) in [
        ("tests = 'true'", "in the allowlist too"),
        ("x = 'a | b'", "no shell reads it"),
        ("x = { argv = 'a', time = 1 }", "unknown key"),
    ] {
        repo.put("firsthand.toml", &format!("run.commands.{entry}\n{config}"));
        repo.ask("verify").assert_refused("invalid-config", "prepare", says);
    }
}
