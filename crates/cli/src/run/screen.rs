//! A command's output, shown as text that cannot drive the terminal.

use std::io::{self, IsTerminal, Write};

use firsthand_run::{Stream, without_colours};

use crate::render::inert;

const MAX_SEQUENCE_BYTES: usize = 32;

/// Shows each stream as it comes, if ours of the same name is a terminal.
pub(super) struct Screen {
    is_wanted: bool,
    live: [Option<Decoder>; 2],
    is_mid_line: bool,
    pub(super) drops_colours: bool,
}

impl Screen {
    pub(super) fn new(is_wanted: bool) -> Self {
        let live = [io::stdout().is_terminal(), io::stderr().is_terminal()];
        Self {
            is_wanted,
            live: live.map(|is_live| (is_wanted && is_live).then(Decoder::default)),
            is_mid_line: false,
            drops_colours: false,
        }
    }

    pub(super) fn show(&mut self, stream: Stream, bytes: &[u8]) {
        if let Some(decoder) = &mut self.live[stream as usize] {
            let text = decoder.decode(bytes, self.drops_colours);
            self.print(stream, &text);
        }
    }

    /// Ends the last line. Which streams are wanted, and were not shown.
    pub(super) fn finish(mut self) -> [bool; 2] {
        [Stream::Stdout, Stream::Stderr].map(|stream| {
            let Some(decoder) = self.live[stream as usize].take() else { return self.is_wanted };
            self.print(stream, &printable(&String::from_utf8_lossy(&decoder.held)));
            if self.is_mid_line {
                self.print(stream, "\n");
            }
            false
        })
    }

    fn print(&mut self, stream: Stream, text: &str) {
        self.is_mid_line = text.chars().next_back().map_or(self.is_mid_line, |last| last != '\n');
        // A terminal that has gone away is no reason to lose the run.
        let _ = match stream {
            Stream::Stdout => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
            Stream::Stderr => io::stderr().write_all(text.as_bytes()),
        };
    }
}

/// Output that was not shown as it came.
pub(crate) fn lines(excerpt: &str) -> String {
    let text = printable(excerpt);
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}

/// A carriage return starts a new line, so that a progress meter is legible and can overwrite nothing.
fn printable(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let pieces = text.split_inclusive(['\n', '\t']).map(|piece| {
        let (words, layout) = piece.split_at(piece.trim_end_matches(['\n', '\t']).len());
        inert(words) + layout
    });
    pieces.collect()
}

#[derive(Default)]
struct Decoder {
    /// The start of a character, a CRLF or a colour, whose end has not come yet.
    held: Vec<u8>,
}

impl Decoder {
    fn decode(&mut self, bytes: &[u8], drops_colours: bool) -> String {
        self.held.extend_from_slice(bytes);
        let unfinished = self.held.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let in_sequence =
            self.held.iter().rev().take(MAX_SEQUENCE_BYTES).take_while(|byte| !byte.is_ascii_alphabetic());
        let in_sequence =
            in_sequence.copied().position(|byte| drops_colours && byte == 0x1b).map_or(0, |before| before + 1);
        let ready = self.held.len() - unfinished.max(self.held.ends_with(b"\r").into()).max(in_sequence);
        let text = String::from_utf8_lossy(self.held.drain(..ready).as_slice()).into_owned();
        printable(&if drops_colours { without_colours(&text) } else { text.as_str().into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_the_same_wherever_a_read_cuts_it() {
        let bytes = ["a\té😀\r\n1%\r2%\x1b[2J".as_bytes(), b"\xff\xe2\x82!\n"].concat();
        for cut in 0..bytes.len() {
            let mut decoder = Decoder::default();
            let text = decoder.decode(&bytes[..cut], false) + &decoder.decode(&bytes[cut..], false);
            assert_eq!(text, "a\té😀\n1%\n2%\\u{1b}[2J\u{fffd}\u{fffd}!\n", "cut at {cut}");
            let text = decoder.decode(&bytes[..cut], true) + &decoder.decode(&bytes[cut..], true);
            assert_eq!(text, "a\té😀\n1%\n2%\u{fffd}\u{fffd}!\n", "cut at {cut}");
        }
    }
}
