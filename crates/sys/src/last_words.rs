//! What this process writes when it cannot go on, and can no longer allocate or unwind.

use std::alloc::{GlobalAlloc, Layout};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::native::{HugePageAllocator, fatal};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    OutOfMemory,
    /// A mapped file was cut short, or its disk failed.
    LostFile,
}

#[derive(Debug)]
pub enum Destination {
    Open(File),
    /// A private file is made there, unless something has the name. The standard library opens a
    /// path of a few hundred bytes without allocating.
    New(PathBuf),
}

#[derive(Debug)]
pub struct Words {
    pub cause: Cause,
    pub destination: Destination,
    pub text: String,
}

const EXIT_CODE: i32 = 2;

static PREPARED: Mutex<Vec<Words>> = Mutex::new(Vec::new());
static IS_SPEAKING: AtomicBool = AtomicBool::new(false);

/// The words hold while this lives.
#[derive(Debug)]
pub struct LastWords(());

impl LastWords {
    pub fn prepare(words: Vec<Words>) -> Self {
        fatal::on_lost_file();
        replace(words);
        Self(())
    }
}

impl Drop for LastWords {
    fn drop(&mut self) {
        replace(Vec::new());
    }
}

fn replace(words: Vec<Words>) {
    if let Ok(mut prepared) = PREPARED.lock() {
        *prepared = words;
    }
}

/// Writes the words for that cause and exits with 2. It returns only if none are prepared.
pub fn say(cause: Cause) {
    // `replace` neither allocates nor reads a mapped file, so this thread cannot be holding the lock there.
    if IS_SPEAKING.swap(true, Ordering::SeqCst) {
        // The first thread to fail is about to end the process.
        return thread::sleep(Duration::from_secs(10));
    }
    if let Some(prepared) = PREPARED.lock().ok().filter(|prepared| !prepared.is_empty()) {
        for Words { destination, text, .. } in prepared.iter().filter(|words| words.cause == cause) {
            let write = |mut file: &File| file.write_all(text.as_bytes());
            let _ = match destination {
                Destination::Open(file) => write(file),
                Destination::New(path) => crate::files::create_private_file(path).and_then(|file| write(&file)),
            };
        }
        fatal::exit_at_once(EXIT_CODE);
    }
    IS_SPEAKING.store(false, Ordering::SeqCst);
}

/// A second handle to standard output, and one to standard error, which need no lock.
pub fn standard_streams() -> [Option<File>; 2] {
    [fatal::duplicate(std::io::stdout()).ok(), fatal::duplicate(std::io::stderr()).ok()]
}

/// The allocator that says the last words when it has no memory to give.
#[derive(Debug)]
pub struct Allocator;

#[inline]
fn checked(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        say(Cause::OutOfMemory);
    }
    block
}

// SAFETY: every call goes to another allocator unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract, which is also the other allocator's.
        checked(unsafe { HugePageAllocator.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        checked(unsafe { HugePageAllocator.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        checked(unsafe { HugePageAllocator.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { HugePageAllocator.dealloc(block, layout) }
    }
}
