//! Class loaders, and the jars that their classes came from.

use std::collections::BTreeMap;

use firsthand_heap::{Graph, Loader, NodeId, TypeId, Value};
use rustc_hash::FxHashMap;

use super::Heap;

/// The states of Tomcat's loaders in which their application has ended.
const ENDED_STATES: [&str; 3] = ["STOPPED", "DESTROYING", "DESTROYED"];
/// A loader is a copy if another defines all but one in this many of its classes too.
const PARTS_OF_COPY: usize = 4;
const PLATFORM: &str = "(platform)";

impl Heap<'_> {
    pub(super) fn is_closed(&self, loader: NodeId) -> bool {
        let state = self.object_in(loader, "state").and_then(|state| self.text_in(state, "name"));
        let is_shut =
            self.object_in(loader, "ucp").and_then(|path| self.value_of(path, "closed")) == Some(Value::Boolean(true));
        is_shut || state.is_some_and(|state| ENDED_STATES.contains(&&*state))
    }

    pub(super) fn list_loaders(&self) -> Vec<Loader> {
        let (mut by_loader, mut definitions) =
            (BTreeMap::<NodeId, Vec<usize>>::new(), FxHashMap::<&str, u32>::default());
        // The names of these are made up, and repeat in any loader.
        let written_name = |class: usize| {
            Some(&*self.types()[class].name)
                .filter(|name| !name.contains("$$") && !name.contains("$Proxy") && !self.is_library(name))
        };
        for (class, dump) in self.classes.dumps.iter().enumerate() {
            written_name(class).into_iter().for_each(|name| *definitions.entry(name).or_default() += 1);
            if let Some(loader) = self.find(dump.loader).filter(|_| !self.is_permanent[class]) {
                by_loader.entry(loader).or_default().push(class);
            }
        }
        let loader = |(node, classes): (NodeId, Vec<usize>)| {
            let names: Vec<_> = classes.iter().filter_map(|&class| written_name(class)).collect();
            let unique = names.iter().filter(|&name| definitions[name] == 1).count();
            Loader {
                node,
                classes: classes.iter().map(|&class| (self.objects.len() + class) as NodeId).collect(),
                is_closed: self.is_closed(node),
                is_copy: unique * PARTS_OF_COPY < names.len(),
            }
        };
        by_loader.into_iter().map(loader).collect()
    }

    pub(super) fn loader_name(&self, type_id: TypeId) -> String {
        let loader = self.classes.dumps.get(type_id as usize).and_then(|class| self.find(class.loader));
        let name = |loader| format!("{} {}", self.types()[self.type_of(loader) as usize].name, self.native_id(loader));
        loader.map_or_else(|| PLATFORM.to_owned(), name)
    }

    /// The jar or folder that a class's protection domain names.
    pub(super) fn module_name(&self, type_id: TypeId) -> String {
        let path = || {
            let domain = self.find(*self.classes.dumps.get(type_id as usize)?.others.get(1)?)?;
            self.text_in(self.object_in(self.object_in(domain, "codesource")?, "location")?, "path")
        };
        let name = |path: String| path.trim_end_matches(['/', '!']).rsplit('/').next().map(str::to_owned);
        let is_platforms = self.classes.dumps.get(type_id as usize).is_none_or(|class| class.loader == 0)
            || self.is_library(&self.types()[type_id as usize].name);
        path()
            .and_then(name)
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| if is_platforms { PLATFORM } else { "(unknown)" }.to_owned())
    }
}
