//! What a real runtime cannot be made to show on demand.

use super::*;
use crate::dotnet::protocol::AllocationGap;

const HEAP: u64 = 0x7000_0000_0000;
const FREE_TYPE: u64 = 8;

/// Every address is the method table of a type of three words with no references, but for free space.
struct AnyType;

impl Memory for AnyType {
    fn read_into(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        let flags: u32 = if address == FREE_TYPE { 0x8000_0001 } else { 0 };
        (address != 0).then(|| buffer.copy_from_slice(bytemuck::bytes_of(&[flags, 24])))
    }
}

/// The method table of each object that is found. A gap is in words, with whether its thread is running.
fn method_tables(words: &[u64], gaps: &[(u64, u64, bool)]) -> Result<Vec<u64>, Failure> {
    let addresses = HEAP..HEAP + 8 * words.len() as u64;
    let gap = |&(start, end, is_in_use)| AllocationGap { addresses: HEAP + 8 * start..HEAP + 8 * end, is_in_use };
    let regions = Regions { ranges: Vec::new(), gaps: gaps.iter().map(gap).collect(), free_method_table: FREE_TYPE };
    let objects = walk(bytemuck::cast_slice(words), vec![Region { addresses, position: 0 }], &regions, &AnyType, &())?;
    let nodes = 0..objects.index.node_count() as NodeId;
    Ok(nodes.map(|node| objects.layouts[objects.type_of(node) as usize].method_table).collect())
}

#[test]
fn there_can_be_more_types_than_tags() {
    let types: Vec<u64> = (2..70_000).chain(2..70_000).map(|number| 8 * number).collect();
    let words: Vec<_> = types.iter().flat_map(|&method_table| [method_table, 0, 0]).collect();
    assert_eq!(method_tables(&words, &[]), Ok(types));
}

#[test]
fn free_space_and_the_collectors_mark_are_passed_over() {
    assert_eq!(method_tables(&[16 | 1, 0, 0, FREE_TYPE, 16, 99, 99, 99, 32, 0, 0], &[]), Ok(vec![16, 32]));
}

#[test]
fn only_a_running_thread_can_have_an_object_without_a_type() {
    let words = [16, 0, 0, 0, 5, 0, 0, 0, 0, 32, 0, 0];
    assert_eq!(method_tables(&words, &[(6, 9, true)]), Ok(vec![16, 32]));
    assert!(method_tables(&words, &[(6, 9, false)]).is_err());
}

#[test]
fn a_heap_may_start_at_any_byte_of_its_file() {
    for position in 0..16 {
        let bytes = [&vec![0xff; position][..], bytemuck::cast_slice(&[16_u64, 0, 0, 32, 0, 0])].concat();
        let regions = Regions { ranges: Vec::new(), gaps: Vec::new(), free_method_table: FREE_TYPE };
        let objects =
            walk(&bytes, vec![Region { addresses: HEAP..HEAP + 48, position }], &regions, &AnyType, &()).unwrap();
        assert_eq!([0, 1].map(|node| objects.words[objects.index.position(node)].get()), [16, 32], "{position}");
    }
}
