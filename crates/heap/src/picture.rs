//! The dominator tree, merged by type and cut to a size that can be drawn.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use firsthand_record::Failure;
use rustc_hash::FxHashMap;

use crate::Heap;
use crate::dominators::TOP;

const MAX_BOXES: usize = 1500;
const MAX_DEPTH: u8 = 14;
/// Beyond this many, an object that would start a new box counts as part of its holder's.
const MAX_CANDIDATES: usize = 1 << 20;

/// The objects of one type that those of another box retain.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PictureBox {
    /// An index of an earlier box. The first is the whole heap, and its own parent.
    pub parent: usize,
    pub label: String,
    pub objects: u64,
    pub retained_bytes: u64,
}

struct Candidate<'a> {
    parent: usize,
    name: &'a str,
    depth: u8,
    objects: u64,
    retained_bytes: u64,
    children: Vec<usize>,
}

/// The boxes that retain the most, each after its parent and its larger siblings.
pub fn picture(heap: &Heap) -> Result<Vec<PictureBox>, Failure> {
    let (graph, tree) = (heap.graph(), heap.dominators()?);
    let candidate =
        |parent, name, depth| Candidate { parent, name, depth, objects: 0, retained_bytes: 0, children: Vec::new() };
    let mut all = vec![candidate(0, "everything reachable", 0)];
    (all[0].objects, all[0].retained_bytes) = (tree.nodes.len() as u64 - 1, tree.retained[TOP as usize]);
    let mut first_named = FxHashMap::default();
    let namesakes: Vec<u32> =
        graph.types().iter().zip(0..).map(|(ty, id)| *first_named.entry(&ty.name).or_insert(id)).collect();

    // A box that is closed has nothing drawn inside it.
    const CLOSED: u32 = u32::MAX;
    let mut box_of_rank = vec![0_u32; tree.nodes.len()];
    let mut known = FxHashMap::default();
    for (rank, node, holder) in tree.iter() {
        let (parent, type_id) = (box_of_rank[holder], namesakes[graph.type_of(node) as usize]);
        let name = graph.types()[type_id as usize].name.as_str();
        box_of_rank[rank] = CLOSED;
        let Some(above) = all.get_mut(parent as usize) else { continue };
        if std::ptr::eq(above.name, name) {
            // A list's second node is already within what its first retains.
            above.objects += 1;
            box_of_rank[rank] = parent;
        } else if above.depth < MAX_DEPTH && (known.len() < MAX_CANDIDATES || known.contains_key(&(parent, type_id))) {
            let depth = above.depth + 1;
            let index = *known.entry((parent, type_id)).or_insert_with(|| {
                let index = all.len();
                all[parent as usize].children.push(index);
                all.push(candidate(parent as usize, name, depth));
                index
            });
            all[index].objects += 1;
            all[index].retained_bytes += tree.retained[rank];
            box_of_rank[rank] = index as u32;
        }
    }

    let (mut boxes, mut drawn_as) = (Vec::new(), vec![0; all.len()]);
    let mut largest = BinaryHeap::from([(0, Reverse(0))]);
    while let Some((_, Reverse(index))) = largest.pop().filter(|_| boxes.len() < MAX_BOXES) {
        let Candidate { parent, name, objects, retained_bytes, ref children, .. } = all[index];
        drawn_as[index] = boxes.len();
        boxes.push(PictureBox { parent: drawn_as[parent], label: name.to_owned(), objects, retained_bytes });
        largest.extend(children.iter().map(|&child| (all[child].retained_bytes, Reverse(child))));
    }
    Ok(boxes)
}
