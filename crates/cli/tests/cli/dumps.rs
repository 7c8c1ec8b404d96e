//! Dumps that cannot be read, or that can and should not be believed.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::process::Command;

use firsthand_testbed::{DumpKind, Sdk};

use crate::support::{Answer, Dump, EXECUTABLE, Target, on_every_runtime, sdk, seeded_numbers, shop};

fn a_dump_without_the_heap_is_not_an_empty_heap(sdk: &Sdk) {
    let app = shop(sdk);
    for kind in [DumpKind::Mini, DumpKind::Triage] {
        let dump = Dump::of(&app, sdk, kind);
        for question in [&["roots", "--type", "CartView"][..], &["census"]] {
            dump.target().installed(sdk).ask(question).assert_refused(
                "unreadable-target",
                "create-runtime",
                "--withheap",
            );
        }
    }
}

on_every_runtime!(a_dump_without_the_heap_is_not_an_empty_heap);

#[test]
fn a_file_that_is_no_dump_is_named_for_what_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let refused = |path: &std::path::Path, says| {
        Target::dump(path).roots("CartView").assert_refused("unreadable-target", "open-target", says);
    };
    let file = folder.path().join("file");
    refused(&file, "No such file");
    refused(folder.path(), "not a regular file");
    refused(EXECUTABLE.as_ref(), "a program or library");
    for (content, says) in [
        (&b""[..], "empty"),
        (b"just some text", "not a heap dump"),
        (b"MDMP\x93\xa7", "Windows minidump"),
        (b"\x1f\x8b\x08", "truncated"),
        (b"PK\x03\x04", "unpack it"),
        (br#"{"name": "a package"}"#, "not a V8 heap snapshot"),
        (b"\x7fELF\x02\x01\x01", "truncated"),
    ] {
        fs::write(&file, content).unwrap();
        refused(&file, says);
    }
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    refused(&pipe, "not a regular file");
}

#[test]
fn a_truncated_dump_is_refused_wherever_it_was_cut() {
    let sdk = sdk(10);
    let dump = Dump::of(&shop(&sdk), &sdk, DumpKind::WithHeap);
    let file = File::options().write(true).open(&dump.file).unwrap();
    let length = file.metadata().unwrap().len();
    for kept in [length - 1, length / 2, 100_000, 4096, 64] {
        file.set_len(kept).unwrap();
        dump.target().installed(&sdk).roots("CartView").assert_refused("unreadable-target", "open-target", "truncated");
    }
}

/// A dump of the example, to be damaged one place at a time.
struct Victim {
    dump: Dump,
    target: Target,
    words: Vec<u64>,
}

impl Victim {
    fn new(sdk: &Sdk) -> Self {
        let dump = Dump::of(&shop(sdk), sdk, DumpKind::WithHeap);
        let words = fs::read(&dump.file).unwrap().as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        Self { target: dump.target().installed(sdk), dump, words }
    }

    /// The first word of a `CartView` in the middle of the heap: it is followed by its array of 1,024 bytes.
    fn view(&self) -> usize {
        let is_view = |at: &usize| matches!(self.words[*at..], [view_type, _, 0, array_type, 1024, ..] if view_type.min(array_type) > 1 << 32);
        let views: Vec<_> = (0..self.words.len()).filter(is_view).collect();
        assert!(views.len() >= 1000);
        views[views.len() / 2]
    }

    fn ask_with(&self, at: usize, words: &[u64], type_name: &str) -> Answer {
        let file = File::options().write(true).open(&self.dump.file).unwrap();
        let write = |words: &[u64]| {
            file.write_all_at(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), 8 * at as u64)
                .unwrap();
        };
        write(words);
        let answer = self.target.roots(type_name);
        write(&self.words[at..at + words.len()]);
        answer
    }
}

#[test]
fn a_damaged_heap_is_an_error_even_for_a_type_that_is_absent() {
    let victim = Victim::new(&sdk(10));
    let view = victim.view();
    let (pixels, array_type) = (victim.words[view + 1], victim.words[view + 3]);
    assert_eq!(victim.target.roots("Shop.Program").record["verdict"], "ABSENT");
    for (what, at, words) in [
        ("a zeroed page", view, &[0; 512][..]),
        ("a wild type", view, &[0x4141_4141_4141_4140]),
        ("a type that is really an object", view, &[pixels]),
        ("a type of another size", view, &[array_type]),
        ("a huge array", view + 4, &[0x7fff_ffff]),
        ("a reference to nowhere", view + 1, &[0x1000]),
        ("a reference into an object", view + 1, &[pixels + 64]),
        ("a misaligned reference", view + 1, &[pixels + 1]),
    ] {
        let answer = victim.ask_with(at, words, "Shop.Program");
        let error = &answer.record["execution"]["error"];
        assert_eq!([&error["classification"], &error["stage"]], ["inconsistent-heap", "walk"], "{what}: {answer:#?}");
    }
}

fn random_damage_never_crashes_us_or_hides_the_leak(sdk: &Sdk) {
    let victim = Victim::new(sdk);
    let pages = victim.words.chunks_exact(512).enumerate();
    let in_use: Vec<_> =
        pages.filter(|(_, page)| page.iter().filter(|&&word| word != 0).count() > 64).map(|(page, _)| page).collect();
    let mut random = seeded_numbers();
    let mut failures = 0;
    for round in 0..60 {
        let at = in_use[random() as usize % in_use.len()] * 512;
        let length = (victim.words.len() - at).min(16 * 1024);
        let noise: Vec<_> = (0..length).map(|_| if round % 2 == 0 { 0 } else { random() }).collect();
        let answer = victim.ask_with(at, &noise, "CartView");
        assert!(
            answer.state() != "clean" && answer.record["execution"]["error"]["classification"] != "panic",
            "{answer:#?}"
        );
        failures += u32::from(answer.state() != "observed");
    }
    assert!(failures > 0, "no damage hit anything that matters");
}

on_every_runtime!(random_damage_never_crashes_us_or_hides_the_leak);

#[test]
fn a_dump_gives_the_same_record_on_any_number_of_threads() {
    let sdk = sdk(10);
    let mut command = crate::support::program(&sdk, "Bulk").command();
    let dump =
        Dump::of(&firsthand_testbed::App::start(command.args(["300000", "web"])).unwrap(), &sdk, DumpKind::WithHeap);
    let ask = |threads| {
        let mut command =
            dump.target().installed(&sdk).command(&["roots", "--type", "String", "--sample", "500", "--json"]);
        Answer::of(command.env("RAYON_NUM_THREADS", threads))
    };
    let alone = ask("1");
    assert!(alone.counts()[2] > 150_000);
    assert!([ask("2"), ask("7")].iter().all(|answer| answer.record == alone.record));
}
