//! The steps on disk, in their order.

use firsthand_record::replace::{Particulars, Proof};

use crate::Reason::*;
use crate::adapter::{Adapter, Host, Security, Status, Writers};
use crate::place::Place;
use crate::request::Plan;
use crate::stop::{OrStop, Step, Stop, require};
use crate::{Outcome, digest, judge, names};

/// The target as it was found.
struct Original {
    status: Status,
    security: Security,
    bytes: Vec<u8>,
}

struct Run<'a, A: Adapter> {
    place: &'a Place<'a, A>,
    plan: &'a Plan<'a>,
    target: &'a str,
    seen: &'a mut Particulars,
}

pub(crate) fn carry_out(files: &impl Adapter, plan: &Plan, seen: &mut Particulars) -> Step<Proof> {
    let (folder, target) = names::split(&plan.path);
    let place = Place::open(files, folder)?;
    let host = files.host(&place.folder).or_stop(PlatformUnsupported, "identify the file system and the user")?;
    judge::supported(&host)?;
    let _lock = place.lock()?;

    let mut run = Run { place: &place, plan, target, seen };
    let original = run.capture(&host)?;
    check_against_effect(plan)?;

    let sibling = names::spare(target);
    let file = files.create(&place.folder, &sibling).or_stop(TempCreationFailed, "create a file beside the target")?;
    run.seen.retained_relpath = Some(place.relpath(&sibling));
    // An exchange leaves the old file under the sibling's name.
    let backup = if host == Host::Linux { sibling.clone() } else { names::spare(target) };
    let swapped = run.fill(file, &original).and_then(|()| run.swap(&original, &sibling, &backup));
    if swapped.as_ref().is_err_and(|stop| stop.reason.outcome() != Outcome::ReplacementMayHaveOccurred) {
        run.discard(&sibling);
    } else {
        run.seen.retained_relpath = Some(place.relpath(&backup));
    }
    swapped?;

    files.sync_folder(&place.folder).or_stop(ReplacementOutcomeUnknown, "make the swap durable")?;
    run.verify(&original)?;
    let writers = run
        .confirm(&original, &backup)
        .map_err(|stop| stop.recast(PostVerificationFailed, "the backup may hold an edit made during the swap"))?;
    run.discard(&backup);
    Ok(Proof {
        metadata_compared: judge::compared(&original.security),
        open_writers_excluded: writers == Writers::Absent,
    })
}

fn check_against_effect(plan: &Plan) -> Step<()> {
    let Some(effect) = plan.effect else { return Ok(()) };
    let (size, approved) = (plan.content.len() as u64, effect.content_size_bytes);
    require(
        size == approved,
        ProposedSizeMismatch,
        format!("the new content has {size} bytes, and the effect says {approved}"),
    )?;
    let (found, approved) = (&plan.content_digest, &effect.expected_post_digest);
    require(
        found == approved,
        ProposedContentMismatch,
        format!("the new content is {found}, and the effect says {approved}"),
    )
}

impl<A: Adapter> Run<'_, A> {
    fn capture(&mut self, host: &Host) -> Step<Original> {
        let Plan { path, expected, max_bytes, .. } = self.plan;
        let (found, _) = self.place.find_at_rest(self.target)?;
        let security = self
            .place
            .files
            .security(&found.handle)
            .or_stop(MetadataPreconditionFailed, "read the target's metadata")?;
        if let Some(obstacle) = judge::obstacle(&found.status, &security, host) {
            return Err(Stop::new(MetadataPreconditionFailed, format!("{path} {obstacle}")));
        }
        require(found.status.size <= *max_bytes, PreSizeExceeded, format!("{path} is over {max_bytes} bytes"))?;
        let bytes = found.read().or_stop(TargetReadFailed, "read the target")?;
        require(
            bytes.len() as u64 == found.status.size,
            TargetObservationUnstable,
            format!("{path} changed while it was read"),
        )?;
        let observed = self.seen.observed_pre_digest.insert(digest(&bytes));
        require(
            observed == *expected,
            PreDigestMismatch,
            format!("{path} is {observed}, and {expected} was expected"),
        )?;
        Ok(Original { status: found.status, security, bytes })
    }

    /// The metadata comes first: it can be refused, and some flags take only on an empty file.
    fn fill(&self, sibling: A::Handle, original: &Original) -> Step<()> {
        let (files, content) = (self.place.files, &self.plan.content);
        files.reproduce(&sibling, &original.security).map_err(|error| {
            let detail = format!("cannot give a new file the target's owner, group, mode and attributes: {error}");
            Stop::new(MetadataPreconditionFailed, detail).with_hint("run it as the file's owner, in the file's group")
        })?;
        files.write(&sibling, content).or_stop(TempWriteFailed, "write the new bytes")?;
        files.sync_file(&sibling).or_stop(TempWriteFailed, "flush the new bytes")?;
        let size = files.status(&sibling).or_stop(TempFileFailure, "inspect the new file")?.size;
        require(size == content.len() as u64, TempFileFailure, "the new file does not have the size that was written")?;
        let security = files.security(&sibling).or_stop(TempFileFailure, "read the new file's metadata")?;
        judge::sibling_difference(&original.security, &security).map_or(Ok(()), |part| {
            Err(Stop::new(MetadataPreconditionFailed, format!("a new file did not take the target's {part}")))
        })
    }

    fn swap(&self, original: &Original, sibling: &str, backup: &str) -> Step<()> {
        self.confirm(original, self.target)
            .map_err(|stop| stop.recast(TargetObservationUnstable, "just before the swap"))?;
        let Place { files, folder, .. } = self.place;
        files.swap(folder, self.target, sibling, backup).map_err(|error| {
            let reason = judge::failed_swap(files.platform(), error.raw_os_error());
            Stop::new(reason, format!("the swap failed: {error}"))
        })
    }

    /// Whether `name` is the original, untouched. Its times alone would miss an edit within one tick of the clock.
    fn confirm(&self, original: &Original, name: &str) -> Step<Writers> {
        let (found, writers) = self.place.find_at_rest(name)?;
        let essence = |status: &Status| (status.identity, status.modified, status.links, status.is_read_only);
        let security = self.place.files.security(&found.handle).or_stop(TargetReadFailed, "read its metadata")?;
        let is_same = essence(&found.status) == essence(&original.status)
            && judge::difference(&original.security, &security).is_none()
            && found.holds(&original.bytes).or_stop(TargetReadFailed, "read it")?;
        let path = self.place.relpath(name);
        require(is_same, TargetObservationUnstable, format!("{path} is no longer the file that was hashed"))?;
        Ok(writers)
    }

    fn verify(&mut self, original: &Original) -> Step<()> {
        let Plan { path, content, content_digest, .. } = self.plan;
        let found = self.place.find(self.target).map_err(|stop| {
            let reason = match stop.reason {
                ContainmentViolation | TargetMissing => PostContainmentLost,
                TargetNotRegularFile => PostNotRegularFile,
                _ => PostVerificationFailed,
            };
            stop.recast(reason, "after the swap")
        })?;
        let (size, written) = (found.status.size, content.len() as u64);
        require(
            size == written,
            PostSizeMismatch,
            format!("after the swap, {path} has {size} bytes and not {written}"),
        )?;
        if !found.holds(content).or_stop(PostVerificationFailed, "read the target after the swap")? {
            self.seen.observed_post_digest = found.read().ok().map(|bytes| digest(&bytes));
            return Err(Stop::new(
                PostDigestMismatch,
                format!("after the swap, {path} has other bytes than were written"),
            ));
        }
        self.seen.observed_post_digest = Some(content_digest.clone());
        let security = self.place.files.security(&found.handle);
        let security = security.or_stop(MetadataPreservationFailed, "read the target's metadata after the swap")?;
        judge::difference(&original.security, &security).map_or(Ok(()), |part| {
            Err(Stop::new(MetadataPreservationFailed, format!("after the swap, {path} differs in its {part}")))
        })
    }

    /// A file that cannot be removed stays in the record.
    fn discard(&mut self, name: &str) {
        match self.place.files.remove(&self.place.folder, name) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {}
            _ => self.seen.retained_relpath = None,
        }
    }
}
