//! A short command can make a long text. Two of those must not multiply into a hang, or into gigabytes.

use firsthand_shell::{Footprint, Setting};

/// Sets a variable to 2 to the power of `doublings` copies of a text.
fn repeated(name: &str, text: &str, doublings: u32) -> String {
    format!("{name}='{text}'; for i in {{1..{doublings}}}; do {name}=\"${name}${name}\"; done; ")
}

/// `$a` and `$b` have half a megabyte of their letters.
fn footprint(command: &str) -> Footprint {
    let setting = Setting { folder: "/no/such/shop".into(), ..Setting::default() };
    setting.command(&(repeated("a", "a", 19) + &repeated("b", "b", 19) + command))
}

fn assert_unknown(command: &str) {
    assert!(!footprint(command).unknown.is_empty(), "{command}");
}

#[test]
fn a_word_of_many_long_expansions_is_unknown() {
    assert_unknown(&format!("x=($a $a $a $a $a $a $a $a); touch {}", "\"${x[@]}\"".repeat(2000)));
}

#[test]
fn a_long_replacement_for_many_matches_is_unknown() {
    assert_unknown(&(repeated("x", "a", 6) + &format!("x=({}); touch ${{x[@]//a/$b}}", "$x ".repeat(200))));
    assert_unknown("touch $(echo $a | sed s/a/$b/g)");
    assert_unknown("echo $b | xargs -I a touch $a");
}

#[test]
fn a_long_pattern_is_unknown() {
    assert_unknown(&(repeated("x", "*a", 18) + "case $a in $x) touch x;; esac"));
    assert_unknown("case $a$a in *${a}b) touch x;; esac");
    assert_unknown(&(repeated("x", "[", 19) + "touch $x$x"));
}

#[test]
fn a_long_set_of_characters_is_searched_quickly() {
    assert_unknown("IFS=$b; touch $a");
    assert_unknown("touch $(echo $a | tr $b c)");
}

#[test]
fn many_long_files_are_listed_and_their_content_is_forgotten() {
    let footprint = footprint("echo $a | tee f{1..500}; touch $(tr -d a < f500)");
    assert_eq!((footprint.writes.len(), footprint.unknown.len()), (500, 1));
}

#[test]
fn a_subshell_pays_for_the_long_text_that_it_copies() {
    assert_unknown("shopt -s $a $a $a $a $a $a $a $a; for i in {1..100}; do (:); done");
}

#[test]
fn a_large_expression_is_not_run_over_a_long_text() {
    assert_unknown("touch $(echo $a | grep -E '(a?){400}b')");
}
