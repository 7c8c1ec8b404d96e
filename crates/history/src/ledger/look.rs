//! The look: comparing the disk with the ledger, and keeping what is new.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::{Duration, Instant, SystemTime};

use firsthand_workspace::Stamp;
use firsthand_workspace::time::{Moment, Span};

use super::entries::{Entry, Standing};
use super::{Author, Ledger};
use crate::generated::looks_generated;
use crate::objects::OnDisk;
use crate::reach::Listed;
use crate::{Listing, Name, Reach, Version, git};

/// One look copies this much, the smallest files first, and leaves the rest to the next. A host waits only so long.
const MAX_COPIED_BYTES: u64 = 512 << 20;
const MAX_COPYING_TIME: Duration = Duration::from_secs(8);
/// Each file in the store takes at least a block.
const BLOCK_BYTES: u64 = 4096;
/// A file's time may lag the clock by this much.
const CLOCK_LAG: Span = Span(50);

/// A file that differs from what the ledger had.
pub(super) struct Difference {
    pub(super) name: Name,
    pub(super) before: Version,
    pub(super) after: Version,
    /// What was staged of it, and is now nowhere.
    pub(super) unstaged: Option<Version>,
}

/// What git says now, beside what it said at the last look.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) files: BTreeMap<Name, Listed>,
    /// What differs between the commit then and the commit now.
    pub(super) moved: BTreeMap<Name, (Version, Version)>,
    pub(super) started: Moment,
    /// When the listing before this one began.
    earlier: Option<Moment>,
}

struct Budget {
    bytes: u64,
    /// What the store may still take of files that no call has named.
    room: u64,
    until: Instant,
}

impl Ledger<'_> {
    /// Keeps what a call could destroy, and records what others have changed meanwhile.
    pub fn look(&mut self, reach: &Reach, listing: Option<Listing>) {
        self.look_for(reach, listing, None, false);
    }

    /// Makes sure that what the ledger takes to be uncommitted still is. A person may have committed it.
    pub fn confirm(&mut self) {
        if !self.is_listed {
            self.look(&Reach::default(), Some(self.history.list()));
        }
    }

    pub(crate) fn look_for(
        &mut self,
        reach: &Reach,
        listing: Option<Listing>,
        ending: Option<&str>,
        follows_undo: bool,
    ) {
        let listing = listing.or_else(|| self.may_hide_a_change(reach).then(|| self.history.list()));
        let mut names = reach.named.clone();
        if listing.is_some() {
            names.extend(self.entries.all().map(|(name, _)| name.clone()));
        }
        let survey = listing.and_then(|listing| self.survey(listing));
        names.extend(survey.iter().flat_map(|survey| survey.files.keys().cloned()));
        let fresher: BTreeSet<_> = survey.iter().flat_map(|survey| self.updated_since(survey.started)).collect();

        let mut differences = self.compare(&names, reach, survey.as_ref());
        let unseen = survey.iter().flat_map(|survey| &survey.moved).filter(|(name, _)| !names.contains(name));
        differences.extend(unseen.map(|(name, (old, new))| Difference {
            name: name.clone(),
            before: old.clone(),
            after: new.clone(),
            unstaged: None,
        }));
        differences.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some(survey) = &survey {
            self.classify(survey, &fresher, &mut differences);
        }
        self.settle(differences, survey.as_ref(), ending, follows_undo);
        if survey.is_some() {
            self.forget_committed(reach, &fresher);
            self.forget_abandoned_calls_but(ending);
        }
    }

    /// Whether a call that is under way may have changed a file that the ledger has no entry for.
    fn may_hide_a_change(&mut self, reach: &Reach) -> bool {
        let is_watched = self.head.calls.iter().any(|open| open.call.reach.is_whole_tree);
        let Some((listed, _)) = self.head.listed.clone().filter(|_| is_watched) else { return false };
        reach.named.iter().filter(|name| self.entries.get(name).is_none()).any(|name| {
            let path = name.under(&self.history.root);
            let nearest = path.ancestors().find_map(|place| Stamp::of(place, &fs::symlink_metadata(place).ok()?).ok());
            nearest.is_none_or(|stamp| Moment::from(stamp.changed).plus(CLOCK_LAG) >= listed)
        })
    }

    fn survey(&mut self, Listing { started, commit, files }: Listing) -> Option<Survey> {
        self.has_changed = true;
        let files = match files {
            Ok(files) => files,
            Err(error) => {
                (self.trouble, self.head.listed) = (Some(error.to_string()), None);
                return None;
            }
        };
        self.is_listed = true;
        // Another hook has brought a listing that began later, and so has all that this one has.
        if self.head.listed.as_ref().is_some_and(|(listed, _)| started < *listed && *listed <= Moment::now()) {
            return None;
        }
        let mut survey = Survey { files, started, ..Survey::default() };
        let (earlier, old) = self.head.listed.replace((started, commit.clone())).unzip();
        survey.earlier = earlier;
        let is_of_use = !self.head.calls.is_empty() || self.entries.all().next().is_some();
        if let Some((checkout, old)) = self
            .history
            .checkout()
            .zip(old)
            .filter(|(checkout, old)| *old != commit && is_of_use && checkout.root().exists())
        {
            survey.moved = git::between(checkout, old.as_deref(), commit.as_deref()).unwrap_or_default();
        }
        Some(survey)
    }

    /// A listing says nothing of what was changed after it began.
    fn updated_since(&mut self, moment: Moment) -> Vec<Name> {
        let now = Moment::now();
        self.entries
            .all()
            .filter(|(_, entry)| moment < entry.updated && entry.updated <= now)
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Brings the entries of these files up to date, and returns how they differ from what was known.
    fn compare(&mut self, names: &BTreeSet<Name>, reach: &Reach, survey: Option<&Survey>) -> Vec<Difference> {
        let (root, began) = (&self.history.root, SystemTime::now());
        let stat = |name| Some((name, OnDisk::at(&Name::under(name, root)).ok()?));
        let mut files: Vec<_> = names.iter().filter_map(stat).collect();
        files.retain(|(name, file)| {
            let stamp = file.as_ref().map_or(0, |file| file.stamp.key);
            let is_due = |entry: &Entry| matches!(entry.version, Version::Unkept { bytes, .. } if bytes <= self.history.limits.max_file_bytes);
            self.entries.get(name).is_none_or(|entry| entry.stamp != stamp || !entry.is_settled || is_due(entry))
        });
        files.sort_by_key(|(name, file)| (!reach.named.contains(name), file.as_ref().map(|file| file.metadata.len())));
        let live: u64 = survey.map_or(0, |_| self.entries.all().map(|(_, entry)| entry.version.stored_bytes()).sum());
        let room = (self.history.limits.max_bytes / 2).saturating_sub(live);
        let mut budget = Budget { bytes: MAX_COPIED_BYTES, room, until: Instant::now() + MAX_COPYING_TIME };
        let has_new_ignore_rules = files.iter().any(|(name, _)| name.bytes().ends_with(b".gitignore"));

        let mut differences = Vec::new();
        for (name, file) in files {
            let (known, is_named) = (self.entries.get(name).cloned(), reach.named.contains(name));
            budget.room += known.as_ref().map_or(0, |entry| entry.version.stored_bytes());
            let after = file.as_ref().map_or(Version::Absent, |file| self.keep(name, file, is_named, &mut budget));
            let (stamp, is_settled) = file
                .as_ref()
                .map_or((0, true), |file| (file.stamp.key, file.is_settled(&name.under(root), began, &after)));
            let before = match &known {
                // Whether its bytes are kept may change while the file does not.
                Some(entry) if entry.stamp == stamp && !(entry.version.is_kept() && after.is_kept()) => {
                    Some(after.clone())
                }
                Some(entry) => Some(entry.version.clone()),
                None => survey.and_then(|survey| survey.version_before(name, file.as_ref(), has_new_ignore_rules)),
            };
            let before = before.filter(|before| !before.is_same_as(&after));
            let mut entry = known.unwrap_or_else(|| Entry {
                version: Version::Absent,
                stamp,
                is_settled,
                standing: Standing::Unknown,
                staged: None,
                updated: Moment::now(),
                // What was there before any call is a person's.
                authors: Vec::from_iter(before.is_none().then(|| Author::person(None, after.clone()))),
            });
            if let Some(before) = before {
                entry.updated = Moment::now();
                entry.standing = if entry.standing == Standing::Committed { Standing::Unknown } else { entry.standing };
                differences.push(Difference { name: name.clone(), before, after: after.clone(), unstaged: None });
            }
            self.note_stamp(name, stamp);
            self.entries.insert(name.clone(), Entry { version: after, stamp, is_settled, ..entry });
        }
        differences
    }

    fn keep(&mut self, name: &Name, file: &OnDisk, is_named: bool, budget: &mut Budget) -> Version {
        let bytes = file.metadata.len();
        if bytes > self.history.limits.max_file_bytes {
            return file.unkept();
        } else if bytes > budget.bytes || Instant::now() > budget.until || (!is_named && bytes > budget.room) {
            self.trouble = Some("there are too many uncommitted bytes; have git ignore what is generated".to_owned());
            return file.unkept();
        }
        // A file that cannot be read is watched by its stamp. No call of this user could read it either.
        let Ok((version, content)) = file.read(&name.under(&self.history.root)) else { return file.unkept() };
        (budget.bytes, budget.room) = (budget.bytes - bytes, budget.room.saturating_sub(bytes));
        match self.history.store(&version, &content) {
            Ok(is_new) => {
                self.head.stored_bytes += if is_new { bytes.max(BLOCK_BYTES) } else { 0 };
                self.has_changed |= is_new;
                version
            }
            Err(error) => {
                self.trouble = Some(error.to_string());
                file.unkept()
            }
        }
    }

    /// Sets each entry's standing by what git says.
    fn classify(&mut self, survey: &Survey, fresher: &BTreeSet<Name>, differences: &mut [Difference]) {
        let all: Vec<_> = self
            .entries
            .all()
            .filter(|(name, _)| !fresher.contains(name))
            .map(|(name, entry)| (name.clone(), entry.standing, entry.staged.clone()))
            .collect();
        let is_in_doubt = |(name, standing, _): &&(Name, Standing, _)| {
            *standing == Standing::Unknown && !survey.files.contains_key(name)
        };
        let doubted: Vec<_> = all.iter().filter(is_in_doubt).map(|(name, ..)| name).collect();
        let ignored = match self.history.checkout() {
            Some(checkout) => git::ignored(checkout, &doubted),
            None => doubted.into_iter().cloned().collect(),
        };
        for (name, old_standing, old_staged) in all {
            let (listed, moved) = (survey.files.get(&name), survey.moved.get(&name));
            let standing = match listed {
                Some(_) => Standing::Uncommitted,
                None if ignored.contains(&name) || (old_standing == Standing::Ignored && moved.is_none()) => {
                    Standing::Ignored
                }
                None => Standing::Committed,
            };
            let Some(version) = self.entries.get(&name).map(|entry| entry.version.clone()) else { continue };
            let staged = listed
                .and_then(|listed| listed.staged.clone())
                .filter(|staged| staged.id().is_some() && !staged.is_same_as(&version));
            if (standing, &staged) == (old_standing, &old_staged) && moved.is_none() {
                continue;
            }
            let difference = differences.binary_search_by(|other| other.name.cmp(&name)).ok();
            if let Some(at) = difference.filter(|_| listed.is_none_or(|listed| listed.staged.is_none())) {
                let is_nowhere =
                    |old: &Version| !old.is_same_as(&version) && moved.is_none_or(|(_, new)| !new.is_same_as(old));
                differences[at].unstaged = old_staged.filter(is_nowhere);
            }
            let Some(entry) = self.entries.get_mut(&name) else { continue };
            (entry.standing, entry.staged) = (standing, staged);
            let committed = listed.map(|listed| &listed.committed).or(moved.map(|(_, new)| new));
            entry.forget_work_in(committed.or((standing == Standing::Committed).then_some(&version)));
            entry
                .authors
                .retain(|author| author.party.is_some() || standing != Standing::Ignored || !looks_generated(&name));
        }
    }

    /// Drops the entries that git can give back, and the ignored ones that are nobody's work, unless a call names them.
    fn forget_committed(&mut self, reach: &Reach, fresher: &BTreeSet<Name>) {
        let is_spent = |entry: &Entry| match entry.standing {
            Standing::Committed => true,
            Standing::Ignored => {
                entry.version == Version::Absent || entry.authors.iter().all(|author| author.party.is_none())
            }
            Standing::Unknown | Standing::Uncommitted => false,
        };
        let spent: Vec<_> = self
            .entries
            .all()
            .filter(|(name, entry)| is_spent(entry) && !fresher.contains(name))
            .map(|(name, _)| name.clone())
            .collect();
        for name in spent {
            if !reach.named.contains(&name) && !self.head.calls.iter().any(|open| open.call.reach.named.contains(&name))
            {
                self.entries.remove(&name);
            } else if let Some(entry) =
                self.entries.get_mut(&name).filter(|entry| entry.standing == Standing::Committed)
            {
                entry.authors.clear();
            }
            self.head.recent.retain(|recent| recent.path != name);
        }
    }
}

impl Survey {
    /// What a file that has no entry was at the last look. None if that is not known.
    fn version_before(&self, name: &Name, file: Option<&OnDisk>, has_new_ignore_rules: bool) -> Option<Version> {
        let (earlier, listed, moved) = (self.earlier?, self.files.get(name), self.moved.get(name));
        // Git's view of a file can change while the file does not.
        let may_only_seem_new =
            has_new_ignore_rules || moved.is_some() || listed.is_some_and(|listed| listed.staged.is_some());
        let is_untouched = file.is_some_and(|file| Moment::from(file.stamp.changed).plus(CLOCK_LAG) < earlier);
        let before = moved.map(|(old, _)| old).or(listed.map(|listed| &listed.committed))?;
        (!(may_only_seem_new && is_untouched)).then(|| before.clone())
    }
}
