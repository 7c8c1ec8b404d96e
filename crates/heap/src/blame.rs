//! Which reference on a path should not be there, and what kind of retention that makes it.

use std::ops::Range;

use firsthand_record::heap::{Remedy, RootKind, Via};

use crate::path::{FRAMEWORK_RUN, Path, Step};
use crate::{Access, Nature, Role};

pub(crate) struct Blame {
    pub(crate) kind: RootKind,
    pub(crate) via: Via,
    /// The position of the holder: the collection, event or timer, or else the object that a field should let go of.
    pub(crate) position: usize,
    /// None where the root is not durable, or where the holder is not the application's to change.
    pub(crate) remedy: Option<Remedy>,
    pub(crate) removal: Removal,
}

/// What has to go, for the path to end. A number is the index of a step.
#[derive(Clone, Copy)]
pub(crate) enum Removal {
    Root,
    Field(usize),
    /// All the references of that step's holder.
    Contents(usize),
}

/// Steps in a row whose holders are parts of one thing, such as an event and its list of handlers.
pub(crate) struct Stretch {
    pub(crate) role: Role,
    pub(crate) steps: Range<usize>,
}

impl Blame {
    pub(crate) fn of(path: &Path<'_>) -> Self {
        // A collection that is a thread-local's value is no part of the thread's own table.
        let stretches = stretches(path, |before| before.fields[0].stands_for.is_some());
        let is_in_tree = |stretch: &Stretch| path.steps[stretch.steps.start].holder.nature == Nature::Detached;
        let candidates = &stretches[..stretches.iter().position(is_in_tree).unwrap_or(stretches.len())];
        let holder = widest(path, candidates).or_else(|| nearest(path, candidates));
        let (position, remedy, removal) =
            holder.map_or_else(|| clearing(path), |index| emptying(path, &stretches, index));

        // A list of callbacks is an event too, also if each is wrapped in a registration.
        let following = holder.map_or(&[][..], |index| &stretches[index + 1..]);
        let wrappers = usize::from(following.first().is_some_and(|next| path.steps[next.steps.start].is_framework()));
        let holds_callbacks = following.get(wrappers).is_some_and(|next| is_event(path, next));
        let is_inside_framework = path.framework_before(position) >= FRAMEWORK_RUN;
        let kind = match (&path.kind, remedy) {
            (RootKind::StaticField | RootKind::GcHandle | RootKind::ThreadLocal, Remedy::StopTimer) => RootKind::Timer,
            (RootKind::StaticField | RootKind::GcHandle, _) if remedy == Remedy::Unsubscribe || holds_callbacks => {
                RootKind::StaticEvent
            }
            // The root only happens to be the shortest way into a framework that lives as long as the program.
            (RootKind::GcHandle | RootKind::ThreadLocal, _) if is_inside_framework => match remedy {
                Remedy::Unsubscribe => RootKind::StaticEvent,
                _ => RootKind::StaticField,
            },
            (kind, _) => kind.clone(),
        };

        // One object that a framework keeps, such as a registered service, is not the application's to remove.
        let is_frameworks = path.count.instances == 1
            && matches!(remedy, Remedy::Remove | Remedy::Clear)
            && !holds_callbacks
            && path.framework_before(position) >= if path.has_own_root() { FRAMEWORK_RUN } else { 2 };
        // The runtime or the compiler made this static field, and no code can name it.
        let is_made_up = position == 0 && path.origin.member.starts_with('<');
        let calls_back = |stretch: &Stretch| {
            is_event(path, stretch)
                || (stretch.role == Role::Timer && path.steps[stretch.steps.end - 1].holder.role == Role::Delegate)
        };
        Self {
            remedy: (kind.is_durable() && !is_frameworks && !is_made_up).then_some(remedy),
            via: if stretches.iter().any(calls_back) { Via::Delegate } else { Via::Reference },
            kind,
            position,
            removal,
        }
    }
}

/// `ends_stretch` says after which steps a new one begins in any case.
pub(crate) fn stretches(path: &Path<'_>, ends_stretch: impl Fn(&Step<'_>) -> bool) -> Vec<Stretch> {
    let has_parts = |role| !matches!(role, Role::Plain | Role::Untyped | Role::Globals);
    let mut stretches = Vec::<Stretch>::new();
    for (index, step) in path.steps.iter().enumerate() {
        let role = step.holder.role;
        let is_apart = index > 0 && ends_stretch(&path.steps[index - 1]);
        match (stretches.last_mut().filter(|_| !is_apart), role) {
            (Some(last), _) if last.role == role && has_parts(role) => last.steps.end += 1,
            (Some(last), Role::Array) if has_parts(last.role) => last.steps.end += 1,
            // A timer's callback is part of the timer.
            (Some(last), Role::Delegate) if last.role == Role::Timer => last.steps.end += 1,
            _ => stretches.push(Stretch { role, steps: index..index + 1 }),
        }
    }
    stretches
}

/// A server reaches everything through its own callbacks, and nobody can unsubscribe those.
fn is_event(path: &Path<'_>, Stretch { role, steps }: &Stretch) -> bool {
    let publisher = path.steps[..steps.start].iter().rfind(|step| !step.holder.role.is_container());
    let has_own_publisher = publisher.map_or_else(|| path.has_own_root(), |step| step.maker.is_own());
    let has_own_parts = path.steps[steps.clone()].iter().any(|step| step.maker.is_own());
    let has_own_subscriber = path.steps.get(steps.end).is_none_or(|step| step.maker.is_own());
    *role == Role::Delegate && (has_own_publisher || has_own_parts || has_own_subscriber)
}

pub(crate) fn instances_at(path: &Path<'_>, position: usize) -> f64 {
    path.objects_at(position).min(path.count.instances) as f64
}

/// Instances pile up where the paths to them fan out.
pub(crate) fn widest(path: &Path<'_>, stretches: &[Stretch]) -> Option<usize> {
    let growth = |&index: &usize| {
        let steps = &stretches[index].steps;
        instances_at(path, steps.end) / instances_at(path, steps.start)
    };
    let wider_than_roots = (0..stretches.len()).filter(|index| growth(index) > instances_at(path, 0));
    wider_than_roots.max_by(|a, b| growth(a).total_cmp(&growth(b)))
}

/// For a path that never fans out: its last event, timer or collection, unless a framework lies beyond that.
fn nearest(path: &Path<'_>, stretches: &[Stretch]) -> Option<usize> {
    if path.kind == RootKind::ParkedThread {
        return None;
    }
    let horizon = (0..=path.steps.len()).rfind(|&position| path.framework_before(position) >= FRAMEWORK_RUN);
    let is_before_framework = |steps: &Range<usize>| {
        horizon.is_some_and(|horizon| path.steps[steps.end.min(horizon)..horizon].iter().any(Step::is_framework))
    };
    let calls_application = |steps: &Range<usize>| {
        let after = path.steps[steps.end..].iter().take_while(|step| !step.maker.is_own());
        after.filter(|step| step.is_framework()).count() <= 1
    };
    stretches.iter().rposition(|stretch| {
        !is_before_framework(&stretch.steps)
            && match stretch.role {
                Role::Delegate => is_event(path, stretch),
                Role::Timer => calls_application(&stretch.steps),
                role => role == Role::Collection,
            }
    })
}

/// The cut for a holder that is one of the stretches.
fn emptying(path: &Path<'_>, stretches: &[Stretch], index: usize) -> (usize, Remedy, Removal) {
    let start = stretches[index].steps.start;
    let follows_loop = !start.checked_sub(1).map_or(&path.first_run, |step| &path.steps[step].run).fields.is_empty();
    match (stretches[index].role, stretches.get(index + 1)) {
        // What piles up in a queue of timers is dealt with one timer at a time.
        (_, Some(Stretch { role: Role::Timer, steps })) => {
            (steps.start, Remedy::StopTimer, Removal::Contents(steps.start))
        }
        (Role::Timer, _) => (start, Remedy::StopTimer, Removal::Contents(start)),
        (Role::Delegate, _) if path.steps[start].holder.nature == Nature::EventTable => {
            (start + 1, Remedy::Unsubscribe, Removal::Field(start))
        }
        (Role::Delegate, _) => (start, Remedy::Unsubscribe, Removal::Contents(start)),
        (Role::Array | Role::Collection, next) => {
            let variable = stretches[index].steps.clone().find(|&step| path.steps[step].fields[0].stands_for.is_some());
            // A browser keeps the listeners of one event in a list of its own.
            let is_listener = |next: &Stretch| {
                next.role == Role::Delegate && path.steps[next.steps.start].holder.name.contains("Listener")
            };
            match variable {
                Some(step) => (step, Remedy::Remove, Removal::Field(step)),
                None if next.is_some_and(is_listener) => (start, Remedy::Unsubscribe, Removal::Contents(start)),
                None => (start, Remedy::Remove, Removal::Contents(start)),
            }
        }
        // The field leads into a linked list.
        _ if path.steps[start].fields[0].access == Access::Member && !follows_loop => {
            (start + 1, Remedy::Remove, Removal::Field(start))
        }
        _ => (start, Remedy::Remove, Removal::Field(start)),
    }
}

/// The cut for a path that has no event, timer or collection to blame.
fn clearing(path: &Path<'_>) -> (usize, Remedy, Removal) {
    let has_many_roots = instances_at(path, 0) > 1.0;
    let tree = path.steps.iter().position(|step| step.holder.nature == Nature::Detached);
    match (&path.kind, tree.unwrap_or(path.steps.len())) {
        (RootKind::ParkedThread, _) => (0, Remedy::EndThread, Removal::Root),
        (RootKind::GcHandle, length) if has_many_roots || length == 0 => (0, Remedy::FreeHandle, Removal::Root),
        (_, length) if has_many_roots || length == 0 => (0, Remedy::Clear, Removal::Root),
        (_, length) if path.steps[length - 1].fields[0].access == Access::Element => {
            (length, Remedy::Remove, Removal::Field(length - 1))
        }
        (_, length) => (length, Remedy::Clear, Removal::Field(length - 1)),
    }
}
