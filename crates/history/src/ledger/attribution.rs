//! Whose call made a change.

use super::calls::OpenCall;
use crate::{Name, Version};

/// The calls are given by their places among those that are under way.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Attribution {
    /// The call that the change is put down to, if one is more likely than the others.
    pub(super) call: Option<usize>,
    /// The calls that could have made it. It is empty if `call` is certain, and if no call could have.
    pub(super) doubt: Vec<usize>,
}

impl Attribution {
    /// The calls that answer for it.
    pub(super) fn suspects(&self) -> &[usize] {
        if self.call.is_some() { self.call.as_slice() } else { &self.doubt }
    }
}

/// `ending` is the id of the call whose end the host has just told of.
pub(super) fn attribute(calls: &[OpenCall], ending: Option<&str>, name: &Name, after: &Version) -> Attribution {
    let covering: Vec<_> = (0..calls.len()).filter(|&at| calls[at].covers(name)).collect();
    let is_as_expected = |at: usize| {
        let expected = calls[at].call.intent.expected.as_ref().filter(|(path, _)| path == name);
        expected.map(|(_, id)| after.id() == Some(id))
    };
    let is_ending = |at: usize| ending == Some(&calls[at].id);
    if let Some(&proven) =
        covering.iter().filter(|&&at| is_as_expected(at) == Some(true)).max_by_key(|&&at| is_ending(at))
    {
        return Attribution { call: Some(proven), doubt: Vec::new() };
    }
    let weight = |at: usize| match is_as_expected(at) {
        // Its user may have turned it down, or it may be waiting for leave.
        Some(false) if !is_ending(at) => Weight::Unlikely,
        _ if calls[at].call.reach.written.contains(name) => Weight::NamesIt,
        _ if calls[at].has_returned => Weight::Unlikely,
        _ => Weight::Running,
    };
    let Some(&first) = covering.iter().max_by_key(|&&at| (weight(at), is_ending(at))) else {
        return Attribution::default();
    };
    let are_one = |a: usize, b: usize| calls[a].call.party.writer.is_one_with(&calls[b].call.party.writer);
    let is_alone = covering.iter().all(|&a| covering.iter().all(|&b| are_one(a, b)));
    let has_rival = covering.iter().any(|&at| weight(at) == weight(first) && !are_one(at, first));
    let is_certain = is_alone && weight(first) > Weight::Unlikely;
    Attribution { call: Some(first).filter(|_| !has_rival), doubt: if is_certain { Vec::new() } else { covering } }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Unlikely,
    Running,
    NamesIt,
}

#[cfg(test)]
mod tests {
    use firsthand_workspace::Writer;

    use super::*;

    /// Each call is a holder and its marks: `*` may write anything, `n` names the file, `=` and `!` expect what is or is
    /// not there, `&` is in the background, and `.` has just ended.
    fn judged(calls: &str) -> (Option<usize>, usize) {
        let name = Name::new(b"file").unwrap();
        let open = |text: &str| {
            let mut open = OpenCall::default();
            (open.id, open.has_returned) = (text.contains('.').to_string(), text.contains('&'));
            open.call.party.writer = Writer::of(&text[..1]);
            open.call.reach.is_whole_tree = text.contains('*');
            open.call.reach.written.extend(text.contains('n').then(|| name.clone()));
            open.call.intent.expected = text.matches(['=', '!']).next().map(|id| (name.clone(), id.to_owned()));
            open
        };
        let after = Version::Content { id: "=".to_owned(), mode: 0, stored_bytes: 0 };
        let found = attribute(&calls.split_whitespace().map(open).collect::<Vec<_>>(), Some("true"), &name, &after);
        (found.call, found.doubt.len())
    }

    #[test]
    fn a_change_is_certain_only_where_no_other_writer_could_have_made_it() {
        for (calls, expected) in [
            ("", (None, 0)),
            ("A", (None, 0)),
            ("A*", (Some(0), 0)),
            ("A*. B", (Some(0), 0)),
            ("A*. A*", (Some(0), 0)),
            ("A*. B*", (None, 2)),
            ("A*. Bn", (Some(1), 2)),
            ("A*. Bn=", (Some(1), 0)),
            ("A*. Bn!", (Some(0), 2)),
            ("An!", (Some(0), 1)),
            ("An!.", (Some(0), 0)),
            ("A*&", (Some(0), 1)),
            ("A*& B*.", (Some(1), 2)),
        ] {
            assert_eq!(judged(calls), expected, "{calls}");
        }
    }
}
