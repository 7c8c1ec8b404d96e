//! What is asked for and what is allowed. Nothing here touches the target.

use std::collections::BTreeMap;
use std::io::Read;

use firsthand_record::Failure;
use firsthand_record::replace::Particulars;

use crate::Reason::*;
use crate::adapter::Platform;
use crate::effect::is_file_id;
use crate::stop::{OrStop, Step, Stop, require};
use crate::{Digest, Effect, digest, names};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Request {
    /// One of the policy's targets, and the digest of its old bytes.
    Target {
        id: String,
        expected: Digest,
    },
    /// A path from the root that the policy allows, and the digest of its old bytes.
    Path {
        path: String,
        expected: Digest,
    },
    Effect(Effect),
}

/// What may be replaced. Its functions are asked about canonical paths: from the root, with `/` between names.
pub struct Policy<'a> {
    /// The path of each id.
    pub targets: BTreeMap<String, String>,
    /// Whether a [`Request::Path`] may name this path.
    pub allows: &'a dyn Fn(&str) -> bool,
    /// Bounds the old bytes and the new.
    pub max_bytes: u64,
    pub guard: &'a Guard<'a>,
}

/// Says what stands against writing a path, however it was named. A guard that fails refuses too.
pub type Guard<'a> = dyn Fn(&str) -> Result<Option<Bar>, Failure> + 'a;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bar {
    Protected,
    /// `expires` is a time, as a person reads it.
    Leased {
        holder: String,
        expires: String,
    },
}

/// A request that the policy allows.
pub(crate) struct Plan<'a> {
    pub(crate) path: String,
    pub(crate) expected: &'a Digest,
    pub(crate) content: Vec<u8>,
    pub(crate) content_digest: Digest,
    pub(crate) effect: Option<&'a Effect>,
    pub(crate) max_bytes: u64,
}

pub(crate) fn admit<'a>(
    request: &'a Request,
    source: impl Read,
    policy: &Policy,
    platform: Platform,
    seen: &mut Particulars,
) -> Step<Plan<'a>> {
    const NO_CHANGE: &str = "the new bytes are the same as the old ones that are expected";
    let no_change = || Stop::new(InvalidExecutorInput, NO_CHANGE).with_hint("give bytes that differ, or do nothing");
    let (expected, effect) = match request {
        Request::Target { expected, .. } | Request::Path { expected, .. } => (expected, None),
        Request::Effect(effect) => (&effect.expected_pre_digest, Some(effect)),
    };
    seen.expected_pre_digest = Some(expected.clone());
    if let Some(effect) = effect {
        seen.target_file_id = Some(effect.target_file_id.clone());
        seen.effect_digest = Some(effect.digest().clone());
        seen.expected_post_digest = Some(effect.expected_post_digest.clone());
        seen.content_size_bytes = Some(effect.content_size_bytes);
        if effect.expected_post_digest == *expected {
            return Err(no_change());
        }
    }

    let path = look_up(request, policy, platform, seen)?;
    let max_bytes = policy.max_bytes;
    let fits =
        |size| require(size <= max_bytes, ProposedSizeExceeded, format!("the new content is over {max_bytes} bytes"));
    effect.map_or(Ok(()), |effect| fits(effect.content_size_bytes))?;

    let content = read_content(source, max_bytes)?;
    fits(content.len() as u64)?;
    if let Err(error) = str::from_utf8(&content) {
        let detail = format!("the new content is not UTF-8 at byte {}", error.valid_up_to());
        return Err(Stop::new(InvalidExecutorInput, detail).with_hint("save it as UTF-8"));
    }
    let content_digest = digest(&content);
    if effect.is_none() {
        seen.expected_post_digest = Some(content_digest.clone());
        seen.content_size_bytes = Some(content.len() as u64);
        if content_digest == *expected {
            return Err(no_change());
        }
    }

    // Last, since the content may have been long in coming.
    ask_guard(policy, &path)?;
    Ok(Plan { path, expected, content, content_digest, effect, max_bytes })
}

fn look_up(request: &Request, policy: &Policy, platform: Platform, seen: &mut Particulars) -> Step<String> {
    let given = match request {
        Request::Path { path, .. } => path,
        Request::Target { id, .. } | Request::Effect(Effect { target_file_id: id, .. }) => {
            let listed = policy.targets.get(id);
            if listed.is_none() && !is_file_id(id) {
                return Err(Stop::new(TargetIdUnknown, "no target has that id").with_hint("give a path with --path"));
            }
            seen.target_file_id = Some(id.clone());
            listed.ok_or_else(|| Stop::new(TargetIdUnknown, format!("no target has the id `{id}`")))?
        }
    };
    let path = names::canonical(given, platform)?;
    seen.canonical_relpath = Some(path.clone());
    match request {
        Request::Path { .. } => require((policy.allows)(&path), TargetIdUnknown, format!("no pattern allows {path}")),
        Request::Target { .. } => Ok(()),
        Request::Effect(effect) => require(
            effect.canonical_relpath == path,
            EffectRegistryMismatch,
            format!("the effect's id stands for {path}, and its `canonical_relpath` is another"),
        ),
    }?;
    Ok(path)
}

fn read_content(source: impl Read, max_bytes: u64) -> Step<Vec<u8>> {
    let mut content = Vec::new();
    source
        .take(max_bytes.saturating_add(1))
        .read_to_end(&mut content)
        .or_stop(InvalidExecutorInput, "read the new content")?;
    Ok(content)
}

fn ask_guard(policy: &Policy, path: &str) -> Step<()> {
    match (policy.guard)(path) {
        Ok(None) => Ok(()),
        Ok(Some(Bar::Protected)) => Err(Stop::new(TargetProtected, format!("{path} is protected"))),
        Ok(Some(Bar::Leased { holder, expires })) => {
            Err(Stop::new(LeaseConflict, format!("{path} is leased to {holder} until {expires}")))
        }
        Err(failure) => Err(Stop::new(GuardFailed, format!("cannot tell whether {path} may be written: {failure}"))
            .with_hint(failure.hint().unwrap_or("put that right, and run it again"))),
    }
}
