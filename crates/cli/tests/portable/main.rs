//! The real executables, on any system that has git.

mod footprints;
mod gate;
mod hosts;
mod other_commands;
mod project;
mod run;
#[cfg(windows)]
mod windows;
