//! What a runtime's reader provides.

use firsthand_record::Failure;
use firsthand_record::heap::{RootKind, Source};

use crate::Text;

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
/// where each object is.
pub trait Graph: Sync {
    fn source(&self) -> &Source;
    fn node_count(&self) -> usize;
    fn types(&self) -> &[Type];
    /// Whether any node has the type.
    fn has_instances(&self, _: TypeId) -> bool {
        true
    }
    fn type_of(&self, node: NodeId) -> TypeId;
    /// The bytes of the object alone.
    fn size_of(&self, node: NodeId) -> u64;

    /// The contents, if the object is a string and they are known in full.
    fn text(&self, node: NodeId) -> Option<Text<'_>>;
    /// Says which strings [`Self::text`] has nothing for, if there are any.
    fn uncompared_text(&self) -> Option<&str> {
        None
    }

    /// Where two roots hold one object, the earlier names it.
    fn roots(&self) -> &[Root];
    fn root_kind(&self, origin: OriginId) -> RootKind;

    /// Appends the references of `pieces` to `found`. Of two between the same objects, the earlier
    /// names the hop. It takes a batch so that the reader can overlap its cache misses.
    fn scan(&self, pieces: &[Piece], found: &mut Scan) -> Result<(), Failure>;

    fn origin(&self, origin: OriginId) -> Result<Origin, Failure>;
    fn field(&self, holder: TypeId, slot: Slot) -> Result<Field, Failure>;
    /// Whether a type is part of the platform, and so not the application's to change.
    fn is_library(&self, type_name: &str) -> bool;
    fn maker(&self, type_id: TypeId) -> Maker {
        if self.is_library(&self.types()[type_id as usize].name) { Maker::Platform } else { Maker::Application }
    }
    /// Where the target's debug data puts a type, if it has any.
    fn locate(&self, _type_name: &str) -> Option<Location> {
        None
    }
    /// Every type that the target's code defines, with or without instances.
    fn defined_types(&self) -> Result<Vec<DefinedType>, Failure>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Type {
    /// Written `Namespace.Outer<Argument>+Inner[]`. Two types can share a name.
    pub name: String,
    pub role: Role,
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    /// From 1, or 0 where only the file is known.
    pub line: u32,
}

/// All that the searches need to know about a runtime's library.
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DefinedType {
    /// Generic parameters are left empty: `Dictionary<,>`.
    pub name: String,
    /// An interface or abstract class, or what the dump cannot tell from one.
    pub is_abstract: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Field {
    pub access: Access,
    /// Empty for a plain element of an array.
    pub name: String,
    /// The type that declares the field, which may be a base of its holder.
    pub declared_in: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    /// `.name`
    Member,
    /// `[]`, or `[].name` in an array of structs.
    Element,
    /// `(name)`: the runtime keeps the target alive without a field.
    Implicit,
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
