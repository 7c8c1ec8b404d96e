//! Checking a scenario's steps against the rest of it.

use std::path::PathBuf;

use serde_saphyr::Spanned;

use super::check::{Mistake, command, mistake};
use super::file::{Action, Keys, Readiness};
use super::{BROWSER, Control, PORT, Ready, Request, Step};
use crate::http;

/// What the rest of the scenario allows a step to do.
pub(super) struct Context {
    pub(super) folder: PathBuf,
    pub(super) has_program: bool,
    pub(super) has_port: bool,
    pub(super) has_controls: bool,
    pub(super) has_page: bool,
}

impl Context {
    pub(super) fn port_in<T>(&self, at: &Spanned<T>, text: &str) -> Result<(), Mistake> {
        let is_known = self.has_port || !text.contains(PORT);
        is_known.then_some(()).ok_or_else(|| mistake(at, format!("{PORT} needs an `app`, a `pid` or a `server`")))
    }

    pub(super) fn address<T>(&self, at: &Spanned<T>, url: &str) -> Result<String, Mistake> {
        self.request(at, Request { url: url.to_owned(), ..Request::default() }).map(|request| request.url)
    }

    fn request<T>(&self, at: &Spanned<T>, request: Request) -> Result<Request, Mistake> {
        self.port_in(at, &request.url)?;
        let sample = Request { url: request.url.replace(PORT, "1"), ..request.clone() };
        http::build(&sample).map(|_| request).map_err(|cause| mistake(at, cause))
    }

    pub(super) fn ready(&self, ready: Spanned<Readiness>) -> Result<Ready, Mistake> {
        match (&ready.value.stdout, &ready.value.http) {
            (Some(text), None) if self.has_program => Ok(Ready::Stdout(text.clone())),
            (Some(_), None) => Err(mistake(&ready, "only the output of an `app` or a `server` can be waited for")),
            (None, Some(url)) => self.address(&ready, url).map(Ready::Http),
            _ => Err(mistake(&ready, "`ready` takes one of `stdout` and `http`")),
        }
    }

    pub(super) fn step(&self, step: Spanned<Keys>) -> Result<Step, Mistake> {
        let (at, mut keys) = (Spanned::new((), step.referenced, step.defined), step.value);
        let missing = |key: &str| mistake(&at, format!("this action needs `{key}`"));
        fn value<T>(key: &mut Option<Spanned<T>>) -> Option<T> {
            key.take().map(|key| key.value)
        }
        let mut control = || match (value(&mut keys.target), value(&mut keys.selector)) {
            (None, None) => Err(mistake(&at, "this action needs `target` or `selector`")),
            (Some(_), Some(_)) => Err(mistake(&at, "give only one of `target` and `selector`")),
            (_, Some(_)) if !self.has_page => Err(mistake(&at, "`selector` is for a page, and so needs `url`")),
            (target, selector) => Ok(Control { target, selector }),
        };
        let step = match keys.action {
            Action::Send if !self.has_program => return Err(mistake(&at, "`send` needs an `app` or a `server`")),
            Action::Send => Step::Send {
                line: value(&mut keys.line).ok_or_else(|| missing("line"))?,
                expect: value(&mut keys.expect),
            },
            Action::Http => {
                let request = Request {
                    url: value(&mut keys.url).ok_or_else(|| missing("url"))?,
                    method: value(&mut keys.method),
                    headers: value(&mut keys.headers).unwrap_or_default(),
                    body: value(&mut keys.body),
                    status: value(&mut keys.status),
                };
                Step::Http(self.request(&at, request)?)
            }
            Action::Exec => {
                let argv = command(keys.argv.take().ok_or_else(|| missing("argv"))?, &self.folder)?;
                argv.iter().try_for_each(|word| self.port_in(&at, word))?;
                if !self.has_page && argv.iter().any(|word| word.contains(BROWSER)) {
                    return Err(mistake(&at, format!("{BROWSER} needs `url`")));
                }
                Step::Exec { argv }
            }
            Action::Open | Action::Click | Action::Close if !self.has_controls => {
                return Err(mistake(&at, "pressing a control needs `url` or `webdriver`"));
            }
            Action::Open | Action::Click | Action::Close => Step::Click(control()?),
            Action::Type | Action::Goto | Action::Back if !self.has_page => {
                return Err(mistake(&at, "this action is for a page, and so needs `url`"));
            }
            Action::Type => {
                Step::Type { control: control()?, text: value(&mut keys.text).ok_or_else(|| missing("text"))? }
            }
            Action::Goto => {
                let url = value(&mut keys.url).ok_or_else(|| missing("url"))?;
                self.port_in(&at, &url).map(|()| Step::Goto { url })?
            }
            Action::Back => Step::Back,
            Action::Wait => Step::Wait { ms: value(&mut keys.ms).ok_or_else(|| missing("ms"))? },
        };

        macro_rules! refuse_unused {
            ($($key:ident),*) => {$(
                if let Some(unused) = &keys.$key {
                    return Err(mistake(unused, format!("`{}` is not a key of `{step}`", stringify!($key))));
                }
            )*};
        }
        refuse_unused!(line, expect, url, method, headers, body, status, argv, target, selector, text, ms);
        Ok(step)
    }
}
