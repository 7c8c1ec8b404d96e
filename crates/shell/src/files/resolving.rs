//! From a path as a command spells it to the one name that its file has.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use firsthand_sys::paths::{self, IGNORES_CASE};

use super::{Files, Node};
use crate::is_known;

const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

impl Files {
    pub(crate) fn seen_from(folder: &Path) -> Self {
        Self { own_share: paths::network_share(folder), ..Self::default() }
    }

    /// The system's spelling. A look at another server would log in to it, before anyone has allowed the call.
    pub(crate) fn native<'a>(&self, path: &'a str) -> Option<Cow<'a, Path>> {
        paths::from_bash(path)
            .filter(|path| paths::network_share(path).is_none_or(|share| Some(share) == self.own_share))
    }

    /// Goes through `..` and links as the kernel would. A last link is followed only on request.
    pub(crate) fn resolve(&self, path: &str, follows: bool) -> Option<PathBuf> {
        if !is_known(path) || path.len() > MAX_PATH_BYTES {
            return None;
        }
        let follows = follows || path.ends_with('/') || path.ends_with("/.");
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let is_plain = self.plain_folders.borrow().contains(folder);
        let (mut resolved, mut rest): (PathBuf, PathBuf) = if is_plain {
            (Path::new(folder).components().collect(), name.into())
        } else {
            (PathBuf::new(), self.native(path)?.into_owned())
        };
        let mut links = 0;
        'again: loop {
            let mut names = rest.components();
            while let Some(name) = names.next() {
                match name {
                    Component::ParentDir => drop(resolved.pop()),
                    Component::CurDir => {}
                    other => resolved.push(other),
                }
                if IGNORES_CASE && !matches!(name, Component::Prefix(_)) {
                    resolved = self.respelled(resolved);
                }
                let is_followed = matches!(name, Component::Normal(_)) && (follows || names.clone().next().is_some());
                if is_followed && let Node::Link(target) = self.node(&resolved) {
                    links += 1;
                    resolved.pop();
                    rest = self.link_target(target)?.join(names);
                    if links > MAX_LINKS {
                        return None;
                    }
                    continue 'again;
                }
            }
            if !IGNORES_CASE && !is_plain && links == 0 && !folder.is_empty() && !folder.contains("..") {
                self.plain_folders.borrow_mut().insert(folder.to_owned());
            }
            return Some(resolved);
        }
    }

    fn link_target(&self, target: PathBuf) -> Option<PathBuf> {
        match target.to_str().filter(|text| paths::in_bash(*text) != *text || target.has_root() != target.is_absolute())
        {
            Some(text) if paths::in_bash(text).starts_with('/') => self.native(text).map(Cow::into_owned),
            _ => Some(target),
        }
    }

    /// Where a file has many spellings, by case or as a short name, the one that the disk or an earlier write gave it.
    fn respelled(&self, path: PathBuf) -> PathBuf {
        let stored = (!path.is_symlink()).then(|| paths::real(&path).ok()).flatten();
        let is_same = |other: &&PathBuf| paths::below(other, &path).is_some_and(|rest| rest.as_os_str().is_empty());
        stored.or_else(|| self.changed.keys().take(super::MAX_LISTED).find(is_same).cloned()).unwrap_or(path)
    }
}
