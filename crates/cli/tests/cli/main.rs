//! The `firsthand` executable against real .NET runtimes, processes and dumps.

mod attach;
mod census;
mod dumps;
mod libraries;
mod output;
mod planted;
mod support;
mod text;
