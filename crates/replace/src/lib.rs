//! Replaces one file only if it is what was expected.
#![forbid(unsafe_code)]
