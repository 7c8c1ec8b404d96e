//! From a typed name to the types that it means, or to a refusal.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use firsthand_record::heap::Source;
use firsthand_record::{Failure, ReasonCode, Stage};
use rayon::prelude::*;

use crate::heap::Cached;
use crate::names::Name;
use crate::{DefinedType, Graph, Heap, Hierarchy, Nature, TypeId};

const MAX_NAME_BYTES: usize = 4096;
const SUGGESTIONS: usize = 5;
const MIN_SIMILARITY: f64 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// A name stands for its type and for all that derive from it.
    Subtypes,
    Exact,
}

/// What a typed name stands for in one heap.
#[derive(Debug, Clone)]
pub struct Selection {
    /// The types that have instances.
    pub types: Vec<TypeId>,
    /// The names under which they are reported, in order. There is at least one, even if no type has instances.
    pub names: Vec<String>,
    /// For each of `types`, an index into `names`.
    pub name_indexes: Vec<usize>,
    /// Why there may be instances that `types` misses. What was found stands, but finding nothing proves nothing.
    pub doubt: Option<Failure>,
}

impl Selection {
    /// The heap's source, with the doubt as a limitation. Where nothing was found, the doubt is a refusal.
    pub(crate) fn source(&self, graph: &dyn Graph, is_found: bool) -> Result<Source, Failure> {
        let mut source = graph.source().clone();
        match &self.doubt {
            Some(doubt) if !is_found => return Err(doubt.clone()),
            Some(doubt) if graph.missing_part().is_none() => source.limitations.push(doubt.detail().to_owned()),
            _ => {}
        }
        Ok(source)
    }

    /// For each type of the heap, an index into [`Self::names`] if it is selected.
    pub(crate) fn by_type(&self, type_count: usize) -> Vec<Option<usize>> {
        let mut indexes = vec![None; type_count];
        self.types.iter().zip(&self.name_indexes).for_each(|(&id, &index)| indexes[id as usize] = Some(index));
        indexes
    }
}

/// A heap's names, taken apart when they are first needed.
#[derive(Default)]
pub(crate) struct Names {
    on_heap: OnceLock<Vec<Name>>,
    hierarchy: Cached<(Hierarchy, Vec<Name>)>,
    /// Listing them is slow, and needed only for a name that has no instance.
    defined: Cached<Vec<(Name, DefinedType)>>,
}

impl Heap {
    /// The types on the heap that `typed` stands for.
    pub fn matching(&self, typed: &str, matching: Matching) -> Result<Vec<TypeId>, Failure> {
        let (graph, wanted) = (self.graph(), Name::parse(typed));
        let on_heap =
            self.names.on_heap.get_or_init(|| graph.types().par_iter().map(|ty| Name::parse(&ty.name)).collect());
        let is_named = |(name, ty): (&Name, &crate::Type)| wanted.matches(name) || ty.label.as_deref() == Some(typed);
        let mut is_match: Vec<_> = on_heap.iter().zip(graph.types()).map(is_named).collect();
        if matching == Matching::Subtypes {
            let (hierarchy, names) = self.hierarchy()?;
            let is_wanted: Vec<_> = names.iter().map(|name| wanted.matches(name)).collect();
            for (is_match, supertypes) in is_match.iter_mut().zip(&hierarchy.supertypes) {
                *is_match |= supertypes.iter().any(|&name| is_wanted[name as usize]);
            }
        }
        Ok((0..is_match.len() as TypeId).filter(|&id| is_match[id as usize] && graph.has_instances(id)).collect())
    }

    /// Refuses a name that the target does not define, so that a typo cannot pass for an absent type.
    pub fn select(&self, typed: &str, matching: Matching) -> Result<Selection, Failure> {
        if typed.len() > MAX_NAME_BYTES {
            return Err(Failure::usage(format!("a type's name is limited to {MAX_NAME_BYTES} bytes"))
                .with_hint("leave out the generic arguments"));
        }
        let (wanted, types) = (Name::parse(typed), self.matching(typed, matching)?);
        let name_of = |&id: &TypeId| match &self.graph().types()[id as usize] {
            function if function.nature == Nature::Function && !wanted.matches(&Name::parse(&function.name)) => {
                function.display_name()
            }
            ty => ty.name.as_str(),
        };
        let mut names: BTreeSet<_> = types.iter().map(name_of).map(str::to_owned).collect();
        if names.is_empty() {
            names = self.select_without_instances(typed, &wanted, matching).map_err(|refusal| {
                // The type may well be defined in the part that was not read.
                self.missing_part(typed).unwrap_or(refusal)
            })?;
        }
        let names: Vec<_> = names.into_iter().collect();
        let index_of = |id| names.partition_point(|name| name.as_str() < name_of(id));
        let name_indexes = types.iter().map(index_of).collect();

        let mut doubt = self.missing_part(typed);
        // A name in full means that type alone, even where it is another type's simple name.
        let is_full_name = |id: &TypeId| name_of(id) == typed;
        if matching == Matching::Subtypes && !types.iter().any(is_full_name) {
            let opaque = &self.hierarchy()?.0.opaque;
            let is_meant = |name: &&String| wanted.matches(&Name::parse(name));
            let is_plain_class = names.iter().any(|name| name == typed && !opaque.contains(name));
            let interface = opaque.iter().find(is_meant).filter(|_| !is_plain_class && !wanted.is_pattern());
            doubt = doubt.or(interface.map(|name| {
                unanswerable(typed, name, "may be an interface, and the dump does not say what implements one")
            }));
        }
        match doubt {
            Some(refusal) if types.is_empty() => Err(refusal),
            doubt => Ok(Selection { types, names, name_indexes, doubt }),
        }
    }

    fn hierarchy(&self) -> Result<&(Hierarchy, Vec<Name>), Failure> {
        self.names.hierarchy.get_or(|| {
            let hierarchy = self.graph().hierarchy()?;
            let names = hierarchy.names.iter().map(|name| Name::parse(name)).collect();
            Ok((hierarchy, names))
        })
    }

    fn missing_part(&self, typed: &str) -> Option<Failure> {
        let detail = format!("nothing that was read rules out {typed}: {}", self.graph().missing_part()?);
        let failure = Failure::not_evaluated(ReasonCode::UnreadableTarget, Some(Stage::ResolveType), detail);
        Some(failure.with_hint("read the running process with --pid"))
    }

    fn select_without_instances(
        &self,
        typed: &str,
        wanted: &Name,
        matching: Matching,
    ) -> Result<BTreeSet<String>, Failure> {
        let defined = self
            .names
            .defined
            .get_or(|| Ok(self.graph().defined_types()?.into_iter().map(|ty| (Name::parse(&ty.name), ty)).collect()))?;
        if let Some(unknown) = first_undefined(wanted, defined) {
            return Err(unknown_type(typed, unknown, defined));
        }
        if wanted.is_pattern() {
            return Ok(BTreeSet::from([typed.to_owned()]));
        }
        let definitions = || defined.iter().filter(|(name, _)| wanted.matches_definition(name)).map(|(_, ty)| ty);
        let is_concrete_in_full = definitions().any(|ty| ty.name == typed && !ty.is_abstract);
        if matching == Matching::Exact
            && wanted.brackets.is_empty()
            && !is_concrete_in_full
            && let Some(base) = definitions().find(|ty| ty.is_abstract)
        {
            // Reporting it absent would pass a gate while the types that derive from it leak.
            return Err(unanswerable(
                typed,
                &base.name,
                "is or may be a base type or an interface, which no object is exactly",
            ));
        }
        let name = |ty: &DefinedType| {
            if wanted.arguments.is_empty() { ty.name.clone() + &wanted.brackets } else { typed.to_owned() }
        };
        Ok(definitions().map(name).collect())
    }
}

fn unanswerable(typed: &str, meaning: &str, why: &str) -> Failure {
    let subject = if typed == meaning { typed.to_owned() } else { format!("{typed} can mean {meaning}, which") };
    Failure::not_evaluated(ReasonCode::AbstractType, Some(Stage::ResolveType), format!("{subject} {why}")).with_hint(
        "name a type that derives from it, or a class in full; `firsthand heap census` lists the types on the heap",
    )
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
