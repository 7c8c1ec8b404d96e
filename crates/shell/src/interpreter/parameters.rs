//! Variables, and `${...}`.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Shell;
use crate::syntax::Parameter;
use crate::wildcard::Wildcard;
use crate::{HOLE, is_known};

/// Matching every part of a longer value against a pattern would take too long.
const MAX_MATCHED_BYTES: usize = 512;

/// The hidden variable that has the keys of an associative array.
pub(super) fn keys_of(name: &str) -> String {
    format!("{name} keys")
}

impl Shell {
    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.set_array(name, vec![value.to_owned()]);
    }

    pub(super) fn set_array(&mut self, name: &str, values: Vec<String>) {
        self.spend(values.iter().map(|value| 1 + value.len() / 16).sum::<usize>() / 64);
        self.scope.variables.insert(name.to_owned(), Rc::new(values));
    }

    /// None, unless the command or the setting has set it.
    pub(crate) fn array(&self, name: &str) -> Option<Vec<String>> {
        Some(match (name, name.parse::<usize>()) {
            ("PWD", _) => vec![self.scope.folder.clone()],
            ("*", _) => self.arguments(),
            ("#", _) => vec![self.arguments().len().to_string()],
            ("?", _) => vec![if self.status? { "0" } else { "1" }.to_owned()],
            (_, Ok(number @ 1..)) => Vec::from_iter(self.arguments().into_iter().nth(number - 1)),
            _ => self.scope.variables.get(name)?.to_vec(),
        })
    }

    /// One that was not set here may have been in the agent's shell, and so is a hole.
    pub(crate) fn variable(&self, name: &str) -> String {
        self.array(name).map_or(HOLE.to_owned(), |values| values.into_iter().next().unwrap_or_default())
    }

    pub(super) fn arguments(&self) -> Vec<String> {
        self.array("@").unwrap_or_default()
    }

    pub(super) fn separators(&self) -> String {
        let distinct = |values: Vec<String>| BTreeSet::from_iter(values.concat().chars()).into_iter().collect();
        self.array("IFS").map_or(" \t\n".to_owned(), distinct)
    }

    pub(super) fn has_option(&self, name: &str) -> bool {
        self.scope.options.iter().any(|option| option == name)
    }

    pub(super) fn parameter(&mut self, parameter: &Parameter) -> Vec<String> {
        let Parameter { prefix, name, operator, .. } = parameter;
        let index = parameter.index.as_ref().map(|index| self.joined(index));
        let selector = index.as_deref().unwrap_or(name);
        let is_whole = ["@", "*"].contains(&selector);
        let keys = self.array(&keys_of(name));
        let found = self.array(name).map(|mut values| match index.as_ref().filter(|_| !is_whole) {
            _ if is_whole => values,
            _ if values == [HOLE] => values,
            Some(index) => match keys
                .as_ref()
                .map_or_else(|| self.calculate(index)?.try_into().ok(), |keys| keys.iter().position(|key| key == index))
            {
                Some(index) => Vec::from_iter(values.into_iter().nth(index)),
                None => vec![HOLE.to_owned()],
            },
            None => values.drain(..).take(1).collect(),
        });
        let is_set = found.as_ref().is_some_and(|values| !values.is_empty());
        let is_missing =
            !is_set || (operator.starts_with(':') && found.as_ref().is_some_and(|values| values.concat().is_empty()));
        let mut values = found.unwrap_or_else(|| vec![HOLE.to_owned()]);
        if values.is_empty() && !is_whole {
            values.push(String::new());
        }
        let known = values.iter().all(|value| is_known(value));
        let values = match (*prefix, operator.strip_prefix(':').filter(|rest| !rest.is_empty()).unwrap_or(operator)) {
            ("#", _) if known => vec![if is_whole { values.len() } else { values[0].chars().count() }.to_string()],
            ("!", _) if known && is_whole => {
                keys.unwrap_or_else(|| (0..values.len()).map(|index| index.to_string()).collect())
            }
            ("!", "") if known => vec![self.variable(&values[0])],
            ("#" | "!", _) => vec![HOLE.to_owned()],
            (_, "+") if is_missing => Vec::new(),
            (_, "-" | "=") if !is_missing => values,
            (_, assigning @ ("-" | "=" | "+")) => {
                let value = self.joined(&parameter.operand);
                if assigning == "=" {
                    self.set(name, &value);
                }
                vec![value]
            }
            (_, "" | "?") if !operator.is_empty() || parameter.operand.is_empty() => values,
            (_, ":") if is_whole => vec![HOLE.to_owned()],
            _ => values.iter().map(|value| self.edit(value, parameter).unwrap_or(HOLE.to_owned())).collect(),
        };
        if selector == "*" { vec![values.join(" ")] } else { values }
    }

    fn edit(&mut self, value: &str, parameter: &Parameter) -> Option<String> {
        let (pattern, replacement) = (self.pattern(&parameter.operand), self.joined(&parameter.replacement));
        let power = if parameter.operator.starts_with('/') { 3 } else { 2 };
        if !is_known(value)
            || !is_known(&pattern)
            || value.len() > MAX_MATCHED_BYTES
            || !self.spend((value.len().pow(power) + value.len() * replacement.len()) / 1024)
        {
            return None;
        }
        let wildcard = Wildcard::new(&pattern)?;
        let cuts: Vec<_> = value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
        let mut heads = cuts.iter().filter(|&&at| wildcard.matches(&value[..at])).map(|&at| &value[at..]);
        let mut tails = cuts.iter().filter(|&&at| wildcard.matches(&value[at..])).map(|&at| &value[..at]);
        let (first, rest) = value.split_at(*cuts.get(1).unwrap_or(&0));
        Some(match parameter.operator {
            "#" => heads.next().unwrap_or(value).to_owned(),
            "##" => heads.next_back().unwrap_or(value).to_owned(),
            "%" => tails.next_back().unwrap_or(value).to_owned(),
            "%%" => tails.next().unwrap_or(value).to_owned(),
            "/#" => heads.next_back().map_or(value.to_owned(), |rest| replacement + rest),
            "/%" => tails.next().map_or(value.to_owned(), |start| start.to_owned() + &replacement),
            "/" | "//" => {
                let (mut edited, mut done) = (String::new(), 0);
                for &start in &cuts {
                    let may_match = start >= done && (done == 0 || parameter.operator == "//");
                    let mut ends = cuts.iter().rev().take_while(|&&end| may_match && end > start);
                    if let Some(&end) = ends.find(|&&end| wildcard.matches(&value[start..end])) {
                        edited.extend([&value[done..start], &replacement]);
                        done = end;
                    }
                }
                edited + &value[done..]
            }
            "^^" => value.to_uppercase(),
            ",," => value.to_lowercase(),
            "^" => first.to_uppercase() + rest,
            "," => first.to_lowercase() + rest,
            ":" => {
                let mut numbers = pattern.split(':').map(|number| self.calculate(number));
                let place = |number: i64| {
                    if number < 0 { (cuts.len() as i64 - 1).saturating_add(number) } else { number }.max(0) as usize
                };
                let start = place(numbers.next()??);
                let end = match numbers.next().unwrap_or(Some(i64::from(u16::MAX)))? {
                    length @ 0.. => start.saturating_add(length as usize),
                    from_end => place(from_end),
                };
                value.chars().take(end).skip(start).collect()
            }
            _ => return None,
        })
    }
}
