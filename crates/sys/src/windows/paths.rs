//! Paths as Windows and Git Bash spell them. `unix/paths.rs` says what each function is for.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf, Prefix};
use std::{env, io};

/// Many programs refuse `\\?\`, `cmd.exe` among them, and the standard library adds it where it is needed.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = path.as_ref().canonicalize()?;
    let plain = real.to_str().and_then(|text| match text.strip_prefix(r"\\?\UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => text.strip_prefix(r"\\?\").filter(|rest| drive(rest).is_some()).map(str::to_owned),
    });
    Ok(plain.map_or(real, PathBuf::from))
}

/// Windows keeps it as it was typed, be that with short names or through a junction.
pub fn current_folder() -> io::Result<PathBuf> {
    env::current_dir().map(|folder| real(&folder).unwrap_or(folder))
}

pub fn home() -> Option<PathBuf> {
    env::var_os("USERPROFILE").map(|home| real(&home).unwrap_or(home.into()))
}

pub fn from_bytes(bytes: &[u8]) -> Cow<'_, Path> {
    PathBuf::from(String::from_utf8_lossy(bytes).replace('/', r"\")).into()
}

pub fn with_slashes<'a>(path: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    path.into().replace('\\', "/").into()
}

/// The letter, and what follows its colon.
fn drive(path: &str) -> Option<(char, &str)> {
    let letter = path.chars().next().filter(char::is_ascii_alphabetic)?;
    Some((letter.to_ascii_lowercase(), path[1..].strip_prefix(':')?))
}

pub fn in_bash<'a>(path: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let path = with_slashes(path);
    let unprefixed = ["//?/", "//./", "/??/"].iter().find_map(|prefix| path.strip_prefix(prefix));
    if let Some((_, share)) = unprefixed.and_then(|rest| rest.split_once('/')).filter(|(first, _)| *first == "UNC") {
        return format!("//{share}").into();
    }
    // Editors give a folder as the path of its URL, which is `/c:/...`.
    match drive(unprefixed.or(path.strip_prefix('/')).unwrap_or(&path)) {
        Some((letter, rest)) if rest.is_empty() || rest.starts_with('/') => format!("/{letter}{rest}").into(),
        // It starts at that drive's own current folder.
        Some(_) => "\0".into(),
        None => path,
    }
}

pub fn named_in_bash<'a>(name: impl Into<Cow<'a, str>>, folder: &Path) -> Cow<'a, str> {
    let name = with_slashes(name);
    let here = folder.to_str().and_then(drive).map(|(letter, _)| letter);
    if let Some((_, rest)) = drive(&name).filter(|(letter, rest)| Some(*letter) == here && !rest.starts_with('/')) {
        return rest.to_owned().into();
    }
    let name = in_bash(name);
    // Hosts take `/c/...` as Git Bash does. Any other `/...` starts at the top of the current drive.
    let is_on_this_drive =
        name.strip_prefix('/').and_then(|rest| rest.split('/').next()).is_some_and(|top| top.len() > 1);
    if is_on_this_drive { in_bash(folder.join(&*name).to_string_lossy().into_owned()) } else { name }
}

pub fn from_bash(path: &str) -> Option<Cow<'_, Path>> {
    let path = in_bash(path);
    let mut names = path.strip_prefix('/')?.split('/');
    let mut native = match names.next()? {
        "" => {
            let mut name = || names.next().filter(|name| !["", ".", "..", "?"].contains(name));
            PathBuf::from(format!(r"\\{}\{}\", name()?, name()?))
        }
        "tmp" => real(env::temp_dir()).ok()?,
        letter if letter.len() == 1 && drive(&format!("{letter}:")).is_some() => {
            format!(r"{}:\", letter.to_ascii_uppercase()).into()
        }
        // The rest is inside Git's own installation.
        _ => return None,
    };
    let mut depth = 0_usize;
    for name in names {
        // A stream is a part of its file, and Windows drops the dots and spaces that end a name.
        let file = name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']);
        if name == ".." {
            depth = depth.checked_sub(1)?;
            native.pop();
        } else if !file.is_empty() {
            depth += 1;
            native.push(file);
        }
    }
    Some(native.into())
}

pub fn network_share(path: &Path) -> Option<OsString> {
    match path.components().next()? {
        Component::Prefix(start) if matches!(start.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..)) => {
            Some(start.as_os_str().to_ascii_lowercase())
        }
        _ => None,
    }
}
