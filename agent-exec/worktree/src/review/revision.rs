//! The files of a commit that is not checked out, for its reviewer to read.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{At, Error};
use crate::index::GITLINK;
use crate::raw_path::to_bytes;
use crate::repository::Repository;

/// Checks out `commit` of the repository around `cwd` in the new directory `dir`, with its
/// submodules as far as they are fetched. Returns the directory there that matches `cwd`.
///
/// Git works in `dir`, and the repository is not told of it, so deleting `dir` undoes all of this.
///
/// # Errors
///
/// Outside a repository, when git fails, and when `dir` cannot be written.
pub fn export_revision(cwd: &Path, commit: &str, dir: &Path) -> Result<PathBuf, Error> {
    let (repository, prefix) = Repository::discover(cwd, None)?;
    export(&repository, commit, dir)?;
    // The commit may lack that directory, or have a link in its place.
    let root = fs::canonicalize(dir).at(dir)?;
    let inner = root.iter().chain(&prefix).collect::<PathBuf>();
    let is_real =
        |path: &&Path| path.is_dir() && fs::canonicalize(path).is_ok_and(|real| real == *path);
    Ok(inner.ancestors().find(is_real).unwrap_or(&root).to_owned())
}

fn export(origin: &Repository, commit: &str, dir: &Path) -> Result<(), Error> {
    let git_dir = dir.join(".git");
    fs::create_dir_all(&git_dir).at(dir)?;
    fs::write(git_dir.join("HEAD"), format!("{commit}\n")).at(dir)?;
    fs::write(git_dir.join("commondir"), [to_bytes(&origin.common_dir()), b"\n"].concat())
        .at(dir)?;

    let copy = Repository::open(dir, &git_dir, None)?;
    copy.git("read-tree")
        .may_fetch()
        .args(["-u", "--reset", "--no-sparse-checkout", commit])
        .output()?;
    for entry in copy.index()?.iter().filter(|entry| entry.mode == GITLINK) {
        if let Some(submodule) = origin.nested(&entry.path)?
            && submodule.commit(&entry.id)?.is_some()
        {
            export(&submodule, &entry.id, &dir.join(&entry.path))?;
        }
    }
    Ok(())
}
