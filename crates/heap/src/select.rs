//! From a typed name to the types that it means, or to a refusal.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use firsthand_record::{Failure, ReasonCode, Stage};

use crate::names::Name;
use crate::{DefinedType, Graph, TypeId};

const MAX_NAME_BYTES: usize = 4096;
const SUGGESTIONS: usize = 5;
const MIN_SIMILARITY: f64 = 0.5;

/// Looks up any number of names in one graph.
pub struct Selector<'a, G> {
    graph: &'a G,
    on_heap: Vec<Name>,
    /// Listing them is slow, and needed only for a name that has no instance.
    defined: OnceCell<Result<Vec<(Name, DefinedType)>, Failure>>,
}

impl<'a, G: Graph> Selector<'a, G> {
    pub fn new(graph: &'a G) -> Self {
        Self {
            graph,
            on_heap: graph.types().iter().map(|ty| Name::parse(&ty.name)).collect(),
            defined: OnceCell::new(),
        }
    }

    /// The types on the heap that `typed` stands for.
    pub fn matching(&self, typed: &str) -> Vec<TypeId> {
        let wanted = Name::parse(typed);
        let is_match = |&id: &TypeId| wanted.matches(&self.on_heap[id as usize]) && self.graph.has_instances(id);
        (0..self.on_heap.len() as TypeId).filter(is_match).collect()
    }

    /// The full names that `typed` stands for, in order. There is at least one.
    pub fn select(&self, typed: &str) -> Result<Vec<String>, Failure> {
        if typed.len() > MAX_NAME_BYTES {
            return Err(Failure::usage(format!("a type's name is limited to {MAX_NAME_BYTES} bytes"))
                .with_hint("leave out the generic arguments"));
        }
        let name_of = |id: TypeId| self.graph.types()[id as usize].name.clone();
        let mut names: BTreeSet<_> = self.matching(typed).into_iter().map(name_of).collect();
        if names.is_empty() {
            names = self.select_without_instances(typed, &Name::parse(typed))?;
        }
        Ok(names.into_iter().collect())
    }

    fn select_without_instances(&self, typed: &str, wanted: &Name) -> Result<BTreeSet<String>, Failure> {
        let defined = self.defined.get_or_init(|| {
            Ok(self.graph.defined_types()?.into_iter().map(|ty| (Name::parse(&ty.name), ty)).collect())
        });
        let defined = defined.as_ref().map_err(Failure::clone)?;
        if let Some(unknown) = first_undefined(wanted, defined) {
            return Err(unknown_type(typed, unknown, defined));
        }
        let definitions = defined.iter().filter(|(name, _)| wanted.matches_definition(name)).map(|(_, ty)| ty);
        let names: BTreeSet<_> = definitions
            .filter(|ty| !ty.is_abstract || !wanted.brackets.is_empty())
            .map(|ty| if wanted.arguments.is_empty() { ty.name.clone() + &wanted.brackets } else { typed.to_owned() })
            .collect();
        if names.is_empty() {
            // Reporting it absent would pass a gate while the types that derive from it leak.
            let detail =
                format!("no object has exactly the type {typed}, and it is or may be a base type or an interface");
            return Err(Failure::not_evaluated(ReasonCode::AbstractType, Some(Stage::ResolveType), detail)
                .with_hint("name a type that derives from it; `firsthand heap census` lists the types on the heap"));
        }
        Ok(names)
    }
}

fn first_undefined<'n>(wanted: &'n Name, defined: &[(Name, DefinedType)]) -> Option<&'n Name> {
    if !defined.iter().any(|(name, _)| wanted.matches_definition(name)) {
        return Some(wanted);
    }
    let mut arguments = wanted.arguments.iter().filter(|argument| !argument.is_any());
    arguments.find_map(|argument| first_undefined(argument, defined))
}

fn unknown_type(typed: &str, unknown: &Name, defined: &[(Name, DefinedType)]) -> Failure {
    let wanted = unknown.simple().to_lowercase();
    let similarity = |name: &Name| {
        let simple = name.simple().to_lowercase();
        let share = |part: &str, whole: &str| part.len() as f64 / whole.len() as f64;
        if share(&wanted, &simple) <= 1.0 && simple.contains(&wanted) {
            MIN_SIMILARITY + (1.0 - MIN_SIMILARITY) * share(&wanted, &simple)
        } else if share(&wanted, &simple).min(share(&simple, &wanted)) < MIN_SIMILARITY {
            0.0
        } else {
            1.0 - strsim::osa_distance(&wanted, &simple) as f64 / wanted.len().max(simple.len()) as f64
        }
    };
    let mut near: Vec<_> = defined.iter().map(|(name, ty)| (similarity(name), ty.name.as_str())).collect();
    near.retain(|&(score, _)| score > MIN_SIMILARITY);
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    near.dedup();
    let near: Vec<_> = near.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect();

    let mut detail = format!("the target defines no type named {typed}");
    if !near.is_empty() {
        detail += &format!("; the nearest names are {}", near.join(", "));
    }
    Failure::not_evaluated(ReasonCode::UnknownType, Some(Stage::ResolveType), detail).with_hint(
        "check the spelling, and that the code that defines it has been loaded; \
         `firsthand heap census` lists the types on the heap",
    )
}
