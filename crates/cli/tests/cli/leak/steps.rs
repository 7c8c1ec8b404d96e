//! What each step sends, as the other side sees it.

use super::*;

/// It notes each request, and answers as a WebDriver whose control appears at the second look.
const SERVER: &str = r#"
const fs = require("node:fs");
let looks = 0;
require("node:http").createServer(async (request, response) => {
  let body = "";
  for await (const chunk of request) body += chunk;
  fs.appendFileSync("requests", `${request.method} ${request.url} ${request.headers["x-key"] ?? "-"} ${body}\n`);
  const [status, value] = {
    "/session": () => [200, { sessionId: "s", capabilities: {} }],
    "/session/s/element": () => body.includes("Broken") ? [500, { error: "unknown error", message: "it broke\nat x" }]
      : looks++ ? [200, { "element-6066-11e4-a52e-4f735466cecf": "e" }] : [404, { error: "no such element" }],
    "/gone": () => [410, null],
  }[request.url]?.() ?? [200, null];
  response.writeHead(status).end(JSON.stringify({ value }));
}).listen(0, "127.0.0.1", () => console.log("ready"));
"#;
const HERE: &str = "http://127.0.0.1:{port}";

fn once(steps: Value, webdriver: Option<&str>) -> Play {
    let keys = json!({ "steps": steps, "warmup": 0, "iterations": 1, "threshold": 1e6, "webdriver": webdriver });
    Play::with_script(SERVER, keys)
}

fn requests(play: &Play) -> Vec<String> {
    fs::read_to_string(play.file("requests")).unwrap().lines().map(|line| line.trim_end().to_owned()).collect()
}

#[test]
fn a_request_has_its_method_headers_and_body_and_its_status_is_checked() {
    let http =
        |path: &str, status: Option<u16>| json!({ "action": "http", "url": HERE.to_owned() + path, "status": status });
    let put = json!({ "action": "http", "url": HERE, "method": "put", "headers": { "X-Key": "7" }, "body": "tea" });
    let play = once(json!([put, http("/gone", Some(410))]), None);
    play.leaks();
    assert_eq!(requests(&play), ["PUT / 7 tea", "GET /gone -"]);
    once(json!([http("/gone", None)]), None).assert_fails("round 1, step 1 (http, line 1): the status is 410");
    once(json!([http("/", Some(201))]), None).assert_fails("the status is 200, not 201");
}

#[test]
fn a_desktop_control_is_pressed_by_its_automation_id() {
    let play = once(json!([{ "action": "open", "target": "OpenCart" }]), Some(HERE));
    play.leaks();
    let look = r#"POST /session/s/element - {"using":"accessibility id","value":"OpenCart"}"#;
    let start = r#"POST /session - {"capabilities":{"alwaysMatch":{}}}"#;
    assert_eq!(requests(&play), [start, look, look, "POST /session/s/element/e/click - {}", "DELETE /session/s -"]);
    let failure = once(json!([{ "action": "click", "target": "Broken" }]), Some(HERE)).outcome().unwrap_err();
    assert_eq!(failure.detail(), "round 1, step 1 (click, line 1): WebDriver: it broke");
}

#[test]
fn a_handler_that_a_property_descriptor_holds_has_its_own_rule() {
    let app = r#"
        class DependencyPropertyDescriptor { handlers = []; }
        class View {}
        const descriptor = new DependencyPropertyDescriptor();
        process.stdin.on("data", () => { descriptor.handlers.push(new View()); console.log("done"); });
        console.log("ready");
    "#;
    let leaks = Play::with_script(app, json!({ "steps": [send("x")] })).leaks();
    the_leak(&leaks, ["View", "DependencyPropertyDescriptor.handlers", "RUNTIME-DPD-ADDVALUECHANGED"]);
}

#[test]
fn an_app_behind_a_script_is_found_and_its_flood_of_output_is_drained() {
    let app = r#"
        class Note {}
        const notes = [], flood = "x".repeat(1 << 20);
        process.stdin.on("data", () => { notes.push(new Note()); console.error(flood); console.log(flood + "done"); });
        console.log("ready");
    "#;
    let script = format!("'{}' app.js; exit", tool("node", "nodejs").unwrap().display());
    let play = Play::with_app(Command::new("sh").args(["-c", &script]), json!({ "steps": [send("x")] }));
    the_leak(&play.and_file("app.js", app).leaks(), ["Note", "module variable notes", "RUNTIME-LEAK"]);
}

#[test]
fn a_login_over_https_is_taken_once_and_its_cookie_is_sent_in_every_round() {
    let server = r#"
        const fs = require("node:fs"), [key, cert] = ["key.pem", "cert.pem"].map((name) => fs.readFileSync(name));
        require("node:https").createServer({ key, cert }, (request, response) => {
          fs.appendFileSync("requests", `${request.url} ${request.headers.cookie}\n`);
          response.writeHead(request.url == "/login" ? 302 : 200, { "set-cookie": "id=7; Secure; HttpOnly" }).end();
        }).listen(0, "127.0.0.1", () => console.log("ready"));
    "#;
    let get = |path: &str| json!([{ "action": "http", "url": format!("https://localhost:{{port}}{path}") }]);
    let play = Play::with_script(
        server,
        json!({ "setup": get("/login"), "steps": get("/cart"), "iterations": 1, "threshold": 1e6 }),
    );
    let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=shop.test";
    let mut openssl = Command::new(tool("openssl", "openssl").unwrap());
    firsthand_testbed::run(openssl.args(certificate.split(' ')).current_dir(play.folder.path())).unwrap();
    play.leaks();
    assert_eq!(requests(&play)[..3], ["/login undefined", "/cart id=7", "/cart id=7"]);
}

#[test]
fn the_simplest_case_needs_no_file() {
    let app = "class Cart {}; const carts = [];
        require('node:http').createServer((request, response) => {
          if (request.url == '/work') carts.push(new Cart());
          response.end();
        }).listen(0, '127.0.0.1');";
    let play = Play::of("").and_file("app.js", app);
    let mut command = firsthand(&["leak", "--get", "/work", "--"]);
    command
        .arg(tool("node", "nodejs").unwrap())
        .arg("app.js")
        .current_dir(play.folder.path())
        .env("TMPDIR", play.scratch.path());
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.code() == Some(1) && text.contains("held by module variable carts\n  stored at app.js:3\n"),
        "{text}"
    );
    play.assert_nothing_left();
}
