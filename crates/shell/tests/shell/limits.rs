//! Commands that are too much to follow are unknown, and never a crash or a hang.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::shop::Shop;

#[test]
fn deep_nesting_is_unknown() {
    let shop = Shop::new();
    for (open, close) in [
        ("( ", " )"),
        ("{ ", "; }"),
        ("$(", ")"),
        ("\"$(", ")\""),
        ("echo ${a:-", "}"),
        ("cat <(", ")"),
        ("if true; then ", "; fi"),
        ("if false; then :; el", ""),
        ("f() ", ""),
        ("nice ", ""),
        ("eval ", ""),
        ("echo $(( ", " ))"),
    ] {
        let command = format!("rm README.md\n{}rm Makefile{}", open.repeat(20_000), close.repeat(20_000));
        let footprint = shop.footprint(&command);
        assert!(shop.written(&footprint).contains("README.md") && !footprint.unknown.is_empty(), "{open}");
    }
}

#[test]
fn what_explodes_is_unknown() {
    let shop = Shop::new();
    for command in [
        "f() { f | f; }; f",
        "touch {1..999999999}",
        "touch {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}",
        "x=a; while true; do x=$x$x; touch $x; done",
        "x=(a); while true; do x=(${x[@]} ${x[@]}); done; touch $x",
        "while true; do while true; do while true; do echo a >> log; done; done; done",
        "for i in {1..2000}; do for j in {1..2000}; do cp -r src copy$i-$j; done; done",
        "x=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa; x=$x$x$x$x; for i in {1..2000}; do y=${x//*a*a*b/c}; done; touch $y",
        &"true;".repeat(200_000),
        "ln -s a b; ln -s b a; touch a",
    ] {
        assert!(!shop.footprint(command).unknown.is_empty(), "{command:.80}");
    }
}

#[test]
fn no_jumble_of_real_commands_panics() {
    let corpus = include_str!("../corpus/commands.jsonl").lines();
    let command =
        |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["command"].as_str().unwrap().to_owned();
    let commands: Vec<Vec<char>> = corpus.map(command).map(|command| command.chars().collect()).collect();
    let (shop, any_command) = (Shop::new(), proptest::sample::select(commands));
    let setting = firsthand_shell::Setting { repository: None, ..shop.setting() };
    let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let config = Config { cases: config.cases.max(4000), ..config };
    proptest!(config, |(a in any_command.clone(), b in any_command, cuts: [prop::sample::Index; 2], filling in "[é'\"\\\\$(){} `<0\\[-]{0,3}")| {
        let text: String = a[..cuts[0].index(a.len())].iter().copied().chain(filling.chars()).chain(b[cuts[1].index(b.len())..].iter().copied()).collect();
        prop_assert!(setting.command(&text).writes.iter().all(|write| write.is_absolute()));
    });
}
