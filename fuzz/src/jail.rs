//! The current folder becomes the root, so a fuzzed path leads nowhere else and there is no program or library to start.

use std::io::Write;
use std::path::Path;
use std::{env, fs};

pub fn enter() {
    assert!(Path::new("corpus").is_dir() && Path::new("faults").is_dir(), "start it through `run`");
    std::os::unix::fs::chroot(".").and_then(|()| env::set_current_dir("/")).expect("start it through `run`");
}

/// Replaces a file's content. Emptying it first would make ext4 flush it, at many times the cost.
pub fn write<'a>(path: &'a str, bytes: &[u8]) -> &'a Path {
    let mut file = fs::File::options().write(true).create(true).truncate(false).open(path).unwrap();
    file.write_all(bytes).and_then(|()| file.set_len(bytes.len() as u64)).unwrap();
    Path::new(path)
}
