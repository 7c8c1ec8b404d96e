//! Where types are in the source, from the debug data of the application's assemblies.

use std::sync::{Mutex, OnceLock, PoisonError};

use firsthand_heap::Location;
use firsthand_sys::{Bytes, Mapping};
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::client::Client;
use super::pdb::Pdb;
use super::protocol::Request;
use crate::content;

/// The folders of the runtime's own assemblies, which come without debug data.
const SHARED_FRAMEWORKS: [&str; 2] = ["Microsoft.NETCore.App", "Microsoft.AspNetCore.App"];

pub(super) struct Locations {
    /// The mapped files whose paths may be read.
    files: Vec<Mapping>,
    assemblies: OnceLock<Vec<(Mapping, Pdb)>>,
    known: Mutex<FxHashMap<String, Option<Location>>>,
}

impl Locations {
    pub(super) fn new(files: Vec<Mapping>) -> Self {
        Self { files, assemblies: OnceLock::new(), known: Mutex::default() }
    }

    pub(super) fn of(&self, type_name: &str, client: &Client) -> Option<Location> {
        let in_assembly = |(file, pdb): &(Mapping, Pdb)| {
            let request = Request::Methods { image: file.addresses.clone(), type_name: type_name.to_owned() };
            let (build, methods): ([u8; 16], Vec<u32>) = client.ask(&request).ok()?;
            let location = pdb.earliest(&methods)?;
            // The file may have been built again since it was loaded.
            memmem::find(&Bytes::map(&content::open(&file.path).ok()?).ok()?, &build).map(|_| location)
        };
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(type_name.to_owned()).or_insert_with(|| self.assemblies().iter().find_map(in_assembly)).clone()
    }

    fn assemblies(&self) -> &[(Mapping, Pdb)] {
        let is_applications = |file: &&Mapping| {
            file.file_offset == 0
                && file.path.extension().is_some_and(|end| end == "dll" || end == "exe")
                && !file.path.iter().any(|folder| SHARED_FRAMEWORKS.iter().any(|name| folder == *name))
                // Windows would log in to whatever host such a path names.
                && !file.path.to_string_lossy().replace('\\', "/").starts_with("//")
        };
        let with_debug_data = |file: &Mapping| Some((file.clone(), Pdb::of(&file.path)?));
        self.assemblies.get_or_init(|| self.files.iter().filter(is_applications).filter_map(with_debug_data).collect())
    }
}
