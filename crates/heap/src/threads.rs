//! What each thread is doing, and what only it holds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_record::Failure;
use firsthand_record::heap::{Locals, RootKind, StackFrame, ThreadGroup, Threads, ThreadsScope};

use crate::census::{Amount, largest_shares};
use crate::search::Search;
use crate::{BitSet, Heap, NodeId, Scan, Thread, looks_random};

const MAX_NAMES: usize = 5;
const MAX_LOCALS: usize = 3;
/// A frame's locals of one type are listed from this size on.
const MIN_LOCAL_BYTES: u64 = 1024;
/// In place of a group's number from 1: no thread holds the object alone, or several groups do.
const NOBODY: u32 = 0;
const SEVERAL: u32 = u32::MAX;

/// The largest of them, and their count and retained bytes.
type LocalsOfType = (NodeId, Amount);

/// Lists the `top` stacks whose threads hold the most.
pub fn threads(heap: &Heap, top: usize) -> Result<Threads, Failure> {
    let graph = heap.graph();
    let threads = graph.threads()?.ok_or_else(|| {
        Failure::usage(format!("a heap from {} has no stacks", graph.source().runtime))
            .with_hint("`heap threads` reads .NET and the JVM; `heap suspects` shows what pending callbacks hold")
    })?;
    let mut by_stack = BTreeMap::<_, Vec<&Thread>>::new();
    for thread in &threads {
        let stack: Vec<_> =
            thread.frames.iter().map(|frame| (&frame.method, frame.location.as_ref().map(|at| at.line))).collect();
        by_stack.entry((thread.is_virtual, stack)).or_default().push(thread);
    }
    let groups: Vec<_> = by_stack.into_values().collect();
    let (owners, held) = owners(heap, &threads, &groups)?;

    let (mut amounts, mut bytes_held_by_threads) = (vec![BTreeMap::<&str, Amount>::new(); groups.len()], 0);
    for node in held {
        let (ty, bytes) = (&graph.types()[graph.type_of(node) as usize], graph.size_of(node));
        bytes_held_by_threads += bytes;
        if let Some(amounts) = amounts.get_mut(owners[node as usize] as usize - 1) {
            *amounts.entry(&ty.name).or_default() += Amount { objects: 1, bytes };
        }
    }
    let bytes = |amounts: &BTreeMap<&str, Amount>| amounts.values().map(|amount| amount.bytes).sum::<u64>();
    let mut ranked: Vec<_> = groups.iter().zip(amounts).zip(1..).collect();
    ranked.sort_by_cached_key(|((group, amounts), _)| Reverse((bytes(amounts), group.len())));
    ranked.truncate(top);

    let mut listed = Vec::new();
    for ((group, amounts), number) in ranked {
        let locals = (0..group[0].frames.len())
            .map(|depth| largest_locals(heap, group, depth, |node| owners[node as usize] == number));
        listed.push((group, amounts, locals.collect::<Result<Vec<_>, _>>()?));
    }
    let named = listed.iter().flat_map(|(group, _, locals)| {
        locals.iter().flatten().map(|&(node, _)| node).chain(group[0].objects.first().copied())
    });
    let ids = heap.ids(named)?;
    let describe = |(group, amounts, locals): (&Vec<&Thread>, _, Vec<Vec<LocalsOfType>>)| {
        let local = |(node, Amount { objects, bytes })| {
            let type_name = graph.types()[graph.type_of(node) as usize].display_name().to_owned();
            Locals { id: ids.of(node), type_name, count: objects, retained_bytes: bytes }
        };
        let frames = group[0].frames.iter().zip(locals).map(|(frame, locals)| StackFrame {
            method: frame.method.clone(),
            location: frame.location.clone(),
            locals: locals.into_iter().map(local).collect(),
        });
        ThreadGroup {
            count: group.len() as u64,
            names: names(group),
            is_virtual: group[0].is_virtual,
            id: group[0].objects.first().map(|&object| ids.of(object)),
            retained_bytes: bytes(&amounts),
            contents: largest_shares(amounts),
            frames: frames.collect(),
        }
    };
    let scope = ThreadsScope {
        source: graph.source().clone(),
        objects_on_heap: graph.node_count() as u64,
        threads_found: threads.len() as u64,
        stacks_found: groups.len() as u64,
        bytes_held_by_threads,
        top_budget: top as u64,
    };
    Ok(Threads { scope, threads: listed.into_iter().map(describe).collect() })
}

/// A program may put a request's address or token into the name of the thread that serves it.
fn names(group: &[&Thread]) -> Vec<String> {
    let hide = |word| if looks_random(word) || word.contains(['?', '=']) { "..." } else { word };
    let mut names: Vec<_> =
        group.iter().map(|thread| thread.name.split(' ').map(hide).collect::<Vec<_>>().join(" ")).collect();
    names.retain(|name| !name.is_empty());
    names.sort();
    names.dedup();
    names.truncate(MAX_NAMES);
    names
}

/// By node, the group that alone holds it. Also all the objects that nothing but threads holds.
fn owners(heap: &Heap, threads: &[Thread], groups: &[Vec<&Thread>]) -> Result<(Vec<u32>, Vec<NodeId>), Failure> {
    let (graph, paths) = (heap.graph(), heap.paths()?);
    // A pool refers to its threads, but it is the threads that keep their variables.
    let own_objects = BitSet::of(graph.node_count(), threads.iter().flat_map(|thread| thread.objects.iter().copied()));
    let mut search = Search::new(graph, heap.progress());
    let is_threads =
        |origin| matches!(graph.root_kind(origin), RootKind::Stack | RootKind::ParkedThread | RootKind::ThreadLocal);
    graph.roots().iter().filter(|root| !is_threads(root.origin)).for_each(|root| search.resume_from(root.node));
    search.run_through(|word| word.bits & !own_objects.words[word.index as usize])?;

    let (mut owners, mut held, mut found) = (vec![NOBODY; graph.node_count()], Vec::new(), Scan::default());
    for (group, number) in groups.iter().zip(1..) {
        let is_common = |node| search.reached().contains(node) || own_objects.contains(node);
        let locals = group
            .iter()
            .flat_map(|thread| thread.frames.iter().flat_map(|frame| &frame.locals).chain(&thread.other_roots));
        let objects = group.iter().flat_map(|thread| &thread.objects).copied();
        let mut level: Vec<_> = objects.chain(locals.copied().filter(|&node| !is_common(node))).collect();
        while !level.is_empty() {
            // An object changes owner twice at most, so no object is scanned more often than that.
            level.retain(|&node| match owners[node as usize] {
                NOBODY => {
                    owners[node as usize] = number;
                    held.push(node);
                    true
                }
                owner => owner != number && std::mem::replace(&mut owners[node as usize], SEVERAL) != SEVERAL,
            });
            paths.scan_whole(graph, level.drain(..), &mut found)?;
            level.extend(found.edges.drain(..).map(|edge| edge.to).filter(|&node| !is_common(node)));
        }
    }
    Ok((owners, held))
}

/// The types that take the most among the locals of one frame.
fn largest_locals(
    heap: &Heap,
    group: &[&Thread],
    depth: usize,
    is_own: impl Fn(NodeId) -> bool,
) -> Result<Vec<LocalsOfType>, Failure> {
    let is_thread = |thread: &Thread, node: &NodeId| thread.objects.contains(node);
    let locals =
        group.iter().flat_map(|thread| thread.frames[depth].locals.iter().filter(move |node| !is_thread(thread, node)));
    let mut sized = Vec::new();
    for &node in locals.filter(|&&node| is_own(node)) {
        sized.push((heap.graph().type_of(node), Reverse(heap.retained_bytes(node)?.unwrap_or(0)), node));
    }
    sized.sort_unstable();
    sized.dedup();
    let of_type = |alike: &[(_, Reverse<u64>, NodeId)]| {
        (alike[0].2, Amount { objects: alike.len() as u64, bytes: alike.iter().map(|(_, bytes, _)| bytes.0).sum() })
    };
    let mut largest: Vec<_> =
        sized.chunk_by(|a, b| a.0 == b.0).map(of_type).filter(|(_, amount)| amount.bytes >= MIN_LOCAL_BYTES).collect();
    largest.sort_by_key(|(_, amount)| Reverse(amount.bytes));
    largest.truncate(MAX_LOCALS);
    Ok(largest)
}
