//! `--html`, in Chromium.

use firsthand_testbed::write_bulk_sarif;

use super::*;

/// What a person does with the page, each step giving what is then listed.
const HANDS: &str = "
    const all = (selector) => [...document.querySelectorAll(selector)];
    const listed = () => all('summary code').map((one) => one.textContent.split('/').pop()).join(' ');
    const set = (id, value) => {
        const control = document.getElementById(id);
        control.value = value;
        control.dispatchEvent(new Event('input', { bubbles: true }));
        return listed();
    };
    const press = (where, text) => (all(`${where} button`).find((one) => one.textContent.startsWith(text)).click(), listed());
    const places = () => all('#places button').map((one) => one.textContent).join(' ');
";

#[test]
fn it_filters_by_severity_confidence_tool_and_folder() {
    let desk = shop();
    desk.text("lint.sarif leak.json --html out.html");
    let steps = "[
        places(), set('severity', 'P2'), places(), set('severity', ''),
        set('confidence', 'candidate'), set('tool', 'leak-harness'), set('confidence', ''), set('tool', '').length > 0,
        press('#places', 'src/'), places(), press('#places', 'cart/'), press('#places', 'Cart.cs'), press('#folder', 'All').length > 0,
        set('search', 'DRAWER'), shown.textContent,
    ]";
    let expected = json!([
        "src/3 tests/1",
        "Cart.cs:1 CartTest.cs:1",
        "src/1 tests/1",
        "Cart.cs:122 Till.cs:9 Cart.cs:1 CartTest.cs:1",
        "Till.cs:9 Cart.cs:1 CartTest.cs:1",
        "",
        "Cart.cs:122",
        true,
        "Cart.cs:122 Till.cs:9 Cart.cs:1",
        "cart/2 till/1",
        "Cart.cs:122 Cart.cs:1",
        "Cart.cs:122 Cart.cs:1",
        true,
        "Till.cs:9",
        "1 of 4 clusters",
    ]);
    assert_eq!(desk.in_page("light", &format!("(() => {{ {HANDS} return {steps}; }})()")), expected);
}

#[test]
fn a_finding_opens_to_its_path_and_curve() {
    let desk = shop();
    desk.text("lint.sarif leak.json --html out.html");
    let script = "(async () => {
        const first = document.querySelector('details');
        await new Promise((done) => { first.ontoggle = done; first.querySelector('summary').click(); });
        const isDark = parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128;
        return [first.querySelectorAll('svg circle').length, first.querySelector('li:last-child').innerText, isDark];
    })()";
    assert_eq!(desk.in_page("dark", script), json!([3, "._target Shop.Cart", true]));
}

#[test]
fn a_large_page_draws_little_and_can_reach_everything() {
    let desk = Desk::with(&[]);
    write_bulk_sarif(&desk.path("bulk.sarif"), 20_000, 400).unwrap();
    desk.text("bulk.sarif --html out.html");
    let steps =
        "[all('*').length < 1500, (more.click(), all('details').length), set('search', `'item19999'`), more.hidden]";
    let seen = desk.in_page("light", &format!("(() => {{ {HANDS} return {steps}; }})()"));
    assert_eq!(seen, json!([true, 200, "File399.cs:491", true]));
}
