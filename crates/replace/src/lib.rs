//! Replaces one file only if it is what was expected, and proves the result.
//!
//! [`replace`] owns the steps and judges every fact. An [`Adapter`] only reports facts
//! and makes calls, so the rules of each platform can be tested on any.
//!
//! ```
//! use firsthand_replace::adapter::Native;
//! use firsthand_replace::{Outcome, Policy, Reason, Request, digest, replace};
//!
//! let root = tempfile::tempdir()?;
//! std::fs::write(root.path().join("notes.txt"), "old")?;
//! let policy = Policy {
//!     targets: Default::default(),
//!     allows: &|path| path.ends_with(".txt"),
//!     max_bytes: 1 << 20,
//!     guard: &|_| Ok(None),
//! };
//! let request = Request::Path { path: "notes.txt".into(), expected: digest(b"old") };
//! let files = Native::beneath(root.path())?;
//!
//! # #[cfg(target_os = "linux")] {
//! assert_eq!(replace(&files, &policy, &request, &b"new"[..]).outcome(), Outcome::ReplacementVerified);
//! assert_eq!(replace(&files, &policy, &request, &b"newer"[..]).reason(), Some(Reason::PreDigestMismatch));
//! # }
//! # Ok::<(), std::io::Error>(())
//! ```
#![forbid(unsafe_code)]

mod effect;
mod judge;
mod leftovers;
mod names;
mod place;
mod request;
mod steps;
mod stop;
pub mod workspace;

use std::io::Read;
use std::panic::{self, AssertUnwindSafe};

use firsthand_record::replace::Particulars;
pub use firsthand_record::replace::{Digest, Leftover, Leftovers, Outcome, Reason, Replacement};
use firsthand_record::{Classification, Failure, Stage};
pub use firsthand_sys::swap as adapter;
use sha2::{Digest as _, Sha256};

use crate::adapter::{Adapter, Platform};
pub use crate::effect::Effect;
pub use crate::leftovers::leftovers;
pub use crate::request::{Bar, Guard, Policy, Request};

pub fn digest(bytes: &[u8]) -> Digest {
    <[u8; 32]>::from(Sha256::digest(bytes)).into()
}

/// Makes at most one swap, with no retry, rollback or fallback. `content` is read once the target is
/// known to be allowed, and only as far as the policy's limit.
pub fn replace(files: &impl Adapter, policy: &Policy, request: &Request, content: impl Read) -> Replacement {
    let mut seen = nothing_seen(files.platform());
    let ending = panic::catch_unwind(AssertUnwindSafe(|| {
        let plan = request::admit(request, content, policy, files.platform(), &mut seen)?;
        steps::carry_out(files, &plan, &mut seen)
    }));
    match ending {
        Ok(ending) => Replacement::new(seen, ending.map_err(Into::into)),
        Err(_) => {
            let failure = Failure::error(Classification::Panic, Stage::Perform, "firsthand panicked");
            Replacement::interrupted(seen, failure.with_hint("this is a bug in firsthand; please report it"))
        }
    }
}

/// The record of a run that never reached [`replace`].
pub fn refused(failure: Failure) -> Replacement {
    Replacement::interrupted(
        Particulars { platform_profile: std::env::consts::OS.to_owned(), ..Particulars::default() },
        failure,
    )
}

fn nothing_seen(platform: Platform) -> Particulars {
    let profile = match platform {
        Platform::Linux => "linux",
        Platform::Windows => "windows",
    };
    Particulars { platform_profile: profile.to_owned(), ..Particulars::default() }
}
