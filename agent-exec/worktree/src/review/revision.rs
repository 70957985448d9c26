//! The files of a commit that is not checked out, for its reviewer to read.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{At, Error};
use crate::index::GITLINK;
use crate::raw_path::to_bytes;
use crate::repository::Repository;

/// Files that git has, and that need not be on disk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Revision {
    /// Those of a commit.
    Commit(String),
    /// Those that are staged.
    Index,
}

/// Checks out `revision` of the repository around `cwd` in the new directory `dir`, with its
/// submodules as far as they are fetched. Returns the directory there that matches `cwd`.
///
/// Git works in `dir`, and the repository is not told of it, so deleting `dir` undoes all of this.
///
/// # Errors
///
/// Outside a repository, when git fails, and when `dir` cannot be written.
pub fn export_revision(cwd: &Path, revision: &Revision, dir: &Path) -> Result<PathBuf, Error> {
    let (repository, prefix) = Repository::discover(cwd, None)?;
    export(&repository, revision, dir)?;
    // The commit may lack that directory, or have a link in its place.
    let root = fs::canonicalize(dir).at(dir)?;
    let inner = root.iter().chain(&prefix).collect::<PathBuf>();
    let is_real =
        |path: &&Path| path.is_dir() && fs::canonicalize(path).is_ok_and(|real| real == *path);
    Ok(inner.ancestors().find(is_real).unwrap_or(&root).to_owned())
}

fn export(origin: &Repository, revision: &Revision, dir: &Path) -> Result<(), Error> {
    let git_dir = dir.join(".git");
    fs::create_dir_all(&git_dir).at(dir)?;
    let head = match revision {
        Revision::Commit(id) => id.clone(),
        Revision::Index => origin.commit("HEAD")?.unwrap_or_else(|| "ref: refs/heads/main".into()),
    };
    fs::write(git_dir.join("HEAD"), head.clone() + "\n").at(dir)?;
    fs::write(git_dir.join("commondir"), [to_bytes(&origin.common_dir()), b"\n"].concat())
        .at(dir)?;

    let copy = Repository::open(dir, &git_dir, None)?;
    if *revision == Revision::Index {
        let entries = origin.git("ls-files").args(["-z", "--stage"]).output()?;
        copy.git("update-index").args(["-z", "--index-info"]).input(entries).output()?;
        copy.git("checkout-index").may_fetch().args(["--all", "--index"]).output()?;
    } else {
        copy.git("read-tree")
            .may_fetch()
            .args(["-u", "--reset", "--no-sparse-checkout", &head])
            .output()?;
    }
    for entry in copy.index()?.iter().filter(|entry| entry.mode == GITLINK) {
        if let Some(submodule) = origin.nested(&entry.path)?
            && submodule.commit(&entry.id)?.is_some()
        {
            export(&submodule, &Revision::Commit(entry.id.clone()), &dir.join(&entry.path))?;
        }
    }
    Ok(())
}
