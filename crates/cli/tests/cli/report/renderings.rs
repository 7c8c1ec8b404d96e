//! Text, Markdown and SARIF.

use firsthand_testbed::write_bulk_sarif;

use super::*;

#[test]
fn the_text_puts_the_confirmed_leak_first_with_its_path() {
    let expected = "\
FAILED  2 clusters reach P1

P1 high  src/cart/Cart.cs:122  subscription-leak, confirmed
  OWN014  Never unsubscribes  (lint)
  RUNTIME-LEAK-SUBSCRIPTION  Shop.Cart leaks  (leak-harness, line 123)
    ▁▄█  1 to 3
    static Shop.Bus.Changed  System.Action
      ._target               Shop.Cart

P1 candidate  src/till/Till.cs:9  disposable-leak, static only
  CA2000  Dispose the drawer  (lint)

2 more clusters; raise --top to list them

Leaks: 1 confirmed, 0 runtime only, 1 static only.
4 clusters from 5 results.
  leak.json (leak-harness): read, 1 result
  lint.sarif (lint, SARIF 2.1.0): read, 4 results
";
    assert_eq!(shop().text("lint.sarif leak.json --top 2"), expected);
}

#[test]
fn every_rendering_leads_with_the_gap_and_still_has_the_findings() {
    let desk = shop();
    desk.write("crashed.sarif", "");
    for (fail_on, is_failing) in [("P1", true), ("never", false)] {
        let text = desk.text(&format!("lint.sarif crashed.sarif --fail-on {fail_on} {ALL}"));
        assert!(text.starts_with("INCOMPLETE") && desk.read("out.md").starts_with("## INCOMPLETE"), "{text}");
        assert_says(desk.read("out.html"), "<h1>INCOMPLETE");
        assert_eq!((text.contains("FAILED"), text.contains("PASSED")), (is_failing, false));
        for rendering in [text, desk.read("out.md"), desk.read("out.html"), desk.read("out.sarif")] {
            assert!(rendering.find("it is empty").unwrap() < rendering.find("Never unsubscribes").unwrap());
        }
        let invocation = &desk.json("out.sarif")["runs"][0]["invocations"][0];
        assert_eq!(invocation["executionSuccessful"], false);
        assert_eq!(invocation["toolExecutionNotifications"][0]["message"]["text"], "crashed.sarif: it is empty");
    }
}

#[test]
fn what_is_new_is_listed_before_what_the_baseline_excuses() {
    let desk = shop();
    desk.record("lint.sarif leak.json --out base.json");
    desk.write("more.sarif", &log("style", &[("S1", "z.cs", 1, "A new one")]).to_string());
    let text = desk.text("lint.sarif leak.json more.sarif --baseline base.json --top 1 --sarif out.sarif");
    assert!(
        text.starts_with("PASSED  no new cluster reaches P1\n\nP2 candidate  z.cs:1  uncategorized, new\n"),
        "{text}"
    );
    let results = github::accepted(&desk.json("out.sarif"));
    assert_eq!([&results[0]["baselineState"], &results[4]["baselineState"]], ["unchanged", "new"]);
}

#[test]
fn sarif_has_a_place_for_everything_and_a_region_only_for_a_line() {
    let results = [("A", "", 0, "Nowhere"), ("B", "my%20app/a%23b.cs", 0, "Whole"), ("C", r"C:\a b.cs", 7, "Outside")];
    let desk = Desk::with(&[("lint.sarif", log("lint", &results)), ("leak.json", leak("Cart", "Cart.cs", 0))]);
    desk.record("lint.sarif leak.json --sarif out.sarif");
    let results = github::accepted(&desk.json("out.sarif"));
    let place = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        json!([result["level"], place["artifactLocation"]["uri"], place["region"]])
    };
    let expected = json!([
        ["error", "Cart.cs", null],
        ["warning", "lint.sarif", null],
        ["warning", "file:///C:/a%20b.cs", { "startLine": 7 }],
        ["warning", "my%20app/a%23b.cs", null],
    ]);
    assert_eq!(Value::from_iter(results.iter().map(place)), expected);
    assert_says(&results[1]["message"], "no source location");
    let step = &results[0]["codeFlows"][0]["threadFlows"][0]["locations"][1];
    assert_eq!(step["location"]["message"]["text"], "._target -> Cart");
}

#[test]
fn names_and_messages_stay_text() {
    const NAME: &str =
        "\x1b[2J\u{202e}</script><img src=x onerror=alert(1)> @team #12 [a](https://x.example) www.x.example |`**{0}";
    let desk = Desk::with(&[("lint.sarif", log(NAME, &[(NAME, NAME, 1, NAME)])), ("leak.json", leak(NAME, NAME, 1))]);
    let text = desk.command(&format!("report lint.sarif leak.json {ALL}")).arg(NAME).output().unwrap().stdout;
    let (text, markdown) = (String::from_utf8(text).unwrap(), desk.read("out.md"));
    assert!(!text.contains(['\x1b', '\u{202e}']) && text.contains(r"\u{1b}[2J\u{202e}</script>"), "{text}");

    for active in ["\x1b", "<img", "</script", "@team", "#12 ", "[a]", "://", "www.", "`", "**"] {
        assert!(!markdown.contains(active), "{active:?} is in {markdown}");
    }
    assert!(
        markdown.lines().filter(|line| line.starts_with('|')).all(|row| row.matches('|').count() == 5),
        "{markdown}"
    );

    let message = github::accepted(&desk.json("out.sarif"))[1]["message"]["text"].take();
    assert!(message.as_str().unwrap().ends_with(r"\[a\](https://x.example) www.x.example |`**{{0}}"), "{message}");

    let script = "(async () => {
        await Promise.all([...document.querySelectorAll('details')].map((one) => new Promise((done) => { one.ontoggle = done; one.open = true; })));
        return [document.images.length, ...['.gap', 'option', '#places', 'summary', 'details li'].map((part) =>
            [...document.querySelectorAll(part)].some((one) => one.textContent.includes('u{1b}[2J')))];
    })()";
    assert_eq!(desk.in_page("light", script), json!([0, true, true, true, true, true]));
}

#[test]
fn a_large_report_fits_a_comment_and_githubs_runs() {
    let desk = Desk::with(&[]);
    write_bulk_sarif(&desk.path("bulk.sarif"), 25_001, 100).unwrap();
    let loud = "@".repeat(3000);
    let results: Vec<_> = (0..600).map(|line| ("CA2000", "a.cs", line, &*loud)).collect();
    desk.write("loud.sarif", &log(&loud, &results).to_string());
    let missing: String = (0..500).map(|number| format!(" {}{number}", "@".repeat(200))).collect();

    desk.text(&format!("loud.sarif {missing} --markdown out.md"));
    let markdown = desk.read("out.md");
    assert!(markdown.len() < 65_536 && markdown.matches("Not listed here").count() == 3, "{}", markdown.len());
    desk.text("bulk.sarif --sarif out.sarif --markdown out.md");
    assert_says(desk.read("out.md"), "Not listed here: 24,951 clusters.");
    assert_eq!(github::accepted(&desk.json("out.sarif")).len(), 25_001);
}

#[test]
fn sarif_has_githubs_own_hash_of_a_line_that_is_on_disk() {
    let desk = Desk::with(&[("lint.sarif", log("lint", &[("R1", "a.cs", 2, "Bad")]))]);
    desk.write("a.cs", " a\r\nb\r\n  \t\tc\r\n d");
    desk.text("lint.sarif --sarif out.sarif");
    assert_eq!(
        github::accepted(&desk.json("out.sarif"))[0]["partialFingerprints"]["primaryLocationLineHash"],
        "54703d4cd895b18:1"
    );
}

#[test]
fn sarif_stays_within_githubs_ten_megabytes_and_says_what_it_left_out() {
    let mut random = crate::support::seeded_numbers();
    let noise: Vec<String> = (0..12_000).map(|_| (0..120).map(|_| format!("{:016x}", random())).collect()).collect();
    let results: Vec<_> = (1..).zip(&noise).map(|(line, message)| ("R1", "a.cs", 10 * line, &**message)).collect();
    let desk = Desk::with(&[("lint.sarif", log("lint", &results))]);
    let said = desk.command("report lint.sarif --sarif out.sarif").output().unwrap().stderr;
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut packed, desk.read("out.sarif").as_bytes()).unwrap();
    assert!((8_000_000..10_000_000).contains(&packed.finish().unwrap().len()));
    let left_out = noise.len() - github::accepted(&desk.json("out.sarif")).len();
    assert_says(String::from_utf8(said).unwrap(), &format!("leaves out the {left_out} lowest"));
    assert_says(desk.read("out.sarif"), &format!("{left_out} results of the lowest rank"));
}
