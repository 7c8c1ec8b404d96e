//! The text of `heap roots`.

use firsthand_record::heap::{Holder, Retained, Roots, Verdict};

use super::names::fit;
use super::path::{heading, retention};
use super::{Outline, Style, count, inert, provenance, size, unlisted_note};

const MAX_TYPES_NAMED: usize = 5;

impl Outline for Roots {
    fn headline(&self, style: Style) -> String {
        headline(self, style)
    }

    fn details(&self, style: Style) -> String {
        let (scope, mut text) = (&self.scope, String::new());
        let width = count(scope.instances_on_heap).len() + 2;
        for retained in self.retained.iter().filter(|retained| !retained.roots.is_empty()) {
            if self.retained.len() > 1 {
                let Retained { type_name, count: held, bytes, .. } = retained;
                let figures = format!(": {} retained, {}", count(*held), size(*bytes));
                text += &format!("\n{}{figures}\n", fit(type_name, style.width.saturating_sub(figures.len())));
            }
            let (durable, transient): (Vec<_>, Vec<_>) =
                retained.roots.iter().partition(|shape| shape.kind.is_durable());
            for shape in durable.into_iter().chain(transient) {
                // The path begins with the root's name.
                let held_by = shape
                    .held_by
                    .as_deref()
                    .filter(|&name| shape.path.first().is_none_or(|root| !root.reference.starts_with(name)));
                let (kind, joint) = (inert(&shape.kind.to_string()), held_by.map_or("", |_| ", held by "));
                let lead = format!("{:>width$}  {kind}{joint}", count(shape.instances));
                text += &format!(
                    "
{}",
                    heading(&lead, held_by, shape.id.as_deref(), style)
                );
                text += &retention(shape, width + 2, style);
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
        text + &holders(self, width, style)
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}

/// One holder that frees everything needs no list: its path is above.
fn holders(roots: &Roots, indent: usize, style: Style) -> String {
    let scope = &roots.scope;
    if scope.instances_durably_retained == 0
        || (scope.holders_complete && scope.holders_found == 1 && !roots.holders.iter().any(|holder| holder.further))
    {
        return String::new();
    }
    let each = if roots.holders.is_empty() { "" } else { " Each alone frees:" };
    let mut text = match (scope.holders_complete, scope.holders_found) {
        (true, 1) => "\nOne holder frees them all:\n".to_owned(),
        (true, found) => format!("\n{} holders must let go to free them all.{each}\n", count(found)),
        (false, 0) => "\nThey have too many holders to list. Ask about a narrower type.\n".to_owned(),
        (false, found) => {
            format!("\nMore than {} holders must let go to free them all.{each}\n", count(found))
        }
    };
    for Holder { shape, further, frees_alone, frees_alone_bytes } in &roots.holders {
        let lead = format!("{:>indent$} {:>9}  ", count(*frees_alone), size(*frees_alone_bytes));
        text += &heading(&lead, shape.held_by.as_deref(), None, style);
        if *further {
            text += &retention(shape, lead.len() + 2, style);
        }
    }
    if let unlisted @ 1.. = scope.holders_found - roots.holders.len() as u64 {
        text += &format!("{}\n", unlisted_note(unlisted, "holder", "--sample"));
    }
    text
}

fn headline(roots: &Roots, style: Style) -> String {
    let scope = &roots.scope;
    let name = match &roots.retained[..] {
        [only] => fit(&only.type_name, style.width.saturating_sub(40)),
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
                "{}  {} of {on_heap} {name}, {bytes}",
                style.bad("RETAINED"),
                count(scope.instances_durably_retained)
            )
        }
        Verdict::ObservedOnly => {
            format!("{}  {on_heap} {name}, none held by a durable root", style.good("OBSERVED_ONLY"))
        }
        Verdict::Absent => format!("{}  no instance of {name} is on the heap", style.good("ABSENT")),
    }
}
