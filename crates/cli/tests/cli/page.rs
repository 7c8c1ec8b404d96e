//! `--html`, in Chromium.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use firsthand_testbed::{App, in_browser};
use serde_json::{Value, json};

use crate::support::{Answer, Target, firsthand, program, sdk};
use crate::v8;

/// It fails on any error in the page, and on any request that the page makes.
fn evaluate(page: &Path, scheme: &str, expression: &str) -> Value {
    serde_json::from_str(&in_browser(page, scheme, expression, None).unwrap()).unwrap()
}

#[test]
fn every_question_has_a_page_with_its_findings_and_a_picture() {
    let mut app = v8::planted(&[]);
    let before = crate::support::Dump::written_by(&mut app, "heap");
    app.exchange("grow").unwrap();
    let after = crate::support::Dump::written_by(&mut app, "heap");
    let page = before.folder.path().join("page.html");
    let ask = |question: &[&str]| before.target().command(question);
    for (mut command, says) in [
        (ask(&["roots", "--type", "Listening"]), "unsubscribe here"),
        (ask(&["census"]), "Ticket"),
        (ask(&["suspects"]), "module variable hoard"),
        (ask(&["dups"]), "Ticket.status"),
        (ask(&["holders", "--type", "InMap"]), "module variable cache"),
        (
            firsthand(&["heap", "diff", before.file.to_str().unwrap(), after.file.to_str().unwrap()]),
            "+100\t1,000\t1,100\tListening",
        ),
    ] {
        Answer::of(command.args(["--json", "--html"]).arg(&page));
        let found =
            evaluate(&page, "light", "[document.body.innerText, document.querySelectorAll('#picture button').length]");
        let text = found[0].as_str().unwrap();
        assert!(text.contains(says) && !text.contains("secret") && found[1].as_u64() > Some(5), "{found}");
        assert_eq!(fs::metadata(&page).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn the_picture_zooms_and_the_page_follows_the_colour_scheme() {
    let dump = v8::snapshot();
    let page = dump.folder.path().join("page.html");
    Answer::of(dump.target().command(&["suspects"]).args(["--json", "--html"]).arg(&page));
    let script = "(() => {
        const find = (name) => [...document.querySelectorAll('#picture button')].find((box) => box.title.startsWith(name + ':'));
        const share = (name) => Math.round(100 * (find(name)?.offsetWidth ?? 0) / picture.offsetWidth);
        const shares = [share('Ticket') < 10];
        find('Ticket').click();
        shares.push(share('Ticket'), caption.textContent.includes('5,000 objects'));
        find('everything reachable').click();
        return [...shares, share('Ticket') < 10, parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) > 128];
    })()";
    assert_eq!(evaluate(&page, "light", script), json!([true, 100, true, true, true]));
    assert_eq!(evaluate(&page, "dark", script), json!([true, 100, true, true, false]));
}

#[test]
fn a_name_from_the_heap_stays_text() {
    const NAME: &str = "Ticket</script><!--<img src=x onerror=alert(1)>&amp;";
    let dump = v8::snapshot();
    let target =
        dump.altered(|bytes| String::from_utf8(bytes).unwrap().replace("\"Ticket\"", &json!(NAME).to_string()).into());
    let page = dump.folder.path().join("page.html");
    Answer::of(target.command(&["census"]).args(["--json", "--html"]).arg(&page));
    let script = format!(
        "[document.images.length, ...['td', 'button'].map((tag) => [...document.querySelectorAll(tag)].some((one) => one.textContent.includes({})))]",
        json!(NAME)
    );
    assert_eq!(evaluate(&page, "light", &script), json!([0, true, true]));
}

#[test]
fn a_page_stays_small_and_a_failure_replaces_it() {
    let app = App::start(program(&sdk(10), "Bulk").command().args(["500000", "types"])).unwrap();
    let (target, page) = (Target::pid(app.pid()), tempfile::NamedTempFile::new().unwrap());
    Answer::of(target.command(&["census", "--top", "99999"]).args(["--json", "--html"]).arg(page.path()));
    assert!(fs::metadata(page.path()).unwrap().len() < 300_000);

    Answer::of(target.command(&["roots", "--type", "Misspelt"]).args(["--json", "--html"]).arg(page.path()));
    let text = fs::read_to_string(page.path()).unwrap();
    assert!(text.contains("Did not look") && !text.contains("id=\"picture\""), "{text}");
}
