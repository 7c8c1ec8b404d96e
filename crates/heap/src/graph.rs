//! What a runtime's reader provides.

use std::ops::Range;

use firsthand_record::Failure;
use firsthand_record::heap::{Location, RootKind, Source};

use crate::names::Name;
use crate::{Contents, Text};

/// How the names end of the types that collections are made of.
const COLLECTION_PARTS: [&str; 9] =
    ["Node", "Entry", "Segment", "Tables", "Bin", "Bucket", "Container", "LinkedSlot", "Index"];

/// An object. Ids run from 0 to [`Graph::node_count`], and are the same on every reading of a heap.
pub type NodeId = u32;
/// An index into [`Graph::types`].
pub type TypeId = u32;
/// Where in its holder a reference is. Only the reader knows what the number means. Every element
/// of an array has the same one.
pub type Slot = u32;
/// Where a root comes from. Only the reader knows what the number means.
pub type OriginId = u32;

/// A heap's objects and strong references. A weak reference is no edge at all.
///
/// References are read on demand and names last of all, so a reader needs to keep little more than
/// where each object is. A method with a body describes a format that lacks that information.
pub trait Graph: Contents + Send + Sync {
    fn source(&self) -> &Source;
    /// A part of the program that has a heap of its own, which this one does not contain.
    fn missing_part(&self) -> Option<&str> {
        None
    }

    fn node_count(&self) -> usize;
    fn type_of(&self, node: NodeId) -> TypeId;
    /// The bytes of the object alone.
    fn size_of(&self, node: NodeId) -> u64;
    /// The id by which the runtime's own tools know the object: its address, or its number in a snapshot.
    fn native_id(&self, node: NodeId) -> String;
    fn find_native_id(&self, id: &str) -> Option<NodeId>;

    /// Appends the type of each node. Loops over the whole heap use it to avoid a virtual call for each object.
    fn types_of(&self, nodes: Range<NodeId>, types: &mut Vec<TypeId>) {
        types.extend(nodes.map(|node| self.type_of(node)));
    }
    /// Appends the size of each node, for the same reason.
    fn sizes_of(&self, nodes: Range<NodeId>, sizes: &mut Vec<u64>) {
        sizes.extend(nodes.map(|node| self.size_of(node)));
    }

    fn types(&self) -> &[Type];
    /// Whether any node has the type.
    fn has_instances(&self, _: TypeId) -> bool {
        true
    }
    /// The type that the runtime's own events know by that address.
    fn type_with_handle(&self, _: u64) -> Option<TypeId> {
        None
    }
    fn hierarchy(&self) -> Result<Hierarchy, Failure> {
        Ok(Hierarchy::default())
    }
    /// Every type that the target's code defines, with or without instances.
    fn defined_types(&self) -> Result<Vec<DefinedType>, Failure>;
    /// Whether a type is part of the platform, and so not the application's to change.
    fn is_library(&self, type_name: &str) -> bool;
    /// Whether it is that, or part of a well-known framework.
    fn is_dependency(&self, type_name: &str) -> bool {
        self.is_library(type_name)
    }
    fn maker(&self, type_id: TypeId) -> Maker {
        if self.is_library(&self.types()[type_id as usize].name) { Maker::Platform } else { Maker::Application }
    }

    /// Where two roots hold one object, the earlier names it.
    fn roots(&self) -> &[Root];
    fn root_kind(&self, origin: OriginId) -> RootKind;
    fn origin(&self, origin: OriginId) -> Result<Origin, Failure>;
    /// Whether the root is durable by inference, and stands in for a reference that the format leaves out.
    fn is_inferred(&self, _: OriginId) -> bool {
        false
    }

    /// Appends the references of `pieces` to `found`. Of two between the same objects, the earlier
    /// names the hop. It takes a batch so that the reader can overlap its cache misses.
    fn scan(&self, pieces: &[Piece], found: &mut Scan) -> Result<(), Failure>;
    /// The references that hold their objects only until memory runs short. [`Self::scan`] leaves them out.
    fn soft_references(&self) -> &[Edge] {
        &[]
    }
    fn field(&self, holder: TypeId, slot: Slot) -> Result<Field, Failure>;

    /// The contents, if the object is a string and they are known in full.
    fn text(&self, node: NodeId) -> Option<Text<'_>>;
    /// Says which strings [`Self::text`] has nothing for, if there are any.
    fn uncompared_text(&self) -> Option<&str> {
        None
    }

    /// The class loaders or load contexts that can be unloaded.
    fn loaders(&self) -> Vec<Loader> {
        Vec::new()
    }

    /// Where the target's debug data puts a type, if it has any.
    fn locate(&self, _type_name: &str) -> Option<Location> {
        None
    }
    /// The same for one of several types that share a name, as all of JavaScript's functions do.
    fn locate_type(&self, type_id: TypeId) -> Option<Location> {
        self.locate(&self.types()[type_id as usize].name)
    }
    /// Where a variable is declared. `holder` has the role [`Role::Globals`].
    fn locate_variable(&self, _holder: TypeId, variable: &Field) -> Option<Location> {
        self.locate(variable.declared_in.as_ref()?)
    }
    /// Whether the application declares such a variable, and not a library.
    fn is_own_variable(&self, _holder: TypeId, variable: &Field) -> bool {
        variable.declared_in.as_ref().is_some_and(|owner| !self.is_dependency(owner))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Type {
    /// Written `Namespace.Outer<Argument>+Inner[]`. Two types can share a name.
    pub name: String,
    pub role: Role,
    /// What a path calls its objects, where that says more than the name: `function onTick`, `async Outbox.Run`.
    pub label: Option<String>,
    pub nature: Nature,
}

impl Type {
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        let name: String = name.into();
        let is_part = role == Role::Collection && {
            let name = Name::parse(&name);
            COLLECTION_PARTS.iter().any(|part| name.simple().ends_with(part))
        };
        Self { name, role, label: None, nature: if is_part { Nature::CollectionPart } else { Nature::Ordinary } }
    }

    /// Whether it is such as a hash table's array of entries.
    pub(crate) fn is_array_of_parts(&self) -> bool {
        self.name
            .strip_suffix("[]")
            .is_some_and(|element| COLLECTION_PARTS.iter().chain(&["Slot"]).any(|part| element.ends_with(part)))
    }

    pub fn namespace(&self) -> String {
        Name::parse(&self.name).namespace().unwrap_or("(none)").to_owned()
    }

    pub fn display_name(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }
}

/// How a type's objects take part in a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Plain,
    Array,
    /// A collection, or a part of one such as a tree's node.
    Collection,
    /// A callback, or an event's list of them.
    Delegate,
    /// A scheduled timer.
    Timer,
    /// Of a type that says nothing about it, such as a closure or a JavaScript object literal.
    Untyped,
    /// Its fields are a program's global variables. Each is implicit, is named as a root would be, and
    /// has a declaring type.
    Globals,
}

impl Role {
    pub fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Collection)
    }

    /// Inside a collection, the field that is taken says nothing about the leak.
    pub(crate) fn hides_way_to(self, target: Self) -> bool {
        self == Self::Collection && matches!(target, Self::Collection | Self::Timer)
    }
}

/// What a type's objects are, where a question treats them in a way of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Nature {
    Ordinary,
    /// The closures of one JavaScript function.
    Function,
    /// It has a field for each of an emitter's events.
    EventTable,
    /// A number or a boolean in an object of its own.
    Boxed,
    /// A link, a bucket or the like, which only a collection has.
    CollectionPart,
    /// Storage whose references the format gives to its owner as well.
    Backing,
    /// A node that is out of its document. It keeps its whole tree, as it should: the leak is whatever keeps it.
    Detached,
}

/// Who is responsible for a type, from the one that says most about a leak to the one that says least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Maker {
    Application,
    /// The application's doing, but not declared by it: a closure's class, or a detached element.
    Generated,
    /// A library's, which the application may well pile up.
    Platform,
    /// The runtime's own bookkeeping, such as compiled code.
    Runtime,
}

impl Maker {
    pub fn is_own(self) -> bool {
        self <= Self::Generated
    }
}

/// The other names that each type's objects answer to: base types, interfaces, and in V8 a function's own name.
#[derive(Debug, Clone, Default)]
pub struct Hierarchy {
    pub names: Vec<String>,
    /// For each type, indexes into `names`. Empty if the format has no supertypes.
    pub supertypes: Vec<Vec<u32>>,
    /// The types of which the format does not say what derives from them, such as Java's interfaces.
    pub opaque: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DefinedType {
    /// Generic parameters are left empty: `Dictionary<,>`.
    pub name: String,
    /// An interface or abstract class, or what the dump cannot tell from one.
    pub is_abstract: bool,
}

/// Code that is unloaded as a whole, once nothing refers to any of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loader {
    pub node: NodeId,
    /// The objects that stand for its classes, where the runtime has any.
    pub classes: Vec<NodeId>,
    /// The program has closed it, stopped it or asked it to unload.
    pub is_closed: bool,
    /// Another loader has defined classes of the same names.
    pub is_copy: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Root {
    pub node: NodeId,
    pub origin: OriginId,
}

/// A root as a path shows it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The first hop, such as `static Shop.Bus.Changed`.
    pub label: String,
    /// The record's `holder` and `member` for an instance that the root holds directly.
    pub holder: String,
    pub member: String,
}

impl Origin {
    /// A root that is no field of any type.
    pub fn unnamed(label: impl Into<String>) -> Self {
        let label = label.into();
        Self { holder: label.clone(), label, member: String::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Field {
    pub access: Access,
    /// Empty for a plain element of an array.
    pub name: String,
    /// The type that declares the field, which may be a base of its holder.
    pub declared_in: Option<String>,
    /// The variable that the holder stores a value for, such as `thread-local Shop.CURRENT`.
    pub stands_for: Option<String>,
}

impl Field {
    pub fn new(access: Access, name: impl Into<String>) -> Self {
        Self { access, name: name.into(), declared_in: None, stands_for: None }
    }

    /// As a hop of a path.
    pub(crate) fn label(&self) -> String {
        let name = &self.name;
        match self.access {
            Access::Member => format!(".{name}"),
            Access::Element if name.is_empty() => "[]".to_owned(),
            Access::Element => format!("[].{name}"),
            Access::Implicit | Access::Soft => format!("({name})"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    /// `.name`
    Member,
    /// `[]`, or `[].name` in an array of structs.
    Element,
    /// `(name)`: the runtime keeps the target alive without a field.
    Implicit,
    /// `(name)`: one of [`Graph::soft_references`].
    Soft,
}

/// A share of one object's references. A huge array comes in many, so that threads can divide it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece {
    pub node: NodeId,
    pub index: u32,
}

impl Piece {
    pub fn first_of(node: NodeId) -> Self {
        Self { node, index: 0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub from: NodeId,
    pub slot: Slot,
    pub to: NodeId,
}

/// What [`Graph::scan`] found.
#[derive(Debug, Default)]
pub struct Scan {
    pub edges: Vec<Edge>,
    /// The other pieces of each object whose first piece was scanned.
    pub rest: Vec<Piece>,
    /// For the reader's own use, so that a scan need not allocate.
    pub scratch: [Vec<[u64; 2]>; 2],
}
