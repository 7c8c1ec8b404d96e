//! Patterns and the stored state.

mod patterns;
mod state;
