//! Who may write to a file, by its owner and DACL. The layouts are those of MS-DTYP 2.4.

use std::fs::File;
use std::io;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE};
use windows_sys::Win32::Security::{INHERIT_ONLY_ACE, TokenUser};
use windows_sys::Win32::Storage::FileSystem::{FILE_APPEND_DATA, FILE_WRITE_DATA, WRITE_DAC, WRITE_OWNER};
use windows_sys::Win32::System::SystemServices::{
    ACCESS_ALLOWED_ACE_TYPE, ACCESS_ALLOWED_CALLBACK_ACE_TYPE, ACCESS_DENIED_ACE_TYPE, ACCESS_DENIED_CALLBACK_ACE_TYPE,
};

use super::security::{self, sid_text};
use crate::files::Exposure;

/// SYSTEM and Administrators. Like root, they can take any file, and an elevated user's new files are the latter's.
const ADMINISTRATORS: [&str; 2] = ["S-1-5-18", "S-1-5-32-544"];
/// It stands for the file's owner, who has been checked by then.
const OWNER_RIGHTS: &str = "S-1-3-4";
const WRITING: u32 = FILE_WRITE_DATA | FILE_APPEND_DATA | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;

/// None if the file is ours alone to write.
pub fn exposure(file: &File) -> io::Result<Option<Exposure>> {
    let user = sid_text(&security::token_sid(None, TokenUser)?);
    let judged = user.and_then(|user| judge(&security::descriptor(file).ok()?, user));
    judged.ok_or_else(|| io::Error::other("its owner and DACL cannot be read"))
}

/// None if the descriptor is not understood. Entries that deny are not credited.
fn judge(descriptor: &[u8], user: String) -> Option<Option<Exposure>> {
    let number = |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let part = |at| descriptor.get(number(descriptor, at).filter(|&offset| offset != 0)? as usize..);
    let is_trusted = |sid: &str| sid == user || ADMINISTRATORS.contains(&sid);
    let writable_by = |writer: &str| {
        let remedy = format!("icacls FILE /inheritance:r /grant:r *{user}:F /remove:g *{writer}");
        Some(Some(Exposure::Writable { access: format!("writable by {writer}"), remedy }))
    };

    let owner = sid_text(part(4)?)?;
    if !is_trusted(&owner) {
        return Some(Some(Exposure::Owner { owner, user }));
    }
    // Without a list, everyone may do anything.
    let Some(list) = part(16) else { return writable_by("S-1-1-0") };
    let mut entries = list.get(8..)?;
    for _ in 0..number(list, 4)? & 0xffff {
        let header = number(entries, 0)?;
        let entry = entries.split_off(..(header >> 16) as usize)?;
        match header & 0xff {
            _ if header >> 8 & INHERIT_ONLY_ACE != 0 => {}
            ACCESS_DENIED_ACE_TYPE | ACCESS_DENIED_CALLBACK_ACE_TYPE => {}
            ACCESS_ALLOWED_ACE_TYPE | ACCESS_ALLOWED_CALLBACK_ACE_TYPE => {
                let sid = sid_text(entry.get(8..)?)?;
                if number(entry, 4)? & WRITING != 0 && !is_trusted(&sid) && sid != OWNER_RIGHTS {
                    return writable_by(&sid);
                }
            }
            _ => return None,
        }
    }
    Some(None)
}

#[cfg(test)]
mod tests {
    use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, SetFileSecurityW};

    use super::*;
    use crate::native::calls::wide;

    const USER: &str = "S-1-5-21-1-2-3-1001";

    fn judged(sddl: &str) -> String {
        let descriptor = security::Descriptor::parse(&sddl.replace("ME", USER)).unwrap();
        match judge(&descriptor.bytes(), USER.to_owned()).unwrap() {
            None => "private".to_owned(),
            Some(Exposure::Owner { owner, .. }) => format!("owned by {owner}"),
            Some(Exposure::Writable { access, .. }) => access,
        }
    }

    #[test]
    fn a_real_file_that_everyone_may_write_is_exposed() {
        let (file, open) =
            (tempfile::NamedTempFile::new().unwrap(), security::Descriptor::parse("D:(A;;FA;;;WD)").unwrap());
        // SAFETY: the path ends in a zero, and the descriptor is whole and outlives the call.
        unsafe {
            SetFileSecurityW(wide(file.path()).as_ptr(), DACL_SECURITY_INFORMATION, open.bytes().as_mut_ptr().cast())
        };
        let found = exposure(file.as_file()).unwrap();
        assert!(
            matches!(&found, Some(Exposure::Writable { access, .. }) if access == "writable by S-1-1-0"),
            "{found:?}"
        );
    }

    #[test]
    fn only_we_and_the_administrators_may_own_or_write() {
        for (sddl, expected) in [
            ("O:MED:(A;ID;FA;;;SY)(A;ID;FA;;;BA)(A;ID;FA;;;ME)", "private"),
            ("O:BAD:(A;;FA;;;BA)(A;;FR;;;WD)(D;;FW;;;BG)(A;OIIO;FA;;;WD)", "private"),
            ("O:S-1-5-21-1-2-3-1002D:(A;;FA;;;ME)", "owned by S-1-5-21-1-2-3-1002"),
            ("O:MED:(A;;FA;;;ME)(A;ID;0x1301bf;;;AU)", "writable by S-1-5-11"),
            ("O:MED:(A;;0x4;;;BU)", "writable by S-1-5-32-545"),
            ("O:MED:(A;;WD;;;BU)", "writable by S-1-5-32-545"),
            ("O:MED:(A;;GW;;;WD)", "writable by S-1-1-0"),
            ("O:ME", "writable by S-1-1-0"),
        ] {
            assert_eq!(judged(sddl), expected, "{sddl}");
        }
    }
}
