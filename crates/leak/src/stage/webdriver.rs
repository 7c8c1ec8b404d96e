//! As much of W3C WebDriver as it takes to start a browser, and to press the controls of a desktop program.

use std::time::Duration;

use firsthand_record::Failure;
use serde_json::{Map, Value, json};

use super::bounds::{Bounds, step_failed};
use crate::http::{self, Cookies};
use crate::scenario::Request;

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
/// The errors of a control that is still on its way.
const NOT_YET: [&str; 4] =
    ["no such element", "stale element reference", "element not interactable", "element click intercepted"];
const CLOSING_LIMIT: Duration = Duration::from_secs(5);

pub(crate) struct Session {
    url: String,
    /// What the driver granted.
    pub(crate) capabilities: Value,
}

/// A driver's error: its code, and the first line of its message.
type Refusal = (String, String);

fn failed((_, message): Refusal) -> Failure {
    step_failed(format!("WebDriver: {message}"), "check the step, and that the driver matches the program it drives")
}

fn exchange(url: String, body: Option<Value>, bounds: Bounds<'_>) -> Result<Result<Value, Refusal>, Failure> {
    let headers = [("Content-Type".to_owned(), "application/json; charset=utf-8".to_owned())].into();
    let request = Request { url, headers, body: body.map(|body| body.to_string()), ..Request::default() };
    let limit = bounds.later();
    let answer = bounds.call("WebDriver to answer", move || http::send(&request, &Cookies::default(), limit))?;
    let (status, body) = answer.map_err(|cause| failed((String::new(), cause)))?;
    let value = serde_json::from_slice::<Map<_, _>>(&body).ok().and_then(|mut answer| answer.remove("value"));
    Ok(match (status, value) {
        (200, Some(value)) => Ok(value),
        (_, Some(error)) if error["error"].is_string() => {
            let line = |key: &str| error[key].as_str().and_then(|text| text.lines().next()).map(str::to_owned);
            let code = line("error").unwrap_or_default();
            Err((code.clone(), line("message").unwrap_or(code)))
        }
        _ => Err((String::new(), format!("its answer, with status {status}, is not in that protocol"))),
    })
}

impl Session {
    pub(crate) fn start(driver: &str, capabilities: Map<String, Value>, bounds: Bounds<'_>) -> Result<Self, Failure> {
        let url = format!("{}/session", driver.trim_end_matches('/'));
        let wish = json!({ "capabilities": { "alwaysMatch": capabilities } });
        let granted = exchange(url.clone(), Some(wish), bounds)?.map_err(failed)?;
        let id = granted["sessionId"].as_str().ok_or_else(|| failed((String::new(), "it gave no session".into())))?;
        Ok(Self { url: format!("{url}/{id}"), capabilities: granted["capabilities"].clone() })
    }

    /// A POST if it has a body.
    pub(crate) fn command(&self, path: &str, body: Option<Value>, bounds: Bounds<'_>) -> Result<Value, Failure> {
        exchange(format!("{}/{path}", self.url), body, bounds)?.map_err(failed)
    }

    /// Waits for the control to be there and to take the click.
    pub(crate) fn press(&self, id: &str, bounds: Bounds<'_>) -> Result<(), Failure> {
        let locator = json!({ "using": "accessibility id", "value": id });
        let attempt = || match exchange(format!("{}/element", self.url), Some(locator.clone()), bounds)? {
            Ok(found) => {
                let element = found[ELEMENT].as_str().unwrap_or_default();
                exchange(format!("{}/element/{element}/click", self.url), Some(json!({})), bounds)
            }
            refusal => Ok(refusal),
        };
        bounds.poll(&format!("a control with the id {id:?} that can be pressed"), || match attempt() {
            Ok(Err((code, _))) if NOT_YET.contains(&&*code) => None,
            outcome => Some(outcome.and_then(|answer| answer.map(drop).map_err(failed))),
        })?
    }

    pub(crate) fn end(&self) {
        let request = Request { url: self.url.clone(), method: Some("DELETE".to_owned()), ..Request::default() };
        // Whatever went wrong before says more.
        let _ = http::send(&request, &Cookies::default(), CLOSING_LIMIT);
    }
}
