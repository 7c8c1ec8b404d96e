//! Leaks that no count of instances shows, and what the record says was measured.

use firsthand_record::leak::{Metric, Verdict};

use super::*;

/// A program that does `work`, which is on a line of its own, for each line of input.
fn doing(setup: &str, work: &str, mut keys: Value) -> Play {
    let script = format!(
        "const fs = require('node:fs'); let round = 0; {setup}
        process.stdin.on('data', function handle() {{ round++;
          {work}
          console.log('done'); }});
        console.log('ready');"
    );
    keys["steps"] = json!([send("go")]);
    Play::with_script(&script, keys)
}

#[test]
fn bytes_entries_and_descriptors_leak_each_with_its_holder_and_line() {
    let keys = || json!({ "iterations": 6 });
    for (setup, work, metric, holder) in [
        (
            "const all = { samples: [] };",
            "for (let i = 0; i < 5e4; i++) all.samples.push(i / 3);",
            Metric::Bytes,
            "Object.samples",
        ),
        ("const big = [];", "if (round % 5 == 0) big.push(Buffer.alloc(1e6));", Metric::Bytes, "module variable big"),
        ("const same = []; const one = {};", "same.push(one, one);", Metric::Entries, "module variable same"),
        ("", "fs.openSync(__filename);", Metric::Descriptors, "the process"),
    ] {
        let play = doing(setup, work, keys());
        let leaks = play.leaks();
        let [leak] = &leaks.findings[..] else { panic!("{leaks:#?}") };
        assert_eq!((leak.metric, leak.held_by.as_deref()), (metric, Some(holder)), "{leak:#?}");
        assert_eq!(statements(leak, play.folder.path())[0].1, work, "{leak:#?}");
        assert!(leaks.scope.rounds + leaks.scope.further_rounds <= 18);
    }
}

#[test]
fn by_default_what_expires_after_a_few_seconds_is_no_leak() {
    let work = "const job = { round }; setTimeout(() => job, 4000);";
    let leaks = doing("", work, json!({ "iterations": null })).leaks();
    assert_eq!(leaks.findings, [], "{leaks:#?}");
}

#[test]
fn an_ignored_holder_is_in_the_record_with_its_reason_and_excuses_no_other() {
    let setup = "class Entry {}; const audit = [], carts = [];";
    let ignore = json!({ "ignore": [{ "holder": "audit", "reason": "emptied at night" }, { "holder": "gone", "reason": "old" }] });
    let play = doing(setup, "audit.push(new Entry());", ignore.clone());
    let leaks = play.leaks();
    let listed: Vec<_> = leaks
        .ignored
        .iter()
        .filter(|entry| !entry.is_built_in)
        .map(|entry| (&*entry.reason, entry.growth.len()))
        .collect();
    assert_eq!((leaks.verdict(), listed), (Verdict::Steady, vec![("emptied at night", 1), ("old", 0)]));
    let text = String::from_utf8(play.command().output().unwrap().stdout).unwrap();
    assert!(
        text.contains("Ignored audit (emptied at night): Entry from 1 to ") && !text.contains("nothing piled up"),
        "{text}"
    );
    let both = doing(setup, "audit.push(new Entry()); carts.push(new Entry());", ignore).leaks();
    the_leak(&both, ["Entry", "module variable carts", "RUNTIME-LEAK"]);
}

#[test]
fn the_record_lists_every_process_with_what_was_and_was_not_measured() {
    let setup = "require('node:child_process').spawn('sleep', ['600']);";
    let leaks = doing(setup, "", json!({ "iterations": 1 })).leaks();
    let [app, child] = &leaks.scope.coverage[..] else { panic!("{leaks:#?}") };
    let wanted =
        [Metric::Instances, Metric::Entries, Metric::Bytes, Metric::Descriptors, Metric::Threads, Metric::NativeMemory];
    assert!(app.name == "node app.js" && wanted.iter().all(|metric| app.measured.contains(metric)), "{app:#?}");
    assert_eq!((&*child.measured, &*child.not_measured[0].metrics), (&wanted[3..], &wanted[..3]));
}
