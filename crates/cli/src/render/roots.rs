//! The text of `heap roots`.

use firsthand_record::heap::{Retained, Roots, Verdict};

use super::path::path;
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
                text += &format!("\n{}: {} retained, {}\n", inert(type_name), count(*held), size(*bytes));
            }
            let (durable, transient): (Vec<_>, Vec<_>) =
                retained.roots.iter().partition(|shape| shape.kind.is_durable());
            for shape in durable.into_iter().chain(transient) {
                text += &format!("\n{:>width$}  {}\n", count(shape.instances), inert(&shape.kind.to_string()));
                text += &path(&shape.path, shape.cut, width + 2, style);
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
        text
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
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
