//! The targets, each with small valid inputs to start from.

mod dump;
mod events;
mod hprof;
mod metadata;
mod shell;
mod state;
mod v8;

use crate::questions;

#[derive(Clone, Copy)]
pub struct Target {
    /// Also creates whatever `read` needs on disk.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Says whether the input was taken for valid.
    pub read: fn(&[u8]) -> bool,
}

pub fn named(name: &str) -> Option<Target> {
    Some(match name {
        "v8" => Target { seeds: v8::seeds, read: questions::read },
        "hprof" => Target { seeds: hprof::seeds, read: questions::read },
        "dump" => Target { seeds: dump::seeds, read: dump::read },
        "metadata" => Target { seeds: metadata::seeds, read: metadata::read },
        "shell" => Target { seeds: shell::seeds, read: shell::read },
        "events" => Target { seeds: events::seeds, read: events::read },
        "state" => Target { seeds: state::seeds, read: state::read },
        _ => return None,
    })
}

/// Little-endian numbers of one width.
fn little(width: usize, numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(width)).collect()
}

fn big(width: usize, numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes().into_iter().skip(8 - width)).collect()
}

/// Zeros, with each part at its offset.
fn laid_out(length: usize, parts: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; length];
    parts.iter().for_each(|&(at, part)| bytes[at..][..part.len()].copy_from_slice(part));
    bytes
}
