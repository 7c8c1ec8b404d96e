//! A program's arguments, read as `getopt` would.

const MAX_CLUSTERED: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Options {
    given: Vec<(String, Option<String>)>,
    pub(crate) operands: Vec<String>,
    /// How many of the operands come after `--`.
    pub(crate) after_dashes: Option<usize>,
}

impl Options {
    /// The options before the first operand.
    pub(crate) fn leading(arguments: &[String], taking_values: &str) -> Self {
        Self::parse(arguments, taking_values, Some(0))
    }

    /// Options end at the operand that has the place `ends_at`.
    pub(crate) fn parse(arguments: &[String], taking_values: &str, ends_at: Option<usize>) -> Self {
        let takes = |name: &str, mark| {
            taking_values.split_ascii_whitespace().any(|listed| listed.strip_prefix(name) == Some(mark))
        };
        let (mut options, mut rest) = (Self::default(), arguments.iter().cloned());
        while let Some(argument) = rest.next() {
            let (name, attached) =
                argument.split_once('=').map_or((&*argument, None), |(name, value)| (name, Some(value.to_owned())));
            if argument == "--" {
                options.after_dashes = Some(rest.len());
                break;
            } else if !argument.starts_with('-') || argument == "-" {
                options.operands.push(argument);
                if ends_at.is_some_and(|place| options.operands.len() > place) {
                    break;
                }
            } else if name.starts_with("--") || (name.len() > 2 && takes(name, "")) {
                options
                    .given
                    .push((name.to_owned(), attached.or_else(|| takes(name, "").then(|| rest.next()).flatten())));
            } else {
                // Some programs spell long options with one dash.
                options.given.extend((name.len() > 2).then(|| (name.to_owned(), attached)));
                for (at, letter) in argument.char_indices().take(MAX_CLUSTERED).skip(1) {
                    let (name, tail) = (format!("-{letter}"), &argument[at + letter.len_utf8()..]);
                    let value = match (takes(&name, ""), takes(&name, "?")) {
                        (true, _) if tail.is_empty() => rest.next(),
                        (false, false) => None,
                        _ => Some(tail.to_owned()),
                    };
                    options.given.push((name, value));
                    if options.given.last().is_some_and(|(_, value)| value.is_some()) {
                        break;
                    }
                }
            }
        }
        options.operands.extend(rest);
        options
    }

    fn named<'a>(&'a self, names: &'a str) -> impl Iterator<Item = Option<&'a str>> {
        let is_named = move |name: &str| names.split_ascii_whitespace().any(|listed| listed == name);
        self.given.iter().filter(move |(name, _)| is_named(name)).map(|(_, value)| value.as_deref())
    }

    /// `names` is a list with spaces between.
    pub(crate) fn has(&self, names: &str) -> bool {
        self.named(names).next().is_some()
    }

    pub(crate) fn are_repeated(&self, names: &str) -> bool {
        self.named(names).nth(1).is_some()
    }

    pub(crate) fn has_only(&self, names: &str) -> bool {
        let single = |name: &&String| name.len() == 2 || name.starts_with("--");
        self.given
            .iter()
            .map(|(name, _)| name)
            .filter(single)
            .all(|name| names.split_ascii_whitespace().any(|listed| listed == name))
    }

    pub(crate) fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a str> {
        self.named(names).flatten()
    }

    pub(crate) fn value<'a>(&'a self, names: &'a str) -> Option<&'a str> {
        self.values(names).last()
    }
}
