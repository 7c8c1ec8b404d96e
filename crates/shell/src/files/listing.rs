//! What is in folders, and what matches a glob.

use std::collections::BTreeMap;
use std::fs;

use firsthand_sys::paths::in_bash;

use super::{BUDGET, Files, Node};
use crate::wildcard::{self, Wildcard};

impl Files {
    /// The sorted names in a folder. None once the budget is spent.
    pub(crate) fn list(&mut self, path: &str) -> Option<Vec<String>> {
        let folder = self.resolve(path, true)?;
        let stored = fs::read_dir(&folder).into_iter().flatten().flatten().take(BUDGET + 1);
        let mut names: BTreeMap<_, _> = stored.map(|entry| (entry.file_name(), true)).collect();
        let below = self.changed.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
        let mut cost = names.len() + 1;
        for (path, node) in below.inspect(|_| cost += 1).filter(|(path, _)| path.parent() == Some(&folder)) {
            names.insert(path.file_name()?.to_owned(), *node != Node::Absent);
        }
        self.spend(cost)?;
        Some(names.into_iter().filter(|entry| entry.1).map(|(name, _)| name.to_string_lossy().into_owned()).collect())
    }

    /// What is below a folder, as paths from it, parents first. None if there are more than `limit`.
    pub(crate) fn below(&mut self, folder: &str, limit: usize) -> Option<Vec<(String, Node)>> {
        let root = self.resolve(folder, true)?;
        let (mut found, mut unvisited) = (Vec::new(), vec![String::new()]);
        while let Some(prefix) = unvisited.pop() {
            let names = self.list(&format!("{folder}/{prefix}")).filter(|names| found.len() + names.len() <= limit)?;
            for path in names.into_iter().map(|name| format!("{prefix}{name}")) {
                let node = self.node(&root.join(&path));
                unvisited.extend((node == Node::Folder).then(|| format!("{path}/")));
                found.push((path, node));
            }
        }
        Some(found)
    }

    /// The paths that match, as the pattern spells them. None if they cannot be known.
    pub(crate) fn glob(&mut self, folder: &str, pattern: &str, has_globstar: bool) -> Option<Vec<String>> {
        let is_absolute = in_bash(pattern).starts_with('/') && !pattern.starts_with('\\');
        let absolute = |path: &str| if is_absolute { path.to_owned() } else { format!("{folder}/{path}") };
        let mut found = vec![String::new()];
        let mut parts = pattern.split('/').peekable();
        while let Some(part) = parts.next() {
            let slash = if parts.peek().is_some() { "/" } else { "" };
            let (wildcard, mut next) = (Wildcard::new(part)?, Vec::new());
            for path in found {
                let names = match part {
                    "**" if has_globstar => {
                        next.extend((slash == "/").then(|| path.clone()));
                        let below = self.below(&absolute(&path), BUDGET)?.into_iter().map(|(name, _)| name);
                        below.filter(|name| !name.starts_with('.') && !name.contains("/.")).collect()
                    }
                    _ if wildcard::is_pattern(part) => {
                        let is_shown = |name: &String| !name.starts_with('.') || part.starts_with('.');
                        self.list(&absolute(&path))?
                            .into_iter()
                            .filter(|n| is_shown(n) && wildcard.matches(n))
                            .collect()
                    }
                    _ => vec![wildcard::unescape(part)],
                };
                let paths = names.into_iter().map(|name| format!("{path}{name}{slash}"));
                let is_listed = slash.is_empty() && wildcard::is_pattern(part);
                let is_there = |node| node == Some(Node::Folder) || (slash.is_empty() && node != Some(Node::Absent));
                // Git Bash's `/` is no folder of the system's, and drives are below it.
                let is_kept = |path: &str| self.native(path).is_none() || is_there(self.look(path, false));
                next.extend(paths.filter(|path| is_listed || is_kept(&absolute(path))));
            }
            found = next;
        }
        Some(found)
    }
}
