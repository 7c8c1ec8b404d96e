//! Where in which script each function begins.

use firsthand_heap::NodeId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::file::Snapshot;
use super::scripts::Scripts;
use super::source_map::Point;

const CHUNK_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Position {
    /// An index into [`Positions::urls`].
    pub(super) script: u32,
    pub(super) point: Point,
}

#[derive(Default)]
pub(super) struct Positions {
    /// The name of each script. One that is loaded twice has one entry.
    pub(super) urls: Vec<String>,
    /// By the node of what the closures of a function share.
    by_code: FxHashMap<NodeId, Position>,
}

impl Positions {
    pub(super) fn of(snapshot: &Snapshot<'_>, scripts: &Scripts) -> Self {
        let (mut positions, mut by_node, mut by_url) = (Self::default(), FxHashMap::default(), FxHashMap::default());
        for (closure, point) in closure_points(snapshot) {
            let Some(code) = snapshot.internal(closure, "shared").filter(|code| !positions.by_code.contains_key(code))
            else {
                continue;
            };
            let Some(node) =
                snapshot.internal(code, "script").or_else(|| snapshot.internal(code, "script_or_debug_info"))
            else {
                continue;
            };
            let script = *by_node.entry(node).or_insert_with(|| {
                let text = |name| snapshot.internal(node, name).filter(|&text| snapshot.is_of_kind(text, "string"));
                // A name that was put together has no contents in the snapshot, but the script's own node repeats it.
                let url = snapshot.name_of(text("name").unwrap_or(node));
                let url = url.trim_start_matches("system / Script").trim_start_matches(" / ");
                *by_url.entry(url.to_owned()).or_insert_with(|| {
                    scripts.check(url, &text("source").map(|source| snapshot.name_of(source)).unwrap_or_default());
                    positions.urls.push(url.to_owned());
                    positions.urls.len() as u32 - 1
                })
            });
            positions.by_code.insert(code, Position { script, point });
        }
        positions
    }

    pub(super) fn of_closure(&self, snapshot: &Snapshot<'_>, closure: NodeId) -> Option<Position> {
        self.by_code.get(&snapshot.internal(closure, "shared")?).copied()
    }

    pub(super) fn url(&self, position: Position) -> &str {
        &self.urls[position.script as usize]
    }
}

/// The table has a row for nearly every object, so it is read in parallel and only the rows of closures are parsed.
fn closure_points(snapshot: &Snapshot<'_>) -> Vec<(NodeId, Point)> {
    let (text, fields) = (snapshot.locations, &snapshot.location_fields);
    let columns = ["object_index", "line", "column"].map(|name| fields.iter().position(|field| field == name));
    let ([Some(object), Some(line), column], closure) = (columns, snapshot.kind_named("closure")) else {
        return Vec::new();
    };
    let commas: Vec<_> = text.par_chunks(CHUNK_BYTES).map(|chunk| memchr::memchr_iter(b',', chunk).count()).collect();
    let before: Vec<_> = commas.iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect();

    let number = |text: &[u8]| {
        let mut digits = text.trim_ascii_start().iter().take_while(|byte| byte.is_ascii_digit());
        digits.try_fold(0_u32, |number, digit| number.checked_mul(10)?.checked_add((digit - b'0').into()))
    };
    let row = |start: usize| {
        let cell = |column: usize| {
            number(if column == 0 { &text[start..] } else { text[start..].split(|&byte| byte == b',').nth(column)? })
        };
        let node = snapshot.node_at_offset(cell(object)?).filter(|&node| Some(snapshot.kind(node)) == closure)?;
        Some((node, (cell(line)?, column.map_or(Some(0), cell)?)))
    };
    let chunks = text.par_chunks(CHUNK_BYTES).zip(before).enumerate().flat_map_iter(|(index, (chunk, before))| {
        let ends =
            memchr::memchr_iter(b',', chunk).skip(fields.len() - 1 - before % fields.len()).step_by(fields.len());
        (index == 0).then_some(0).into_iter().chain(ends.map(move |at| index * CHUNK_BYTES + at + 1)).filter_map(row)
    });
    chunks.collect()
}
