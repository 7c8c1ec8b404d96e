//! The reader of V8's `.heapsnapshot`, from Node and Chromium.

mod classify;
mod file;
mod graph;
pub(crate) mod live;
mod locations;
mod numbers;
mod roots;
pub(crate) mod session;
mod strings;
mod threads;

pub(crate) use graph::Heap;
