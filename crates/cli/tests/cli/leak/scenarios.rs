//! Scenario files, sound and broken.

use firsthand_testbed::workspace;

use super::*;

const STARTS: &str = "app: [touch, started]\n";
const WAITS: &str = "steps: [{ action: wait, ms: 1 }]\n";

#[test]
fn a_mistake_is_refused_with_its_line_before_anything_starts() {
    let step = |step: &str| format!("{STARTS}steps:\n  - {{ action: wait, ms: 1 }}\n  - {step}\n");
    let key = |key: &str| format!("{STARTS}{WAITS}{key}\n");
    for (yaml, says) in [
        (key("iteration: 3"), "line 3: unknown field `iteration`"),
        (key("Warmup: 3"), "line 3: unknown field `Warmup`"),
        (key("iterations: 0"), "line 3: `iterations` is from 1"),
        (key("iterations: ten"), "line 3: expected a whole number"),
        (key("threshold: -1"), "line 3: `threshold` is 0 or more"),
        (key("timeout: 0"), "line 3: `timeout` is in seconds"),
        (key("timeout: 30s"), "line 3: expected a number, without quotes or a unit"),
        (key("ready: ready"), "line 3: expected keys"),
        (step("{ action: http, url: http://127.0.0.1:{port}/ }"), "in quotes"),
        (step("{ action: exec, argv: [curl, {port}] }"), "in quotes"),
        (key("pid: 1"), "line 3: give only one of"),
        (key("app: x"), "line 3: duplicate"),
        (key("server: x"), "line 3: `server` goes with `url`"),
        (key("ready: {}"), "line 3: `ready` takes one of"),
        (key("suspects:\n  - { type: View }"), "line 4: missing field `rule`"),
        (step("{ action: tap, target: A }"), "line 4: unknown variant `tap`"),
        (step("action: send\n    line: a\n    except: b"), "line 6: unknown field `except`"),
        (step("action: send\n    line: a\n    ms: 4"), "line 6: `ms` is not a key of `send`"),
        (step("{ action: send }"), "line 4: this action needs `line`"),
        (step("{ action: click, target: A }"), "line 4: pressing a control needs"),
        (step("{ action: exec, argv: [] }"), "line 4: the command is empty"),
        (step("{ action: http, url: 'ftp://127.0.0.1/' }"), "line 4: the address has to start with http://"),
        (step("{ action: back }"), "line 4: this action is for a page"),
        (step("{ action: exec, argv: [a, '{browser}'] }"), "line 4: {browser} needs `url`"),
        (key("iterations: 3\nbudget: 9"), "line 4: `budget` does not go with `iterations`"),
        (key("ignore: [{ holder: a, reason: ' ' }]"), "line 3: an entry of `ignore` needs"),
        (key("setup: [{ action: wait }]"), "line 3: this action needs `ms`"),
        (
            "url: scenario.yml\nsteps: [{ action: click, target: a, selector: b }]".to_owned(),
            "line 2: give only one of",
        ),
        (format!("{STARTS}steps: []"), "line 2: `steps` is empty"),
        (format!("app: node app.js\n{WAITS}"), "line 1: there is no such file; write a command as a list"),
        (format!("url: absent.html\n{WAITS}"), "line 1: `url` is neither"),
        ("pid: 1\nsteps: [{ action: send, line: a }]".to_owned(), "line 2: `send` needs an `app`"),
        (WAITS.to_owned(), "it needs one of"),
        ("\n".to_owned(), "it is empty"),
        ("#".repeat(2 << 20), "limited to 1 MiB"),
        (key(&format!("capabilities: {{ a: {} }}", "[".repeat(100_000))), "scenario.yml"),
    ] {
        let play = Play::of(&yaml);
        assert!(matches!(play.assert_fails(says), Failure::NotEvaluated { .. }));
        assert!(!play.file("started").exists(), "{yaml}");
    }
    Play::of(b"\xff\xfea\0").assert_fails("it is UTF-16");
    assert!(outcome(firsthand(&["leak", "--json"]).output().unwrap()).unwrap_err().detail().contains("SCENARIO"));
}

#[test]
fn a_file_from_windows_reads_the_same_and_plain_values_stay_text() {
    let yaml = "app: [sh, -c, 'read line; echo $0 $line; exit 1', 8080]\n\nsteps:\n  - action: send\n    line: 1.10\n    expect: no\n";
    for yaml in [yaml.to_owned(), format!("\u{feff}{}", yaml.replace('\n', "\r\n"))] {
        assert_eq!(Play::of(yaml).assert_fails("step 1 (send, line 4)").output_tail(), ["8080 1.10"]);
    }
}

fn printed(flag: &str) -> String {
    String::from_utf8(firsthand(&["leak", flag]).output().unwrap().stdout).unwrap()
}

#[test]
fn the_example_is_a_sound_scenario_with_or_without_its_optional_lines() {
    let example = printed("--example");
    let whole = example.replace("  # - {", "  - {").replace("#   - {", "  - {");
    let whole = ["suspects", "setup", "ignore"]
        .iter()
        .fold(whole, |yaml, key| yaml.replace(&format!("# {key}:"), &format!("{key}:")));
    for yaml in [example, whole + "webdriver: http://127.0.0.1:1\n"] {
        Play::of(yaml.replace("[dotnet,", "[./absent,")).assert_fails("cannot start ./absent");
    }
}

#[test]
fn the_committed_schema_is_the_printed_one_and_tells_sound_from_broken() {
    let schema = printed("--schema");
    let committed = fs::read_to_string(workspace().join("schemas/leak-scenario.schema.json")).unwrap();
    assert_eq!(committed, schema, "run `cargo xtask schemas`");
    let schema = jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap();
    let fits = |step: Value| schema.is_valid(&json!({ "app": ["a"], "steps": [step] }));
    assert!(fits(send("a")) && fits(json!({ "action": "close", "target": "A" })));
    assert!(fits(json!({ "action": "http", "url": "u", "status": 200 })));
    assert!(fits(json!({ "action": "type", "selector": "a", "text": "b" })) && fits(json!({ "action": "back" })));
    assert!(!fits(json!({ "action": "wait", "line": "a" })) && !fits(json!({ "action": "tap" })));
    assert!(!schema.is_valid(&json!({ "app": "a", "pid": 1, "steps": [send("a")] })));
}
