//! Sets of paths in a workspace, and whether two of them share a path.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use firsthand_sys::paths::{self, folded};
use serde::{Deserialize, Serialize};

use crate::Workspace;
use crate::glob::{Glob, Step, compile, literal, meet};

const MAX_BYTES: usize = 1024;
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

/// A path with all that is below it, or a glob. It starts at the workspace's root.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    kind: Kind,
    text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Kind {
    File,
    Tree,
    Glob,
}

impl Pattern {
    /// Exactly this path, whatever characters it has.
    pub fn file(path: impl Into<String>) -> Self {
        Self { kind: Kind::File, text: path.into() }
    }

    /// This path and all below it. The root is empty.
    pub fn tree(path: impl Into<String>) -> Self {
        Self { kind: Kind::Tree, text: path.into() }
    }

    pub fn as_file(&self) -> Option<&str> {
        (self.kind == Kind::File).then_some(&self.text)
    }

    /// The deepest path that every match is, or is below.
    pub fn base(&self) -> &str {
        if self.kind != Kind::Glob {
            return &self.text;
        }
        let special = self.text.bytes().position(|byte| SPECIAL.contains(&byte.into())).unwrap_or(0);
        &self.text[..self.text.as_bytes()[..special].iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
    }

    /// `path` starts at the root, and has `/` between its names.
    pub fn matches(&self, path: &str) -> bool {
        match self.kind {
            Kind::File => folded(&self.text) == folded(path),
            Kind::Tree => is_within(path, &self.text),
            Kind::Glob => is_within(path, self.base()) && self.shares_a_path(&[literal(&folded(path))]),
        }
    }

    /// Whether every path below `folder` matches.
    pub fn covers_folder(&self, folder: &str) -> bool {
        // No pattern spells out these names, so only a wildcard can match them.
        ["\u{1}", "\u{1}/\u{2}"].iter().all(|below| self.matches(format!("{folder}/{below}").trim_start_matches('/')))
    }

    /// How a lease is named again, since whether its path is a file or a folder may have changed.
    pub fn spelling(&self) -> Cow<'_, str> {
        folded(&self.text)
    }

    /// Whether some path matches both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let are_related = is_within(self.base(), other.base()) || is_within(other.base(), self.base());
        are_related && self.shares_a_path(&other.globs())
    }

    fn shares_a_path(&self, others: &[Glob]) -> bool {
        self.globs().iter().any(|glob| others.iter().any(|other| meet(glob, other)))
    }

    fn globs(&self) -> Vec<Glob> {
        match self.kind {
            Kind::File => vec![literal(&folded(&self.text))],
            Kind::Tree => vec![[literal(&folded(&self.text)), vec![Step::AnyNumber]].concat()],
            Kind::Glob => compile(&folded(&self.text)).unwrap_or_default(),
        }
    }
}

impl Workspace {
    /// A pattern as it is typed for a lease in the folder `here`, read in the light of the disk.
    ///
    /// It starts at the root, unless it begins with a dot's folder or with a name that only `here` has.
    pub fn pattern(&self, typed: &str, here: &Path) -> Result<Pattern, String> {
        let typed = &*paths::with_slashes(typed);
        let first = typed.split('/').next().unwrap_or_default();
        let is_local = [".", ".."].contains(&first) || (here.join(first).exists() && !self.root().join(first).exists());
        let whole = if is_local { here } else { self.root() }.join(typed);
        // Names that are on disk are plain whatever characters they have, and their links are followed.
        let split = |start: &Path| Some((paths::real(start).ok()?, whole.strip_prefix(start).ok()?.to_str()?));
        let inside = whole.ancestors().find_map(split).and_then(|(start, rest)| Some((self.relative(&start)?, rest)));
        let Some((start, rest)) =
            inside.filter(|(_, rest)| !typed.trim().is_empty() && !rest.split('/').any(|name| name == ".."))
        else {
            return Err(format!("the pattern `{typed}` is empty, or leads out of the workspace"));
        };
        let joined = |start: &str| [start, rest].join("/").trim_matches('/').to_owned();
        let is_folder = typed.ends_with('/');
        if rest.contains(SPECIAL) || typed.len() > MAX_BYTES {
            let plain: String =
                start.chars().flat_map(|c| SPECIAL.contains(&c).then_some('\\').into_iter().chain([c])).collect();
            return (joined(&plain) + if is_folder { "/" } else { "" }).parse();
        }
        let is_file = whole.metadata().map_or(whole.extension().is_some() && !is_folder, |found| !found.is_dir());
        Ok(if is_file { Pattern::file(joined(&start)) } else { Pattern::tree(joined(&start)) })
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        if given.len() > MAX_BYTES {
            return Err(format!("a pattern is longer than {MAX_BYTES} bytes"));
        }
        let refuse = |cause| Err(format!("the pattern `{given}` {cause}"));
        let names: Vec<_> = given.split('/').filter(|name| !["", "."].contains(name)).collect();
        if given.trim().is_empty() {
            return refuse("is empty");
        } else if given.starts_with('/') || names.contains(&"..") {
            return refuse("must start at the workspace's root, with no leading `/` and no `..`");
        }
        let text = names.join("/");
        if !text.contains(SPECIAL) {
            return Ok(Self::tree(text));
        }
        let text = if given.ends_with('/') { text + "/**" } else { text };
        compile(&text).map_or_else(refuse, |_| Ok(Self { kind: Kind::Glob, text }))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.text.is_empty() { "." } else { &self.text })
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || folded(path).strip_prefix(&*folded(folder)).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
