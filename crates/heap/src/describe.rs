//! A path's shape as the record shows it.

use std::collections::BTreeSet;

use firsthand_record::heap::{Cut, Hop, Retention};

use crate::blame::Blame;
use crate::path::{Path, Run};
use crate::{Access, Field};

/// The most fields that one hop names.
pub(crate) const MAX_ALTERNATIVES: usize = 6;

pub(crate) fn describe(path: &Path<'_>, max_hops: usize, is_library: &dyn Fn(&str) -> bool) -> Retention {
    let Blame { kind, via, cut } = Blame::of(path, is_library);
    let (holder, member) = match path.steps.last() {
        Some(step) => (step.holder.name.clone(), member_name(step.fields[0])),
        None => (path.origin.holder.clone(), path.origin.member.clone()),
    };
    let (mut hops, hop_to_step) = hops(path);
    let cut = cut.map(|(step, remedy)| Cut { hop: hop_to_step[step], remedy });
    let cut = shorten(&mut hops, max_hops, cut);
    Retention { kind, holder, member, via, instances: path.instances, path: hops, cut }
}

/// The hops, and the index of the one that leads to each step's holder and lastly to the instance.
fn hops(path: &Path<'_>) -> (Vec<Hop>, Vec<usize>) {
    let mut targets = path.steps.iter().map(|step| step.holder).chain([path.instance]).map(|ty| ty.name.clone());
    let add_run = |hops: &mut Vec<Hop>, run: &Run<'_>| {
        if !run.fields.is_empty() {
            let leads_to = hops.last_mut().filter(|_| run.changes_type).and_then(|hop| hop.leads_to.take());
            let reference = match run.fields[..] {
                [only] if only.access == Access::Implicit => label(only) + "*",
                _ => format!("({})*", alternatives(&run.fields)),
            };
            hops.push(Hop { reference, leads_to });
        }
    };

    let mut hops = vec![Hop { reference: path.origin.label.clone(), leads_to: targets.next() }];
    let mut hop_to_step = vec![0];
    add_run(&mut hops, &path.first_run);
    for (step, target) in path.steps.iter().zip(targets) {
        match hops.last_mut() {
            // An index is no hop of its own: `._items[]`.
            Some(last) if step.fields[0].access == Access::Element && !last.reference.ends_with(")*") => {
                last.reference += &alternatives(&step.fields);
                last.leads_to = Some(target);
            }
            _ => hops.push(Hop { reference: alternatives(&step.fields), leads_to: Some(target) }),
        }
        hop_to_step.push(hops.len() - 1);
        add_run(&mut hops, &step.run);
    }
    (hops, hop_to_step)
}

fn alternatives(fields: &[&Field]) -> String {
    let labels: BTreeSet<_> = fields.iter().map(|field| label(field)).collect();
    let mut shown: Vec<_> = labels.iter().take(MAX_ALTERNATIVES).map(String::as_str).collect();
    if labels.len() > MAX_ALTERNATIVES {
        shown.push("...");
    }
    shown.join("|")
}

fn label(Field { access, name, .. }: &Field) -> String {
    match access {
        Access::Member => format!(".{name}"),
        Access::Element if name.is_empty() => "[]".to_owned(),
        Access::Element => format!("[].{name}"),
        Access::Implicit => format!("({name})"),
    }
}

fn member_name(field: &Field) -> String {
    if field.name.is_empty() { label(field) } else { field.name.clone() }
}

/// Drops hops from the middle, and returns the cut if its hop is still there.
fn shorten(hops: &mut Vec<Hop>, max_hops: usize, cut: Option<Cut>) -> Option<Cut> {
    let max_hops = max_hops.max(1);
    let dropped = hops.len().saturating_sub(max_hops);
    if dropped == 0 {
        return cut;
    }
    let head = max_hops.div_ceil(2);
    hops.drain(head..head + dropped);
    hops[head - 1].reference += &format!(" (then {dropped} more not shown)");
    match cut? {
        cut if cut.hop < head => Some(cut),
        cut => (cut.hop >= head + dropped).then(|| Cut { hop: cut.hop - dropped, ..cut }),
    }
}
