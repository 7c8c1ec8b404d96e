//! Whether a process is alive, gone, or beyond what we can see.

use std::cell::RefCell;
use std::collections::BTreeMap;

use firsthand_record::gate::Liveness;
use firsthand_sys::{boot_id, host_name, listing, parent_id, pid_namespace, process_exists};
use serde::{Deserialize, Serialize};

use crate::digest;
use crate::time::Moment;

/// The answer with its grounds, or why there is none.
pub type Probed = Result<(Liveness, &'static str), String>;

/// Enough to tell a process from a later one with its id, and to know where that id means anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessMark {
    pub pid: u32,
    started: Option<u64>,
    place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Place {
    host: u32,
    boot: Option<u32>,
    namespace: Option<u64>,
}

impl Place {
    fn here() -> Self {
        static HERE: std::sync::LazyLock<Place> = std::sync::LazyLock::new(|| {
            let short = |text: String| digest(&[&text]) as u32;
            Place {
                host: short(host_name().unwrap_or_default()),
                boot: boot_id().map(short),
                namespace: pid_namespace(),
            }
        });
        *HERE
    }
}

impl ProcessMark {
    /// The process that has this id now.
    pub fn of(pid: u32) -> Self {
        Self { pid, started: listing(pid).map(|found| found.started), place: Place::here() }
    }

    pub fn probe(&self) -> Probed {
        let (there, here) = (self.place, Place::here());
        if there.host != here.host {
            return Err("it is on another host".to_owned());
        } else if there.boot.zip(here.boot).is_some_and(|(then, now)| then != now) {
            return Ok((Liveness::Gone, "the machine has restarted"));
        } else if there.namespace != here.namespace {
            return Err("it is in another pid namespace".to_owned());
        }
        // Listing it first means that one which exits in between is not taken for a hidden one.
        let listed = listing(self.pid);
        Ok(match listed {
            _ if !process_exists(self.pid).map_err(|error| error.to_string())? => {
                (Liveness::Gone, "there is no such process")
            }
            Some(found) if found.has_exited => (Liveness::Gone, "it has exited, and is a zombie"),
            Some(found) if self.started.is_some_and(|started| started != found.started) => {
                (Liveness::Gone, "another process has its id")
            }
            _ => (Liveness::Alive, "it is in the process table"),
        })
    }

    pub fn is_provably_gone(&self) -> bool {
        matches!(self.probe(), Ok((Liveness::Gone, _)))
    }

    /// One process may have thousands of leases, and is probed once for all that are judged at the same moment.
    pub(crate) fn is_provably_gone_at(&self, now: Moment) -> bool {
        thread_local!(static PROBED: RefCell<(Moment, BTreeMap<ProcessMark, bool>)> = RefCell::default());
        PROBED.with_borrow_mut(|(then, answers)| {
            if std::mem::replace(then, now) != now {
                answers.clear();
            }
            *answers.entry(*self).or_insert_with(|| self.is_provably_gone())
        })
    }
}

/// Our parent, its parent and so on. Each but the first costs a look at the process table.
pub(crate) fn ancestors() -> impl Iterator<Item = u32> {
    let mut last = None;
    std::iter::from_fn(move || {
        last = Some(last.map_or_else(|| Some(parent_id()), |pid| Some(listing(pid)?.parent))?);
        last.filter(|&pid| pid > 0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_process_is_judged_only_where_its_id_means_it() {
        let ours = ProcessMark::of(std::process::id());
        let elsewhere = |place| ProcessMark { place, ..ours };
        let marks = [
            ours,
            ProcessMark { started: Some(1), ..ours },
            elsewhere(Place { boot: Some(0), ..ours.place }),
            elsewhere(Place { boot: Some(0), host: 0, ..ours.place }),
            elsewhere(Place { namespace: Some(1), ..ours.place }),
        ];
        let (alive, gone) = (Some(Liveness::Alive), Some(Liveness::Gone));
        assert_eq!(marks.map(|mark| mark.probe().ok().map(|(verdict, _)| verdict)), [alive, gone, gone, None, None]);
    }
}
