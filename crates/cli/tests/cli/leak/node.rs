//! Node services as they are really started and written.

use super::*;

const LEAK: &str = "RUNTIME-LEAK";

/// A service that does `work` for each request, after `setup`.
fn service(setup: &str, work: &str) -> String {
    format!(
        "class Cart {{}}; const carts = []; {setup}
        require('node:http').createServer((_, response) => {{ {work}; response.setHeader('connection', 'close').end(); }})
          .listen(0, '127.0.0.1', () => console.log('ready'));"
    )
}

fn keys() -> Value {
    json!({ "steps": [{ "action": "http", "url": "http://127.0.0.1:{port}/" }] })
}

#[test]
fn a_service_behind_an_unknown_launcher_is_measured() {
    let launcher = "require('node:child_process').spawn(process.execPath, ['service.js'], { stdio: 'inherit' })";
    let mut suspecting = keys();
    suspecting["suspects"] = json!([{ "type": "Cart", "rule": LEAK }]);
    for keys in [keys(), suspecting] {
        let play = Play::with_script(launcher, keys).and_file("service.js", &service("", "carts.push(new Cart())"));
        the_leak(&play.leaks(), ["Cart", "module variable carts", LEAK]);
    }
}

#[test]
fn what_a_clusters_workers_keep_is_added_up() {
    let primary = "const cluster = require('node:cluster');
        if (cluster.isPrimary) for (let left = 2; left--; ) cluster.fork().on('listening', () => ++up == 2 && console.log('both'));
        else require('./service.js'); var up = 0;";
    let mut keys = keys();
    keys["ready"] = json!({ "stdout": "both" });
    let play = Play::with_script(primary, keys).and_file("service.js", &service("", "carts.push(new Cart())"));
    assert_eq!(the_leak(&play.leaks(), ["Cart", "module variable carts", LEAK]).growth_per_iteration, 1.0);
}

#[test]
fn a_process_that_ends_hides_no_leak_and_ones_that_keep_changing_give_no_verdict() {
    let helper = "class Cart {}; const carts = Array.from({ length: 99 }, () => new Cart()); process.send(1); setInterval(() => carts, 1e3)";
    let setup = "const fork = (then) => require('node:child_process').fork('helper.js').once('message', then);
        const log = console.log; console.log = () => {}; let count = 0, child = fork(() => log('ready'));";
    let played = |work| Play::with_script(&service(setup, work), keys()).and_file("helper.js", helper);

    let leaks =
        played("carts.push(new Cart()); if (++count == 3) return child.on('exit', () => response.end()).kill()")
            .leaks();
    the_leak(&leaks, ["Cart", "module variable carts", LEAK]);
    assert!(leaks.scope.source.limitations.concat().contains("measured anew"), "{leaks:#?}");
    played("return fork(() => response.end())").assert_fails("its processes changed after each of 3 baselines");
}

#[test]
fn a_worker_threads_heap_is_read() {
    let worker = "class Job {}; const jobs = []; const { parentPort } = require('node:worker_threads');
        parentPort.on('message', () => parentPort.postMessage(jobs.push(new Job())));";
    let setup = "const worker = new (require('node:worker_threads').Worker)('./worker.js');";
    let work = "return worker.once('message', () => response.end()).postMessage(1)";
    let leaks = Play::with_script(&service(setup, work), keys()).and_file("worker.js", worker).leaks();
    assert_eq!(the_leak(&leaks, ["Job", "module variable jobs", LEAK]).location, "worker.js");
}

#[test]
fn an_object_that_gains_a_word_for_a_key_each_round_leaks() {
    let play =
        Play::with_script(&service("const byName = {}; let name = '';", "byName[name += 'x'] = { total: [] }"), keys());
    the_leak(&play.leaks(), ["Object", "module variable byName", LEAK]);
}

#[test]
fn a_leaked_listener_is_not_blamed_for_the_variables_of_its_module() {
    let work = "carts.push(new Cart()); audit.push(new Audit()); process.on('SIGHUP', () => audit)";
    let leaks =
        Play::with_script(&service("class Audit {}; const audit = []; process.setMaxListeners(0);", work), keys())
            .leaks();
    let mut found: Vec<_> =
        leaks.findings.iter().map(|leak| (&*leak.type_name, &*leak.rule, leak.growth_per_iteration)).collect();
    found.sort_by_key(|leak| leak.0);
    assert_eq!(
        found,
        [("Audit", LEAK, 1.0), ("Cart", LEAK, 1.0), ("Function", "RUNTIME-LEAK-SUBSCRIPTION", 1.0)],
        "{leaks:#?}"
    );
}

#[test]
fn a_variable_that_an_es_module_exports_is_named() {
    let play = Play::with_script(
        &service("let store; import('./store.mjs').then((loaded) => (store = loaded));", "store?.add()"),
        keys(),
    );
    let store =
        "class Session {}; export const sessions = new Set(); export const add = () => sessions.add(new Session());";
    let leak = the_leak(&play.and_file("store.mjs", store).leaks(), ["Session", "module variable sessions", LEAK]);
    assert_eq!(leak.path[0].reference, "module variable sessions");
}
