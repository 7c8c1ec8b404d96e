//! What a reader knows of a heap beyond its references: values, threads, and where types come from.

use firsthand_record::Failure;
use firsthand_record::heap::{Grouping, Location};

use crate::{NodeId, TypeId};

/// Each method's body describes a format that lacks that information.
pub trait Contents {
    /// The fields of a type's objects or, for an array, of each element. A plain element is one field with no name.
    fn layout(&self, _: TypeId) -> Result<Vec<FieldLayout>, Failure> {
        Ok(Vec::new())
    }
    /// `field` is from the layout of the object's type. `index` is below the length of an array, and otherwise 0.
    fn read(&self, _: NodeId, _index: u64, _field: &FieldLayout) -> Value {
        Value::Null
    }
    fn array_length(&self, _: NodeId) -> Option<u64> {
        None
    }
    /// The elements of an array that has no references.
    fn array_bytes(&self, _: NodeId) -> Option<&[u8]> {
        None
    }

    /// The fields of an object whose type has no fixed layout.
    fn properties(&self, _: NodeId) -> Option<Vec<(String, Value)>> {
        None
    }
    /// The entries of a collection whose type has no fixed layout, with a sample of at most that size.
    fn entries(&self, _: NodeId, _sample: usize) -> Option<Entries> {
        None
    }
    /// The beginning of a string for which [`Graph::text`](crate::Graph::text) has nothing.
    fn partial_text(&self, _: NodeId) -> Option<String> {
        None
    }
    /// Says which values the format leaves out, if it leaves out any.
    fn missing_values(&self) -> Option<&str> {
        None
    }

    fn threads(&self) -> Result<Option<Vec<Thread>>, Failure> {
        Ok(None)
    }
    /// For each type, the name of its namespace, module or loader. None where the runtime has no such thing.
    fn groups(&self, _: Grouping) -> Result<Option<Vec<String>>, Failure> {
        Ok(None)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldLayout {
    /// Dotted where it is inside a struct.
    pub name: String,
    /// Only the reader knows what these two numbers mean.
    pub offset: u32,
    pub kind: u8,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Object(NodeId),
    Boolean(bool),
    Character(u16),
    Integer(i128),
    Float(f64),
    /// A key that is no object of the heap, such as the name of a JavaScript property.
    Text(String),
}

impl Value {
    pub fn object(&self) -> Option<NodeId> {
        if let Self::Object(node) = self { Some(*node) } else { None }
    }

    pub fn integer(&self) -> Option<i128> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entries {
    pub length: u64,
    /// How many entries there is room for, and the bytes of that room, if the collection keeps them in an array.
    pub capacity: Option<(u64, u64)>,
    pub sample: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// Its place in an array or list.
    pub index: Option<u64>,
    pub key: Option<Value>,
    /// One value with no name, or the fields of a struct.
    pub values: Vec<(String, Value)>,
}

impl Entry {
    pub fn new(index: Option<u64>, key: Option<Value>, value: Value) -> Self {
        Self { index, key, values: vec![(String::new(), value)] }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Thread {
    pub name: String,
    pub is_virtual: bool,
    /// The object that stands for it, and then those that store its variables.
    pub objects: Vec<NodeId>,
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// Its thread-locals that are roots, and the locals that are in no known frame.
    pub other_roots: Vec<NodeId>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    pub method: String,
    pub location: Option<Location>,
    pub locals: Vec<NodeId>,
}
