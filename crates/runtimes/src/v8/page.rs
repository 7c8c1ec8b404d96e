//! A page in Chromium: driving it, and reading its heap and those of its workers and frames.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::net::SocketAddr;
use std::time::Duration;

use firsthand_heap::Heap;
use firsthand_record::{Failure, Stage};
use serde_json::{Value, json};

use super::session::{SILENCE_LIMIT, Session};
use super::tracking::{self, Channel, unless_ended};
use super::{Fetch, Scripts};
use crate::open::open_snapshot;
use crate::probes::Trace;

/// A worker or a frame of another process, which has a heap of its own.
struct Child {
    session: String,
    /// Such as `worker` or `iframe`.
    kind: String,
}

/// A connection that stays open across a whole run.
pub struct Page {
    session: Session,
    /// Also the id of its main frame.
    id: String,
    patience: Duration,
    fetch: Fetch,
    /// Oldest first.
    children: Vec<Child>,
    is_loading: bool,
    has_seen_other_tabs: bool,
}

impl Page {
    /// `id` is its target's, at the browser's debugging port. `patience` is how long any answer may take.
    pub fn connect(browser: SocketAddr, id: &str, patience: Duration, fetch: Fetch) -> io::Result<Self> {
        let session = Session::open(browser, &format!("devtools/page/{id}"))?;
        session.set_patience(Some(patience))?;
        let (children, is_loading, has_seen_other_tabs) = Default::default();
        let mut page = Self { session, id: id.to_owned(), patience, fetch, children, is_loading, has_seen_other_tabs };
        page.watch_children(None)?;
        page.send("Target.setDiscoverTargets", json!({ "discover": true, "filter": [{ "type": "page" }] }))?;
        page.call("Page.enable", json!({})).map(|_| page)
    }

    /// An error of kind `InvalidInput` is the browser's refusal, and any other the end of the connection.
    pub fn call(&mut self, method: &str, params: Value) -> io::Result<Value> {
        (self, None).call(method, params)
    }

    /// Like [`Self::call`], without waiting for the answer.
    pub fn send(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.session.send_to(None, method, params).map(drop)
    }

    /// Has the page, or a child of it, report its own children from now on.
    fn watch_children(&mut self, child: Option<&str>) -> io::Result<()> {
        let params = json!({ "autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true });
        self.session.send_to(child, "Target.setAutoAttach", params).map(drop)
    }

    /// The next message, after acting on it if it is an event.
    fn receive(&mut self) -> io::Result<Value> {
        let message = self.session.receive()?;
        let (params, text) = (&message["params"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
        match message["method"].as_str().unwrap_or_default() {
            "Target.attachedToTarget" => {
                let child = Child { session: text(&params["sessionId"]), kind: text(&params["targetInfo"]["type"]) };
                self.watch_children(Some(&child.session))?;
                self.children.push(child);
            }
            "Target.detachedFromTarget" => self.children.retain(|child| params["sessionId"] != *child.session),
            "Target.targetCreated" => self.has_seen_other_tabs |= params["targetInfo"]["targetId"] != *self.id,
            "Page.frameStartedLoading" if params["frameId"] == *self.id => self.is_loading = true,
            "Page.frameStoppedLoading" if params["frameId"] == *self.id => self.is_loading = false,
            "Page.javascriptDialogOpening" => self.send("Page.handleJavaScriptDialog", json!({ "accept": true }))?,
            "Debugger.paused" => {
                _ = self.session.send_to(message["sessionId"].as_str(), "Debugger.resume", json!({}))?
            }
            "Inspector.targetCrashed" if message["sessionId"].is_null() => {
                return Err(io::Error::other("the page crashed"));
            }
            _ => {}
        }
        Ok(message)
    }

    /// Waits until it is no longer on its way to another document.
    pub fn await_load(&mut self) -> io::Result<()> {
        while self.is_loading {
            self.receive()?;
        }
        Ok(())
    }

    /// The kind of each worker, and of each frame that another process shows, oldest first.
    pub fn children(&self) -> Vec<String> {
        self.children.iter().map(|child| child.kind.clone()).collect()
    }

    pub fn has_seen_other_tabs(&self) -> bool {
        self.has_seen_other_tabs
    }

    /// What `read` gives for the page and for up to that many children. One that ends meanwhile is left out.
    fn of_each<T>(&mut self, children: usize, read: impl Fn(&mut dyn Channel) -> io::Result<T>) -> Vec<io::Result<T>> {
        let of_children: Vec<_> =
            self.children.iter().take(children).map(|child| Some(child.session.clone())).collect();
        let sessions = [None].into_iter().chain(of_children);
        sessions.filter_map(|session| unless_ended(read(&mut (&mut *self, session.as_deref())))).collect()
    }

    pub fn heaps(&mut self, children: usize) -> Result<Vec<Heap>, Failure> {
        let no_snapshot = |error| {
            Failure::unreadable(Stage::CreateRuntime, format!("the page gave no heap snapshot: {error}"))
                .with_hint("check that the page neither hangs nor crashes")
        };
        let files = self.of_each(children, |channel| channel.snapshot("HeapProfiler.takeHeapSnapshot"));
        let open = |file: io::Result<File>| {
            open_snapshot(&file.map_err(no_snapshot)?, true, Scripts::new(Some(self.fetch.clone())))
        };
        files.into_iter().map(open).collect()
    }

    /// From now on it notes who allocates, and is slower for it.
    pub fn start_tracking(&mut self, children: usize) -> io::Result<()> {
        self.of_each(children, tracking::start).into_iter().collect()
    }

    /// For each of its heaps, who allocated what has been added to it.
    pub fn finish_tracking(&mut self, children: usize) -> Vec<io::Result<Trace>> {
        let fetch = self.fetch.clone();
        let finish = |channel: &mut dyn Channel| tracking::finish(channel, &|| Scripts::new(Some(fetch.clone())), true);
        self.of_each(children, finish).into_iter().map(|tracked| Ok(Trace::Scripts(vec![tracked?]))).collect()
    }

    /// Completes those traces with the calls that were made since.
    pub fn add_call_sites(&mut self, traces: &mut [io::Result<Trace>]) {
        let children: Vec<_> =
            self.children.iter().take(traces.len()).map(|child| Some(child.session.clone())).collect();
        for (trace, child) in traces.iter_mut().zip([None].into_iter().chain(children)) {
            if let Ok(Trace::Scripts(threads)) = trace {
                threads.iter_mut().for_each(|tracked| tracked.add_call_sites(&mut (&mut *self, child.as_deref())));
            }
        }
    }
}

/// The page, or the child with that session.
impl Channel for (&mut Page, Option<&str>) {
    fn exchange(&mut self, method: &str, params: Value, on_event: &mut dyn FnMut(Value)) -> io::Result<Value> {
        let (page, child) = (&mut *self.0, self.1);
        let id = page.session.send_to(child, method, params)?;
        while child.is_none_or(|session| page.children.iter().any(|child| child.session == session)) {
            let mut message = page.receive()?;
            if message["id"] == id {
                let error =
                    message["error"]["message"].as_str().map(|error| io::Error::new(ErrorKind::InvalidInput, error));
                return error.map_or_else(|| Ok(message["result"].take()), Err);
            } else if message["sessionId"].as_str() == child {
                on_event(message);
            }
        }
        Err(io::Error::new(ErrorKind::NotFound, "it has ended"))
    }

    fn snapshot(&mut self, method: &str) -> io::Result<File> {
        // The console keeps what was logged, but only while a debugger is attached.
        self.call("Runtime.discardConsoleEntries", json!({}))?;
        let (mut file, mut written) = (BufWriter::new(tempfile::tempfile()?), Ok(()));
        self.0.session.set_patience(Some(self.0.patience.max(SILENCE_LIMIT)))?;
        let answer = self.exchange(method, json!({}), &mut |event| {
            if let (Ok(()), Some(chunk)) = (&written, event["params"]["chunk"].as_str()) {
                written = file.write_all(chunk.as_bytes());
            }
        });
        self.0.session.set_patience(Some(self.0.patience))?;
        answer.and(written).and_then(|()| Ok(file.into_inner()?))
    }
}
