//! .NET's names, portable PDBs beside or in an assembly, and class files in a folder or a jar. The first byte picks one.

use std::path::Path;

use firsthand_runtimes::fuzzing::{read_class, read_name, read_pdb};

use super::{big, laid_out, little};
use crate::jail;

const METHODS: [u32; 3] = [0x0600_0001, 0x0600_0002, 0x0600_0000];
/// An assembly's CodeView entry.
const CODE_VIEW: &[u8] = b"RSDS0123456789abcdef";
const CLASS: &str = "A.class";

pub fn read(input: &[u8]) -> bool {
    match input {
        [0, name @ ..] => read_name(&String::from_utf8_lossy(name)),
        [1, pdb @ ..] => read_pdb(&jail::write("/beside.pdb", pdb).with_extension("dll"), &METHODS),
        [2, assembly @ ..] => read_pdb(jail::write("/embedded.dll", assembly), &METHODS),
        [3, class @ ..] => read_class(jail::write("/A.class", class).parent().unwrap_or(Path::new("")), CLASS),
        [4, jar @ ..] => read_class(jail::write("/a.jar", jar), CLASS),
        _ => false,
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    jail::write("/beside.dll", CODE_VIEW);
    let names = [
        r"A`1+B`1[[G.List`1[[X, x]], Core],[Y\,, y]]*[,][]",
        "<Name>k__BackingField",
        "System.Box`1[[T, t]].Open(Int32)",
    ];
    let zip_header = laid_out(30, &[(0, b"PK\x03\x04"), (8, &[8]), (26, &[CLASS.len() as u8])]);
    let files = [
        (1, pdb()),
        (2, [CODE_VIEW, b"MPDB\0\0\0\0", &deflated(&pdb())].concat()),
        (3, class()),
        (4, [zip_header, CLASS.into(), deflated(&class())].concat()),
    ];
    names
        .map(|name| (0, name.into()))
        .into_iter()
        .chain(files)
        .map(|(kind, bytes)| [vec![kind], bytes].concat())
        .collect()
}

/// As one stored block, which a mutation changes without breaking it.
fn deflated(bytes: &[u8]) -> Vec<u8> {
    [&[1][..], &little(2, &[bytes.len() as u64, !(bytes.len() as u64)]), bytes].concat()
}

fn pdb() -> Vec<u8> {
    // The blobs are a name's part at 1, the name at 6, and sequence points at 10 and 17.
    let blobs = b"\0\x04a.cs\x03/\x01\x01\x06\0\0\x01\x02\x07\x01\x0a\0\x01\0\0\0\x04\0\x09\x81\x2c";
    let tables = [little(8, &[0, 3 << 0x30, 0]), little(4, &[1, 2]), little(2, &[6, 0, 0, 0, 1, 10, 0, 17])].concat();
    let mut bytes = [b"BSJB".to_vec(), little(4, &[0, 0, 0]), little(2, &[0, 3])].concat();
    let streams: [(&[u8], &[u8]); 3] =
        [(b"#Pdb\0\0\0\0", &CODE_VIEW[4..]), (b"#~\0\0", &tables), (b"#Blob\0\0\0", blobs)];
    let mut offset = bytes.len() + streams.iter().map(|(name, _)| 8 + name.len()).sum::<usize>();
    for (name, content) in streams {
        bytes.extend([&little(4, &[offset as u64, content.len() as u64]), name].concat());
        offset += content.len();
    }
    bytes.extend(streams.iter().flat_map(|(_, content)| *content));
    bytes
}

fn class() -> Vec<u8> {
    let constants = b"\x01\0\x0aSourceFile\x01\0\x06A.java\x07\0\x02\x05longlong\x0f\x01\0\x01";
    let member = [1, 0, 2, 2, 1, 2, 0, 2, 0];
    let rest = [&[0, 3, 3, 1, 3][..], &member, &member, &[1, 1, 0, 2, 2]].concat();
    [&b"\xca\xfe\xba\xbe"[..], &big(2, &[0, 61, 7]), constants, &big(2, &rest)].concat()
}
