//! A checkout of one commit in a temporary folder, which nobody else is editing.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_sys::files::link_to;
use firsthand_sys::paths::{self, from_bytes};
use firsthand_workspace::git::{items, output_of};
use firsthand_workspace::{Checkout, Workspace};
use tempfile::TempDir;

/// Ignored folders of installed dependencies. They are lent, where what a build made is not.
const DEPENDENCIES: [&str; 4] = ["node_modules", ".venv", "venv", "vendor"];

/// It is removed on drop. The repository is only read: it gets no new worktree or ref.
pub(crate) struct Apart {
    _folder: TempDir,
    /// The workspace's folder in it.
    pub(crate) workspace: PathBuf,
}

impl Apart {
    pub(crate) fn check_out(workspace: &Workspace, checkout: &Checkout, commit: &str) -> Result<Self, Failure> {
        let failed = |error: io::Error| {
            Failure::not_evaluated(
                ReasonCode::UnknownTree,
                Some(Stage::Prepare),
                format!("cannot check out {commit:.12}: {error}"),
            )
            .with_hint("check that the temporary folder has room")
        };
        let folder = tempfile::Builder::new().prefix("firsthand-").tempdir().map_err(failed)?;
        let root = paths::real(folder.path())
            .map_err(failed)?
            .join(checkout.root().file_name().unwrap_or("checkout".as_ref()));
        borrow_objects(checkout, commit, &root)?;
        lend_dependencies(checkout, &root)?.map_err(failed)?;
        let inside = paths::below(checkout.root(), workspace.root()).unwrap_or("".as_ref());
        Ok(Self { _folder: folder, workspace: root.join(inside).components().collect() })
    }
}

/// With each submodule that is initialised here.
fn borrow_objects(checkout: &Checkout, commit: &str, root: &Path) -> Result<(), Failure> {
    let git = || {
        let mut git = Command::new("git");
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"]
            .into_iter()
            .for_each(|name| _ = git.env_remove(name));
        git.args(["-c", "core.hooksPath=no-hooks", "-c", "core.fsmonitor=false"]);
        git
    };
    let (mut clone, mut switch) = (git(), git());
    clone.args(["clone", "-q", "--shared", "--no-checkout", "--"]).args([checkout.root(), root]);
    // A shallow repository is cloned by its branches, so a commit that is on none of them has to be reached this way.
    let objects = checkout.common_folder().join("objects");
    switch.current_dir(root).args(["checkout", "-q", "--detach", commit]);
    output_of(clone, &[])?;
    let _ = fs::write(root.join(".git/objects/info/alternates"), objects.as_os_str().as_encoded_bytes());
    let _ = fs::create_dir_all(root.join(".git/info"))
        .and_then(|()| fs::copy(checkout.common_folder().join("info/exclude"), root.join(".git/info/exclude")));
    output_of(switch, &[])?;
    for entry in items(&checkout.ask_git(&["ls-tree", "-r", "-z", commit])?) {
        let entry = String::from_utf8_lossy(entry);
        if let Some((id, path)) = entry.strip_prefix("160000 commit ").and_then(|rest| rest.split_once('\t'))
            && let Some(submodule) = Checkout::at(&checkout.root().join(path))
        {
            borrow_objects(&submodule, id, &root.join(path))?;
        }
    }
    Ok(())
}

fn lend_dependencies(checkout: &Checkout, root: &Path) -> Result<io::Result<()>, Failure> {
    let ignored =
        checkout.ask_git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    // A virtual environment ignores its own content, so git may list that and not the folder.
    let folder_of = |path: &[u8]| {
        let path = from_bytes(path);
        path.ancestors()
            .filter(|folder| DEPENDENCIES.iter().any(|name| folder.ends_with(name)))
            .last()
            .map(Path::to_owned)
    };
    let mut folders = items(&ignored)
        .filter_map(folder_of)
        .filter(|folder| !root.join(folder).exists() && root.join(folder).parent().is_some_and(Path::is_dir));
    Ok(folders.try_for_each(|folder| mirror(&checkout.root().join(&folder), &root.join(&folder))))
}

/// A package of the same repository is a relative link in `node_modules`. Made anew, it leads to the commit's copy.
fn mirror(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, source) = (entry.file_name(), entry.path());
        let is_group = name == ".bin" || name.as_encoded_bytes().starts_with(b"@");
        match fs::read_link(&source) {
            Ok(target) => link_to(&target, &to.join(name), source.is_dir())?,
            Err(_) if is_group && source.is_dir() => mirror(&source, &to.join(name))?,
            // Git does not follow a link to this.
            Err(_) if name == ".gitignore" => _ = fs::copy(&source, to.join(name))?,
            // Tools keep what they have compiled there.
            Err(_) if name == ".cache" || name == ".vite" => {}
            Err(_) => link_to(&source, &to.join(name), source.is_dir())?,
        }
    }
    Ok(())
}
