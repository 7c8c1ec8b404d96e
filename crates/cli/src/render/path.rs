//! A path, a hop to a line.

use firsthand_record::heap::{Cut, Hop, HopLocation, Remedy, Retention, Share};

use super::names::{fit, fit_member, source_place};
use super::{Style, count, size};

/// A longer reference does not push the types of the other hops further right.
const MAX_REFERENCE_WIDTH: usize = 48;

/// A path with all that is shown beside it.
#[derive(Clone, Copy)]
pub(crate) struct PathView<'a> {
    pub(crate) hops: &'a [Hop],
    pub(crate) cut: Option<Cut>,
    pub(crate) shown_from: usize,
    pub(crate) locations: &'a [HopLocation],
}

impl<'a> PathView<'a> {
    pub(crate) fn plain(hops: &'a [Hop], cut: Option<Cut>) -> Self {
        Self { hops, cut, shown_from: 0, locations: &[] }
    }
}

impl<'a> From<&'a Retention> for PathView<'a> {
    fn from(shape: &'a Retention) -> Self {
        Self { hops: &shape.path, cut: shape.cut, shown_from: shape.shown_from, locations: &shape.locations }
    }
}

pub(super) fn path(hops: &[Hop], cut: Option<Cut>, indent: usize, style: Style) -> String {
    retention(PathView::plain(hops, cut), indent, style)
}

pub(super) fn retention<'a>(view: impl Into<PathView<'a>>, indent: usize, style: Style) -> String {
    let PathView { hops, cut, shown_from, locations } = view.into();
    let room = style.width.saturating_sub(indent);
    let widest = MAX_REFERENCE_WIDTH.min(room * 2 / 5);
    let reference = |(index, hop): (usize, &Hop)| match index {
        0 => fit(&hop.reference, room * 3 / 4),
        _ if index == shown_from => format!("({} framework hops)", index + 1),
        _ => format!("  {}", fit(&hop.reference, (room * 3 / 5).saturating_sub(2))),
    };
    let shown = || hops.iter().enumerate().skip(shown_from);
    let references: Vec<_> = shown().map(reference).collect();
    let column = references
        .iter()
        .map(|reference| reference.chars().count())
        .filter(|&length| length <= widest)
        .max()
        .unwrap_or(0);

    let mut text = String::new();
    for ((index, hop), reference) in shown().zip(&references) {
        let mut line = format!("{:indent$}{reference:column$}  ", "");
        let type_name =
            fit(hop.leads_to.as_deref().unwrap_or_default(), style.width.saturating_sub(line.chars().count()));
        let mut length = line.chars().count() + type_name.chars().count();
        line += &if index + 1 == hops.len() { type_name } else { style.quiet(type_name) };

        let places = locations
            .iter()
            .filter(|found| found.hop == index)
            .map(|found| source_place(&found.location, room.saturating_sub(4)));
        let arrow = cut.filter(|cut| cut.hop == index).map(|cut| format!("<- {}", advice(cut.remedy)));
        let places = places.map(|place| (place.chars().count(), place));
        for (width, note) in arrow.map(|arrow| (arrow.len(), style.action(arrow))).into_iter().chain(places) {
            if length + 2 + width > style.width {
                (line, length) = (format!("{}\n{:indent$}  ", line.trim_end(), ""), indent + 2);
            }
            (line, length) = (format!("{line}  {note}"), length + 2 + width);
        }
        text.extend([line.trim_end(), "\n"]);
    }
    text
}

/// A line that says who holds something, with the id by which to ask about it. `lead` has no colours.
pub(super) fn heading(lead: &str, held_by: Option<&str>, id: Option<&str>, style: Style) -> String {
    let (id, used) = (id.map(|id| format!("  id {id}")).unwrap_or_default(), lead.chars().count());
    // An id is of no use unless it is whole.
    let is_beside = style.width >= used + id.len() + held_by.map_or(0, |_| 32);
    let room = style.width.saturating_sub(used + if is_beside { id.len() } else { 0 });
    let held_by = held_by.map(|name| fit_member(name, room)).unwrap_or_default();
    let gap = if is_beside || id.is_empty() {
        String::new()
    } else {
        format!("\n{:1$}", "", used.min(style.width - id.len().min(style.width)))
    };
    format!("{lead}{held_by}{gap}{}\n", if id.is_empty() { id } else { style.quiet(id) })
}

/// The types that take most of what something holds.
pub(super) fn contents(shares: &[Share], indent: usize, style: Style) -> String {
    let line = |(share, word): (&Share, &str)| {
        let lead = format!("{:indent$}{word:5} {:>9} in {} x ", "", size(share.bytes), count(share.count));
        style.quiet(style.line(&lead, &share.type_name).trim_end()) + "\n"
    };
    shares.iter().zip(["holds"].into_iter().chain(std::iter::repeat(""))).map(line).collect()
}

pub(crate) fn advice(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Unsubscribe => "unsubscribe here",
        Remedy::StopTimer => "dispose or cancel this timer",
        Remedy::Remove => "remove from here",
        Remedy::Clear => "clear this",
        Remedy::FreeHandle => "free this handle",
        Remedy::EndThread => "let this thread end",
    }
}
