//! What cannot be read is named. No other processor or runtime runs here, so a real dump is made to claim one.

use std::fs::{self, File};
use std::io::Read;

use firsthand_sys::files::write_all_at;
use firsthand_testbed::App;
use memchr::memmem;

use crate::dotnet::{FULL, NORMAL, installation, planted, write_dump};
use crate::{assert_refused, roots};

const SYSTEM_INFO_STREAM: u32 = 7;

#[test]
fn a_dump_that_cannot_be_read_is_refused_by_name() {
    let (app, folder) = (planted(8, &[]), tempfile::tempdir().unwrap());
    let path = folder.path().join("heap.dmp");
    let refused = |says, advises| assert_refused(roots(&path).env("DOTNET_ROOT", installation(8)), says, advises);
    write_dump(8, &app, NORMAL, &path);
    refused("not a full dump", "Task Manager");

    write_dump(8, &app, FULL, &path);
    // The runtime is at the path that the dump names, and that is not believed.
    assert_refused(
        &mut roots(&path),
        "no installed debugging library matches: the target needs that of .NET 8.0.",
        "--dac",
    );
    assert_refused(
        roots(&path).env("DOTNET_ROOT", installation(9)),
        "no installed debugging library",
        "mscordaccore.dll",
    );

    let (bytes, file) = (fs::read(&path).unwrap(), File::options().write(true).open(&path).unwrap());
    let with = |places: &[usize], changed: &[u8], says, advises| {
        assert!(!places.is_empty());
        places.iter().for_each(|&at| write_all_at(&file, changed, at as u64).unwrap());
        refused(says, advises);
        places.iter().for_each(|&at| write_all_at(&file, &bytes[at..][..changed.len()], at as u64).unwrap());
    };
    let number = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap());
    let mut streams = (0..number(8)).map(|index| (number(12) + 12 * index) as usize);
    let processor = number(streams.find(|&entry| number(entry) == SYSTEM_INFO_STREAM).unwrap() + 8) as usize;
    with(&[processor], &[0, 0], "32-bit process", "x64");
    with(&[processor], &[12, 0], "ARM processor", "x64");

    // A 64-bit tool's dump of a 32-bit process differs only in its modules.
    let mut header = [0; 1024];
    let runtime = fs::read_dir(installation(8).join(r"shared\Microsoft.NETCore.App")).unwrap().next().unwrap().unwrap();
    File::open(runtime.path().join("coreclr.dll")).unwrap().read_exact(&mut header).unwrap();
    let start = &header[memmem::find(&header, b"PE\0\0").unwrap()..][..12];
    with(&memmem::find_iter(&bytes, start).collect::<Vec<_>>(), b"PE\0\0\x4c\x01", "32-bit x86", "for x64");

    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let names: Vec<_> = memmem::find_iter(&bytes, &wide("coreclr.dll")).collect();
    with(&names, &wide(r"old\CLR.dll"), ".NET Framework", ".NET 8 or later");

    for kept in [bytes.len() - 1, bytes.len() / 2] {
        file.set_len(kept as u64).unwrap();
        refused("truncated", "again");
    }
}

#[test]
fn a_file_from_elsewhere_is_named_for_what_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    for (content, says, advises) in [
        (&b"\x7fELF\x02\x01\x01"[..], "Linux core dump", "firsthand on Linux"),
        (b"MDMP\x93\xa7", "truncated", "again"),
        (b"", "empty", "procdump"),
    ] {
        fs::write(&path, content).unwrap();
        assert_refused(&mut roots(&path), says, advises);
    }
    assert_refused(&mut roots(installation(8).join("dotnet.exe")), "a program or library", "procdump");
}

#[test]
fn a_process_without_a_heap_is_refused() {
    assert_refused(&mut roots(std::process::id().to_string()), "no managed runtime", "app's own process");
    let gone = App::pid(&planted(8, &[]));
    assert_refused(&mut roots(gone.to_string()), "does not exist, or has exited", "tasklist");
}
