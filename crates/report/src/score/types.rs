//! Which type a finding is about, and so which file a leak without a location belongs to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use firsthand_record::heap::Location;
use firsthand_record::report::Finding;

/// A type's namespaces and name, or perhaps a member's.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name<'a>(Vec<&'a str>);

impl<'a> Name<'a> {
    /// From the tool's own words, or else from a message that begins as Roslyn's do, with `Type 'Cart'` or `'Cart'`.
    pub(super) fn of(finding: &'a Finding) -> Option<Self> {
        let stated = finding.particulars.as_ref().map(|about| &*about.type_name).filter(|name| !name.is_empty());
        let quoted = || {
            let message = finding.message.strip_prefix("Type ").unwrap_or(&finding.message);
            Some(message.strip_prefix('\'')?.split_once('\'')?.0).filter(|name| name.starts_with(char::is_uppercase))
        };
        let name = stated.or_else(quoted)?.split(['<', '(', '`', '[']).next()?.rsplit('!').next()?;
        let parts: Vec<_> = name.split(['.', '+', '$', ':', '#']).filter(|part| !part.is_empty()).collect();
        (!parts.is_empty()).then_some(Self(parts))
    }

    pub(super) fn simple(&self) -> &'a str {
        self.0[self.0.len() - 1]
    }

    /// Its own simple name and, in case it is a member, that of its type.
    pub(super) fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().rev().take(2).copied()
    }

    /// Whether it is that type or a member of it, as far as both are spelled out.
    pub(super) fn is_of(&self, leaked: &Name) -> bool {
        let agrees = |parts: &[&str]| !parts.is_empty() && (parts.ends_with(&leaked.0) || leaked.0.ends_with(parts));
        agrees(&self.0) || agrees(&self.0[..self.0.len() - 1])
    }
}

/// The files that have leak findings.
#[derive(Default)]
pub(super) struct Homes<'a> {
    by_type: HashMap<&'a str, Vec<(&'a Finding, &'a Arc<str>)>>,
    by_file: HashMap<&'a str, Vec<&'a Finding>>,
    by_stem: HashMap<&'a str, BTreeSet<&'a Arc<str>>>,
}

impl<'a> Homes<'a> {
    pub(super) fn among(findings: impl Iterator<Item = &'a Finding>) -> Self {
        let mut homes = Self::default();
        for finding in findings.filter(|finding| finding.check.is_leak && !may_move(finding)) {
            if !finding.path.is_empty() {
                homes.by_file.entry(&finding.path).or_default().push(finding);
                homes.by_stem.entry(stem(&finding.path)).or_default().insert(&finding.path);
                for key in Name::of(finding).iter().flat_map(Name::keys) {
                    homes.by_type.entry(key).or_default().push((finding, &finding.path));
                }
            }
        }
        homes
    }

    /// The one file that the leak belongs to. With two to choose from, it confirms neither.
    pub(super) fn of(&self, leak: &Finding, line_tol: u32) -> Option<Arc<str>> {
        if let Some(about) = leak.particulars.as_ref().filter(|about| !about.sites.is_empty()) {
            let in_file = |file: &str| self.by_file.get(file).into_iter().flatten();
            let at_site =
                about.sites.iter().flat_map(|site| in_file(&site.file)).find(|other| is_at_site(other, leak, line_tol));
            return at_site.or_else(|| in_file(about.declared_in.as_deref()?).next()).map(|other| other.path.clone());
        }
        let files_named = |stem| self.by_stem.get(stem).into_iter().flatten().copied();
        let files: BTreeSet<_> = if leak.path.is_empty() {
            let name = Name::of(leak)?;
            let alike = self.by_type.get(name.simple()).into_iter().flatten();
            let (same, others): (Vec<_>, Vec<_>) =
                alike.partition(|(other, _)| Name::of(other).is_some_and(|other| other.is_of(&name)));
            if same.is_empty() {
                files_named(name.simple()).filter(|file| others.iter().all(|(_, other)| other != file)).collect()
            } else {
                same.into_iter().map(|(_, file)| file).collect()
            }
        } else {
            let ending = format!("/{}", leak.path);
            files_named(stem(&leak.path)).filter(|file| **file == leak.path || file.ends_with(&ending)).collect()
        };
        files.first().filter(|_| files.len() == 1).map(|&file| file.clone())
    }
}

/// The statements that store and make what a runtime leak is about.
pub(super) fn sites(finding: &Finding) -> &[Location] {
    finding.particulars.as_ref().map_or(&[], |about| &about.sites)
}

/// Whether a finding is within `line_tol` lines of one of a leak's statements.
pub(super) fn is_at_site(finding: &Finding, leak: &Finding, line_tol: u32) -> bool {
    finding.line > 0
        && sites(leak).iter().any(|site| *site.file == *finding.path && site.line.abs_diff(finding.line) <= line_tol)
}

/// A runtime leak that is about a whole file or type, and not only one statement.
pub(super) fn floats(finding: &Finding) -> bool {
    let is_derived = || finding.particulars.as_ref().is_some_and(|about| about.location_derived);
    finding.check.runtime && finding.check.is_leak && (finding.line == 0 || is_derived() || !sites(finding).is_empty())
}

/// It has no file, or several, or one that a JVM gave from its package's folders and not from the root.
pub(super) fn may_move(finding: &Finding) -> bool {
    let is_by_package = || {
        let (Some((folders, _)), Some(about)) = (finding.path.rsplit_once('/'), &finding.particulars) else {
            return false;
        };
        let package = about.type_name.rsplit_once('.').map(|(package, _)| package.replace('.', "/"));
        about.location_derived && finding.line == 0 && package.as_deref() == Some(folders)
    };
    floats(finding) && (finding.path.is_empty() || is_by_package() || !sites(finding).is_empty())
}

fn stem(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or(path)
}
