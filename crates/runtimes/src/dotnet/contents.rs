//! The values of fields and elements, and the threads and load contexts that are found through them.

use firsthand_heap::{BitSet, Contents, FieldLayout, Frame, Graph, Loader, NodeId, Thread, TypeId, Value};
use firsthand_record::Failure;
use firsthand_record::heap::Grouping;
use rustc_hash::FxHashMap;

use super::Heap;
use super::protocol::{Request, ThreadFacts};

/// The `CorElementType` of a reference.
const CLASS: u8 = 0x12;
/// An object's fields come after its method table.
const FIRST_FIELD: u32 = 8;
/// The names of the one field of a primitive or an enum.
const WHOLE_VALUES: [&str; 3] = ["m_value", "_value", "value__"];

impl Heap<'_> {
    fn bytes(&self, node: NodeId) -> &[u8] {
        // An object's size counts the header of the next one.
        bytemuck::cast_slice(
            &self.objects.words[self.objects.index.position(node)..][..self.objects.size_in_words(node) - 1],
        )
    }

    fn value_of(&self, node: NodeId, name: &str) -> Option<Value> {
        let layout = self.layout(self.type_of(node)).ok()?;
        Some(self.read(node, 0, layout.iter().find(|field| field.name == name)?))
    }

    pub(super) fn list_loaders(&self) -> Vec<Loader> {
        let loader = |&(allocator, context): &(u64, u64)| {
            let (node, context) = (self.objects.index.node_at(allocator)?, self.objects.index.node_at(context)?);
            let is_unloading = self.value_of(context, "_state")?.integer()? != 0;
            Some(Loader { node, classes: Vec::new(), is_closed: is_unloading, is_copy: false })
        };
        let mut loaders: Vec<_> = self.load_contexts.iter().filter_map(loader).collect();
        loaders.sort_by_key(|loader| loader.node);
        loaders.dedup();
        loaders
    }

    /// The `Thread` objects and their names, by managed id.
    fn thread_objects(&self) -> Result<FxHashMap<i128, (NodeId, String)>, Failure> {
        let is_thread: Vec<_> = self.types().iter().map(|ty| ty.name == "System.Threading.Thread").collect();
        let layout =
            is_thread.iter().position(|&is_it| is_it).map_or(Ok(Vec::new()), |index| self.layout(index as TypeId))?;
        let value = |node, name: &str| Some(self.read(node, 0, layout.iter().find(|field| field.name == name)?));
        let named = |node| {
            let name = value(node, "_name").and_then(|name| Some(self.text(name.object()?)?.decoded().into_owned()));
            Some((value(node, "_managedThreadId")?.integer()?, (node, name.unwrap_or_default())))
        };
        Ok(BitSet::of_types(self, &is_thread).iter().filter_map(named).collect())
    }
}

impl Contents for Heap<'_> {
    fn layout(&self, type_id: TypeId) -> Result<Vec<FieldLayout>, Failure> {
        let layout = &self.objects.layouts[type_id as usize];
        let first = if layout.size.component == 0 { FIRST_FIELD } else { layout.size.base - FIRST_FIELD };
        let fields: Vec<(String, u32, u8)> = self.client.ask(&Request::Layout { method_table: layout.method_table })?;
        let field =
            |(name, offset, kind): (String, u32, u8)| FieldLayout { name, offset: first.saturating_add(offset), kind };
        let mut fields: Vec<_> = fields.into_iter().map(field).collect();
        if let [only] = &mut fields[..]
            && layout.size.component > 0
            && only.kind != CLASS
            && WHOLE_VALUES.contains(&&*only.name)
        {
            only.name.clear();
        }
        // The collector's own list of references is exact, also where the library cannot tell a field's type.
        let slots: Vec<_> = layout.runs.iter().flat_map(|run| run.start..run.start + run.count).collect();
        fields.retain(|field| (field.kind == CLASS) == slots.binary_search(&(field.offset / 8)).is_ok());
        for slot in slots {
            if !fields.iter().any(|field| field.offset == slot * 8) {
                fields.push(FieldLayout { name: self.field(type_id, slot)?.name, offset: slot * 8, kind: CLASS });
            }
        }
        Ok(fields)
    }

    fn read(&self, node: NodeId, index: u64, field: &FieldLayout) -> Value {
        let stride = self.objects.layouts[self.type_of(node) as usize].size.component;
        let bytes =
            self.bytes(node).get(field.offset as usize + index as usize * stride as usize..).unwrap_or_default();
        let bits = |length: usize| bytes.iter().take(length).rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let signed = |length: usize| {
            Value::Integer(((bits(length) << (64 - 8 * length)).cast_signed() >> (64 - 8 * length)).into())
        };
        match field.kind {
            CLASS => self.objects.index.node_at(bits(8)).map_or(Value::Null, Value::Object),
            0x02 => Value::Boolean(bits(1) != 0),
            0x03 => Value::Character(bits(2) as u16),
            // The integers come in pairs, signed first, each pair twice as long as the last.
            kind @ (0x04 | 0x06 | 0x08 | 0x0a) => signed(1 << ((kind - 4) / 2)),
            kind @ (0x05 | 0x07 | 0x09) => Value::Integer(bits(1 << ((kind - 4) / 2)).into()),
            0x0c => Value::Float(f32::from_bits(bits(4) as u32).into()),
            0x0d => Value::Float(f64::from_bits(bits(8))),
            _ => Value::Integer(bits(8).into()),
        }
    }

    fn array_length(&self, node: NodeId) -> Option<u64> {
        let type_id = self.type_of(node);
        let is_array = self.objects.layouts[type_id as usize].size.component > 0 && Some(type_id) != self.string_type;
        is_array.then(|| (self.objects.words[self.objects.index.position(node) + 1].get() as u32).into())
    }

    fn array_bytes(&self, node: NodeId) -> Option<&[u8]> {
        let layout =
            Some(&self.objects.layouts[self.type_of(node) as usize]).filter(|layout| layout.runs.is_empty())?;
        let length = self.array_length(node)? as usize * layout.size.component as usize;
        self.bytes(node).get((layout.size.base - FIRST_FIELD) as usize..)?.get(..length)
    }

    fn threads(&self) -> Result<Option<Vec<Thread>>, Failure> {
        let (facts, objects): (Vec<ThreadFacts>, _) = (self.client.ask(&Request::Threads)?, self.thread_objects()?);
        let thread = |ThreadFacts { os_id, managed_id, methods, locals }| {
            let mut frames: Vec<_> =
                methods.into_iter().map(|method| Frame { method, location: None, locals: Vec::new() }).collect();
            let statics = &self.thread_statics[self.thread_statics.partition_point(|stored| stored.thread < os_id)..];
            let statics = statics.iter().take_while(|stored| stored.thread == os_id);
            let mut other_roots: Vec<_> = statics.clone().map(|stored| stored.value).collect();
            for (address, frame) in locals {
                let roots = frame
                    .and_then(|frame| frames.get_mut(frame as usize))
                    .map_or(&mut other_roots, |frame| &mut frame.locals);
                roots.extend(self.objects.containing(address));
            }
            let (object, name) = objects.get(&managed_id.into()).cloned().unzip();
            let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("thread {managed_id}"));
            let objects = object.into_iter().chain(statics.map(|stored| stored.storage)).collect();
            Thread { name, is_virtual: false, objects, frames, other_roots }
        };
        Ok(Some(facts.into_iter().map(thread).collect()))
    }

    fn groups(&self, grouping: Grouping) -> Result<Option<Vec<String>>, Failure> {
        if grouping == Grouping::Namespace {
            return Ok(Some(self.types().iter().map(|ty| ty.namespace()).collect()));
        }
        let homes: Vec<(String, u64)> = self.client.ask(&Request::Homes { method_tables: self.method_tables() })?;
        let context_name = |node| match &*self.types()[self.type_of(node) as usize].name {
            "System.Runtime.Loader.DefaultAssemblyLoadContext" => None,
            name => Some(format!("{name} {}", self.native_id(node))),
        };
        let group = |(module, context)| match grouping {
            Grouping::Module => module,
            _ => self.objects.index.node_at(context).and_then(context_name).unwrap_or_else(|| "(default)".to_owned()),
        };
        Ok(Some(homes.into_iter().map(group).collect()))
    }
}
