//! The identity under which baselines and code-scanning alerts know a path.
//!
//! Users commit those, so a key must stay the same in every version. It therefore has fixed rules of its own, which do
//! not follow the improvements to [`crate::blame`].

use firsthand_record::heap::{Hop, Remedy, RootKind};

use crate::Role;
use crate::blame::{Stretch, instances_at, stretches, widest};
use crate::path::Path;

impl Path<'_> {
    /// A rule, a space and a field.
    pub(crate) fn key(&self) -> String {
        let (position, remedy) = self.keyed_holder();
        let (hops, hop_at) = self.hops(|step| &step.holder.name, &self.instance().name);
        format!("{} {}", remedy.rule(), Hop::field_at_end_of(&hops[..=hop_at[position]]))
    }

    fn keyed_holder(&self) -> (usize, Remedy) {
        let stretches = stretches(self, |_| false);
        let is_event = |Stretch { role, steps }: &&Stretch| {
            let publisher =
                steps.start.checked_sub(1).map_or(&self.origin.holder, |step| &self.steps[step].holder.name);
            let is_to_library = self.steps.get(steps.end).is_some_and(|step| self.graph.is_library(&step.holder.name));
            *role == Role::Delegate && !(self.graph.is_library(publisher) && is_to_library)
        };
        let last = |role| stretches.iter().rfind(|stretch| stretch.role == role);
        let holder =
            widest(self, &stretches).map(|index| &stretches[index]).or_else(|| stretches.iter().rfind(is_event));
        match holder.or_else(|| last(Role::Timer)).or_else(|| last(Role::Collection)) {
            _ if self.kind == RootKind::ParkedThread => (0, Remedy::EndThread),
            Some(Stretch { steps, .. }) if last(Role::Timer).is_some_and(|timer| timer.steps.start == steps.end) => {
                (steps.end, Remedy::StopTimer)
            }
            Some(Stretch { role: Role::Timer, steps }) => (steps.start, Remedy::StopTimer),
            Some(Stretch { role: Role::Delegate, steps }) => (steps.start, Remedy::Unsubscribe),
            Some(Stretch { steps, .. }) => (steps.start, Remedy::Remove),
            None if instances_at(self, 0) > 1.0 => (0, Remedy::Clear),
            None => (self.steps.len(), Remedy::Clear),
        }
    }
}
