//! The files of a program's scripts, and through their source maps the code that was written.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use firsthand_heap::Location;
use firsthand_sys::Process;
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::source_map::{Mapping, Point, SourceMap};
use crate::{Target, content};

const MAX_FILE_BYTES: u64 = 256 << 20;
const MAP_COMMENT: &str = "//# sourceMappingURL=";
/// A function's position is that of its parameters, which are at most this far behind its name.
const NAME_REACH: u32 = 48;
const DECLARATIONS: [&str; 5] = ["const", "let", "var", "function", "class"];

/// Gets the body of an address, from the server that a page came from.
pub type Fetch = Arc<dyn Fn(&str) -> Option<Vec<u8>> + Send + Sync>;

/// Finds scripts by the names that V8 has for them, and keeps those that it has read.
#[derive(Default)]
pub struct Scripts {
    fetch: Option<Fetch>,
    /// A script that is not at its own path is looked for in these, by ever shorter ends of that path.
    folders: Vec<PathBuf>,
    /// The names come from another user's process, which must not choose what we read.
    is_barred: bool,
    known: Mutex<FxHashMap<String, Option<Arc<Script>>>>,
}

pub(super) struct Script {
    pub(super) text: String,
    /// The path or address that it was read from.
    address: String,
    original: OnceLock<Option<Original>>,
}

/// A source map, with what it says of the script's identifiers.
struct Original {
    map: SourceMap,
    /// The file of each source. A package's has none.
    files: Vec<Option<String>>,
    /// For each identifier in the script, the indexes of the mappings that give it a name.
    uses: FxHashMap<String, Vec<usize>>,
}

impl Scripts {
    pub fn new(fetch: Option<Fetch>) -> Self {
        Self { fetch, ..Self::default() }
    }

    pub(crate) fn near(target: &Target, process: Option<&Process>) -> Self {
        let folders = match target {
            Target::Dump(path) => path.parent().map(Path::to_owned).into_iter().chain([PathBuf::new()]).collect(),
            Target::Process(_) => Vec::new(),
        };
        Self { folders, is_barred: process.is_some_and(|process| !process.shares_our_trust()), ..Self::default() }
    }

    /// Where a point of a script is in the application's source. Lines and columns count from 0.
    /// None for the code of the runtime or of a package.
    pub fn locate(&self, url: &str, line: u32, column: u32) -> Option<Location> {
        let file = own_file(url)?;
        let script = self.script(url);
        match script.as_ref().and_then(|script| self.original(script)) {
            Some(original) => original.locate(original.map.at((line, column))?.original?),
            None => Some(Location { file, line: line.saturating_add(1) }),
        }
    }

    /// The package that has a point of a script, or else its file.
    pub(super) fn module_of(&self, url: &str, point: Point) -> String {
        let script = own_file(url).and_then(|_| self.script(url));
        let original = script.as_ref().and_then(|script| self.original(script));
        let source = original.and_then(|Original { map, .. }| Some(&*map.sources[map.at(point)?.original?.0 as usize]));
        match source.unwrap_or(url).replace('\\', "/").rsplit_once("node_modules/") {
            Some((_, path)) => {
                path.split('/').take(if path.starts_with('@') { 2 } else { 1 }).collect::<Vec<_>>().join("/")
            }
            None => self.locate(url, point.0, point.1).map_or_else(|| "(runtime)".to_owned(), |location| location.file),
        }
    }

    /// The name in the source of the function at a point. A class's is before its members, however many they are.
    pub(super) fn function_name(&self, url: &str, point: Point, name: &str, is_class: bool) -> Option<String> {
        let script = own_file(url).and_then(|_| self.script(url))?;
        let Original { map, uses, .. } = self.original(&script)?;
        let uses = uses.get(name)?.iter().map(|&index| map.mappings[index]);
        let is_near = |(line, column): Point| line == point.0 && column.abs_diff(point.1) <= NAME_REACH;
        let declaration = (uses.clone().rfind(|mapping| mapping.generated <= point))
            .filter(|mapping| is_class || is_near(mapping.generated))
            .or_else(|| uses.clone().find(|mapping| is_class && is_near(mapping.generated)))?;
        Some(map.names[declaration.name? as usize].clone())
    }

    /// The name in the source of a variable that the function at a point can see.
    pub(super) fn variable_name(&self, url: &str, point: Point, name: &str) -> Option<String> {
        let script = own_file(url).and_then(|_| self.script(url))?;
        let original = self.original(&script)?;
        Some(original.map.names[original.first_use(name, point)?.name? as usize].clone())
    }

    /// Where the application declares such a variable.
    pub(super) fn declaration(&self, url: &str, point: Point, name: &str) -> Option<Location> {
        let unplaced = Location { file: own_file(url)?, line: 0 };
        let Some(script) = self.script(url) else { return Some(unplaced) };
        let first_use = self.original(&script).and_then(|original| original.first_use(name, point));
        let declared = first_use.map(|mapping| mapping.generated).or_else(|| script.declaration_of(name));
        declared.map_or(Some(unplaced), |(line, column)| self.locate(url, line, column))
    }

    /// Forgets a file that does not begin as the script in the snapshot does: it is from another build.
    pub(super) fn check(&self, url: &str, beginning: &str) {
        let letters = |text: &str| text.bytes().filter(u8::is_ascii_alphanumeric).take(1024).collect::<Vec<_>>();
        if let Some(script) = own_file(url).and_then(|_| self.script(url))
            && !letters(&script.text).starts_with(&letters(beginning))
        {
            let _ = script.original.set(None);
        }
    }

    pub(super) fn script(&self, url: &str) -> Option<Arc<Script>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || {
            let (address, bytes) = self.find(url)?;
            Some(Arc::new(Script {
                text: String::from_utf8_lossy(&bytes).into_owned(),
                address,
                original: OnceLock::new(),
            }))
        };
        known.entry(url.to_owned()).or_insert_with(read).clone()
    }

    fn find(&self, url: &str) -> Option<(String, Vec<u8>)> {
        let path = path_of(url).filter(|_| !self.is_barred)?;
        if is_remote(url) && self.fetch.is_some() {
            return Some((url.to_owned(), self.read(url)?));
        }
        let ends =
            std::iter::successors(Some(path.trim_start_matches('/')), |end| Some(end.split_once(['/', '\\'])?.1));
        let moved = ends.flat_map(|end| self.folders.iter().map(move |folder| folder.join(end).display().to_string()));
        let mut candidates = (!is_remote(url)).then(|| path.clone()).into_iter().chain(moved);
        candidates.find_map(|path| self.read(&path).map(|bytes| (path, bytes)))
    }

    fn read(&self, address: &str) -> Option<Vec<u8>> {
        if is_remote(address) {
            return self.fetch.as_ref()?(address);
        }
        // Windows would log in to whatever host such a path names.
        if matches!(address.as_bytes(), [b'/' | b'\\', b'/' | b'\\', ..]) {
            return None;
        }
        let mut bytes = Vec::new();
        content::open(Path::new(address)).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    fn original<'s>(&self, script: &'s Script) -> Option<&'s Original> {
        let read = || {
            let comment = memmem::rfind(script.text.as_bytes(), MAP_COMMENT.as_bytes());
            let comment =
                comment.map(|at| script.text[at + MAP_COMMENT.len()..].trim()).filter(|link| !link.contains('\n'));
            let (address, json) = match comment {
                Some(link) if link.starts_with("data:") => (
                    script.address.clone(),
                    data_encoding::BASE64.decode(link.split_once(";base64,")?.1.as_bytes()).ok()?,
                ),
                Some(link) if !link.contains("://") => {
                    let address = beside(&script.address, link);
                    (address.clone(), self.read(&address)?)
                }
                // A build for production often writes the map and leaves out the comment.
                _ if is_remote(&script.address) => return None,
                _ => (script.address.clone(), self.read(&format!("{}.map", script.address))?),
            };
            Some(Original::new(SourceMap::parse(&json)?, &address, &script.text))
        };
        script.original.get_or_init(read).as_ref()
    }
}

impl Script {
    /// Of several, the one that is least indented, as that of a module's own variable is.
    fn declaration_of(&self, name: &str) -> Option<Point> {
        let declarations = self.text.lines().zip(0..).filter_map(|(text, line)| {
            let is_list =
                DECLARATIONS[..3].iter().any(|word| text.trim_start().trim_start_matches("export ").starts_with(word));
            let is_declared = |&at: &usize| {
                let before = text[..at].trim_end();
                DECLARATIONS.iter().any(|word| before.ends_with(word))
                    || (is_list && before.ends_with(',') && text[at + name.len()..].trim_start().starts_with('='))
            };
            let at = whole_words(text, name).find(is_declared)?;
            Some((text.len() - text.trim_start().len(), (line, text[..at].encode_utf16().count() as u32)))
        });
        declarations.min().map(|(_, point)| point)
    }
}

impl Original {
    fn new(map: SourceMap, address: &str, text: &str) -> Self {
        let file = |source: &String| match source.split_once("://") {
            Some(("webpack", rest)) => {
                own_file(rest.split_once('/').map_or(rest, |(_, path)| path).trim_start_matches("./"))
            }
            Some(_) => own_file(source),
            None => own_file(&beside(address, source)),
        };
        let (mut uses, lines) = (FxHashMap::<String, Vec<usize>>::default(), Vec::from_iter(text.lines()));
        let (mut rest, mut point) = (lines.first().copied().unwrap_or_default().chars(), (0, 0));
        for (index, mapping) in map.mappings.iter().enumerate().filter(|(_, mapping)| mapping.name.is_some()) {
            if mapping.generated.0 != point.0 {
                point = (mapping.generated.0, 0);
                rest = lines.get(point.0 as usize).copied().unwrap_or_default().chars();
            }
            while point.1 < mapping.generated.1
                && let Some(passed) = rest.next()
            {
                point.1 += passed.len_utf16() as u32;
            }
            let identifier = rest.as_str().split(|c| !is_in_word(c)).next().filter(|word| !word.is_empty());
            identifier.into_iter().for_each(|word| uses.entry(word.to_owned()).or_default().push(index));
        }
        Self { files: map.sources.iter().map(file).collect(), map, uses }
    }

    /// A minifier gives one short name to many variables, so the use that is nearest to `point` says which is meant.
    fn first_use(&self, identifier: &str, point: Point) -> Option<Mapping> {
        let mut uses = self.uses.get(identifier)?.iter().map(|&index| self.map.mappings[index]);
        let distance = |(line, column): Point| (line.abs_diff(point.0), column.abs_diff(point.1));
        let meant = uses.clone().min_by_key(|mapping| distance(mapping.generated))?;
        let source = |mapping: &Mapping| mapping.original.map(|(source, _)| source);
        uses.find(|mapping| (mapping.name, source(mapping)) == (meant.name, source(&meant)))
    }

    fn locate(&self, (source, line): (u32, u32)) -> Option<Location> {
        Some(Location { file: self.files[source as usize].clone()?, line: line.saturating_add(1) })
    }
}

pub(super) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Where `word` is in the text, other than inside a longer one.
pub(super) fn whole_words<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_whole =
        move |&at: &usize| !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word);
    text.match_indices(word).map(|(at, _)| at).filter(is_whole)
}

fn is_remote(url: &str) -> bool {
    url.starts_with("http://") || url.starts_with("https://")
}

/// What a relative link in the file at `address` leads to. It never leads to another host.
fn beside(address: &str, link: &str) -> String {
    let address = if is_remote(address) { address.split(['?', '#']).next().unwrap_or(address) } else { address };
    let host_length =
        if is_remote(address) { address.splitn(4, '/').take(3).map(str::len).sum::<usize>() + 2 } else { 0 };
    let (host, path) = address.split_at(host_length);
    let mut parts: Vec<_> = if link.starts_with('/') { vec![""; 2] } else { path.split(['/', '\\']).collect() };
    parts.pop();
    if parts.is_empty() && !host.is_empty() {
        parts.push("");
    }
    for part in link.split('/').filter(|&part| !["", "."].contains(&part)) {
        match (part, parts.last()) {
            ("..", Some(&"")) => {}
            ("..", Some(&last)) if last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    host.to_owned() + &parts.join("/")
}

/// A script's path, or its address without host and query. The runtime's own scripts have none.
fn path_of(url: &str) -> Option<String> {
    if url.is_empty() || ["node:", "data:", "extensions::", "chrome"].iter().any(|scheme| url.starts_with(scheme)) {
        return None;
    }
    let Some((scheme, rest)) = url.split_once("://") else { return Some(url.to_owned()) };
    let path = rest.split(['?', '#']).next()?;
    let path = if scheme == "file" { path } else { path.split_once('/')?.1 };
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    Some(if path.is_empty() { "/".to_owned() } else { path.into_owned() })
}

/// The same, unless it is a package's.
fn own_file(url: &str) -> Option<String> {
    path_of(url).filter(|path| !path.split(['/', '\\']).any(|part| part == "node_modules"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_named_by_its_path_alone() {
        let files = ["/app/a.js", "file:///my%20app/a.mjs", "http://me:pw@127.0.0.1:80/js/a.js?key=1"].map(own_file);
        assert_eq!(files.map(Option::unwrap), ["/app/a.js", "/my app/a.mjs", "js/a.js"]);
        assert_eq!(["", "node:events", "/app/node_modules/x/a.js"].map(own_file), [None, None, None]);
    }

    #[test]
    fn a_link_stays_on_its_host() {
        assert_eq!(beside("/app/dist/a.js", "../src/./a.ts"), "/app/src/a.ts");
        assert_eq!(beside("a.js", "../../a.ts"), "../../a.ts");
        assert_eq!(beside("http://shop.test/js/a.js?v=1/2", "../../a.map"), "http://shop.test/a.map");
        assert_eq!(beside("http://shop.test/js/a.js", "//other.test/a.map"), "http://shop.test/other.test/a.map");
        assert_eq!(beside("http://shop.test", ".other.test/a.map"), "http://shop.test/.other.test/a.map");
    }
}
