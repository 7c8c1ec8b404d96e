//! The text of `heap roots`.

use firsthand_record::heap::{Remedy, Retained, Retention, Roots, Verdict};

use super::{Render, Style, count, inert, provenance, size, unlisted_note};

/// A longer reference does not push the types of the other hops further right.
const MAX_REFERENCE_WIDTH: usize = 48;
/// The record has the whole name.
const MAX_TYPE_WIDTH: usize = 56;
const MAX_TYPES_NAMED: usize = 5;

impl Render for Roots {
    fn render(&self, style: Style) -> String {
        let scope = &self.scope;
        let mut text = headline(self, style);
        let width = count(scope.instances_on_heap).len() + 2;
        for retained in self.retained.iter().filter(|retained| !retained.roots.is_empty()) {
            if self.retained.len() > 1 {
                let Retained { type_name, count: held, bytes, .. } = retained;
                text += &format!("\n{}: {} retained, {}\n", inert(type_name), count(*held), size(*bytes));
            }
            let (durable, transient): (Vec<_>, Vec<_>) =
                retained.roots.iter().partition(|shape| shape.kind.is_durable());
            for shape in durable.into_iter().chain(transient) {
                text += &path(shape, width, style);
            }
        }

        let unlisted =
            scope.path_shapes - self.retained.iter().map(|retained| retained.roots.len() as u64).sum::<u64>();
        if unlisted > 0 {
            let instances = count(scope.instances_reachable - scope.paths_resolved);
            text += &format!("\n{instances:>width$}  on {}\n", unlisted_note(unlisted, "path shape", "--sample"));
        }
        let garbage = scope.instances_on_heap - scope.instances_reachable;
        if garbage > 0 {
            text += &format!("\n{:>width$}  garbage, waiting to be collected\n", count(garbage));
        }
        text + "\n" + &provenance(&scope.source, scope.objects_on_heap, style)
    }
}

fn headline(roots: &Roots, style: Style) -> String {
    let scope = &roots.scope;
    let name = match &roots.retained[..] {
        [only] => inert(&only.type_name),
        several if scope.instances_on_heap == 0 && several.len() <= MAX_TYPES_NAMED => {
            several.iter().map(|retained| inert(&retained.type_name)).collect::<Vec<_>>().join(" or ")
        }
        several => format!("{} ({} types)", inert(&scope.type_name), count(several.len() as u64)),
    };
    let on_heap = count(scope.instances_on_heap);
    match roots.verdict() {
        Verdict::Retained => {
            let bytes = size(roots.retained.iter().map(|retained| retained.bytes).sum());
            format!(
                "{}  {} of {on_heap} {name}, {bytes}\n",
                style.bad("RETAINED"),
                count(scope.instances_durably_retained)
            )
        }
        Verdict::ObservedOnly => {
            format!("{}  {on_heap} {name}, none held by a durable root\n", style.good("OBSERVED_ONLY"))
        }
        Verdict::Absent => format!("{}  no instance of {name} is on the heap\n", style.good("ABSENT")),
    }
}

fn path(shape: &Retention, width: usize, style: Style) -> String {
    let indented = |(index, reference)| format!("{}{reference}", if index == 0 { "" } else { "  " });
    let references: Vec<_> = shape.path.iter().map(|hop| inert(&hop.reference)).enumerate().map(indented).collect();
    let lengths = references.iter().map(|reference| reference.chars().count());
    let column = lengths.filter(|&length| length <= MAX_REFERENCE_WIDTH).max().unwrap_or(0);

    let mut text = format!("\n{:>width$}  {}\n", count(shape.instances), inert(&shape.kind.to_string()));
    for (index, (hop, reference)) in shape.path.iter().zip(&references).enumerate() {
        let type_name = inert(hop.leads_to.as_deref().unwrap_or_default());
        let type_name = if index + 1 == references.len() { type_name } else { style.quiet(brief(&type_name)) };
        let cut =
            shape.cut.filter(|cut| cut.hop == index).map(|cut| style.action(format!("<- {}", advice(cut.remedy))));
        let line = format!("{:width$}  {reference:column$}  {type_name}  {}", "", cut.unwrap_or_default());
        text += line.trim_end();
        text += "\n";
    }
    text
}

/// A name that is too long for a line loses its namespaces, and then its middle.
fn brief(name: &str) -> String {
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

fn advice(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Unsubscribe => "unsubscribe here",
        Remedy::StopTimer => "dispose or cancel this timer",
        Remedy::Remove => "remove from here",
        Remedy::Clear => "clear this",
        Remedy::FreeHandle => "free this handle",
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
