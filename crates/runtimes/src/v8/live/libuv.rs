//! What libuv's own variables say about a Node process, read from its memory.
//!
//! They have no symbols, so each word of libuv's static data is tried as a pointer.

use firsthand_sys::{Mapping, Process};
use rustc_hash::FxHashSet;

use crate::image::Image;
use crate::memory::Memory;
use crate::system::is_prefixed;

const UV_SIGNAL: u32 = 16;
const SIGUSR1: u32 = 10;
const MAX_ARGUMENTS: u64 = 1 << 16;
const MAX_ARGUMENT_BYTES: u64 = 8 << 20;

/// The first words of a `uv_signal_t`, whose layout is part of libuv's stable ABI.
type Watcher = [u64; 16];
const KIND: usize = 2;
const SIGNAL: usize = 13;
const CHILDREN: usize = 14;

pub(super) struct Libuv {
    /// As the process was started. Setting `process.title` overwrites those that the system shows.
    pub(super) arguments: Vec<String>,
    /// Whether the app has put a handler of its own in place of Node's.
    pub(super) handles_user1: bool,
}

impl Libuv {
    /// `None` unless the arguments are found, which shows that this is libuv's data.
    pub(super) fn of(process: &Process) -> Option<Self> {
        let mappings = process.mappings().ok()?;
        let starts = || mappings.iter().filter(|mapping| mapping.file_offset == 0);
        let libraries =
            starts().filter(|start| ["libuv.", "libnode."].iter().any(|name| is_prefixed(&start.path, name)));
        // Mappings are in order of address, and the program is the lowest.
        libraries.chain(starts().take(1)).find_map(|start| Self::in_image(process, start, &mappings))
    }

    fn in_image(process: &Process, start: &Mapping, mappings: &[Mapping]) -> Option<Self> {
        // Most words point to code or constants. The last mapping of an image has its variables.
        let mut constants: Vec<_> = mappings.iter().filter(|mapping| mapping.path == start.path).collect();
        constants.pop();
        let mut pointers = Image::loaded(process, start.addresses.start)?.static_words();
        pointers.retain(|word| word % 8 == 0 && !constants.iter().any(|mapping| mapping.addresses.contains(word)));
        pointers.sort_unstable();
        pointers.dedup();
        let arguments = pointers.iter().find_map(|&pointer| arguments_at(process, pointer))?;
        Some(Self { arguments, handles_user1: watches(process, pointers, SIGUSR1) })
    }
}

/// `uv_setup_args` copies them into one block: their pointers, a null, and then their text.
fn arguments_at(memory: &impl Memory, block: u64) -> Option<Vec<String>> {
    let table_bytes = memory.read::<u64>(block)?.checked_sub(block).filter(|bytes| bytes % 8 == 0)?;
    let count = (table_bytes / 8).checked_sub(1).filter(|count| (1..MAX_ARGUMENTS).contains(count))?;
    let table = memory.read_vec::<u64>(block, count as usize + 1)?;
    let (0, starts) = table.split_last()? else { return None };
    let last = starts.last()?.checked_sub(starts[0]).filter(|&last| last < MAX_ARGUMENT_BYTES)?;
    // No option is longer than this.
    let text = memory.read_sparse(starts[0], last + 4096);
    let (mut arguments, mut next) = (Vec::new(), starts[0]);
    for (&start, argument) in starts.iter().zip(text.split(|&byte| byte == 0)) {
        (start == next).then(|| arguments.push(String::from_utf8_lossy(argument).into_owned()))?;
        next += argument.len() as u64 + 1;
    }
    let is_text = |program: &String| !program.is_empty() && !program.contains(char::is_control);
    (arguments.len() == starts.len() && is_text(&arguments[0])).then_some(arguments)
}

/// All running watchers are in one tree, whose root is among `pointers`.
fn watches(memory: &impl Memory, mut pointers: Vec<u64>, signal: u32) -> bool {
    let mut seen = FxHashSet::default();
    while let Some(pointer) = pointers.pop() {
        let watcher = memory.read::<Watcher>(pointer).filter(|words| words[KIND] as u32 == UV_SIGNAL);
        match watcher.filter(|_| seen.insert(pointer)) {
            Some(watcher) if watcher[SIGNAL] as u32 == signal => return true,
            Some(watcher) => pointers.extend(&watcher[CHILDREN..]),
            None => {}
        }
    }
    false
}
