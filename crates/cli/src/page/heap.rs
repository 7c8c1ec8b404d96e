//! The sections of each heap question's page.

use firsthand_record::heap::{Census, Cut, Diff, Dups, Hop, Retention, RootKind, Roots, Suspects};

use super::{Page, escaped, section, table};
use crate::render::{advice, count, signed, size};

pub(super) fn path(hops: &[Hop], cut: Option<Cut>) -> String {
    let hop = |(index, hop): (usize, &Hop)| {
        let mark = cut.filter(|cut| cut.hop == index).map(|cut| format!(" <mark>{}</mark>", advice(cut.remedy)));
        let leads_to = escaped(hop.leads_to.as_deref().unwrap_or_default());
        format!("<li><code>{}</code> <span>{leads_to}</span>{}", escaped(&hop.reference), mark.unwrap_or_default())
    };
    format!("<ol>{}</ol>", hops.iter().enumerate().map(hop).collect::<String>())
}

/// A figure and what it is of, over the path that holds that.
fn card(figure: &str, name: &str, kind: &RootKind, hops: &[Hop], cut: Option<Cut>, note: &str) -> String {
    format!(
        "<article><h3><b>{figure}</b> {} <small>{}</small></h3>{}<p class=\"note\">{}</p></article>\n",
        escaped(name),
        escaped(&kind.to_string()),
        path(hops, cut),
        escaped(note),
    )
}

fn shape_card(figure: &str, name: &str, shape: &Retention) -> String {
    card(figure, name, &shape.kind, &shape.path, shape.cut, "")
}

impl Page for Roots {
    fn sections(&self) -> String {
        let shapes =
            self.retained.iter().flat_map(|retained| retained.roots.iter().map(|shape| (&retained.type_name, shape)));
        section("Retention paths", shapes, |(name, shape)| shape_card(&count(shape.instances), name, shape))
    }
}

impl Page for Census {
    fn sections(&self) -> String {
        let rows = self.rows.iter().map(|row| {
            let reachable = &row.reachable;
            [
                count(reachable.count),
                size(reachable.bytes),
                count(row.garbage_count),
                size(row.garbage_bytes),
                reachable.type_name.clone(),
            ]
        });
        table("Types", ["Reachable", "Size", "Garbage", "Size", "Type"], rows)
    }
}

impl Page for Suspects {
    fn sections(&self) -> String {
        section("Where memory accumulates", &self.suspects, |suspect| {
            let parts = suspect
                .contents
                .iter()
                .map(|part| format!("{} in {} × {}", size(part.bytes), count(part.count), part.type_name));
            let note = format!("Holds {}", parts.collect::<Vec<_>>().join(", "));
            let crowd = if suspect.instances > 1 { format!("{} × ", count(suspect.instances)) } else { String::new() };
            card(
                &size(suspect.retained_bytes),
                &(crowd + &suspect.type_name),
                &suspect.kind,
                &suspect.path,
                None,
                &note,
            )
        })
    }
}

impl Page for Dups {
    fn sections(&self) -> String {
        let rows = self.findings.iter().map(|finding| {
            let value = finding.value.as_ref().map(|value| format!("  \"{value}\"")).unwrap_or_default();
            [
                size(finding.wasted_bytes),
                count(finding.count),
                count(finding.distinct_values),
                finding.holder.clone() + &value,
            ]
        });
        table("Duplicate strings", ["Wasted", "Strings", "Values", "Held by"], rows)
    }
}

impl Page for Diff {
    fn sections(&self) -> String {
        let rows = self.types.iter().map(|ty| {
            [
                signed(ty.bytes_growth, size),
                signed(ty.count_growth, count),
                count(ty.count_before),
                count(ty.count_after),
                ty.type_name.clone(),
            ]
        });
        let shapes = self.types.iter().flat_map(|ty| ty.shapes.iter().map(|gained| (&ty.type_name, gained)));
        table("Growth by type", ["Size", "Objects", "Before", "After", "Type"], rows)
            + &section("Growth by path", shapes, |(name, gained)| {
                shape_card(&format!("+{}", count(gained.growth)), name, &gained.shape)
            })
    }
}
