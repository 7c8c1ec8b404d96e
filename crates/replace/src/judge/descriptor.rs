//! A self-relative Windows security descriptor, as laid out in MS-DTYP 2.4.6.

const DACL_PRESENT: usize = 0x0004;
const DACL_AUTO_INHERITED: usize = 0x0400;
const DACL_PROTECTED: usize = 0x1000;

pub(super) struct Descriptor<'a> {
    pub(super) owner: &'a [u8],
    is_auto_inherited: bool,
    is_protected: bool,
    dacl: Dacl<'a>,
}

#[derive(PartialEq)]
enum Dacl<'a> {
    Absent,
    Null,
    /// The entries are whole and in order, whatever their type. The slack after them is left out.
    Listed {
        revision: u8,
        entries: &'a [u8],
    },
}

/// Little-endian.
fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(bytes.get(at..)?.get(..width)?.iter().rev().fold(0, |number, &byte| number * 256 + usize::from(byte)))
}

impl<'a> Descriptor<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let control = number(bytes, 2, 2)?;
        let has = |bit| control & bit != 0;
        let sid = bytes.get(number(bytes, 4, 4).filter(|&offset| offset != 0)?..)?;
        let dacl = match number(bytes, 16, 4)? {
            _ if !has(DACL_PRESENT) => Dacl::Absent,
            0 => Dacl::Null,
            offset => Dacl::listed(bytes.get(offset..)?)?,
        };
        let owner = sid.get(..8 + 4 * number(sid, 1, 1)?)?;
        Some(Self { owner, is_auto_inherited: has(DACL_AUTO_INHERITED), is_protected: has(DACL_PROTECTED), dacl })
    }

    pub(super) fn obstacle(&self, default_owner: &[u8]) -> Option<&'static str> {
        match self.dacl {
            Dacl::Absent | Dacl::Null => Some("has no DACL, or a NULL one"),
            _ if !self.is_protected => Some(
                "has a DACL that inherits from its folder, which ReplaceFileW may rewrite (disable its inheritance)",
            ),
            _ if self.owner != default_owner => Some("has another owner than a new file would get"),
            Dacl::Listed { .. } => None,
        }
    }

    /// `ReplaceFileW` may turn the auto-inherited bit on, which changes nobody's access.
    pub(super) fn dacl_survives_in(&self, after: &Self) -> bool {
        self.dacl == after.dacl
            && self.is_protected == after.is_protected
            && self.is_auto_inherited <= after.is_auto_inherited
    }
}

impl<'a> Dacl<'a> {
    fn listed(acl: &'a [u8]) -> Option<Self> {
        const ENTRY_HEADER: usize = 4;
        let body = acl.get(8..number(acl, 2, 2)?)?;
        let after_entry = |at, _| Some(at + number(body, at + 2, 2).filter(|&size| size >= ENTRY_HEADER)?);
        let end = (0..number(acl, 4, 2)?).try_fold(0, after_entry)?;
        Some(Self::Listed { revision: acl[0], entries: body.get(..end)? })
    }
}
