//! Which of the types that pile up is the one to name.

use firsthand_heap::{Maker, Nature, Place, Role};
use firsthand_record::leak::Metric;

use super::{Causes, Member};

/// The objects through which a platform keeps someone else's alive, by the starts of their names.
const PLUMBING: [&str; 15] = [
    "java.lang.Thread",
    "java.util.TimerThread",
    "java.util.concurrent.ThreadPoolExecutor$",
    "java.util.concurrent.Executors$RunnableAdapter",
    "java.util.concurrent.locks.",
    "System.Threading.CancellationTokenSource+CallbackNode",
    "System.Threading.CancellationTokenSource+Registrations",
    "System.Threading.Thread",
    "System.Threading.ExecutionContext",
    "Listener",
    "EventListener",
    "RegisteredEventListener",
    "blink::",
    "V8",
    "Promise",
];

impl Causes<'_> {
    fn is_plumbing(&self, place: &Place) -> bool {
        let ty = self.type_of(place);
        let is_listed = || PLUMBING.iter().any(|start| ty.name.starts_with(start));
        matches!(ty.role, Role::Timer | Role::Delegate)
            || ty.nature == Nature::Function
            || self.maker(place) == Maker::Runtime
            || (!self.maker(place).is_own() && is_listed())
    }

    /// The member with the lowest names the cause: the application's type, or else the first object past the plumbing
    /// that has the most `parts`.
    pub(super) fn naming_rank(&self, member: &Member, parts: usize) -> impl Ord + use<> {
        let (place, ty) = (member.place(), self.type_of(member.place()));
        let is_only_on_the_way = |holder: &Place| {
            self.is_plumbing(holder)
                || self.type_of(holder).role != Role::Plain
                || self.maker(holder) == Maker::Generated
        };
        let is_owner = self.is_plumbing(&member.chain[member.head])
            && ty.role == Role::Plain
            && !self.is_plumbing(place)
            && !ty.name.starts_with('(')
            && !["java.lang.String", "java.lang.Object", "System.String", "System.Object"].contains(&&*ty.name)
            && member.chain[member.head..member.chain.len() - 1].iter().all(is_only_on_the_way);
        let class = match self.maker(place) {
            Maker::Application => 0,
            Maker::Generated if ty.name.starts_with("Detached ") => 1,
            _ if is_owner => 2,
            Maker::Generated => 3,
            _ => 4,
        };
        let parts = std::cmp::Reverse(if class == 2 { parts } else { 0 });
        (class, parts, ty.role == Role::Collection || ty.nature == Nature::CollectionPart, member.depth())
    }

    /// The field or variable that holds a member. An object literal inside a library's object is the library's too,
    /// so the application's variable says more than its field.
    pub(crate) fn holder_name(&self, member: &Member) -> String {
        let (held, field) = (self.held(member), self.places.holding_field(self.held(member)));
        let holders = member.chain.iter().take_while(|place| place.key != held.key).collect::<Vec<_>>();
        // A browser keeps the listeners of a window or an element in objects of its own.
        let is_browsers = |place: &&&Place| {
            self.type_of(place).name.starts_with("blink::")
                || matches!(self.type_of(place).role, Role::Array | Role::Delegate)
        };
        if holders
            .iter()
            .rev()
            .take_while(is_browsers)
            .any(|place| self.type_of(place).name.contains("EventTargetData"))
            && let Some(target) = holders.iter().rev().find(|place| !is_browsers(place))
        {
            return self.type_of(target).name.clone();
        }
        let root = self.places.origin(held);
        if let Some(event) =
            field.strip_suffix(&root.label).filter(|event| event.starts_with("event ") && root.member.is_empty())
            && let Some(emitter) = holders.iter().rev().find(|place| self.type_of(place).role == Role::Plain)
        {
            return format!("{event}{}", self.type_of(emitter).name);
        }
        let mut objects = holders.iter().rev().map(|place| (self.type_of(place).role, self.maker(place)));
        let nearest = objects.find(|&(role, _)| matches!(role, Role::Plain | Role::Globals));
        let is_inside_library = nearest == Some((Role::Plain, Maker::Platform)) && field.starts_with("Object.");
        if is_inside_library && self.places.has_own_root(held) { root.label } else { field }
    }

    /// Growth in bytes or entries is that of a backing store, which is named after the object that has it.
    pub(super) fn named_place(&self, member: &Member) -> Place {
        let visible = member.chain.iter().rfind(|place| self.maker(place) != Maker::Runtime);
        let owner = self.owner_of(member).or(visible).filter(|_| member.metric != Metric::Instances);
        *owner.unwrap_or(member.place())
    }
}
