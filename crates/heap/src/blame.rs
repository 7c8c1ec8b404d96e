//! What kind of retention a path is, and which of its references should not be there.

use std::ops::Range;

use firsthand_record::heap::{Remedy, RootKind, Via};

use crate::Role;
use crate::path::Path;

pub(crate) struct Blame {
    pub(crate) kind: RootKind,
    pub(crate) via: Via,
    /// The step whose holder should be let go, or one past the last for the instance itself.
    pub(crate) cut: Option<(usize, Remedy)>,
}

/// Steps in a row whose holders are parts of one thing, such as an event and its list of handlers.
struct Stretch {
    role: Role,
    steps: Range<usize>,
}

impl Blame {
    pub(crate) fn of(path: &Path<'_>, is_library: &dyn Fn(&str) -> bool) -> Self {
        let stretches = stretches(path);
        // A server reaches everything through its own callbacks, and nobody can unsubscribe those.
        let is_event = |Stretch { role, steps }: &&Stretch| {
            let publisher =
                steps.start.checked_sub(1).map_or(&path.origin.holder, |step| &path.steps[step].holder.name);
            let subscriber = path.steps.get(steps.end).map(|step| &step.holder.name);
            *role == Role::Delegate && !(is_library(publisher) && subscriber.is_some_and(|name| is_library(name)))
        };
        let event = stretches.iter().rfind(is_event);
        let kind = match &path.kind {
            RootKind::StaticField | RootKind::GcHandle | RootKind::ThreadLocal
                if stretches.iter().any(|stretch| stretch.role == Role::Timer) =>
            {
                RootKind::Timer
            }
            RootKind::StaticField if event.is_some() => RootKind::StaticEvent,
            kind => kind.clone(),
        };
        let cut = kind.is_durable().then(|| cut(path, &stretches, event));
        let calls_back = |stretch: &Stretch| {
            stretch.role == Role::Timer && path.steps[stretch.steps.end - 1].holder.role == Role::Delegate
        };
        let via = if event.is_some() || stretches.iter().any(calls_back) { Via::Delegate } else { Via::Reference };
        Self { kind, via, cut }
    }
}

fn stretches(path: &Path<'_>) -> Vec<Stretch> {
    let has_parts = |role| !matches!(role, Role::Plain | Role::Untyped | Role::Globals);
    let mut stretches = Vec::<Stretch>::new();
    for (index, step) in path.steps.iter().enumerate() {
        let role = step.holder.role;
        match (stretches.last_mut(), role) {
            (Some(last), _) if last.role == role && has_parts(role) => last.steps.end += 1,
            (Some(last), Role::Array) if has_parts(last.role) => last.steps.end += 1,
            // A timer's callback is part of the timer.
            (Some(last), Role::Delegate) if last.role == Role::Timer => last.steps.end += 1,
            _ => stretches.push(Stretch { role, steps: index..index + 1 }),
        }
    }
    stretches
}

/// Instances pile up where the paths to them fan out. A path that never does is judged by what it passes.
fn cut(path: &Path<'_>, stretches: &[Stretch], event: Option<&Stretch>) -> (usize, Remedy) {
    let objects_at =
        |place: usize| path.steps.get(place).map_or(path.instances, |step| step.holders.min(path.instances));
    let growth = |Stretch { steps, .. }: &Stretch| objects_at(steps.end) as f64 / objects_at(steps.start) as f64;
    let at_root = objects_at(0) as f64;
    let widest =
        stretches.iter().filter(|stretch| growth(stretch) > at_root).max_by(|a, b| growth(a).total_cmp(&growth(b)));
    let last = |role| stretches.iter().rfind(|stretch| stretch.role == role);
    let Some(Stretch { role, steps }) =
        widest.or(event).or_else(|| last(Role::Timer)).or_else(|| last(Role::Collection))
    else {
        return match path.kind {
            RootKind::GcHandle if at_root > 1.0 || path.steps.is_empty() => (0, Remedy::FreeHandle),
            _ if at_root > 1.0 => (0, Remedy::Clear),
            _ => (path.steps.len(), Remedy::Clear),
        };
    };
    match role {
        // What piles up in a queue of timers is dealt with one timer at a time.
        _ if last(Role::Timer).is_some_and(|timer| timer.steps.start == steps.end) => (steps.end, Remedy::StopTimer),
        Role::Timer => (steps.start, Remedy::StopTimer),
        Role::Delegate => (steps.start, Remedy::Unsubscribe),
        _ => (steps.start, Remedy::Remove),
    }
}
