//! `firsthand run`.

mod allowlist;
mod artifacts;
mod descendants;
mod invocation;
mod outcomes;
mod project;
mod short_form;
mod supervisor;
