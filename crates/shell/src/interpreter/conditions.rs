//! `test`, `[` and `[[`.

use super::{Shell, Status};
use crate::files::{Content, Node};
use crate::is_known;
use crate::syntax::Word;
use crate::wildcard::{self, unescape};

const MAX_WORDS: usize = 64;

impl Shell {
    pub(super) fn test(&mut self, words: &[String]) -> Status {
        let patterns: Vec<_> = words.iter().map(|word| wildcard::escape(word)).collect();
        self.holds(&patterns.iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub(super) fn extended_test(&mut self, words: &[Word]) -> Status {
        let patterns: Vec<_> = words.iter().map(|word| self.pattern(word)).collect();
        self.holds(&patterns.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn holds(&mut self, words: &[&str]) -> Status {
        if words.len() > MAX_WORDS || words.contains(&"(") {
            return None;
        }
        for (joints, decisive) in [(["||", "-o"], true), (["&&", "-a"], false)] {
            if let Some(at) = words.iter().skip(1).position(|word| joints.contains(word)) {
                let sides = [self.holds(&words[..=at]), self.holds(&words[at + 2..])];
                return if sides.contains(&Some(decisive)) { Some(decisive) } else { sides[0].and(sides[1]) };
            }
        }
        if !words.iter().all(|word| is_known(word)) {
            return None;
        }
        match *words {
            [] => Some(false),
            [text] | ["-n", text] => Some(!text.is_empty()),
            ["-z", text] => Some(text.is_empty()),
            ["!", ..] => self.holds(&words[1..]).map(|holds| !holds),
            [operator, name] => self.file_test(operator, &unescape(name)),
            [left, operator, right] => self.compare(&unescape(left), operator, right),
            _ => None,
        }
    }

    fn file_test(&mut self, operator: &str, name: &str) -> Status {
        let path = self.path(name);
        match (operator, self.look(name, !["-L", "-h"].contains(&operator))?) {
            ("-t" | "-v", _) => None,
            (_, Node::Absent) => Some(false),
            _ if name.is_empty() => Some(false),
            ("-e" | "-r" | "-w", _) => Some(true),
            ("-f", node) => Some(matches!(node, Node::File(_))),
            ("-d", node) => Some(node == Node::Folder),
            ("-L" | "-h", node) => Some(matches!(node, Node::Link(_))),
            ("-s", Node::File(Content::Text(text))) => is_known(&text).then_some(!text.is_empty()),
            ("-s", _) => self.files.metadata(&path).map(|file| file.len() > 0),
            ("-x", _) => self.files.mode(&path).map(|mode| mode & 0o111 != 0),
            _ => None,
        }
    }

    fn compare(&self, left: &str, operator: &str, pattern: &str) -> Status {
        let right = unescape(pattern);
        let order = || Some(left.trim().parse::<i64>().ok()?.cmp(&right.trim().parse().ok()?));
        let modified = |name: &str| self.files.metadata(&self.path(name))?.modified().ok();
        Some(match operator {
            "=" | "==" => wildcard::matches(pattern, left)?,
            "!=" => !wildcard::matches(pattern, left)?,
            "-eq" => order()?.is_eq(),
            "-ne" => order()?.is_ne(),
            "-lt" => order()?.is_lt(),
            "-le" => order()?.is_le(),
            "-gt" => order()?.is_gt(),
            "-ge" => order()?.is_ge(),
            "-nt" => modified(left)? > modified(&right)?,
            "-ot" => modified(left)? < modified(&right)?,
            _ => return None,
        })
    }
}
