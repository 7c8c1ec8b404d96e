//! The name, role, supertypes and position of each type.

use firsthand_heap::{Hierarchy, Nature, NodeId, Role, Type, TypeId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::classify::{Classes, Use, unbound};
use super::code_names::CodeNames;
use super::elements;
use super::file::Snapshot;
use super::positions::{Position, Positions};
use super::scripts::Scripts;

pub(super) const SCOPE: &str = "(scope)";
pub(super) const MODULE_SCOPE: &str = "(module scope)";
pub(super) const STRING: &str = "(string)";
pub(super) const DETACHED: &str = "Detached ";
pub(super) const INTERNAL_ARRAY: &str = "(array)";
/// It has the value of a global, and backs the global object as an array backs another.
const GLOBAL_CELL: &str = "(system PropertyCell)";

/// What V8's, Node's and Blink's own types are. Any other is plain.
const ROLES: [(Role, &[&str]); 5] = [
    (Role::Array, &["Array", INTERNAL_ARRAY, "InternalNode"]),
    (Role::Collection, &["Map", "Set", "WeakMap", "WeakSet", "SafeMap", "SafeSet", "TimersList", "PriorityQueue"]),
    (
        Role::Delegate,
        &["Listener", "EventListener", "RegisteredEventListener", "V8EventListener", "V8EventHandlerNonNull"],
    ),
    (Role::Timer, &["Timeout", "Immediate", "DOMTimer", "ScheduledAction"]),
    (Role::Untyped, &["Object", "Function", SCOPE]),
];

/// How the names end of what a browser keeps for each interface. Those have its prototype, and are no instances.
const TEMPLATE_MARKS: [&str; 2] = [" (internal cache)", " (prototype)"];
const LISTENERS: &str = "blink::EventTargetData";
/// The words in the tags of the language's and Node's own objects.
const STANDARD_TAGS: &str = "Array AsyncFunction AsyncGenerator AsyncGeneratorFunction Atomics Generator GeneratorFunction \
    Intl Iterator JSON Map Math Module Reflect RegExp Set String WebAssembly console global process";
const TAG: &str = "<symbol Symbol.toStringTag>";
/// A longer chain of prototypes or of scopes is a list that a program has built, or a loop in a damaged file.
const MAX_CHAIN: usize = 64;

pub(super) struct Types {
    pub(super) all: Vec<Type>,
    pub(super) of_nodes: Vec<TypeId>,
    pub(super) hierarchy: Hierarchy,
    /// By type: that of its constructor or function, or for a scope that of a function inside it.
    pub(super) positions: Vec<Option<Position>>,
}

struct Description {
    ty: Type,
    supertypes: Vec<String>,
    position: Option<Position>,
    /// A name that its objects answer to, unless it is also that of a class.
    function_name: Option<String>,
}

pub(super) struct Namer<'a> {
    pub(super) snapshot: &'a Snapshot<'a>,
    pub(super) positions: &'a Positions,
    pub(super) scripts: &'a Scripts,
    pub(super) code_names: &'a CodeNames,
}

impl Namer<'_> {
    pub(super) fn types(&self, Classes { examples, mut of_nodes, .. }: Classes) -> Types {
        let mut described: Vec<_> = examples.iter().map(|&(node, used_as)| self.describe(node, used_as)).collect();
        for (index, &(closure, _)) in examples.iter().enumerate() {
            if let Some(position) = described[index].position.filter(|_| described[index].ty.nature == Nature::Function)
            {
                let first = self.snapshot.internal(closure, "context");
                for scope in
                    std::iter::successors(first, |&scope| self.snapshot.internal(scope, "previous")).take(MAX_CHAIN)
                {
                    described[of_nodes[scope as usize] as usize].position.get_or_insert(position);
                }
            }
        }
        let class_names = described.iter().flat_map(|one| one.supertypes.iter().chain([&one.ty.name]));
        let class_names: FxHashSet<_> = class_names.cloned().collect();

        let (mut all, mut hierarchy, mut positions) = (Vec::new(), Hierarchy::default(), Vec::new());
        let (mut by_description, mut by_name) = (FxHashMap::default(), FxHashMap::default());
        let merge = |Description { ty, supertypes, position, function_name }| {
            let names = supertypes.into_iter().chain(function_name.filter(|name| !class_names.contains(name)));
            let number = |name: String| {
                *by_name.entry(name).or_insert_with_key(|name| {
                    hierarchy.names.push(name.clone());
                    hierarchy.names.len() as u32 - 1
                })
            };
            let supertypes: Vec<_> = names.map(number).collect();
            *by_description.entry((ty, supertypes, position)).or_insert_with_key(|(ty, supertypes, _)| {
                all.push(ty.clone());
                hierarchy.supertypes.push(supertypes.clone());
                positions.push(position);
                all.len() as TypeId - 1
            })
        };
        let type_ids: Vec<_> = described.into_iter().map(merge).collect();
        of_nodes.par_iter_mut().with_min_len(1 << 16).for_each(|class| *class = type_ids[*class as usize]);
        Types { all, of_nodes, hierarchy, positions }
    }

    fn describe(&self, node: NodeId, used_as: Use) -> Description {
        let snapshot = self.snapshot;
        let kind = snapshot.node_kinds[snapshot.kind(node) as usize].as_str();
        let name = match kind {
            "object" | "native" | "hidden" => without_data(&snapshot.name_of(node)),
            "string" | "concatenated string" | "sliced string" => STRING.to_owned(),
            "closure" => "Function".to_owned(),
            "regexp" => "RegExp".to_owned(),
            "code" => "(compiled code)".to_owned(),
            "synthetic" => "(roots)".to_owned(),
            other => format!("({other})"),
        };
        let plain = |ty| Description { ty, supertypes: Vec::new(), position: None, function_name: None };
        match used_as {
            Use::Prototype => plain(Type::new("(prototype)", Role::Untyped)),
            _ if TEMPLATE_MARKS.iter().any(|mark| name.ends_with(mark)) => {
                plain(Type::new("(prototype)", Role::Untyped))
            }
            _ if name == LISTENERS => {
                plain(Type { label: Some("event listeners".to_owned()), ..Type::new(name, Role::Plain) })
            }
            Use::Listeners => plain(Type { nature: Nature::EventTable, ..Type::new(name, Role::Delegate) }),
            Use::ModuleScope => plain(Type::new(MODULE_SCOPE, Role::Globals)),
            _ if kind == "number" => plain(Type { nature: Nature::Boxed, ..Type::new(name, Role::Plain) }),
            _ if used_as == Use::Backing || name == GLOBAL_CELL => {
                plain(Type { nature: Nature::Backing, ..Type::new(&name, role_of(&name)) })
            }
            _ if name.starts_with('(') => plain(Type::new(&name, role_of(&name))),
            _ => {
                let object = self.describe_object(node, name, used_as == Use::Detached);
                match snapshot.internal(node, "function").filter(|&function| snapshot.is_of_kind(function, "closure")) {
                    Some(function) => self.suspended(object, function),
                    None => object,
                }
            }
        }
    }

    fn describe_object(&self, node: NodeId, given_name: String, is_detached: bool) -> Description {
        let snapshot = self.snapshot;
        let chain = std::iter::successors(Some(node), |&object| snapshot.property(object, "__proto__")).take(MAX_CHAIN);
        let constructor_of = |prototype| {
            snapshot.property(prototype, "constructor").filter(|&found| snapshot.is_of_kind(found, "closure"))
        };
        let constructors: Vec<_> = chain.clone().skip(1).filter_map(constructor_of).collect();
        let tags = chain.filter_map(|object| snapshot.property(object, TAG));
        let tags = tags.filter(|&tag| snapshot.is_of_kind(tag, "string")).map(|tag| snapshot.name_of(tag).into_owned());
        // A tag is any string that the program chose, so it is a name only if code has it.
        let is_constructors = |tag: &str| constructors.iter().any(|&constructor| snapshot.name_of(constructor) == tag);
        let (tags, data): (Vec<_>, Vec<_>) = tags.partition(|tag| is_constructors(tag) || self.is_code(tag));
        let is_data = data.iter().any(|tag| without_data(tag) == given_name);
        let given_name = match constructors.first() {
            _ if !is_data => given_name,
            Some(&constructor) if !snapshot.name_of(constructor).is_empty() => {
                snapshot.name_of(constructor).into_owned()
            }
            _ => "Object".to_owned(),
        };
        let mut supertypes: Vec<_> =
            constructors.iter().map(|&constructor| self.function_name(constructor, true)).chain(tags).collect();

        // V8 gives the kind of a regular expression or a function, and not the class that derives from it.
        let is_function = snapshot.is_of_kind(node, "closure");
        let is_scripted = |&constructor: &NodeId| self.positions.of_closure(snapshot, constructor).is_some();
        let subclass = constructors.first().copied().filter(is_scripted);
        let is_class = is_function && inherits_from_function(snapshot, node);
        let constructor = match subclass {
            Some(subclass) if (is_function && !is_class) || snapshot.is_of_kind(node, "regexp") => Some(subclass),
            _ if is_function => return self.describe_function(node),
            _ if role_of(&given_name) == Role::Untyped => None,
            _ => constructors
                .iter()
                .copied()
                .chain(self.first_constructor(node))
                .find(|&found| snapshot.name_of(found) == given_name),
        };
        let mut name =
            constructor.map_or_else(|| given_name.clone(), |constructor| self.function_name(constructor, true));
        if name.is_empty() {
            name.clone_from(&given_name);
        }
        let position =
            constructor.or(subclass).and_then(|constructor| self.positions.of_closure(snapshot, constructor));

        let attached_name = given_name.trim_start_matches(DETACHED);
        let tag = attached_name.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        supertypes.extend(tag.into_iter().flat_map(elements::interfaces).chain([attached_name.to_owned()]));
        let role = role_of(&name);
        if (is_detached && role == Role::Plain) || name.starts_with(DETACHED) {
            supertypes.extend(supertypes.clone().iter().map(|name| format!("{DETACHED}{name}")));
            name = format!("{DETACHED}{}", name.trim_start_matches(DETACHED));
        }
        supertypes.retain(|supertype| !supertype.is_empty() && *supertype != name);
        let ty = Type::new(name, role);
        let ty = Type { nature: if ty.name.starts_with(DETACHED) { Nature::Detached } else { ty.nature }, ..ty };
        Description { ty, supertypes, position, function_name: None }
    }

    /// A call that is waiting has its locals in a generator.
    fn suspended(&self, generator: Description, function: NodeId) -> Description {
        let tag =
            self.snapshot.property(function, "__proto__").and_then(|prototype| self.snapshot.property(prototype, TAG));
        let sort =
            if tag.is_some_and(|tag| self.snapshot.name_of(tag).starts_with("Async")) { "async" } else { "generator" };
        let name = Some(self.function_name(function, false)).filter(|name| !name.is_empty());
        let ty = Type { label: Some(format!("{sort} {}", name.as_deref().unwrap_or("function"))), ..generator.ty };
        Description { ty, position: self.positions.of_closure(self.snapshot, function), ..generator }
    }

    fn describe_function(&self, closure: NodeId) -> Description {
        let function = unbound(self.snapshot, closure);
        let has_prototype = self.snapshot.property(function, "prototype").is_some();
        let name = self.function_name(function, has_prototype);
        // Otherwise a class would count as one of its own instances.
        let is_class = has_prototype && name.starts_with(char::is_uppercase);
        let label = match &*name {
            "" => "anonymous function".to_owned(),
            name => format!("{} {name}", if is_class { "class" } else { "function" }),
        };
        Description {
            ty: Type { label: Some(label), nature: Nature::Function, ..Type::new("Function", Role::Untyped) },
            supertypes: Vec::new(),
            position: self.positions.of_closure(self.snapshot, function),
            function_name: Some(name).filter(|name| !is_class && !name.is_empty()),
        }
    }

    fn is_code(&self, tag: &str) -> bool {
        tag.split([' ', '.']).all(|word| STANDARD_TAGS.split_whitespace().any(|standard| standard == word))
            || self.code_names.includes(tag, self.snapshot, &self.positions.urls, self.scripts)
    }

    /// As it is in the source.
    fn function_name(&self, closure: NodeId, is_class: bool) -> String {
        let name = self.snapshot.name_of(closure);
        let original = |position: Position| {
            self.scripts.function_name(self.positions.url(position), position.point, &name, is_class)
        };
        self.positions.of_closure(self.snapshot, closure).and_then(original).unwrap_or_else(|| name.into_owned())
    }

    /// The function that made an object. Its prototype does not lead there if the program has replaced that.
    fn first_constructor(&self, object: NodeId) -> Option<NodeId> {
        let maps = std::iter::successors(self.snapshot.internal(object, "map"), |&map| {
            self.snapshot.internal(map, "back_pointer")
        });
        self.snapshot.internal(maps.take(1024).last()?, "constructor")
    }
}

/// A class that extends another has that as its prototype. An instance of a class that extends `Function` has not.
fn inherits_from_function(snapshot: &Snapshot<'_>, closure: NodeId) -> bool {
    snapshot.property(closure, "__proto__").is_some_and(|prototype| snapshot.is_of_kind(prototype, "closure"))
}

fn role_of(name: &str) -> Role {
    let (is_blinks, name) = (name.starts_with("blink::"), name.trim_start_matches("blink::"));
    let is_backing = ["Heap", "BasicHeap"].iter().any(|prefix| name.starts_with(prefix)) && is_blinks;
    let listed = ROLES.iter().find(|(_, names)| names.contains(&name));
    listed.map_or(if is_backing { Role::Array } else { Role::Plain }, |&(role, _)| role)
}

/// Drops an element's attributes, a window's address and a C++ template's arguments.
fn without_data(name: &str) -> String {
    let (prefix, name) = name.strip_prefix(DETACHED).map_or(("", name), |rest| (DETACHED, rest));
    let mut parts = name.split(" / ");
    match (parts.next().unwrap_or_default(), parts.next()) {
        ("system", Some(inner)) if inner.starts_with("Context") => SCOPE.to_owned(),
        ("system", Some(inner)) => format!("(system {inner})"),
        ("Node", Some(inner)) => format!("(native {inner})"),
        ("" | "system", _) => "(system)".to_owned(),
        (element, _) if element.starts_with('<') => {
            format!("{prefix}{}>", element.split([' ', '>']).next().unwrap_or_default())
        }
        (template, _) if template.contains("::") => template.split('<').next().unwrap_or_default().to_owned(),
        (first, _) => format!("{prefix}{}", first.split(" [JSGlobal").next().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_no_data() {
        let names = [
            "<a href=\"x / y\">",
            "Detached <p id=\"secret\">",
            "Window / https://shop.test/?key=1",
            "system / Context / scope @7",
        ];
        assert_eq!(names.map(without_data), ["<a>", "Detached <p>", "Window", SCOPE]);
    }
}
