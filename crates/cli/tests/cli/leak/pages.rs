//! Pages in Chromium.

use firsthand_record::leak::Verdict;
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
