//! The ids by which a record names objects, so that a later question can be about one of them.
//!
//! In a dump, an id is the runtime's own. A live process moves its objects between two readings, so there an id also
//! has a check of the object's type and field. That tells a moved object from whatever has taken its address.

use firsthand_record::{Failure, Mode};

use crate::path::Path;
use crate::places::key_of;
use crate::{BitSet, Graph, Heap, NodeId};

const STAND_IN: &str = "the object has moved since its id was given, so this is another of its type in the same field";

pub(crate) fn id_at_end_of(path: &Path<'_>) -> String {
    id_in_field(path.graph, path.count.example, || path.nearest_field())
}

fn id_in_field(graph: &dyn Graph, node: NodeId, field: impl FnOnce() -> String) -> String {
    let (native, ty) = (graph.native_id(node), &graph.types()[graph.type_of(node) as usize]);
    match graph.source().mode {
        Mode::Dump => native,
        Mode::Attach => format!("{native}-{}{}", check_of(ty.display_name()), check_of(&field())),
    }
}

fn check_of(name: &str) -> String {
    format!("{:04x}", key_of(name) as u16)
}

/// The ids of some objects. A live heap's come from their paths, which are quicker to trace together.
pub(crate) struct Ids<'a> {
    graph: &'a dyn Graph,
    /// In order of node.
    fields: Vec<(NodeId, String)>,
}

impl Ids<'_> {
    pub(crate) fn of(&self, node: NodeId) -> String {
        let index = self.fields.binary_search_by_key(&node, |&(node, _)| node);
        id_in_field(self.graph, node, || index.map(|index| self.fields[index].1.clone()).unwrap_or_default())
    }
}

impl Heap {
    pub(crate) fn ids(&self, nodes: impl IntoIterator<Item = NodeId>) -> Result<Ids<'_>, Failure> {
        let (graph, mut fields) = (self.graph(), Vec::new());
        if graph.source().mode == Mode::Attach {
            let shapes = self.shapes_to(&BitSet::of(graph.node_count(), nodes), |node| node)?;
            fields.extend(shapes.endings().iter().map(|ending| (ending.group, shapes.path(ending).nearest_field())));
            fields.sort();
        }
        Ok(Ids { graph, fields })
    }

    /// The object that has an id, and a limitation for the record if another has to stand in for it.
    pub(crate) fn find(&self, id: &str) -> Result<(NodeId, Option<String>), Failure> {
        let (graph, id) = (self.graph(), id.trim().to_lowercase());
        let found = match id.split_once('-') {
            None => graph.find_native_id(&id).map(|node| (node, None)),
            Some((native, checks)) => self.find_checked(native, checks)?,
        };
        found.ok_or_else(|| {
            Failure::usage(format!("this heap has no object with the id {id:.80}"))
                .with_hint("take an id from `heap suspects` or `heap roots` on the same dump or process")
        })
    }

    fn find_checked(&self, native: &str, checks: &str) -> Result<Option<(NodeId, Option<String>)>, Failure> {
        let (graph, Some((type_check, field_check))) = (self.graph(), checks.split_at_checked(4)) else {
            return Ok(None);
        };
        let is_wanted: Vec<_> = graph.types().iter().map(|ty| check_of(ty.display_name()) == type_check).collect();
        let in_place = graph.find_native_id(native).filter(|&node| is_wanted[graph.type_of(node) as usize]);
        if let Some(node) = in_place
            && self.ids([node])?.of(node).ends_with(checks)
        {
            return Ok(Some((node, None)));
        }
        let shapes = self.shapes_to(&BitSet::of_types(graph, &is_wanted), |_| 0)?;
        let mut alike = shapes.endings();
        alike.retain(|ending| check_of(&shapes.path(ending).nearest_field()) == field_check);
        let count: u64 = alike.iter().map(|ending| ending.count.instances).sum();
        let commonest = alike.iter().max_by_key(|ending| ending.count.instances);
        Ok(commonest.map(|ending| (ending.count.example, (count > 1).then(|| STAND_IN.to_owned()))))
    }
}
