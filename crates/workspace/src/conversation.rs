//! What the gate remembers of a conversation from one call to the next. Losing it loses no lease.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::liveness::ancestors;
use crate::migration::ConversationV1;
use crate::root::create_private_folder;
use crate::sealed::{Condition, SealedFile, seal_version};
use crate::time::Moment;
use crate::tokens::{MAX_TOKEN_BYTES, TOKENS};
use crate::{ProcessMark, Sightings, State, digest};

pub(crate) const FOLDER: &str = "conversations";
const VERSION: u8 = 2;
/// The least recent make way. So do their tokens, past a total size.
const MAX_CONVERSATIONS: usize = 200;
const MAX_TOTAL_BYTES: u64 = 64 << 20;
/// A host starts a hook through a shell or two.
const MAX_ANCESTORS: usize = 4;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Conversation {
    /// The host's id for it.
    pub id: String,
    pub holder: String,
    /// The host's process, once it has been seen to outlive a hook.
    pub process: Option<ProcessMark>,
    pub(crate) ancestors: Vec<u32>,
    /// Since when it has been making calls with no long pause.
    pub busy_since: Moment,
    pub last_call: Moment,
    pub last_change: Option<Moment>,
    /// When a firsthand command last took itself to be this conversation's.
    pub(crate) last_own_call: Option<Moment>,
    pub is_in_turn: bool,
    pub calls: Vec<CallUnderWay>,
    /// The leases that it has been warned of, in order.
    pub warned: Vec<u64>,
    /// Warnings that wait for the end of a call.
    pub undelivered: Vec<String>,
    pub outcomes: Vec<Outcome>,
    /// The failures that no success has followed, by their subject.
    pub errors: Vec<(u64, String)>,
    pub evidence: Evidence,
    /// The sum of its tokens, which shows when their file is damaged.
    pub(crate) token_sum: u64,
    pub(crate) secret: [u64; 2],
    pub turn: Turn,
    /// The host's name, such as `claude`.
    pub host: String,
    /// Its latest subagents, as [`crate::Writer`] names them.
    pub subagents: Vec<String>,
    /// Whether work was running in the background at its last stop.
    pub has_background_work: bool,
    pub sightings: Sightings,
    /// The digests of the paths that have been compared with the other worktrees', so that each is told of once.
    pub compared_paths: Vec<u64>,
    /// The digests of its latest events, where a host tells of each twice.
    pub last_events: Vec<u64>,
    /// The roots of the other workspaces that it has written in.
    pub visited: Vec<String>,
}

/// What decides whether a turn needs evidence to end.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// The digest of the tree as it began, if anything was required.
    pub tree: Option<String>,
    /// What was required then.
    pub required: Vec<String>,
    pub began: Moment,
    pub has_called: bool,
    /// Whether one of those calls is not known to only read.
    pub may_have_written: bool,
    /// The dialect in which it was sent back.
    pub sent_back: Option<u8>,
    /// How many times the host had gone on after a stop, at the last one.
    pub resumptions: u64,
    /// Whether an earlier turn changed the tree, and was interrupted before a stop.
    pub follows_unchecked: bool,
    /// Whether it has stopped only to wait for work in the background.
    pub is_paused: bool,
    pub has_committed: bool,
    pub was_sent_back_for_weakening: bool,
    /// Whether it has been told how to make a required command count.
    pub was_told_to_use_run: bool,
    /// The digests of what it was once kept from pushing.
    pub held_pushes: Vec<u64>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct CallUnderWay {
    pub id: Option<u64>,
    pub digest: u64,
    pub started: Moment,
    pub is_change: bool,
    pub is_unknown: bool,
    /// The arguments of each call of firsthand that it will make, where they are known.
    pub own_calls: Vec<Vec<Option<u64>>>,
    /// The subagent that makes it, if any.
    pub subagent: String,
    /// Whether it starts a subagent.
    pub is_delegating: bool,
    /// The workspaces whose history waits for its end: the root of each, and git's name for its worktree.
    pub watched: Vec<(String, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub call: u64,
    pub result: u64,
    pub has_failed: bool,
    pub dialect: u8,
}

/// Whether an id that is missing from the tokens is missing from the conversation.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Evidence {
    #[default]
    NoneYet,
    Complete,
    Incomplete,
}

impl Conversation {
    /// Never 0, which a lease has for none.
    pub fn key_of(id: &str, holder: &str) -> u64 {
        digest(&[id, holder]).max(1)
    }

    pub fn key(&self) -> u64 {
        Self::key_of(&self.id, &self.holder)
    }

    /// Makes a digest useless outside this conversation.
    pub fn keyed(&self, digest: u64) -> u64 {
        SipHasher13::new_with_keys(self.secret[0], self.secret[1]).hash(&digest.to_le_bytes())
    }

    /// The host is the nearest ancestor that this hook has in common with the one before.
    pub fn find_host(&mut self) {
        let (earlier, mut host) = (std::mem::take(&mut self.ancestors), None);
        for pid in ancestors().take(MAX_ANCESTORS) {
            self.ancestors.push(pid);
            if earlier.contains(&pid) {
                host = Some(self.process.filter(|known| known.pid == pid).unwrap_or_else(|| ProcessMark::of(pid)));
                break;
            }
        }
        self.process = host;
    }
}

/// A conversation, and the file that it came from.
pub struct StoredConversation {
    pub conversation: Conversation,
    file: SealedFile,
}

impl StoredConversation {
    /// Whether the state had nothing of it.
    pub fn is_new(&self) -> bool {
        self.file.condition == Condition::Missing
    }
}

impl State {
    pub(crate) fn conversation_path(&self, conversation: &Conversation) -> PathBuf {
        self.folder.join(FOLDER).join(format!("{:016x}", conversation.key()))
    }

    /// A new one, if there is none that can be read.
    pub fn conversation(&self, id: &str, holder: &str) -> StoredConversation {
        let new = Conversation { id: id.to_owned(), holder: holder.to_owned(), ..Conversation::default() };
        let file = SealedFile::open_up_to(&self.conversation_path(&new), VERSION);
        let conversation = file.migrated_value::<ConversationV1, _>().unwrap_or_else(|| {
            let evidence = if file.condition == Condition::Missing { Evidence::NoneYet } else { Evidence::Incomplete };
            Conversation { evidence, secret: [0, 1].map(|half| RandomState::new().hash_one(half)), ..new }
        });
        StoredConversation { conversation, file }
    }

    pub fn conversations(&self) -> impl Iterator<Item = StoredConversation> + use<> {
        let paths = fs::read_dir(self.folder.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
        let files = paths.filter(|path| path.extension().is_none()).map(|path| SealedFile::open_up_to(&path, VERSION));
        files.filter_map(|file| {
            Some(StoredConversation { conversation: file.migrated_value::<ConversationV1, _>()?, file })
        })
    }

    pub fn keep(&self, stored: &mut StoredConversation) -> io::Result<()> {
        self.writable()?;
        if stored.is_new() {
            self.conversations_folder()?;
            self.make_room();
        }
        stored.file.write(&seal_version(VERSION, &stored.conversation, 0), false)
    }

    pub(crate) fn conversations_folder(&self) -> io::Result<()> {
        self.writable().and_then(|()| create_private_folder(&self.folder.join(FOLDER)))
    }

    fn make_room(&self) {
        let entries: Vec<_> =
            fs::read_dir(self.folder.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        // Fewer than this cannot be too large, and looking at each takes time.
        if entries.len() < 2 * (MAX_TOTAL_BYTES / MAX_TOKEN_BYTES) as usize {
            return;
        }
        let mut kept: Vec<_> = entries.into_iter().filter(|path| path.extension().is_none()).collect();
        kept.sort_by_cached_key(|path| std::cmp::Reverse(fs::metadata(path).and_then(|file| file.modified()).ok()));
        let mut bytes = 0;
        for (index, path) in kept.iter().enumerate() {
            let tokens = path.with_extension(TOKENS);
            bytes += fs::metadata(&tokens).map_or(0, |file| file.len());
            if index >= MAX_CONVERSATIONS || bytes > MAX_TOTAL_BYTES {
                let _ = [&tokens, path].map(fs::remove_file);
            }
        }
    }
}
