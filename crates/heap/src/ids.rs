//! The ids by which a record names objects, so that a later question can be about one of them.
//!
//! In a dump, an id is the runtime's own. A live process moves its objects between two readings, so there an id also
//! has a check of the object's type and field. That tells a moved object from whatever has taken its address.

use firsthand_record::Mode;

use crate::path::Path;
use crate::places::key_of;

pub(crate) fn id_at_end_of(path: &Path<'_>) -> String {
    let native = path.graph.native_id(path.count.example);
    match path.graph.source().mode {
        Mode::Dump => native,
        Mode::Attach => {
            format!("{native}-{:04x}{:04x}", check_of(path.instance().display_name()), check_of(&path.nearest_field()))
        }
    }
}

fn check_of(name: &str) -> u16 {
    key_of(name) as u16
}
