//! Pages in Chromium.

use firsthand_record::leak::{Metric, Verdict};
use firsthand_testbed::workspace;

use super::*;

/// It has to be escaped in a selector.
const ID: &str = "a \"b\".c";

fn page(on_click: &str, keys: Value) -> Play {
    let steps = json!([{ "action": "click", "target": ID }]);
    let mut scenario = json!({ "url": "index.html", "iterations": 4, "timeout": PATIENCE, "steps": steps });
    scenario.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    let script = format!("const kept = []; document.querySelector('button').onclick = () => {{ {on_click} }};");
    Play::of(scenario.to_string())
        .and_file("index.html", &format!("<button id='{ID}'>Go</button><main></main><script>{script}</script>"))
}

fn served(path: &str) -> Value {
    json!({ "url": format!("http://127.0.0.1:{{port}}{path}"), "server": [tool("node", "nodejs").unwrap(), workspace().join("crates/testbed/node/serve.js")] })
}

#[test]
fn detached_nodes_that_a_script_keeps_are_one_leak() {
    let keep = "const row = document.createElement('div'); row.innerHTML = '<p>a</p><p>b</p>'; \
                document.querySelector('main').append(row); row.remove(); kept.push(row);";
    the_leak(&page(keep, served("/index.html")).leaks(), ["Detached <div>", "module variable kept", "RUNTIME-LEAK"]);
}

#[test]
fn what_the_browser_keeps_for_its_driver_and_console_is_no_leak() {
    let log = "class Note {} console.log(new Note()); document.querySelector('main').innerHTML = '<p>a</p>';";
    let leaks = page(log, json!({})).leaks();
    assert_eq!(leaks.verdict(), Verdict::Steady, "{leaks:#?}");
}

#[test]
fn a_page_that_does_not_load_is_never_clean() {
    page("", served("/missing")).assert_fails("before the first round: the page did not load");
}

#[test]
fn elements_blobs_workers_and_frames_are_counted() {
    let worker = "new Worker(kept[0] ??= URL.createObjectURL(new Blob(['setInterval(() => {}, 1e6)'])))";
    for (on_click, metric, holder) in [
        (
            "const toast = document.createElement('div'); toast.innerHTML = '<p>a</p>'; document.body.append(toast)",
            Metric::Elements,
            "body",
        ),
        ("URL.createObjectURL(new Blob(['a']))", Metric::Blobs, "object URLs that are not revoked"),
        (worker, Metric::Workers, "the page"),
        ("document.body.append(document.createElement('iframe'))", Metric::Frames, "the page"),
    ] {
        let leaks = page(on_click, json!({ "iterations": 3 })).leaks();
        let [leak] = &leaks.findings[..] else { panic!("{leaks:#?}") };
        assert_eq!((leak.metric, leak.held_by.as_deref(), leak.line), (metric, Some(holder), 1), "{leak:#?}");
    }
}

#[test]
fn a_workers_heap_is_read() {
    let worker = "class Job {}; const jobs = []; onmessage = () => postMessage(jobs.push(new Job()));";
    let on_click = "const main = document.querySelector('main'); main.replaceChildren(); kept[0] ??= new Worker('worker.js'); \
                    kept[0].onmessage = () => (main.innerHTML = '<i>done</i>'); kept[0].postMessage(0)";
    let mut keys = served("/index.html");
    keys["steps"] = json!([{ "action": "click", "target": ID }, { "action": "click", "selector": "main > i" }]);
    let leak = the_leak(
        &page(on_click, keys).and_file("worker.js", worker).leaks(),
        ["Job", "module variable jobs", "RUNTIME-LEAK"],
    );
    assert_eq!(leak.location, "worker.js");
}

#[test]
fn a_login_is_typed_once_and_each_round_goes_to_an_address_and_back() {
    let html = r#"<form><input name="user" value="old"></form><script>
        class Visit {}; const visits = []; let user;
        document.forms[0].onsubmit = (event) => { event.preventDefault(); user = user ? "twice" : event.target.user.value };
        onhashchange = () => user == "Zoë" && visits.push(new Visit());
    </script>"#;
    let keys = json!({
        "setup": [{ "action": "type", "selector": "input[name=user]", "text": "Zoë\n" }],
        "steps": [{ "action": "goto", "url": "#cart" }, { "action": "back" }],
    });
    let play = page("", keys).and_file("index.html", &format!("<meta charset=utf-8>{html}"));
    assert_eq!(the_leak(&play.leaks(), ["Visit", "module variable visits", "RUNTIME-LEAK"]).growth_per_iteration, 2.0);
    page("", json!({ "steps": [{ "action": "back" }] })).assert_fails("there is no page to go back to");
    page("", json!({ "steps": [{ "action": "click", "selector": "a[" }] })).assert_fails("not a valid selector");
}

#[test]
fn a_playwright_script_can_be_the_round() {
    let script = format!(
        "(async () => {{ const browser = await require({:?}).chromium.connectOverCDP(process.argv[2]);
          if (process.env.FIRSTHAND_BROWSER != process.argv[2]) process.exit(1);
          await browser.contexts()[0].pages()[0].getByText('Go').click(); await browser.close(); }})()",
        firsthand_testbed::npm_package("playwright-core@1.56.1").unwrap().join("node_modules/playwright-core")
    );
    let steps = json!([{ "action": "exec", "argv": [tool("node", "nodejs").unwrap(), "round.js", "{browser}"] }]);
    let play = page("kept.push(new (kept.Row ??= class Row {})())", json!({ "steps": steps, "iterations": 2 }));
    let leak = the_leak(&play.and_file("round.js", &script).leaks(), ["Row", "module variable kept", "RUNTIME-LEAK"]);
    assert_eq!(leak.also, [], "what Playwright leaves in the page is no part of it");
}
