//! Whether the name that a user typed is the name of a type.

/// Deeper generic arguments are compared as plain text.
const MAX_NESTING: usize = 64;

/// A type's name, taken apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Name {
    /// Without generic arguments or array brackets: `System.Collections.Generic.Dictionary+Entry`.
    pub(crate) base: String,
    /// The arguments of every nesting level, in order. An empty one matches any.
    pub(crate) arguments: Vec<Name>,
    /// Such as `[][,]`, and empty for a type that is no array.
    pub(crate) brackets: String,
}

impl Name {
    pub(crate) fn parse(text: &str) -> Self {
        Self::parse_nested(text, 0)
    }

    fn parse_nested(text: &str, nesting: usize) -> Self {
        let text = text.trim();
        let element = text.trim_end_matches(['[', ']', ',']);
        let element = if text[element.len()..].starts_with('[') { element } else { text };
        let mut name = Self { base: String::new(), arguments: Vec::new(), brackets: text[element.len()..].to_owned() };

        let mut rest = element;
        while let Some((open, close)) = outermost_angles(rest).filter(|_| nesting < MAX_NESTING) {
            name.base.push_str(&rest[..open]);
            // Compilers start the names that they make up with a bracket: `<Main>d__0`, `<>c`.
            if name.base.is_empty() || name.base.ends_with(['.', '+', '$', ' ']) {
                name.base.push_str(&rest[open..=close]);
            } else {
                let arguments = split_arguments(&rest[open + 1..close]);
                name.arguments.extend(arguments.map(|argument| Self::parse_nested(argument, nesting + 1)));
            }
            rest = &rest[close + 1..];
        }
        name.base.push_str(rest);
        name.take_arity();
        name
    }

    /// Reads ``List`1`` as `List<>`.
    fn take_arity(&mut self) {
        let Some((base, rest)) = self.base.split_once('`').filter(|_| self.arguments.is_empty()) else { return };
        let nested = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if let Ok(arity) = rest[..rest.len() - nested.len()].parse::<u8>() {
            self.arguments = vec![Self::parse(""); arity.into()];
            self.base = format!("{base}{nested}");
        }
    }

    /// The last part of the name.
    pub(crate) fn simple(&self) -> &str {
        Some(last_part(&self.base, &['.', '+', '$'])).filter(|last| !last.is_empty()).unwrap_or(&self.base)
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        self.base.strip_suffix(last_part(&self.base, &['.']))?.strip_suffix('.')
    }

    /// Whether this name, as typed, means `other`.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        (self.brackets == other.brackets || (self.base.ends_with('*') && self.brackets.is_empty()))
            && self.matches_definition(other)
            && self.arguments.iter().zip(&other.arguments).all(|(ours, theirs)| ours.is_any() || ours.matches(theirs))
    }

    /// Like [`Self::matches`], but whatever the arguments are, and whether or not either is an array.
    pub(crate) fn matches_definition(&self, other: &Self) -> bool {
        let is_ours = |form: &str| fits(self.base.as_bytes(), form.as_bytes());
        (self.arguments.is_empty() || self.arguments.len() == other.arguments.len())
            && (is_ours(&other.base) || is_ours(last_part(&other.base, &['.'])) || is_ours(other.simple()))
    }

    pub(crate) fn is_any(&self) -> bool {
        self.base.is_empty()
    }

    pub(crate) fn is_pattern(&self) -> bool {
        self.base.contains('*')
    }
}

/// Whether a name is spelled as `pattern`, in which `*` stands for any text. The marks of nesting count as dots.
fn fits(pattern: &[u8], name: &[u8]) -> bool {
    let dotted = |byte: u8| if b"+$".contains(&byte) { b'.' } else { byte };
    let is_same = |a: &[u8], b: &[u8]| a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| dotted(a) == dotted(b));
    let mut parts = pattern.split(|&byte| byte == b'*');
    let first = parts.next().unwrap_or_default();
    let Some(last) = parts.next_back() else { return is_same(first, name) };
    let Some((start, rest)) = name.split_at_checked(first.len()) else { return false };
    let Some((mut middle, end)) = rest.len().checked_sub(last.len()).map(|at| rest.split_at(at)) else { return false };
    is_same(first, start)
        && is_same(last, end)
        && parts.filter(|part| !part.is_empty()).all(|part| {
            let found = middle.windows(part.len()).position(|window| is_same(part, window));
            found.map(|at| middle = &middle[at + part.len()..]).is_some()
        })
}

/// The byte offsets of the characters that stand in no angle brackets, the outermost brackets included.
fn top_level(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_usize;
    text.char_indices().filter(move |&(_, c)| {
        depth = depth.saturating_sub(usize::from(c == '>'));
        let is_outside = depth == 0;
        depth += usize::from(c == '<');
        is_outside
    })
}

fn outermost_angles(text: &str) -> Option<(usize, usize)> {
    let mut outside = top_level(text).skip_while(|&(_, c)| c != '<');
    Some((outside.next()?.0, outside.next()?.0))
}

fn last_part<'a>(text: &'a str, separators: &[char]) -> &'a str {
    top_level(text).filter(|(_, c)| separators.contains(c)).last().map_or(text, |(at, _)| &text[at + 1..])
}

fn split_arguments(list: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let commas = top_level(list).filter(move |&(_, c)| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        c == ',' && !in_brackets
    });
    let mut start = 0;
    commas.map(|(at, _)| at).chain([list.len()]).map(move |end| &list[std::mem::replace(&mut start, end + 1)..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(typed: &str, name: &str) -> bool {
        Name::parse(typed).matches(&Name::parse(name))
    }

    #[test]
    fn a_name_matches_in_full_without_arguments_or_by_its_last_part() {
        for (typed, name) in [
            ("Shop.CartView", "Shop.CartView"),
            ("CartView", "Shop.CartView"),
            ("Shop.Cache", "Shop.Cache<System.String, Shop.CartView>"),
            ("Cache`2", "Shop.Cache<System.String, Shop.CartView>"),
            ("Cache<,>", "Shop.Cache<System.String, Shop.CartView>"),
            ("Cache<String,CartView>", "Shop.Cache<System.String, Shop.CartView>"),
            ("Cache<Int32[,], List<View>>", "Shop.Cache<System.Int32[,], Generic.List<Shop.View>>"),
            ("Inner", "Shop.Outer<System.Int32>+Inner"),
            ("Outer+Inner", "Shop.Outer+Inner"),
            ("Shop.Outer.Inner", "Shop.Outer+Inner"),
            ("Row", "shop.Page$Row"),
            ("shop.Page.Row", "shop.Page$Row"),
            ("Detached <div>", "Detached <div>"),
            ("Byte[]", "System.Byte[]"),
            ("*View", "Shop.CartView"),
            ("Cart*", "Shop.CartView"),
            ("Shop.*", "Shop.Cache<System.String, Shop.CartView>[]"),
            ("S*.C*t*w", "Shop.CartView"),
            ("List<*View>", "Generic.List<Shop.CartView>"),
            ("<>c__DisplayClass0_0", "Shop.Program+<>c__DisplayClass0_0"),
            ("<Shop.IJob.Run>d__3", "Shop.Job+<Shop.IJob.Run>d__3<System.Int32>"),
        ] {
            assert!(matches(typed, name), "{typed} should match {name}");
        }
    }

    #[test]
    fn a_name_never_matches_a_part_or_an_argument() {
        for (typed, name) in [
            ("Cart", "Shop.CartView"),
            ("View", "Shop.CartView"),
            ("cartview", "Shop.CartView"),
            ("Views.Cart", "Shop.Views.Cart"),
            ("CartView", "Shop.CartView[]"),
            ("CartView", "Shop.CartView+<>c"),
            ("CartView", "Generic.List<Shop.CartView>"),
            ("List<Order>", "Generic.List<Shop.CartView>"),
            ("List`2", "Generic.List<Shop.CartView>"),
            ("List<>", "Shop.List"),
            ("*View", "Shop.CartView[]"),
            ("*View*", "Generic.List<Shop.CartView>"),
            ("Cart*tView", "Shop.CartView"),
            ("d__0", "Shop.Program+<Main>d__0"),
        ] {
            assert!(!matches(typed, name), "{typed} should not match {name}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn any_text_matches_itself(text in r"[aé<>\[\],.+`1 ]{0,24}") {
            proptest::prop_assert!(matches(&text, &text));
        }
    }
}
