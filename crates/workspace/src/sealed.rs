//! A file that is rewritten in place, with a checksum that shows when it is torn or damaged.
//!
//! It is the magic, a version byte, and then as little-endian 64-bit numbers the checksum of all that
//! follows, a sequence number and the payload's length. The payload is postcard.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use siphasher::sip::SipHasher13;

use crate::root::private_file;

const MAGIC: &[u8] = b"fhstate";
/// Each kind of file counts its own versions from this one.
const FIRST_VERSION: u8 = 1;
const CHECKED_FROM: usize = 16;
const HEADER_BYTES: usize = 32;
/// Room for the hashes of several million files.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Missing,
    Damaged,
    Newer,
    Whole { sequence: u64 },
}

pub struct SealedFile {
    path: PathBuf,
    /// If it could be opened for writing.
    file: Option<File>,
    bytes: Vec<u8>,
    pub condition: Condition,
}

fn number(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn read_regular(file: &File) -> io::Result<Vec<u8>> {
    let length = Some(file.metadata()?)
        .filter(|found| found.is_file() && found.len() <= MAX_BYTES)
        .ok_or(ErrorKind::InvalidData)?
        .len();
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

/// The version is the key, so that damage to it is not taken for a newer one.
fn checksum(bytes: &[u8]) -> u64 {
    SipHasher13::new_with_keys(bytes[MAGIC.len()].into(), 0).hash(&bytes[CHECKED_FROM..])
}

/// The sequence number and the payload.
fn unseal(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let end = usize::try_from(number(bytes, 24)?).ok()?.checked_add(HEADER_BYTES)?;
    let is_whole = bytes.starts_with(MAGIC) && number(bytes, 8)? == checksum(bytes.get(..end)?);
    is_whole.then_some((number(bytes, 16)?, &bytes[HEADER_BYTES..end]))
}

/// For a kind of file whose layout has never changed.
pub fn seal(value: &impl Serialize, sequence: u64) -> Vec<u8> {
    seal_version(FIRST_VERSION, value, sequence)
}

pub fn seal_version(version: u8, value: &impl Serialize, sequence: u64) -> Vec<u8> {
    let header = [MAGIC, &[version], &[0; 8], &sequence.to_le_bytes(), &[0; 8]].concat();
    let mut bytes = postcard::to_extend(value, header).expect("the state has only plain data");
    let length = (bytes.len() - HEADER_BYTES) as u64;
    bytes[24..32].copy_from_slice(&length.to_le_bytes());
    let checksum = checksum(&bytes);
    bytes[8..16].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

impl SealedFile {
    /// For a kind of file whose layout has never changed.
    pub fn open(path: &Path) -> Self {
        Self::open_up_to(path, FIRST_VERSION)
    }

    /// A file of a version after `newest` is [`Condition::Newer`].
    pub fn open_up_to(path: &Path, newest: u8) -> Self {
        let (bytes, file) = match private_file().open(path) {
            Ok(file) => (Some(read_regular(&file)), Some(file)),
            Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => (None, None),
            Err(_) => (Some(private_file().write(false).open(path).and_then(|file| read_regular(&file))), None),
        };
        let condition = match bytes
            .as_ref()
            .map(|bytes| bytes.as_ref().ok().and_then(|bytes| Some((unseal(bytes)?.0, bytes[7]))))
        {
            None => Condition::Missing,
            Some(Some((_, version))) if version > newest => Condition::Newer,
            Some(Some((sequence, FIRST_VERSION..))) => Condition::Whole { sequence },
            Some(_) => Condition::Damaged,
        };
        Self { path: path.to_owned(), file, bytes: bytes.and_then(Result::ok).unwrap_or_default(), condition }
    }

    pub fn value<T: DeserializeOwned>(&self) -> Option<T> {
        let Condition::Whole { .. } = self.condition else { return None };
        postcard::from_bytes(&self.bytes[HEADER_BYTES..][..number(&self.bytes, 24)? as usize]).ok()
    }

    /// The value, which in a file of the first version has the layout `First`.
    pub fn migrated_value<First: DeserializeOwned + Into<T>, T: DeserializeOwned>(&self) -> Option<T> {
        if self.bytes.get(MAGIC.len()) == Some(&FIRST_VERSION) { self.value().map(First::into) } else { self.value() }
    }

    /// 0 unless the file is whole.
    pub fn sequence(&self) -> u64 {
        if let Condition::Whole { sequence } = self.condition { sequence } else { 0 }
    }

    pub fn write(&mut self, sealed: &[u8], is_durable: bool) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(private_file().create(true).open(&self.path)?),
        };
        // What needs new room goes first, so that a full disk leaves the old value whole.
        let (within, beyond) = sealed.split_at(sealed.len().min(self.bytes.len()));
        firsthand_sys::files::write_all_at(file, beyond, within.len() as u64)?;
        firsthand_sys::files::write_all_at(file, within, 0)?;
        // What is past the payload is ignored, so it is cut off only when it is much.
        if self.bytes.len() > 4096 + 2 * sealed.len() {
            file.set_len(sealed.len() as u64)?;
        }
        if is_durable { file.sync_data() } else { Ok(()) }
    }
}
