//! Keeping a heap open from one question to the next.

use std::any::Any;
use std::sync::Arc;
use std::time::SystemTime;

use firsthand_heap::{Heap, Progress};
use firsthand_record::Failure;
use firsthand_sys::files::identity;

use crate::{Options, Target, content, open_and_ask};

/// Preparing a larger heap would hold up its first answer for too long. Its questions each take what they need.
const MAX_PREPARED_OBJECTS: u64 = 30_000_000;
const MAX_ANSWERS: usize = 64;

/// It has the heap that was last asked about.
#[derive(Default)]
pub struct Keeper(Option<Kept>);

struct Kept {
    target: Target,
    stamp: Option<Stamp>,
    heap: Heap,
    /// By the text of their questions.
    answers: Vec<(String, Box<dyn Any>)>,
}

/// It changes when a file is written or replaced.
type Stamp = (String, u64, SystemTime);

fn stamp_of(target: &Target) -> Option<Stamp> {
    let Target::Dump(path) = target else { return None };
    let file = path.metadata().ok()?;
    Some((format!("{:?}", identity(path).ok()?), file.len(), file.modified().ok()?))
}

impl Keeper {
    /// Answers from the open heap if it is that of the same, unchanged dump. A process is read again, since it has
    /// gone on, unless the question `is_about_object`: an id belongs to the copy that it came from.
    ///
    /// `text` is the same for two questions only if their answers are.
    pub fn ask<T: Clone + 'static>(
        &mut self,
        (target, options, progress): (&Target, &Options, Arc<dyn Progress>),
        (text, is_about_object): (&str, bool),
        question: impl Fn(&Heap) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let stamp = stamp_of(target);
        // The old heap goes before the new one is read, so that there is room.
        let mut kept = match self
            .0
            .take()
            .filter(|kept| (&kept.target, &kept.stamp) == (target, &stamp) && (stamp.is_some() || is_about_object))
        {
            Some(kept) => kept,
            None => {
                let (heap, ()) = open_and_ask(target, options, progress, |heap| prepare(heap, stamp.is_some()))?;
                Kept { target: target.clone(), stamp, heap, answers: Vec::new() }
            }
        };
        let earlier =
            kept.answers.iter().find(|(asked, _)| asked == text).and_then(|(_, answer)| answer.downcast_ref());
        let answer = match (earlier.cloned(), target) {
            (Some(answer), _) => Ok(answer),
            (None, Target::Dump(path)) => content::while_unchanged(path, |_| question(&kept.heap)),
            (None, Target::Process(_)) => question(&kept.heap),
        };
        if let Ok(answer) = &answer {
            kept.answers.insert(0, (text.to_owned(), Box::new(answer.clone())));
            kept.answers.truncate(MAX_ANSWERS);
        }
        // After an error, the process that names a .NET heap's types may be gone.
        self.0 = (!matches!(answer, Err(Failure::Error { .. }))).then_some(kept);
        answer
    }
}

fn prepare(heap: &Heap, is_dump: bool) -> Result<(), Failure> {
    let objects = heap.graph().node_count() as u64;
    let has_room =
        firsthand_sys::available_memory().is_none_or(|available| 2 * objects * Heap::BYTES_TO_PREPARE < available);
    if is_dump && objects <= MAX_PREPARED_OBJECTS && has_room { heap.prepare() } else { heap.validate() }
}
