//! Types, their fields, and the names of both.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::metadata::Metadata;
use super::{Answer, Host, unreadable};
use crate::dotnet::protocol::{FieldFacts, TypeFacts};
use crate::dotnet::type_names;
use crate::memory::Memory;

pub(super) const MAX_DEPTH: usize = 1024;
/// Where an array's method table has the type of its elements.
const ELEMENT_TYPE_OFFSET: u64 = 48;
const CATEGORY_MASK: u32 = 0xc_0000;
const CATEGORY_STRUCT: u32 = 0x4_0000;
/// A boxed struct has a header and a method table besides its fields.
const BOX_BYTES: u32 = 16;

/// A `FieldDesc`. It is read directly, because the library parses a signature for each one.
pub(super) struct Field {
    pub(super) address: u64,
    token_and_flags: u32,
    offset_and_type: u32,
}

impl Field {
    const BYTES: u64 = 16;
    const PER_THREAD: u32 = 1 << 25;
    /// Constant data in the module's image, not on the heap.
    const IN_IMAGE: u32 = 1 << 26;
    const STRUCT: u32 = 0x11;
    const CLASS: u32 = 0x12;
    /// The offsets from here up are markers, such as that for a field added by hot reload.
    const FIRST_MARKER: u32 = (1 << 27) - 8;

    pub(super) fn offset(&self) -> u32 {
        self.offset_and_type & ((1 << 27) - 1)
    }

    pub(super) fn is_per_thread(&self) -> bool {
        self.token_and_flags & Self::PER_THREAD != 0
    }

    /// Its `CorElementType`.
    pub(super) fn kind(&self) -> u8 {
        (self.offset_and_type >> 27) as u8
    }

    pub(super) fn is_struct(&self) -> bool {
        self.offset_and_type >> 27 == Self::STRUCT
    }

    pub(super) fn can_hold_references(&self) -> bool {
        (self.is_struct() || self.offset_and_type >> 27 == Self::CLASS)
            && self.token_and_flags & Self::IN_IMAGE == 0
            && self.offset() < Self::FIRST_MARKER
    }
}

impl Host {
    /// Fails if any of them is not a type: the walk has then taken something else for an object.
    pub(super) fn type_facts(&self, method_tables: &[u64]) -> Answer<Vec<TypeFacts>> {
        let mut is_delegate_base = FxHashMap::default();
        let facts = |&method_table: &u64| {
            let parent = self.sos.method_table(method_table)?.parent;
            let names_delegates = || self.sos.type_name(parent).is_ok_and(|name| name == "System.MulticastDelegate");
            let handle = if self.loader_allocators.is_empty() {
                None
            } else {
                self.sos.loader_allocator_handle(method_table)?
            };
            Ok(TypeFacts {
                name: self.type_name(method_table)?,
                is_delegate: *is_delegate_base.entry(parent).or_insert_with(names_delegates),
                loader_allocator: handle.and_then(|handle| self.loader_allocators.get(&handle).copied()),
            })
        };
        method_tables.iter().map(facts).collect()
    }

    pub(super) fn type_name(&self, method_table: u64) -> Answer<String> {
        let raw = self.sos.type_name(method_table)?;
        // The library says this of every type whose module has no file, such as an emitted proxy.
        let emitted = (raw == "<Unloaded Type>").then(|| self.emitted_name(method_table)).flatten();
        Ok(type_names::of_type(&emitted.unwrap_or(raw)))
    }

    fn emitted_name(&self, mut method_table: u64) -> Option<String> {
        for dimensions in 0..MAX_DEPTH {
            let data = self.sos.method_table(method_table).ok()?;
            if data.component_size == 0 {
                let (name, _) = Metadata::of(&self.sos, data.module).ok()?.definition(data.token).ok()?;
                return Some(name + &"[]".repeat(dimensions));
            }
            method_table = self.target.follow(method_table, ELEMENT_TYPE_OFFSET)?;
        }
        None
    }

    pub(super) fn defined_types(&self) -> Answer<Vec<(String, bool)>> {
        let mut types = Vec::new();
        for module in self.sos.modules()? {
            // What cannot be listed is refused as unknown, which is safe.
            let Ok(metadata) = Metadata::of(&self.sos, module) else { continue };
            for token in metadata.type_tokens()? {
                let (name, is_abstract) = metadata.definition(token)?;
                types.push((type_names::of_type(&name), is_abstract));
            }
        }
        Ok(types)
    }

    pub(super) fn methods(&mut self, image: &Range<u64>, type_name: &str) -> Answer<([u8; 16], Vec<u32>)> {
        let is_wanted = |&module: &u64| self.sos.module(module).is_ok_and(|data| image.contains(&data.image));
        let Some(module) = self.sos.modules()?.into_iter().find(is_wanted) else { return Ok(Default::default()) };
        let metadata = Metadata::of(&self.sos, module)?;
        if let Entry::Vacant(unsearched) = self.type_tokens.entry(module) {
            let named = |token| {
                Ok((type_names::without_arguments(&type_names::of_type(&metadata.definition(token)?.0)), token))
            };
            unsearched.insert(metadata.type_tokens()?.into_iter().map(named).collect::<Answer<_>>()?);
        }
        let token = self.type_tokens[&module].get(&type_names::without_arguments(type_name));
        Ok((metadata.identity()?.1, token.map_or(Ok(Vec::new()), |&token| metadata.method_tokens(token))?))
    }

    pub(super) fn static_name(&self, method_table: u64, field: u64) -> Answer<(String, String)> {
        Ok((self.type_name(method_table)?, self.field_name(field)?))
    }

    pub(super) fn field_name(&self, field: u64) -> Answer<String> {
        let data = self.sos.field(field)?;
        Ok(type_names::of_field(&Metadata::of(&self.sos, data.module)?.field_name(data.token)?).to_owned())
    }

    /// Names the reference that is `offset` bytes into an object, or into an array's first element.
    pub(super) fn field_at(&self, method_table: u64, offset: u32) -> Answer<FieldFacts> {
        let data = self.sos.method_table(method_table)?;
        if data.component_size == 0 {
            let (owner, name) = self.field_path(method_table, offset.saturating_sub(8), 0)?.unzip();
            let declared_in = owner.map(|owner| self.type_name(owner)).transpose()?;
            return Ok(FieldFacts { name: name.unwrap_or_else(|| format!("<offset {offset}>")), declared_in });
        }
        let path = match self.struct_element(method_table) {
            Some(element) => self.field_path(element, (offset + 8).saturating_sub(data.base_size), 0)?,
            None => None,
        };
        Ok(FieldFacts { name: path.map(|(_, name)| name).unwrap_or_default(), declared_in: None })
    }

    /// The type of an array's elements, if it is a struct or a primitive.
    pub(super) fn struct_element(&self, array: u64) -> Option<u64> {
        let is_struct = |&element: &u64| {
            self.target.read::<u32>(element).is_some_and(|flags| flags & CATEGORY_MASK == CATEGORY_STRUCT)
        };
        self.target.follow(array, ELEMENT_TYPE_OFFSET).filter(|element| element.is_multiple_of(8)).filter(is_struct)
    }

    /// The type that declares the field at `offset`, and the field's name with those of the fields inside it.
    fn field_path(&self, mut owner: u64, offset: u32, depth: usize) -> Answer<Option<(u64, String)>> {
        for _ in depth..MAX_DEPTH {
            let covers = |field: &Field| field.can_hold_references() && field.offset() <= offset;
            let fields = self.own_instance_fields(owner)?.into_iter().filter(covers);
            // The compiler's order decides among fields that overlap.
            if let Some(field) = fields.rev().max_by_key(|field| (field.offset(), !field.is_struct())) {
                let mut name = self.field_name(field.address)?;
                let inner = self.sos.field(field.address)?.method_table;
                if field.is_struct() && inner != 0 {
                    // An inline array repeats its one field.
                    let size = self.sos.method_table(inner)?.base_size.saturating_sub(BOX_BYTES).max(8);
                    if let Some((_, inside)) = self.field_path(inner, (offset - field.offset()) % size, depth + 1)? {
                        name = format!("{name}.{inside}");
                    }
                }
                return Ok(Some((owner, name)));
            }
            match self.sos.method_table(owner)?.parent {
                0 => break,
                parent => owner = parent,
            }
        }
        Ok(None)
    }

    pub(super) fn own_instance_fields(&self, method_table: u64) -> Answer<Vec<Field>> {
        let counts = self.sos.field_counts(method_table)?;
        self.read_fields(counts.first_field, self.own_instance_count(method_table, counts.instance)?)
    }

    pub(super) fn static_fields(&self, method_table: u64) -> Answer<Vec<Field>> {
        let counts = self.sos.field_counts(method_table)?;
        if counts.statics == 0 {
            return Ok(Vec::new());
        }
        let skipped = u64::from(self.own_instance_count(method_table, counts.instance)?) * Field::BYTES;
        self.read_fields(counts.first_field.wrapping_add(skipped), counts.statics)
    }

    /// A type's count of instance fields includes inherited ones, but its list does not.
    fn own_instance_count(&self, method_table: u64, total: u16) -> Answer<u16> {
        Ok(match self.sos.method_table(method_table)?.parent {
            0 => total,
            parent => total.saturating_sub(self.sos.field_counts(parent)?.instance),
        })
    }

    fn read_fields(&self, first: u64, count: u16) -> Answer<Vec<Field>> {
        let words = self.target.read_vec::<[u32; 4]>(first, count.into()).ok_or_else(|| unreadable("fields", first))?;
        let field = |([_, _, token_and_flags, offset_and_type], index): ([u32; 4], u64)| Field {
            address: first + index * Field::BYTES,
            token_and_flags,
            offset_and_type,
        };
        Ok(words.into_iter().zip(0..).map(field).collect())
    }
}
