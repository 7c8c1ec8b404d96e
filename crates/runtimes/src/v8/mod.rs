//! The reader of V8's `.heapsnapshot`, from Node and Chromium.

mod classify;
mod file;
mod graph;
pub(crate) mod inspector;
mod locations;
mod numbers;
mod roots;
mod strings;

pub(crate) use graph::Heap;
