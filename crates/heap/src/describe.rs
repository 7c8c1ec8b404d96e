//! A path's shape as the record shows it.

use std::collections::BTreeSet;

use firsthand_record::heap::{Cut, Hop, HopLocation, Retention};

use crate::blame::Blame;
use crate::path::{FRAMEWORK_RUN, Path, Run, Step};
use crate::{Access, Field, Role, TypeId, ids};

/// The most fields that one hop names.
pub(crate) const MAX_ALTERNATIVES: usize = 6;
/// The limit on a path's length, for the questions that have no flag for it.
pub(crate) const MAX_HOPS: usize = 40;
/// Folding fewer hops than this would hide more than it saves.
const MIN_FOLDED_HOPS: usize = 3;
/// Each may cost a look into a file of debug data.
const MAX_LOCATED_HOPS: usize = 6;

impl<'a> Path<'a> {
    pub(crate) fn describe(&self, max_hops: usize) -> Retention {
        let Blame { kind, via, position, remedy, .. } = Blame::of(self);
        let (holder, member) = match self.steps.last() {
            Some(step) => (step.holder.name.clone(), member_name(step.fields[0])),
            None => (self.origin.holder.clone(), self.origin.member.clone()),
        };
        let (mut hops, hop_at) = self.hops(Step::display_name, self.instance().display_name());
        let shown_from = Some(hop_at[self.recognisable_start(position)]).filter(|&hop| hop >= MIN_FOLDED_HOPS);
        let locations = self.locations(&hop_at, shown_from.unwrap_or(0));
        let renumber = shorten(&mut hops, max_hops);
        let relocate = |found: HopLocation| Some(HopLocation { hop: renumber(found.hop)?, ..found });
        Retention {
            id: Some(ids::id_at_end_of(self)),
            key: Some(self.key()),
            kind,
            held_by: Some(self.holder_name(position)),
            holder,
            member,
            via,
            instances: self.count.instances,
            cut: remedy.and_then(|remedy| Some(Cut { hop: renumber(hop_at[position])?, remedy })),
            shown_from: shown_from.and_then(&renumber).unwrap_or(0),
            locations: locations.into_iter().filter_map(relocate).collect(),
            path: hops,
        }
    }

    /// The name of the holder that [`Blame`] found at a position.
    pub(crate) fn holder_name(&self, position: usize) -> String {
        let rest = &self.steps[position..];
        match rest.first() {
            Some(step) if step.fields[0].stands_for.is_some() => self.holding_field(position + 1),
            Some(step) if step.holder.role == Role::Timer => {
                format!("a timer of {}", self.graph.types()[self.callback(position) as usize].display_name())
            }
            _ => self.holding_field(position),
        }
    }

    /// What the timer at a position runs. Every timer hangs from the runtime's one queue, so this tells them apart.
    pub(crate) fn callback(&self, position: usize) -> TypeId {
        self.steps[position..].iter().find(|step| step.maker.is_own()).map_or(self.instance_type(), |step| step.type_id)
    }

    /// The position of the last thing before the holder that a reader would know: the application's own object,
    /// or failing that the library's objects that are nearest to the holder.
    fn recognisable_start(&self, holder: usize) -> usize {
        let mut framework = 0;
        let mut start = holder;
        for (position, step) in self.steps[..holder].iter().enumerate().rev() {
            framework = if step.maker.is_own() { 0 } else { framework + usize::from(step.is_framework()) };
            if framework >= FRAMEWORK_RUN {
                return start;
            }
            let has_own_start = start < holder && self.steps[start].maker.is_own();
            if step.maker.is_own() || (!has_own_start && !step.holder.role.is_container()) {
                start = position;
            }
        }
        if self.has_own_root() || start == holder { 0 } else { start }
    }

    /// The hops, and for each position the index of the hop that leads to it.
    pub(crate) fn hops(&self, name_of: fn(&Step<'a>) -> &'a str, instance: &'a str) -> (Vec<Hop>, Vec<usize>) {
        let mut targets = self.steps.iter().map(name_of).chain([instance]).map(str::to_owned);
        let add_run = |hops: &mut Vec<Hop>, run: &Run<'_>| {
            if !run.fields.is_empty() {
                let leads_to = hops.last_mut().filter(|_| run.changes_type).and_then(|hop| hop.leads_to.take());
                let reference = match run.fields[..] {
                    [only] if only.access == Access::Implicit => only.label() + "*",
                    _ => format!("({})*", alternatives(&run.fields)),
                };
                hops.push(Hop { reference, leads_to });
            }
        };

        let mut hops = vec![Hop { reference: self.origin.label.clone(), leads_to: targets.next() }];
        let mut hop_at = vec![0];
        add_run(&mut hops, &self.first_run);
        for (step, target) in self.steps.iter().zip(targets) {
            match hops.last_mut() {
                // An index is no hop of its own: `._items[]`.
                Some(last) if step.fields[0].access == Access::Element && !last.reference.ends_with(")*") => {
                    last.reference += &alternatives(&step.fields);
                    last.leads_to = Some(target);
                }
                _ => hops.push(Hop { reference: alternatives(&step.fields), leads_to: Some(target) }),
            }
            hop_at.push(hops.len() - 1);
            add_run(&mut hops, &step.run);
        }
        (hops, hop_at)
    }

    /// Where the application's code has the root's variable, and the types and functions on the path.
    fn locations(&self, hop_at: &[usize], first_hop: usize) -> Vec<HopLocation> {
        let graph = self.graph;
        let root = (first_hop == 0 && self.has_own_root()).then(|| match self.variable {
            Some((holder, variable)) => graph.locate_variable(holder, variable),
            None => graph.locate(&self.origin.holder),
        });
        let types = self.steps.iter().map(|step| step.type_id).chain([self.instance_type()]);
        let own = types.zip(hop_at).filter(|&(type_id, &hop)| hop >= first_hop && graph.maker(type_id).is_own());
        let own = own.take(MAX_LOCATED_HOPS).filter_map(|(type_id, &hop)| Some((hop, graph.locate_type(type_id)?)));
        let all = root.flatten().map(|location| (0, location)).into_iter().chain(own);
        let mut locations: Vec<_> = all.map(|(hop, location)| HopLocation { hop, location }).collect();
        locations.dedup();
        locations
    }
}

fn alternatives(fields: &[&Field]) -> String {
    let labels: BTreeSet<_> = fields.iter().map(|field| field.label()).collect();
    let mut shown: Vec<_> = labels.iter().take(MAX_ALTERNATIVES).map(String::as_str).collect();
    if labels.len() > MAX_ALTERNATIVES {
        shown.push("...");
    }
    shown.join("|")
}

pub(crate) fn member_name(field: &Field) -> String {
    if field.name.is_empty() { field.label() } else { field.name.clone() }
}

/// Drops hops from the middle. The function that it returns gives a hop's new index, if the hop is still there.
fn shorten(hops: &mut Vec<Hop>, max_hops: usize) -> impl Fn(usize) -> Option<usize> + use<> {
    let max_hops = max_hops.max(1);
    let (head, dropped) = (max_hops.div_ceil(2), hops.len().saturating_sub(max_hops));
    if dropped > 0 {
        hops.drain(head..head + dropped);
        hops[head - 1].reference += &format!(" (then {dropped} more not shown)");
    }
    move |hop| if hop < head { Some(hop) } else { hop.checked_sub(dropped).filter(|&hop| hop >= head) }
}
