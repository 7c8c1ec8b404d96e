//! A page: its steps, and what is counted in it. All of that goes through the DevTools protocol.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use firsthand_heap::Heap;
use firsthand_record::Failure;
use firsthand_record::leak::{Coverage, Metric, Omission};
use firsthand_runtimes::probes::Trace;
use firsthand_runtimes::{Fetch, Page};
use serde_json::{Value, json};
use ureq::http::Uri;

use super::application::HEAP_METRICS;
use super::bounds::{Bounds, step_failed};
use crate::gauges::{Gauge, Readings};
use crate::http::{self, Cookies};
use crate::scenario::{Control, Request};

const PROBE: &str = include_str!("probe.js");
const PAGE_METRICS: [Metric; 4] = [Metric::Elements, Metric::Frames, Metric::Workers, Metric::Blobs];

pub(super) struct Tab {
    page: RefCell<Page>,
    pub(super) browser: SocketAddr,
    /// How many of its workers and frames have their heaps read: those that it had at the baseline.
    children: usize,
}

fn lost(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => {
            step_failed("the page does not answer", "if it is only slow, raise `timeout`")
        }
        _ => step_failed(format!("the browser failed: {error}"), "check that the page neither crashes nor is closed"),
    }
}

/// Scripts and their source maps are asked for only where the page itself came from, or on this machine.
fn fetch_for(url: &str, timeout: Duration) -> Fetch {
    let home = url.parse::<Uri>().ok().and_then(|home| home.authority().cloned());
    Arc::new(move |address| {
        address.parse::<Uri>().ok().filter(|uri| uri.authority() == home.as_ref() || http::is_loopback(uri))?;
        let request = Request { url: address.to_owned(), ..Request::default() };
        let (status, body) = http::send(&request, &Cookies::default(), timeout).ok()?;
        (status == 200).then_some(body)
    })
}

impl Tab {
    pub(super) fn open(browser: SocketAddr, id: &str, url: &str, bounds: Bounds<'_>) -> Result<Self, Failure> {
        let page = Page::connect(browser, id, bounds.timeout, fetch_for(url, bounds.timeout)).map_err(lost)?;
        let tab = Self { page: RefCell::new(page), browser, children: 0 };
        tab.call("Page.addScriptToEvaluateOnNewDocument", json!({ "source": PROBE }))?;
        tab.load(url, bounds).map(|()| tab)
    }

    fn call(&self, method: &str, params: Value) -> Result<Value, Failure> {
        self.page.borrow_mut().call(method, params).map_err(lost)
    }

    /// Calls a method of the probe until it gives something. A document may be on its way out, or not there yet.
    fn ask(&self, method: &str, argument: &str, what: &str, bounds: Bounds<'_>) -> Result<Value, Failure> {
        let expression = format!("globalThis[Symbol.for('firsthand')]?.{method}({})", json!(argument));
        let params = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        bounds.poll(what, || {
            let mut page = self.page.borrow_mut();
            match page.await_load().and_then(|()| page.call("Runtime.evaluate", params.clone())) {
                Err(error) if error.kind() == ErrorKind::InvalidInput => None,
                Err(error) => Some(Err(lost(error))),
                Ok(mut answer) => match answer["exceptionDetails"]["exception"]["description"].as_str() {
                    Some(thrown) => Some(Err(step_failed(thrown.lines().next().unwrap_or_default(), "check the step"))),
                    None => Some(answer["result"]["value"].take()).filter(|value| !value.is_null()).map(Ok),
                },
            }
        })?
    }

    fn load(&self, url: &str, bounds: Bounds<'_>) -> Result<(), Failure> {
        let has_arrived = self.call("Page.navigate", json!({ "url": url }))?["errorText"].is_null();
        // A browser shows a page of its own for what it could not load, and that one would not leak.
        match has_arrived && self.ask("hasLoaded", "", "the page to load", bounds)? == true {
            true => Ok(()),
            false => Err(step_failed("the page did not load", "check `url`, and that its server is `ready`")),
        }
    }

    pub(super) fn go_to(&self, address: &str, bounds: Bounds<'_>) -> Result<(), Failure> {
        self.load(self.ask("resolve", address, "the page to load", bounds)?.as_str().unwrap_or(address), bounds)
    }

    pub(super) fn go_back(&self, bounds: Bounds<'_>) -> Result<(), Failure> {
        self.settle(bounds)?;
        let history = self.call("Page.getNavigationHistory", json!({}))?;
        // The first entry is the empty page that the browser started with.
        let index = history["currentIndex"].as_u64().and_then(|index| index.checked_sub(1));
        let earlier = index.map(|index| &history["entries"][index as usize]).filter(|entry| entry["url"] != "data:,");
        let earlier = earlier
            .ok_or_else(|| step_failed("there is no page to go back to", "put a `goto` or a click before it"))?;
        self.call("Page.navigateToHistoryEntry", json!({ "entryId": earlier["id"] }))?;
        let present = || self.page.borrow_mut().call("Page.getNavigationHistory", json!({})).ok();
        bounds.poll("the page to go back", || present().filter(|now| now["currentIndex"].as_u64() == index))?;
        self.ask("hasLoaded", "", "the page to load", bounds).map(drop)
    }

    pub(super) fn click(&self, control: &Control, bounds: Bounds<'_>) -> Result<(), Failure> {
        let point = self.ask("aim", &selector_of(control), &format!("{control} that can be pressed"), bounds)?;
        if point == "done" {
            return Ok(());
        }
        let event = |name| json!({ "type": name, "x": point["x"], "y": point["y"], "button": "left", "clickCount": 1 });
        self.page.borrow_mut().send("Input.dispatchMouseEvent", event("mousePressed")).map_err(lost)?;
        self.call("Input.dispatchMouseEvent", event("mouseReleased")).map(drop)
    }

    pub(super) fn type_text(&self, control: &Control, text: &str, bounds: Bounds<'_>) -> Result<(), Failure> {
        self.ask("select", &selector_of(control), &format!("{control} that takes text"), bounds)?;
        let key = |letter: char| match letter {
            '\n' => json!({ "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13 }),
            letter => json!({ "key": letter, "text": letter }),
        };
        let erasure = text.is_empty().then(|| json!({ "key": "Backspace", "windowsVirtualKeyCode": 8 }));
        for mut event in text.chars().map(key).chain(erasure) {
            event["type"] = "keyDown".into();
            self.page.borrow_mut().send("Input.dispatchKeyEvent", event.clone()).map_err(lost)?;
            event["type"] = "keyUp".into();
            self.call("Input.dispatchKeyEvent", event)?;
        }
        Ok(())
    }

    fn settle(&self, bounds: Bounds<'_>) -> Result<(), Failure> {
        self.ask("settle", "", "the page to settle", bounds).map(drop)
    }

    pub(super) fn choose_children(&mut self, bounds: Bounds<'_>) -> Result<(), Failure> {
        self.settle(bounds)?;
        self.children = self.page.get_mut().children().len();
        Ok(())
    }

    pub(super) fn heaps(&self, bounds: Bounds<'_>) -> Result<Vec<Heap>, Failure> {
        self.settle(bounds)?;
        self.page.borrow_mut().heaps(self.children)
    }

    pub(super) fn gauges(&self, bounds: Bounds<'_>) -> Result<Readings, Failure> {
        let counts = self.ask("count", "", "the page to load", bounds)?;
        let workers = self.page.borrow().children().iter().filter(|kind| kind.contains("worker")).count();
        let elements = counts["elements"].as_object().into_iter().flatten();
        let elements = elements.map(|(path, count)| (Gauge { metric: Metric::Elements, kind: path.clone() }, count));
        let others = [
            (Metric::Frames, &counts["frames"]),
            (Metric::Blobs, &counts["blobs"]),
            (Metric::Workers, &json!(workers)),
        ];
        let all = elements.chain(others.map(|(metric, count)| (Gauge::of(metric), count)));
        Ok(all.map(|(gauge, count)| (gauge, count.as_u64().unwrap_or(0))).collect())
    }

    pub(super) fn coverage(&self) -> Vec<Coverage> {
        let part = |name: &str, measured: &[Metric], omitted: &[Metric], reason: &str| Coverage {
            name: name.to_owned(),
            pid: None,
            measured: measured.to_vec(),
            not_measured: vec![Omission { metrics: omitted.to_vec(), reason: reason.to_owned() }],
        };
        let (page, of_browser) = (self.page.borrow(), "a browser's processes serve more than one page");
        let mut parts =
            vec![part("the page", &[&HEAP_METRICS[..], &PAGE_METRICS].concat(), &[Metric::NativeMemory], of_browser)];
        let children = page.children();
        let (first, later) = children.split_at(self.children.min(children.len()));
        parts.extend(
            first
                .iter()
                .map(|kind| part(kind, &HEAP_METRICS, &PAGE_METRICS, "they are counted only in the page itself")),
        );
        if !later.is_empty() {
            let name = format!("{} more workers or frames", later.len());
            parts.push(part(&name, &[], &HEAP_METRICS, "they were not there at the baseline, and so are only counted"));
        }
        if page.has_seen_other_tabs() {
            parts.push(part(
                "other tabs",
                &[],
                &HEAP_METRICS,
                "only the tab with `url` is measured, so a script has to use that one",
            ));
        }
        parts
    }

    pub(super) fn start_tracing(&self) -> io::Result<()> {
        self.page.borrow_mut().start_tracking(self.children)
    }

    pub(super) fn finish_tracing(&self, bounds: Bounds<'_>) -> Result<Vec<io::Result<Trace>>, Failure> {
        self.settle(bounds)?;
        Ok(self.page.borrow_mut().finish_tracking(self.children))
    }

    pub(super) fn add_call_sites(&self, traces: &mut [io::Result<Trace>]) {
        self.page.borrow_mut().add_call_sites(traces);
    }
}

fn selector_of(control: &Control) -> String {
    let escaped = |id: &String| id.chars().map(|c| format!("\\{:x} ", u32::from(c))).collect::<String>();
    control
        .target
        .as_ref()
        .map(|id| format!("[id=\"{}\"]", escaped(id)))
        .or(control.selector.clone())
        .unwrap_or_default()
}
