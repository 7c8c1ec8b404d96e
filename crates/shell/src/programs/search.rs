//! Which files, or lines, `grep` would print.

use std::collections::HashSet;

use super::text::print_lines;
use super::{Call, Options, git};
use crate::files::Node;
use crate::interpreter::{Shell, Status};
use crate::is_known;
use crate::syntax::ZERO;
use crate::wildcard::{self, Wildcard};

const MAX_FILES: usize = 20_000;
const FOLLOWED: &str = "-e --regexp -E -F -G -i -w -x -v -l -L -q -r -R -s -I -h -Z -0 -z --null --include --exclude --exclude-dir \
    -g --glob --files --files-with-matches --quiet --recursive --fixed-strings --ignore-case --invert-match -n";

pub(super) fn grep(shell: &mut Shell, call: &Call) -> Status {
    search(shell, call, |shell, names| {
        let is_recursive = call.name == "rg" || call.options.has("-r -R --recursive");
        let here = [String::new()];
        let names = if names.is_empty() && is_recursive && (call.name != "rg" || !is_known(&shell.input)) {
            &here
        } else {
            names
        };
        let mut files = Vec::from_iter(names.is_empty().then(|| "-".to_owned()));
        for name in names {
            let (path, slash) = (shell.path(name), if name.is_empty() || name.ends_with('/') { "" } else { "/" });
            if !shell.files.is_folder(&path) {
                files.extend((shell.look(name, true)? != Node::Absent).then(|| name.clone()));
            } else if call.name == "rg" {
                // It skips what git ignores, what is hidden, and links.
                let listed = shell.in_folder(&path, |shell| {
                    git::listed(shell, &["--cached", "--others", "--exclude-standard"], &[])
                })?;
                let shown = listed.into_iter().filter(|file| !file.starts_with('.') && !file.contains("/."));
                let paths = shown.map(|file| format!("{name}{slash}{file}"));
                files.extend(paths.filter(|file| matches!(shell.look(file, false), Some(Node::File(_)))));
            } else if is_recursive {
                let below =
                    shell.files.below(&path, MAX_FILES)?.into_iter().filter(|(_, node)| matches!(node, Node::File(_)));
                files.extend(below.map(|(file, _)| format!("{name}{slash}{file}")));
            }
        }
        Some(files)
    })
}

/// `files` turns the operands into the files to look in.
pub(super) fn search(
    shell: &mut Shell,
    call: &Call,
    files: impl FnOnce(&mut Shell, &[String]) -> Option<Vec<String>>,
) -> Status {
    let options = &call.options;
    let is_followed =
        options.has_only(FOLLOWED) && !(options.has("-z") && call.name != "git-grep") && shell.is_thorough();
    let Some(found) = is_followed.then(|| matches(shell, call, files)).flatten() else {
        return shell.prints_something();
    };
    let (is_listing, status) = (options.has("-l -L --files --files-with-matches"), Some(!found.is_empty()));
    let is_plain = is_listing
        || found.iter().all(|(file, _)| {
            (file == "-" || options.operands.len() == 2 && options.operands[1] == *file) && !options.has("-n")
        });
    if !options.has("-q --quiet") {
        let lines = found.into_iter().flat_map(|(file, lines)| if is_listing { vec![file] } else { lines });
        print_lines(shell, is_plain.then(|| lines.collect()), if options.has("-Z -0 -z --null") { ZERO } else { '\n' });
    }
    status
}

fn matches(
    shell: &mut Shell,
    call: &Call,
    files: impl FnOnce(&mut Shell, &[String]) -> Option<Vec<String>>,
) -> Option<Vec<(String, Vec<String>)>> {
    let options = &call.options;
    let mut patterns: Vec<_> = options.values("-e --regexp").chain(options.has("--files").then_some("")).collect();
    let (first, names) = options.operands.split_at_checked(usize::from(patterns.is_empty()))?;
    patterns.extend(first.iter().map(String::as_str));
    let translate = |pattern: &&str| match call.name {
        _ if call.name == "fgrep" || options.has("-F --fixed-strings") => regex_lite::escape(pattern),
        _ if ["egrep", "rg"].contains(&call.name) || options.has("-E") => (*pattern).to_owned(),
        _ => wildcard::extended(pattern),
    };
    let (start, end) = if options.has("-x") {
        ("^", "$")
    } else if options.has("-w") {
        (r"\b", r"\b")
    } else {
        ("", "")
    };
    let expression = format!("{start}(?:{}){end}", patterns.iter().map(translate).collect::<Vec<_>>().join("|"));
    let regex = wildcard::regex(&expression, options.has("-i --ignore-case"))?;
    let (is_inverted, mut found) = (options.has("-v --invert-match"), Vec::new());
    let given: HashSet<_> = names.iter().map(|name| name.trim_end_matches('/')).collect();
    for file in files(shell, names)? {
        // What is excluded by name is looked for only below the folder that was given.
        let mut folders = file.rmatch_indices('/').map(|(end, _)| &file[..end]);
        let start = folders.find(|folder| given.contains(folder)).unwrap_or("");
        let is_searched = match call.name {
            "rg" => given.contains(&*file) || is_chosen_by_globs(options, &file, start)?,
            _ => is_selected(options, &file, start)?,
        };
        if !is_searched {
            continue;
        }
        let text = Some(shell.read(&file)).filter(|text| is_known(text))?;
        shell.spend(0).then_some(())?;
        let lines: Vec<_> =
            text.lines().filter(|line| regex.is_match(line) != is_inverted).map(str::to_owned).collect();
        found.extend((lines.is_empty() == options.has("-L") || options.has("--files")).then_some((file, lines)));
    }
    Some(found)
}

fn is_selected(options: &Options, file: &str, start: &str) -> Option<bool> {
    let (folders, name) = file.rsplit_once('/').unwrap_or(("", file));
    let given = |flags| options.values(flags).map(Wildcard::new).collect::<Option<Vec<_>>>();
    let (wanted, refused, skipped) = (given("--include")?, given("--exclude")?, given("--exclude-dir")?);
    let fits = |pattern: &Wildcard| pattern.matches(name) || pattern.matches(file);
    let is_skipped = |pattern: &Wildcard| {
        let endings = start.match_indices('/').map(|(slash, _)| &start[slash + 1..]).chain([start]);
        let below = folders.strip_prefix(start).unwrap_or_default().split('/');
        endings.chain(below).any(|folder| !folder.is_empty() && pattern.matches(folder))
    };
    Some((wanted.is_empty() || wanted.iter().any(fits)) && !refused.iter().any(fits) && !skipped.iter().any(is_skipped))
}

/// ripgrep's globs are like the lines of a `.gitignore` in the current folder, and the last that fits decides.
fn is_chosen_by_globs(options: &Options, file: &str, start: &str) -> Option<bool> {
    let below = file.len() - start.len();
    let (globs, file): (Vec<_>, _) = (options.values("-g --glob").collect(), file.trim_start_matches("./"));
    let verdict = |path: &str, is_folder: bool| {
        for glob in globs.iter().rev() {
            let pattern = glob.strip_prefix('!').unwrap_or(glob);
            if (is_folder || !pattern.ends_with('/'))
                && wildcard::ignore_line_matches(pattern.trim_end_matches('/'), path)?
            {
                return Some(Some(!glob.starts_with('!')));
            }
        }
        Some(None)
    };
    for (end, _) in file.match_indices('/').filter(|(end, _)| file.len() - end < below) {
        if verdict(&file[..end], true)? == Some(false) {
            return Some(false);
        }
    }
    Some(verdict(file, false)?.unwrap_or(globs.iter().all(|glob| glob.starts_with('!'))))
}
