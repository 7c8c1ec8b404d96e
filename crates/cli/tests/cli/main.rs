//! The `firsthand` executable against real .NET runtimes, processes and dumps.
#![cfg(target_os = "linux")]

mod attach;
mod census;
mod dumps;
mod gate;
mod growth;
mod harm;
mod inside;
mod jvm;
mod leak;
mod libraries;
mod manuals;
mod output;
mod page;
mod planted;
mod replace;
mod report;
mod run;
mod support;
mod text;
mod v8;
