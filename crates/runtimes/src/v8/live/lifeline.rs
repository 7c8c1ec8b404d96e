//! A few lines in the app that close its inspector when they no longer hear from us.

use std::io;
use std::time::Duration;

use serde_json::{Value, json};

use crate::v8::session::{Session, Thread};

/// The app waits eight times as long.
pub(super) const PULSE: Duration = Duration::from_millis(500);

pub(super) struct Lifeline {
    session: Session,
    /// The id of the object that `lifeline.js` gives.
    object: Value,
}

impl Lifeline {
    pub(super) fn tie(mut session: Session) -> io::Result<Self> {
        let script = json!({ "expression": include_str!("lifeline.js") });
        let mut answer = session.call(&Thread::Main, "Runtime.evaluate", script)?;
        if let Some(thrown) = answer["exceptionDetails"]["exception"]["description"].as_str() {
            return Err(io::Error::other(thrown.lines().next().unwrap_or_default().to_owned()));
        }
        // A pulse waits behind a snapshot, however long that takes.
        session.set_patience(None)?;
        Ok(Self { session, object: answer["result"]["objectId"].take() })
    }

    pub(super) fn renew(&mut self) -> io::Result<()> {
        self.call("function () { this.renew() }")
    }

    /// That ends the session too, so no answer comes.
    pub(super) fn close_inspector(mut self) {
        let _ = self.call("function () { this.close() }");
    }

    fn call(&mut self, function: &str) -> io::Result<()> {
        let call = json!({ "objectId": self.object, "functionDeclaration": function });
        self.session.call(&Thread::Main, "Runtime.callFunctionOn", call).map(drop)
    }
}

/// Without a lifeline at hand.
pub(super) fn close_inspector(mut session: Session) {
    let _ = session.call(&Thread::Main, "Runtime.evaluate", json!({ "expression": "process._debugEnd()" }));
}
