//! .NET dumps: core files, minidumps, the images in them, and the objects of the heap. The first byte picks one.

use firsthand_runtimes::fuzzing::{identify_runtime, read_images, read_minidump, walk_objects};

use super::{laid_out, little};
use crate::jail;

const PAGE: usize = 4096;
const LOAD: u64 = 1;
const NOTE: u64 = 4;

pub fn read(input: &[u8]) -> bool {
    match input {
        [0, core @ ..] => identify_runtime(jail::write("/core", &paged(core))),
        [1, minidump @ ..] => read_minidump(minidump),
        [2, image @ ..] => read_images(&paged(image)),
        [3, heap @ ..] => walk(heap).unwrap_or(false),
        _ => false,
    }
}

/// An image's first page is read whole. Adding it here keeps the inputs short, and so the mutations on target.
fn paged(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0; PAGE]].concat()
}

/// The first bytes stand for the debugging library. In words: the start and length of two regions and two gaps, and
/// the method table of free space.
fn walk(memory: &[u8]) -> Option<bool> {
    let [a, b, c, d, e, f, g, h, free] = memory.first_chunk()?.map(|words| 8 * u64::from(words));
    let ranges = vec![a..a + b, c..c + d];
    let gaps = [(e..e + f, true), (g..g + h, false)];
    let is_sound = ![b, d, f, h].contains(&0) && a + b <= c && c + d <= memory.len() as u64 && e <= g;
    is_sound.then(|| walk_objects(memory, ranges, &gaps, free))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let seeds = [
        (0, core("/libcoreclr.so")),
        (0, core("/app")),
        (1, minidump()),
        (2, library()),
        (2, windows_library()),
        (3, heap()),
    ];
    seeds.map(|(kind, bytes)| [vec![kind], bytes].concat()).into()
}

/// Each segment is a kind, an address and its bytes. One at address 0 is placed where it is in the file.
fn elf(kind: u64, segments: &[(u64, u64, Vec<u8>)]) -> Vec<u8> {
    let sizes = little(2, &[64, 56, segments.len() as u64, 0, 0, 0]);
    let mut bytes =
        laid_out(64, &[(0, b"\x7fELF\x02\x01\x01"), (16, &little(2, &[kind, 62, 1])), (32, &[64]), (52, &sizes)]);
    let mut offset = 64 + 56 * segments.len() as u64;
    for (kind, address, content) in segments {
        let (address, length) = (if *address == 0 { offset } else { *address }, content.len() as u64);
        bytes.extend([little(4, &[*kind, 6]), little(8, &[offset, address, 0, length, length, 4])].concat());
        offset += length;
    }
    bytes.extend(segments.iter().flat_map(|segment| &segment.2));
    bytes
}

fn note(kind: u64, content: &[u8]) -> Vec<u8> {
    let padded = laid_out(content.len().next_multiple_of(4), &[(0, content)]);
    [little(4, &[4, content.len() as u64, kind]), b"GNU\0".to_vec(), padded].concat()
}

fn library() -> Vec<u8> {
    let info = laid_out(
        108,
        &[(0, b"DotNetRuntimeInfo"), (20, &[2, 0, 0, 0, 4, 1, 2, 3, 4]), (96, &little(4, &[8, 0, 1525]))],
    );
    let data = [&info[..], b"@(#)Version 8.0.1525.1 \x01\0\x2f8.0.15+", &[b'a'; 40]].concat();
    let mut bytes = elf(3, &[(LOAD, 0, Vec::new()), (NOTE, 0, note(3, &[7; 20])), (LOAD, 0, data)]);
    // The first segment starts at the image's base.
    bytes[72..88].fill(0);
    bytes
}

fn core(runtime: &str) -> Vec<u8> {
    let (start, end) = (0x10000, 0x11000);
    let paths = format!("{runtime}\0/System.Private.CoreLib.dll\0");
    let files = [little(8, &[2, PAGE as u64, start, end, 0, start, end, 0]), paths.into()].concat();
    let notes = [note(0x4649_4c45, &files), note(1, &[0; 336])].concat();
    let mut bytes = elf(4, &[(NOTE, 0, notes), (LOAD, start, library())]);
    // The image runs on into the page that is added.
    bytes[152..160].copy_from_slice(&little(8, &[PAGE as u64]));
    bytes
}

fn windows_library() -> Vec<u8> {
    let section = |name: &[u8], at| laid_out(40, &[(0, name), (8, &little(4, &[32, at, 32, at])), (39, &[0xc0])]);
    laid_out(
        360,
        &[
            (0, b"MZ"),
            (60, &[64]),
            (64, b"PE\0\0\x64\x86\x02"),
            (84, &little(2, &[112, 0, 0x20b])),
            (200, &[section(b".rsrc", 290), section(b".data", 325)].concat()),
            (290, &[0xbd, 0x04, 0xef, 0xfe, 0, 0, 1, 0, 0, 0, 8, 0, 1, 0, 9, 6]),
            (325, b"8.0.15-"),
        ],
    )
}

fn minidump() -> Vec<u8> {
    let directory = [[7, 56, 80], [9, 32, 136], [4, 112, 168], [3, 52, 280]];
    laid_out(
        1600,
        &[
            (0, b"MDMP\x93\xa7"),
            (8, &little(4, &[4, 32])),
            (32, &little(4, directory.as_flattened())),
            // An x64 processor, and Windows.
            (80, &[9]),
            (100, &[2]),
            (136, &little(8, &[1, 1584, 0x10000, 16])),
            (168, &little(4, &[1, 0x10000, 0, 0x1000, 0, 0, 332])),
            (280, &[1, 0, 0, 0, 7]),
            (324, &little(4, &[1232, 352])),
            (332, b"\x04\0\0\0a\0b\0"),
            (400, &little(4, &[0x10_000b])),
        ],
    )
}

fn heap() -> Vec<u8> {
    let table = |flags: u64, base: u64| flags | base << 32;
    let (plain, array, structs, free) = (5 * 8, 9 * 8, 13 * 8, 14 * 8);
    let types = [
        &[(-16_i64) as u64, 8, 1, table(0x0100_0000, 32)][..],
        &[(-24_i64) as u64, 16, 1, table(0x8100_0008, 24)],
        &[1 | 8 << 32, 16, -1_i64 as u64, table(0x8100_0010, 24), table(0x8000_0001, 24)],
    ];
    let (first, second) = (15 * 8, 25 * 8);
    let regions =
        [&[plain, second, 0, 0, 0, 0, 0, free, 0, 0][..], &[array, 2, first, 0, 0, 0, 0, 0, structs, 1, first, 5, 0]];
    [
        laid_out(16, &[(0, &[15, 10, 25, 13, 19, 3, 30, 3, 14])]),
        little(8, &types.concat()),
        little(8, &regions.concat()),
    ]
    .concat()
}
