//! Which category a rule is of.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use firsthand_record::report::Severity;
use firsthand_record::{Failure, ReasonCode, Stage, line_at};
use glob::Pattern;
use serde::Deserialize;

use crate::ingest::text;

/// The category of a rule that the taxonomy does not know.
pub(crate) const UNMAPPED: &str = "uncategorized";
/// The category of a leak that was seen under such a rule.
pub(crate) const RETENTION: &str = "retention";

#[derive(Debug, Default)]
pub struct Taxonomy {
    categories: HashMap<Arc<str>, Category>,
    /// These and the patterns are in lower case.
    exact: HashMap<String, Mapping>,
    patterns: Vec<(Pattern, Mapping)>,
}

#[derive(Debug)]
pub(crate) struct Category {
    pub(crate) name: Arc<str>,
    pub(crate) id: Option<u32>,
    pub(crate) severity: Severity,
    pub(crate) is_leak: bool,
    pub(crate) description: Option<String>,
}

#[derive(Debug)]
struct Mapping {
    category: Arc<str>,
    is_runtime: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    categories: BTreeMap<Arc<str>, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    id: Option<u32>,
    severity: Option<Severity>,
    leak: Option<bool>,
    description: Option<String>,
    rules: Vec<String>,
    runtime_rules: Vec<String>,
}

impl Taxonomy {
    pub fn built_in() -> Self {
        Self::default().extended(include_str!("taxonomy.toml")).expect("the built-in taxonomy is sound")
    }

    /// The built-in one, with a file's additions.
    pub fn read(file: &Path) -> Result<Self, Failure> {
        text::open(file).and_then(text::whole).and_then(|text| Self::built_in().extended(&text)).map_err(|why| {
            Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), why)
                .at(format_args!("the taxonomy {}", file.display()))
                .with_hint("it is TOML: under [categories.NAME], give `severity = \"P1\"` and `rules = [\"ID*\"]`")
        })
    }

    /// What the text says wins over what was there.
    pub fn extended(mut self, toml: &str) -> Result<Self, String> {
        let file: File = toml::from_str(toml).map_err(|error| {
            format!("line {}: {}", line_at(toml.as_bytes(), error.span().map_or(0, |span| span.start)), error.message())
        })?;
        let mut seen = HashSet::new();
        for (name, entry) in file.categories {
            self.define(&name, &entry)?;
            let rules = entry.rules.into_iter().map(|rule| (rule, false));
            for (rule, is_runtime) in rules.chain(entry.runtime_rules.into_iter().map(|rule| (rule, true))) {
                if !seen.insert(rule.to_lowercase()) {
                    return Err(format!("the rule {rule} is listed twice"));
                }
                let mapping = Mapping { category: name.clone(), is_runtime };
                if rule.contains(['*', '?']) {
                    let pattern = Pattern::new(&rule.to_lowercase())
                        .map_err(|error| format!("the pattern {rule}: {}", error.msg))?;
                    self.patterns.push((pattern, mapping));
                } else {
                    self.exact.insert(rule.to_lowercase(), mapping);
                }
            }
        }
        Ok(self)
    }

    fn define(&mut self, name: &Arc<str>, entry: &Entry) -> Result<(), String> {
        if &**name == UNMAPPED {
            return Err(format!("the name {UNMAPPED} is kept for rules that are in no category"));
        }
        let old = self.categories.get(name);
        let severity = entry.severity.or(old.map(|old| old.severity));
        let category = Category {
            name: name.clone(),
            id: entry.id.or(old.and_then(|old| old.id)),
            severity: severity.ok_or_else(|| format!("the new category {name} has no severity"))?,
            is_leak: entry.leak.unwrap_or(old.is_some_and(|old| old.is_leak)),
            description: entry.description.clone().or(old.and_then(|old| old.description.clone())),
        };
        self.categories.insert(name.clone(), category);
        Ok(())
    }

    pub(crate) fn named(&self, category: &str) -> Option<&Category> {
        self.categories.get(category)
    }

    /// The rule's category, and whether the rule is one of a running program.
    pub(crate) fn classify(&self, rule: &str) -> Option<(&Category, bool)> {
        let rule = &*rule.to_lowercase();
        let literals = |pattern: &Pattern| pattern.as_str().chars().filter(|c| !matches!(c, '*' | '?')).count();
        let most_specific = || {
            let matching = self.patterns.iter().filter(|(pattern, _)| pattern.matches(rule));
            matching.max_by_key(|(pattern, _)| literals(pattern)).map(|(_, mapping)| mapping)
        };
        // In SARIF, `CA2000/field` is a case of the rule `CA2000`.
        let parent = || self.exact.get(rule.rsplit_once('/')?.0);
        let mapping = self.exact.get(rule).or_else(most_specific).or_else(parent)?;
        Some((&self.categories[&mapping.category], mapping.is_runtime))
    }
}
