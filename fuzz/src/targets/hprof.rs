//! HPROF files with one of each record, and ids of both sizes.

use super::big;

const REFERENCE: u8 = 2;
const BYTE: u8 = 8;
/// Each one's id is its position from 1. The first seven are those of the classes with the same ids.
const NAMES: [&str; 12] = [
    "java/lang/Object",
    "java/lang/String",
    "java/lang/ref/Reference",
    "java/lang/ref/Finalizer",
    "a/Cart",
    "[La/Cart;",
    "java/util/Map",
    "value",
    "coder",
    "referent",
    "next",
    "Cart.java",
];

pub fn seeds() -> Vec<Vec<u8>> {
    vec![file(4), file(8)]
}

fn record(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[tag][..], &big(4, &[0, body.len() as u64]), body].concat()
}

fn file(id_size: usize) -> Vec<u8> {
    let (ids, ints) = (|ids: &[u64]| big(id_size, ids), |ints: &[u64]| big(4, ints));
    let entry = |tag: u8, id, rest: &[Vec<u8>]| [vec![tag], ids(&[id]), rest.concat()].concat();
    let class = |id, parent, loader, statics: &[u64], fields: &[(u64, u8)]| {
        let mut parts =
            vec![ints(&[0]), ids(&[parent, loader, 0, 0, 0, 0]), ints(&[0]), big(2, &[0, statics.len() as u64])];
        parts.extend(statics.iter().flat_map(|&value| [ids(&[11]), vec![REFERENCE], ids(&[value])]));
        parts.push(big(2, &[fields.len() as u64]));
        parts.extend(fields.iter().flat_map(|&(name, kind)| [ids(&[name]), vec![kind]]));
        entry(0x20, id, &parts)
    };
    let instance = |id, class, fields: Vec<u8>| {
        entry(0x21, id, &[ints(&[0]), ids(&[class]), ints(&[fields.len() as u64]), fields])
    };
    let string = |id| {
        let bytes = entry(0x23, id + 1, &[ints(&[0, 2]), vec![BYTE], b"hi".to_vec()]);
        [instance(id, 2, [ids(&[id + 1]), vec![0]].concat()), bytes].concat()
    };
    let classes = [
        class(1, 0, 0, &[], &[]),
        class(2, 1, 0, &[], &[(8, REFERENCE), (9, BYTE)]),
        class(3, 1, 0, &[], &[(10, REFERENCE)]),
        class(4, 3, 0, &[], &[]),
        class(5, 1, 0, &[20], &[(11, REFERENCE), (8, REFERENCE)]),
        class(6, 1, 0, &[], &[]),
        class(7, 1, 21, &[22], &[(11, REFERENCE)]),
    ];
    let objects = [
        instance(20, 7, ids(&[23])),
        instance(21, 5, ids(&[22, 30])),
        instance(22, 5, ids(&[21, 32])),
        entry(0x22, 23, &[ints(&[0, 3]), ids(&[6, 21, 0, 22])]),
        instance(24, 4, ids(&[25])),
        instance(25, 5, ids(&[25, 7])),
        string(30),
        string(32),
        entry(0x08, 21, &[ints(&[1, 1])]),
        entry(0x03, 22, &[ints(&[1, 0])]),
        entry(0x01, 24, &[ids(&[0])]),
        entry(0x05, 1, &[]),
    ];

    let mut parts = vec![b"JAVA PROFILE 1.0.2\0".to_vec(), ints(&[id_size as u64, 0, 0])];
    parts.extend((1..).zip(NAMES).map(|(id, name)| record(0x01, &[ids(&[id]), name.into()].concat())));
    parts.extend(
        (1..=classes.len() as u64).map(|id| record(0x02, &[ints(&[id]), ids(&[id]), ints(&[0]), ids(&[id])].concat())),
    );
    parts.push(record(0x04, &[ids(&[1, 11, 11, 12]), ints(&[5, 1])].concat()));
    parts.push(record(0x05, &[ints(&[1, 1, 1]), ids(&[1])].concat()));
    parts.extend([record(0x1c, &classes.concat()), record(0x1c, &objects.concat()), record(0x2c, &[])]);
    parts.concat()
}
