//! What a person reads.

use crate::support::{Target, planted, sdk, shop};

/// Without the last line, whose figures vary.
fn body(text: &str) -> &str {
    text.rsplit_once("\nRead ").unwrap().0
}

#[test]
fn the_verdict_leads_and_the_reference_to_cut_is_marked() {
    let app = shop(&sdk(10));
    let expected = "\
RETAINED  1,000 of 1,000 Shop.CartView, 1.1 MB

  1,000  static-event
         static Shop.Bus.Changed  System.EventHandler  <- unsubscribe here
           ._invocationList[]     System.EventHandler
           ._target               Shop.CartView
";
    let text = Target::pid(app.pid()).text(&["roots", "--type", "CartView"]);
    let lines = body(&text).lines().map(|line| line.split("  id 0x").next().unwrap().split("  /").next().unwrap());
    assert_eq!(
        lines.filter(|line| line.is_empty() || !line.trim().is_empty()).collect::<Vec<_>>().join("\n") + "\n",
        expected
    );
    assert!(text.contains("Shop.cs:"), "{text}");
}

#[test]
fn every_instance_is_accounted_for() {
    let app = planted(&sdk(10), &[]);
    let target = Target::pid(app.pid());
    let expected = "\
RETAINED  1 of 5 Planted.PartlyGarbage, 24 B

  1  on 1 more path shape; raise --sample to list it

  4  garbage, waiting to be collected
";
    assert_eq!(body(&target.text(&["roots", "--type", "PartlyGarbage", "--sample", "0"])), expected);
    assert!(target.text(&["roots", "--type", "OnStack"]).starts_with("OBSERVED_ONLY  2 Planted.OnStack, none held"));
    assert!(target.text(&["roots", "--type", "NeverMade"]).starts_with("ABSENT  no instance of Planted.NeverMade"));
    assert!(target.text(&["census", "--max", "InList=3"]).starts_with("EXCEEDED  1,500 InList reachable, at most 3"));
}

#[test]
fn a_name_from_the_heap_stays_text() {
    let app = planted(&sdk(10), &[]);
    let target = Target::pid(app.pid());
    let suggestion = target.roots("Proxy2J").stderr;
    for text in
        [target.text(&["roots", "--type", "InEmittedField"]), target.text(&["census", "--top", "9999"]), suggestion]
    {
        assert!(text.contains(r"Emitted.Proxy\u{1b}") && !text.contains('\x1b'), "{text}");
    }
}
