//! Shortening the names from a heap. The record has them whole.

use std::path::Path;

use firsthand_record::heap::Location;

use super::inert;

/// A narrower name would say nothing.
const MIN_WIDTH: usize = 12;
/// After these words comes a type with one of its members.
const MEMBER_MARKS: [&str; 6] = ["static ", "thread static ", "local in ", "thread-local ", "class value ", "at "];

/// A name that is too long loses its namespaces, then its generic arguments, and only then its middle.
pub(super) fn fit(name: &str, width: usize) -> String {
    fit_with(name, width, MEMBER_MARKS.iter().any(|mark| name.starts_with(mark)))
}

/// The same for a type with a member, such as `Shop.Cart.items`.
pub(super) fn fit_member(name: &str, width: usize) -> String {
    fit_with(name, width, true)
}

fn fit_with(name: &str, width: usize, has_member: bool) -> String {
    let (name, width) = (inert(name), width.max(MIN_WIDTH));
    let fits = |text: &String| text.chars().count() <= width;
    if fits(&name) {
        return name;
    }
    let (owner, member) = match name.rsplit_once('.').filter(|(_, last)| has_member && !last.contains([' ', ','])) {
        Some((owner, _)) => name.split_at(owner.len()),
        None => (&*name, ""),
    };
    let simple = without_namespaces(owner);
    let plain = without_arguments(&simple) + member;
    Some(simple + member).filter(fits).unwrap_or_else(|| without_middle(&plain, width))
}

fn without_namespaces(name: &str) -> String {
    let words = name.split_inclusive(['<', '>', ' ', '(', '|']);
    words
        .map(|word| if word.starts_with(['.', '[']) { word } else { word.rsplit('.').next().unwrap_or(word) })
        .collect()
}

fn without_arguments(name: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0_usize);
    for c in name.chars() {
        depth = depth.saturating_sub(usize::from(c == '>'));
        let opens = c == '<' && (depth > 0 || text.ends_with(char::is_alphanumeric));
        text.extend((depth == 0).then_some(c));
        depth += usize::from(opens);
    }
    text
}

pub(super) fn without_middle(text: &str, width: usize) -> String {
    let (mut letters, width) = (Vec::from_iter(text.chars()), width.max(MIN_WIDTH));
    if letters.len() > width {
        letters.splice(width / 2 - 1..letters.len() + 2 - width.div_ceil(2), "...".chars());
    }
    letters.into_iter().collect()
}

/// Relative to the working directory, if it is under that. A path that is too long loses its first folders.
pub(super) fn source_place(location: &Location, width: usize) -> String {
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    let file = here.and_then(|here| Some(Path::new(&location.file).strip_prefix(here).ok()?.display().to_string()));
    let whole =
        inert(&Location { file: file.unwrap_or_else(|| location.file.clone()), line: location.line }.to_string());
    let ends = std::iter::successors(Some(&*whole), |end| Some(end.split_once(['/', '\\'])?.1));
    let shortened = ends.skip(1).map(|end| format!(".../{end}"));
    [whole.clone()]
        .into_iter()
        .chain(shortened)
        .find(|text| text.chars().count() <= width)
        .unwrap_or_else(|| without_middle(&whole, width))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_is_cut_to_what_tells_it_apart() {
        let name = "System.Collections.Generic.Dictionary<System.String, Shop.CartView>+Entry";
        assert_eq!(
            [80, 40, 20].map(|width| fit(name, width)),
            [name, "Dictionary<String, CartView>+Entry", "Dictionary<>+Entry"]
        );
        assert_eq!(fit("static Shop.Carts.Bus.Changed", 20), "static Bus.Changed");
        assert_eq!(fit_member("Shop.Cache<Shop.Cart>.entries", 20), "Cache<Cart>.entries");
        let long = fit(&format!("Shop.Start{}End", "ö".repeat(99)), 31);
        assert!(long.starts_with("Start") && long.ends_with("End") && long.chars().count() == 31, "{long}");
    }
}
