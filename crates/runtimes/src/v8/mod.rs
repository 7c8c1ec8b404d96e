//! The reader of V8's `.heapsnapshot`, from Node and Chromium.

mod classify;
mod file;
mod graph;
pub(crate) mod inspector;
mod locations;
mod numbers;
mod roots;
mod session;
mod strings;
mod threads;

pub(crate) use graph::Heap;
