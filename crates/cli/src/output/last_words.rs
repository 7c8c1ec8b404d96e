//! The record of a command that dies in the middle of its work, written ahead of time.

use std::panic;

use firsthand_flags::OutputKind;
use firsthand_record::Failure;
use firsthand_runtimes::{changed_while_read, out_of_memory};
use firsthand_sys::last_words::{self, Cause, Destination, LastWords, Words};

use super::Output;
use crate::render::{self, Style};

/// What a library that unwraps says when it gets no thread or memory: EAGAIN or ENOMEM.
const SIGNS_OF_EXHAUSTION: [&str; 4] = ["kind: WouldBlock", "kind: OutOfMemory", "(os error 11)", "(os error 12)"];

impl Output {
    /// `render` gives a failure's record, and its page.
    pub(crate) fn prepare_last_words(&self, render: impl Fn(Failure) -> [String; 2]) -> LastWords {
        let mut words = Vec::new();
        for (cause, failure) in [(Cause::OutOfMemory, out_of_memory()), (Cause::LostFile, changed_while_read())] {
            let complaint = render::failure(&failure, Style::for_stream(&std::io::stderr()));
            let [record, page] = render(failure);
            let [output, errors] = last_words::standard_streams().map(|stream| stream.map(Destination::Open));
            let file = |kind| self.files.iter().find(|file| file.kind == kind)?.destination();
            let texts = [
                (file(OutputKind::Page), page),
                (file(OutputKind::Record), record.clone()),
                (errors, complaint),
                (output.filter(|_| self.is_json), record),
            ];
            words.extend(texts.into_iter().filter_map(|(to, text)| Some(Words { cause, destination: to?, text })));
        }
        let report_panic = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let message = panic.payload().downcast_ref::<String>();
            if message.is_some_and(|message| SIGNS_OF_EXHAUSTION.iter().any(|sign| message.contains(sign))) {
                last_words::say(Cause::OutOfMemory);
            }
            report_panic(panic);
        }));
        LastWords::prepare(words)
    }
}
