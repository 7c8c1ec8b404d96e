//! What a type derives from, which fields its objects have, and where it was loaded.

use rustc_hash::FxHashMap;

use super::metadata::Metadata;
use super::types::MAX_DEPTH;
use super::{Answer, Host, unreadable};
use crate::dotnet::protocol::Supertypes;
use crate::memory::Memory;

/// Where a method table has its count of interfaces, its parent, and its list of interfaces.
const INTERFACE_COUNT_OFFSET: u64 = 14;
const PARENT_OFFSET: u64 = 16;
const INTERFACES_OFFSET: u64 = 56;
const MAX_STRUCT_DEPTH: usize = 8;
const MAX_FIELDS: usize = 1 << 16;

type Fields = Vec<(String, u32, u8)>;

impl Host {
    /// It reads the method tables directly, since the library has no call that lists interfaces.
    pub(super) fn supertypes(&self, method_tables: &[u64]) -> Answer<Supertypes> {
        let (mut found, mut numbers) = (Supertypes::default(), FxHashMap::default());
        for &method_table in method_tables {
            let parent = |&child: &u64| self.target.follow(child, PARENT_OFFSET).filter(|&parent| parent != 0);
            let ancestors = std::iter::successors(parent(&method_table), parent).take(MAX_DEPTH);
            let interfaces =
                self.interfaces(method_table).ok_or_else(|| unreadable("a type's interfaces", method_table))?;
            let mut own = Vec::new();
            for supertype in ancestors.chain(interfaces) {
                if !numbers.contains_key(&supertype) {
                    found.names.push(self.type_name(supertype)?);
                }
                own.push(*numbers.entry(supertype).or_insert(found.names.len() as u32 - 1));
            }
            found.by_type.push(own);
        }
        Ok(found)
    }

    /// The list has those of the type's ancestors too.
    fn interfaces(&self, method_table: u64) -> Option<Vec<u64>> {
        match self.target.read::<u16>(method_table.checked_add(INTERFACE_COUNT_OFFSET)?)? {
            0 => Some(Vec::new()),
            count => self.target.read_vec(self.target.follow(method_table, INTERFACES_OFFSET)?, count.into()),
        }
    }

    /// An array of references has none. Offsets count from the first field.
    pub(super) fn layout(&self, method_table: u64) -> Answer<Fields> {
        let is_array = self.sos.method_table(method_table)?.component_size > 0;
        let mut fields = Vec::new();
        if let Some(owner) = if is_array { self.struct_element(method_table) } else { Some(method_table) } {
            self.add_fields(owner, ("", 0), 0, &mut fields)?;
        }
        Ok(fields)
    }

    /// `within` is the name and offset of the struct that has them.
    fn add_fields(&self, owner: u64, within: (&str, u32), depth: usize, fields: &mut Fields) -> Answer<()> {
        let parent = |&child: &u64| Some(self.sos.method_table(child).ok()?.parent).filter(|&parent| parent != 0);
        for declarer in std::iter::successors(Some(owner), parent).take(MAX_DEPTH) {
            for field in self.own_instance_fields(declarer)?.into_iter().take(MAX_FIELDS.saturating_sub(fields.len())) {
                let (name, offset) =
                    (within.0.to_owned() + &self.field_name(field.address)?, within.1.saturating_add(field.offset()));
                if !field.is_struct() {
                    fields.push((name, offset, field.kind()));
                } else if let inner @ 1.. = self.sos.field(field.address)?.method_table
                    && depth < MAX_STRUCT_DEPTH
                {
                    self.add_fields(inner, (&(name + "."), offset), depth + 1, fields)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn homes(&self, method_tables: &[u64]) -> Answer<Vec<(String, u64)>> {
        let mut by_module = FxHashMap::default();
        let home = |&method_table: &u64| {
            let module = self.sos.method_table(method_table)?.module;
            let look_up = || {
                let name = Metadata::of(&self.sos, module).and_then(|metadata| metadata.identity());
                (
                    name.map_or_else(|_| "(unknown)".to_owned(), |(name, _)| name),
                    self.sos.load_context(method_table).unwrap_or(0),
                )
            };
            Ok(by_module.entry(module).or_insert_with(look_up).clone())
        };
        method_tables.iter().map(home).collect()
    }
}
