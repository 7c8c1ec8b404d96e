//! `$((...))`, as far as counting and comparing go.

use super::Shell;
use crate::HOLE;
use crate::syntax::is_name;

const MAX_BYTES: usize = 256;
/// From the loosest to the tightest.
const LEVELS: [&[&str]; 6] = [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

impl Shell {
    pub(super) fn calculate(&mut self, expression: &str) -> Option<i64> {
        let text: String = expression.split_whitespace().collect();
        if text.len() > MAX_BYTES {
            return None;
        }
        let counted = |sign: &'static str| {
            let name = text.strip_suffix(sign).or(text.strip_prefix(sign))?;
            Some((name, format!("{name}{}1", &sign[1..])))
        };
        let assigned = || {
            let (target, value) = text.split_once('=').filter(|(_, value)| !value.starts_with('='))?;
            let name = target.trim_end_matches(['+', '-', '*', '/', '%']);
            Some((name, format!("{}({value})", if name == target { "" } else { target })))
        };
        let Some((name, formula)) = counted("++").or(counted("--")).or_else(assigned).filter(|(name, _)| is_name(name))
        else {
            return self.evaluate(&text);
        };
        let (before, after) = (self.evaluate(name), self.evaluate(&formula));
        self.set(name, &after.map_or(HOLE.to_owned(), |value| value.to_string()));
        if text.ends_with(['+', '-']) { before } else { after }
    }

    fn evaluate(&self, mut text: &str) -> Option<i64> {
        self.level(&mut text, 0).filter(|_| text.is_empty())
    }

    fn level(&self, rest: &mut &str, level: usize) -> Option<i64> {
        let Some(operators) = LEVELS.get(level) else { return self.operand(rest) };
        let mut left = self.level(rest, level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| rest.starts_with(**operator)) {
            *rest = &rest[operator.len()..];
            let right = self.level(rest, level + 1)?;
            left = match *operator {
                "+" => left.checked_add(right)?,
                "-" => left.checked_sub(right)?,
                "*" => left.checked_mul(right)?,
                "/" => left.checked_div(right)?,
                "%" => left.checked_rem(right)?,
                "||" => i64::from(left != 0 || right != 0),
                "&&" => i64::from(left != 0 && right != 0),
                "==" => i64::from(left == right),
                "!=" => i64::from(left != right),
                "<=" => i64::from(left <= right),
                ">=" => i64::from(left >= right),
                "<" => i64::from(left < right),
                _ => i64::from(left > right),
            };
        }
        Some(left)
    }

    fn operand(&self, rest: &mut &str) -> Option<i64> {
        if let Some(inside) = rest.strip_prefix('(') {
            *rest = inside;
            let value = self.level(rest, 0)?;
            *rest = rest.strip_prefix(')')?;
            return Some(value);
        } else if let Some(negated) = rest.strip_prefix('-') {
            *rest = negated;
            return self.operand(rest)?.checked_neg();
        }
        let token;
        (token, *rest) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len()));
        if is_name(token) { self.variable(token).trim().parse() } else { token.parse() }.ok()
    }
}
