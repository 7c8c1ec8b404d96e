//! A path, a hop to a line.

use firsthand_record::heap::{Cut, Hop, Remedy};

use super::{Style, inert};

/// A longer reference does not push the types of the other hops further right.
const MAX_REFERENCE_WIDTH: usize = 48;
/// The record has the whole name.
const MAX_TYPE_WIDTH: usize = 56;

pub(super) fn path(hops: &[Hop], cut: Option<Cut>, indent: usize, style: Style) -> String {
    let indented = |(index, reference)| format!("{}{reference}", if index == 0 { "" } else { "  " });
    let references: Vec<_> = hops.iter().map(|hop| inert(&hop.reference)).enumerate().map(indented).collect();
    let lengths = references.iter().map(|reference| reference.chars().count());
    let column = lengths.filter(|&length| length <= MAX_REFERENCE_WIDTH).max().unwrap_or(0);

    let mut text = String::new();
    for (index, (hop, reference)) in hops.iter().zip(&references).enumerate() {
        let type_name = inert(hop.leads_to.as_deref().unwrap_or_default());
        let type_name = if index + 1 == hops.len() { type_name } else { style.quiet(brief(&type_name)) };
        let cut = cut.filter(|cut| cut.hop == index).map(|cut| style.action(format!("<- {}", advice(cut.remedy))));
        let line = format!("{:indent$}{reference:column$}  {type_name}  {}", "", cut.unwrap_or_default());
        text.extend([line.trim_end(), "\n"]);
    }
    text
}

/// A name that is too long for a line loses its namespaces, and then its middle.
pub(super) fn brief(name: &str) -> String {
    if name.chars().count() <= MAX_TYPE_WIDTH {
        return name.to_owned();
    }
    let parts = name.split_inclusive(['<', '>', ' ']).map(|part| part.rsplit('.').next().unwrap_or(part));
    let mut letters: Vec<_> = parts.flat_map(str::chars).collect();
    if letters.len() > MAX_TYPE_WIDTH {
        letters.splice(MAX_TYPE_WIDTH / 2..letters.len() + 3 - MAX_TYPE_WIDTH / 2, "...".chars());
    }
    letters.into_iter().collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_is_cut_to_what_tells_it_apart() {
        assert_eq!(brief("System.EventHandler"), "System.EventHandler");
        assert_eq!(
            brief("System.Collections.Generic.Dictionary<System.String, Shop.CartView>"),
            "Dictionary<String, CartView>"
        );
        let long = brief(&format!("Shop.Start{}End", "ö".repeat(99)));
        assert!(long.starts_with("Start") && long.ends_with("End") && long.chars().count() == MAX_TYPE_WIDTH, "{long}");
    }
}
