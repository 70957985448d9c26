//! The paths whose state a baseline has to note itself, because no commit vouches for them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::raw_path::{fields, from_bytes};
use crate::repository::{Repository, only};

/// The most paths that are walked outside git.
const MAX_FILES: usize = 100_000;

/// Every file below `dir`, from there. What cannot be listed is passed over, and so is `.git`.
pub(crate) fn walk(dir: &Path) -> Result<BTreeSet<PathBuf>, Error> {
    let (mut files, mut directories, mut seen) = (BTreeSet::new(), vec![PathBuf::new()], 0);
    while let Some(parent) = directories.pop() {
        for entry in fs::read_dir(dir.join(&parent)).into_iter().flatten().flatten() {
            seen += 1;
            if seen > MAX_FILES {
                return Err(Error::TooManyFiles(dir.to_owned(), MAX_FILES));
            }
            let path = parent.join(entry.file_name());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !path.ends_with(".git") {
                directories.push(path);
            } else {
                files.insert(path);
            }
        }
    }
    Ok(files)
}

/// From `prefix`: what is dirty, untracked or ignored there. An ignored directory or a repository
/// inside this one is a single path.
pub(crate) fn dirty(repository: &Repository, prefix: &Path) -> Result<BTreeSet<PathBuf>, Error> {
    let status = repository
        .git("status")
        .args(["--porcelain", "-z", "--no-renames", "--untracked-files=all"])
        .args(["--ignored=matching", "--ignore-submodules=all"])
        .args(only(prefix))
        .output()?;
    Ok(below(prefix, fields(&status).filter_map(|line| line.get("XY ".len()..))))
}

/// From `prefix`: the tracked paths that `git status` does not look into. They are submodules, and
/// files marked `assume-unchanged` or `skip-worktree`.
pub(crate) fn unwatched(
    repository: &Repository,
    prefix: &Path,
) -> Result<BTreeSet<PathBuf>, Error> {
    let index = repository.git("ls-files").args(["-z", "-v", "--stage"]).args(only(prefix));
    let index = index.output()?;
    let lines = fields(&index).filter(|line| !line.starts_with(b"H 1") || line[3] == b'6');
    let paths = lines.filter_map(|line| Some(&line[memchr::memchr(b'\t', line)? + 1..]));
    // A sparse checkout marks all that it leaves out, which can be most of a large project.
    let exists = |path: &&[u8]| repository.root.join(from_bytes(path)).symlink_metadata().is_ok();
    Ok(below(prefix, paths.filter(exists)))
}

/// From `prefix`: the paths that differ between the tree `then` and today's commit.
pub(crate) fn committed_since(
    repository: &Repository,
    prefix: &Path,
    then: &str,
) -> Result<BTreeSet<PathBuf>, Error> {
    let Some(now) = repository.commit("HEAD")?.filter(|now| now != then) else {
        return Ok(BTreeSet::new());
    };
    let diff = repository.git("diff-tree").args(["-r", "-z", "--name-only", then, &now]);
    Ok(below(prefix, fields(&diff.args(only(prefix)).output()?)))
}

fn below<'a>(prefix: &Path, paths: impl Iterator<Item = &'a [u8]>) -> BTreeSet<PathBuf> {
    paths.filter_map(|path| Some(from_bytes(path).strip_prefix(prefix).ok()?.to_owned())).collect()
}
