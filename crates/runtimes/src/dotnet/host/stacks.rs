//! The roots in threads' registers and stacks.

use std::ops::Range;

use firsthand_sys::Registers;

use super::data_target::{FRAME_POINTER, INSTRUCTION_POINTER, STACK_POINTER};
use super::sos::ThreadData;
use super::{Answer, Host, RootList};
use crate::dotnet::protocol::{RootSource, ThreadFacts};
use crate::dotnet::type_names;
use crate::memory::Memory;

/// `SOS_StackSourceIP`: the source is an instruction in managed code.
const FROM_INSTRUCTION: u32 = 0;
const MAX_STACK_BYTES: u64 = 1 << 30;
const MAX_FRAME_BYTES: u64 = 4096;

impl Host {
    /// The collector stops a thread only where the compiler has listed its references, but a debugger
    /// stops it anywhere. What has no list is searched for anything that looks like a pointer.
    pub(super) fn add_stacks(&self, roots: &mut RootList) {
        // The first root of an object names it. A guess may be a stale word on another thread's stack.
        let (mut unnamed, mut guesses) = (Vec::new(), Vec::new());
        for &(address, thread) in &self.threads {
            let Some(registers) = self.target.registers(thread.os_id) else { continue };
            let (instruction, top) = (registers[INSTRUCTION_POINTER], registers[STACK_POINTER]);
            let mut top_frame_is_listed = false;
            let walked = self.sos.stack_references(thread.os_id, |reference| {
                let is_in_method = reference.source_kind == FROM_INSTRUCTION;
                top_frame_is_listed |= is_in_method && reference.source == instruction;
                match is_in_method.then(|| self.sos.method_at(reference.source).ok()).flatten() {
                    Some(method) => roots.add(reference.object, RootSource::Stack { method }),
                    None => unnamed.push((reference.object, 0)),
                }
            });
            if walked.is_ok() && (thread.is_cooperative == 0 || top_frame_is_listed) {
                continue;
            }

            roots.set.inexact_stacks += 1;
            let (end, method) = match walked.and_then(|()| self.sos.method_at(instruction)) {
                Ok(method) if registers[FRAME_POINTER].wrapping_sub(top) < MAX_FRAME_BYTES => {
                    (registers[FRAME_POINTER], method)
                }
                Ok(method) => (top, method),
                // From inside one of the runtime's helpers, the walk can skip every managed frame.
                Err(_) => (self.sos.stack_base(address).unwrap_or(top), 0),
            };
            guesses.extend(self.words_of(&registers, top..end).into_iter().map(|word| (word, method)));
        }
        guesses.sort_by_key(|&(_, method)| method == 0);
        for (address, method) in unnamed.into_iter().chain(guesses) {
            roots.add(address, RootSource::Stack { method });
        }
    }

    /// A live process has gone on by now. The walk reads the pages that [`Self::add_stacks`] read while it was paused,
    /// and those are kept.
    pub(super) fn thread_facts(&self) -> Answer<Vec<ThreadFacts>> {
        let facts = |&(_, ThreadData { os_id, managed_id, .. }): &(u64, ThreadData)| {
            self.target.registers(os_id)?;
            let mut frames = self.sos.frames(os_id).unwrap_or_default();
            // A call into native code is reported once for the runtime's record of it, and once for its caller.
            frames.dedup();
            let named =
                |(instruction, top)| Some((self.sos.method_name(self.sos.method_at(instruction).ok()?).ok()?, top));
            let (methods, tops): (Vec<_>, Vec<u64>) = frames.into_iter().filter_map(named).unzip();
            let mut locals = Vec::new();
            let _ = self.sos.stack_references(os_id, |reference| {
                let frame = tops
                    .binary_search(&reference.stack_pointer)
                    .ok()
                    .filter(|_| reference.source_kind == FROM_INSTRUCTION);
                locals.push((reference.object, frame.map(|frame| frame as u32)));
            });
            Some(ThreadFacts {
                os_id,
                managed_id,
                methods: methods.iter().map(|raw| type_names::of_method(raw)).collect(),
                locals,
            })
        };
        Ok(self.threads.iter().filter_map(facts).collect())
    }

    fn words_of(&self, registers: &Registers, stack: Range<u64>) -> Vec<u64> {
        let count = stack.end.saturating_sub(stack.start).min(MAX_STACK_BYTES) / 8;
        let mut words = self.target.read_vec(stack.start, count as usize).unwrap_or_default();
        words.extend(registers);
        words
    }
}
