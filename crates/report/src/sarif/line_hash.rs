//! The hash by which GitHub code scanning follows an alert from commit to commit.
//!
//! codeql-action recomputes it on upload, and warns of any that differs. It is a polynomial hash of the first
//! 100 UTF-16 units from the start of a line, without spaces and tabs.

use std::fs;
use std::path::Path;

use firsthand_record::report::Cluster;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::file;
use crate::paths;

const WINDOW: usize = 100;
const BASE: u64 = 37;
const END_OF_FILE: u16 = 0xffff;
const MAX_FILE_BYTES: u64 = 64 << 20;

/// With how many lines of the file have that hash, up to and including this one.
type LineHash = (u64, u32);

/// Of the files that are on disk under the root.
#[derive(Default)]
pub(super) struct LineHashes<'a>(FxHashMap<&'a str, Vec<LineHash>>);

impl<'a> LineHashes<'a> {
    pub(super) fn of(clusters: &'a [Cluster], root: &Path) -> Self {
        let files: rustc_hash::FxHashSet<_> = clusters.iter().map(file).collect();
        let hashed = files.into_par_iter().filter_map(|name| {
            let path = (!paths::is_absolute(name) && !name.starts_with("../")).then(|| root.join(name))?;
            fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
            Some((name, of_lines(&String::from_utf8_lossy(&fs::read(path).ok()?))))
        });
        Self(hashed.collect())
    }

    /// A result about a whole file has that of its first line.
    pub(super) fn get(&self, cluster: &Cluster) -> Option<LineHash> {
        self.0.get(file(cluster))?.get(cluster.findings[0].line.saturating_sub(1) as usize).copied()
    }
}

fn of_lines(text: &str) -> Vec<LineHash> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace([' ', '\t'], "");
    let units: Vec<u16> = text.encode_utf16().chain([END_OF_FILE]).chain([0; WINDOW]).collect();
    let after_newlines = (1..).zip(&units).filter(|(_, unit)| **unit == u16::from(b'\n')).map(|(next, _)| next);
    let mut counts = FxHashMap::default();
    let hash = |start: usize| {
        let window = units[start..start + WINDOW].iter();
        let hash = window.fold(0_u64, |hash, &unit| hash.wrapping_mul(BASE).wrapping_add(unit.into()));
        (hash, *counts.entry(hash).and_modify(|count| *count += 1).or_insert(1))
    };
    [0].into_iter().chain(after_newlines).map(hash).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those that codeql-action expects of itself.
    #[test]
    fn the_hashes_are_those_of_codeql_action() {
        let hashes = |text| of_lines(text).iter().map(|(hash, count)| format!("{hash:x}:{count}")).collect::<Vec<_>>();
        assert_eq!(hashes(""), ["c129715d7a2bc9a3:1"]);
        let expected = ["271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1", "a23a3dc5e078b07b:1"];
        for text in [" a\nb\n  \t\tc\n d", " a\r\nb\r\n  \t\tc\r\n d", " a\rb\r  \t\tc\r d"] {
            assert_eq!(hashes(text), expected);
        }
        assert_eq!(of_lines(&"test\n".repeat(30))[2].1, 3);
    }
}
