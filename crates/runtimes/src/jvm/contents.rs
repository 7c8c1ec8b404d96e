//! The values of fields and elements.

use firsthand_heap::{Contents, FieldLayout, Graph, NodeId, Thread, TypeId, Value};
use firsthand_record::Failure;
use firsthand_record::heap::Grouping;

use super::Heap;
use super::classes::Form;
use super::file::{Id, REFERENCE};

/// HPROF's number for `boolean`, which the other primitive types follow.
const FIRST_PRIMITIVE: u8 = 4;

impl Heap<'_> {
    /// The name, offset and type of each of an instance's fields.
    fn members(&self, class: TypeId) -> impl Iterator<Item = (Id, u32, u8)> {
        let classes =
            self.classes.lineage(class).filter(move |_| self.classes.layouts[class as usize].form == Form::Instance);
        classes.flat_map(|class| &self.classes.dumps[class as usize].fields).scan(0, |offset, &(name, kind)| {
            let next = *offset + self.cursor(0).size_of(kind)? as u32;
            Some((name, std::mem::replace(offset, next), kind))
        })
    }

    pub(super) fn value_of(&self, node: NodeId, field: &str) -> Option<Value> {
        let is_named = |(name, ..): &(Id, u32, u8)| self.hprof.names.get(name) == Some(&field.as_bytes());
        let (_, offset, kind) = self.members(self.type_of(node)).find(is_named)?;
        self.value_at(self.fields(node, offset)?.at, kind)
    }

    pub(super) fn object_in(&self, node: NodeId, field: &str) -> Option<NodeId> {
        self.value_of(node, field)?.object()
    }

    pub(super) fn text_in(&self, node: NodeId, field: &str) -> Option<String> {
        Some(self.text(self.object_in(node, field)?)?.decoded().into_owned())
    }

    fn value_at(&self, position: usize, kind: u8) -> Option<Value> {
        let mut cursor = self.cursor(position);
        if kind == REFERENCE {
            return Some(self.find(cursor.id()?).map_or(Value::Null, Value::Object));
        }
        let bytes = cursor.take(cursor.size_of(kind)?)?;
        let bits = bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * bytes.len();
        Some(match kind - FIRST_PRIMITIVE {
            0 => Value::Boolean(bits != 0),
            1 => Value::Character(bits as u16),
            2 => Value::Float(f32::from_bits(bits as u32).into()),
            3 => Value::Float(f64::from_bits(bits)),
            _ => Value::Integer(((bits << unused).cast_signed() >> unused).into()),
        })
    }

    /// Where an array's elements begin in the file.
    fn elements(&self, node: NodeId) -> Option<usize> {
        let (position, type_id) = self.objects.place(node)?;
        match self.classes.layouts[type_id as usize].form {
            Form::ReferenceArray => Some(position + 4 + self.hprof.id_size),
            Form::PrimitiveArray => Some(position + 5),
            Form::Instance | Form::Mirror => None,
        }
    }
}

impl Contents for Heap<'_> {
    fn layout(&self, type_id: TypeId) -> Result<Vec<FieldLayout>, Failure> {
        let element = |kind| vec![FieldLayout { name: String::new(), offset: 0, kind }];
        let field =
            |(name, offset, kind)| FieldLayout { name: self.hprof.name(name).unwrap_or_default(), offset, kind };
        Ok(match self.classes.layouts[type_id as usize].form {
            Form::ReferenceArray => element(REFERENCE),
            Form::PrimitiveArray => {
                element(FIRST_PRIMITIVE + (type_id - self.classes.primitive_array(FIRST_PRIMITIVE)) as u8)
            }
            Form::Instance | Form::Mirror => self.members(type_id).map(field).collect(),
        })
    }

    fn read(&self, node: NodeId, index: u64, field: &FieldLayout) -> Value {
        let element = |start: usize| Some(start + index as usize * self.cursor(0).size_of(field.kind)?);
        let position = self.elements(node).map_or_else(|| Some(self.fields(node, field.offset)?.at), element);
        position.and_then(|position| self.value_at(position, field.kind)).unwrap_or(Value::Null)
    }

    fn array_length(&self, node: NodeId) -> Option<u64> {
        self.elements(node)?;
        self.cursor(self.objects.place(node)?.0).u32().map(u64::from)
    }

    fn array_bytes(&self, node: NodeId) -> Option<&[u8]> {
        let layout = Some(&self.classes.layouts[self.type_of(node) as usize])
            .filter(|layout| layout.form == Form::PrimitiveArray)?;
        self.cursor(self.elements(node)?).take((self.array_length(node)? * layout.size) as usize)
    }

    /// A class's are its static fields, of which the reader keeps only the references.
    fn properties(&self, node: NodeId) -> Option<Vec<(String, Value)>> {
        let class = self.classes.dumps.get((node as usize).checked_sub(self.objects.len())?)?;
        let field = |&(name, value): &(Id, Id)| {
            Some((format!("static {}", self.hprof.name(name)?), Value::Object(self.find(value)?)))
        };
        let loader = self.find(class.loader).map(|loader| ("(class loader)".to_owned(), Value::Object(loader)));
        Some(class.statics.iter().filter_map(field).chain(loader).collect())
    }

    fn threads(&self) -> Result<Option<Vec<Thread>>, Failure> {
        Ok(Some(self.list_threads()))
    }

    fn groups(&self, grouping: Grouping) -> Result<Option<Vec<String>>, Failure> {
        let group = |type_id: TypeId| match grouping {
            Grouping::Namespace => self.types()[type_id as usize].namespace(),
            Grouping::Module => self.module_name(type_id),
            Grouping::Loader => self.loader_name(type_id),
        };
        Ok(Some((0..self.types().len() as TypeId).map(group).collect()))
    }
}
