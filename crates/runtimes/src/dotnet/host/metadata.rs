//! Names from a module's ECMA-335 metadata, which the library reads from the target's memory.
//!
//! Slots follow `IMetaDataImport` in dotnet/runtime's `cor.h`, and each call passes what its slot is
//! declared to take.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use std::ffi::c_void;
use std::ptr;

use super::Answer;
use super::com::{Guid, HResult, Interface, call, check, text};
use super::sos::Sos;

const METADATA_IMPORT: Guid = Guid::new(0x7dac8207_d3ae_4c75_9b67_92801a497d44);
/// For the outputs that are not wanted.
const SKIP: *mut c_void = ptr::null_mut();
const MAX_NESTING: usize = 64;

const VISIBILITY: u32 = 0x7;
const FIRST_NESTED_VISIBILITY: u32 = 0x2;
const ABSTRACT: u32 = 0x80;
const SEALED: u32 = 0x100;

pub(super) struct Metadata(Interface);

impl Metadata {
    pub(super) fn of(sos: &Sos, module: u64) -> Answer<Self> {
        sos.module_object(module)?
            .query(METADATA_IMPORT)
            .map(Self)
            .map_err(|_| "could not read a module's metadata".to_owned())
    }

    pub(super) fn field_name(&self, token: u32) -> Answer<String> {
        text("name a field", |buffer, size, needed| unsafe {
            call!(self.0, 57, token, SKIP, buffer, size, needed, SKIP, SKIP, SKIP, SKIP, SKIP, SKIP)
        })
    }

    /// The module's file name, and the id of its build.
    pub(super) fn identity(&self) -> Answer<(String, [u8; 16])> {
        let mut build = [0_u32; 4];
        let out = &raw mut build;
        let name =
            text("name a module", |buffer, size, needed| unsafe { call!(self.0, 10, buffer, size, needed, out) })?;
        Ok((name, bytemuck::cast(build)))
    }

    pub(super) fn type_tokens(&self) -> Answer<Vec<u32>> {
        self.list("list a module's types", |cursor, batch, size, fetched| unsafe {
            call!(self.0, 6, cursor, batch, size, fetched)
        })
    }

    pub(super) fn method_tokens(&self, owner: u32) -> Answer<Vec<u32>> {
        self.list("list a type's methods", |cursor, batch, size, fetched| unsafe {
            call!(self.0, 18, cursor, owner, batch, size, fetched)
        })
    }

    fn list(
        &self,
        what: &str,
        next: impl Fn(*mut *mut c_void, *mut u32, u32, *mut u32) -> HResult,
    ) -> Answer<Vec<u32>> {
        let (mut tokens, mut cursor, mut batch) = (Vec::new(), SKIP, [0_u32; 256]);
        let result = loop {
            let mut fetched = 0_u32;
            let result = next(&raw mut cursor, batch.as_mut_ptr(), batch.len() as u32, &raw mut fetched);
            if result < 0 || fetched == 0 {
                break result;
            }
            tokens.extend(batch.iter().take(fetched as usize));
        };
        unsafe { call!(self.0, 3, cursor) };
        check(result, what).map(|()| tokens)
    }

    /// The name as `Namespace.Outer+Inner`, and whether the type is one that only others derive from.
    pub(super) fn definition(&self, token: u32) -> Answer<(String, bool)> {
        let (mut name, flags) = self.own_name(token)?;
        let (mut inner, mut inner_flags) = (token, flags);
        for _ in 0..MAX_NESTING {
            if inner_flags & VISIBILITY < FIRST_NESTED_VISIBILITY {
                break;
            }
            check(unsafe { call!(self.0, 62, inner, &raw mut inner) }, "name a type")?;
            let (outer, outer_flags) = self.own_name(inner)?;
            (name, inner_flags) = (format!("{outer}+{name}"), outer_flags);
        }
        // A static class is both abstract and sealed.
        Ok((name, flags & (ABSTRACT | SEALED) == ABSTRACT))
    }

    fn own_name(&self, token: u32) -> Answer<(String, u32)> {
        let mut flags = 0_u32;
        let out = &raw mut flags;
        let name = text("name a type", |buffer, size, needed| unsafe {
            call!(self.0, 12, token, buffer, size, needed, out, SKIP)
        })?;
        // Escaped as in the library's other names.
        Ok((name.chars().flat_map(|c| r"\[],*".contains(c).then_some('\\').into_iter().chain([c])).collect(), flags))
    }
}
