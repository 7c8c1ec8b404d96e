//! The hashes of the ids that a conversation has met, in the order that it met them.

use std::collections::HashSet;
use std::io::{self, BufReader, ErrorKind, Read, Write};

use crate::root::private_file;
use crate::{Conversation, State};

/// The extension of the file, which is beside the conversation's.
pub(crate) const TOKENS: &str = "tokens";
pub(crate) const MAX_TOKEN_BYTES: u64 = 4 << 20;

impl State {
    /// Drops repeats when the file grows large, and fails if it stays so.
    pub fn add_tokens(&self, conversation: &mut Conversation, mut tokens: Vec<u32>) -> io::Result<()> {
        let path = self.conversation_path(conversation).with_extension(TOKENS);
        self.conversations_folder()?;
        let mut file = private_file().append(true).create(true).open(&path)?;
        if file.metadata()?.len() + 4 * tokens.len() as u64 > MAX_TOKEN_BYTES {
            let (mut earlier, mut seen) = (Vec::new(), HashSet::new());
            self.each_token(conversation, |token| earlier.push(token))?;
            tokens = earlier.into_iter().chain(tokens).filter(|token| seen.insert(*token)).collect();
            if 4 * tokens.len() as u64 > MAX_TOKEN_BYTES / 4 * 3 {
                return Err(ErrorKind::FileTooLarge.into());
            }
            // Windows does not cut a file through a handle that appends.
            file.set_len(0).or_else(|_| private_file().open(&path)?.set_len(0))?;
            conversation.token_sum = 0;
        }
        conversation.token_sum = conversation.token_sum.saturating_add(tokens.iter().copied().map(u64::from).sum());
        file.write_all(&tokens.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    }

    /// Fails unless they are the ones that were added.
    pub fn each_token(&self, conversation: &Conversation, mut visit: impl FnMut(u32)) -> io::Result<()> {
        let mut sum = 0;
        if conversation.token_sum > 0 {
            let file = private_file().write(false).open(self.conversation_path(conversation).with_extension(TOKENS))?;
            let (mut reader, mut token) = (BufReader::with_capacity(1 << 16, file.take(MAX_TOKEN_BYTES)), [0; 4]);
            while reader.read_exact(&mut token).is_ok() {
                sum += u64::from(u32::from_le_bytes(token));
                visit(u32::from_le_bytes(token));
            }
        }
        if sum == conversation.token_sum { Ok(()) } else { Err(ErrorKind::InvalidData.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_sum_shows_as_damage() {
        let folder = tempfile::tempdir().unwrap();
        let state = crate::Workspace::at(folder.path()).lock_state(std::time::Duration::ZERO);
        let mut conversation = Conversation { token_sum: u64::MAX, ..Conversation::default() };
        state.add_tokens(&mut conversation, vec![1]).unwrap();
        assert!(state.each_token(&conversation, drop).is_err());
    }
}
