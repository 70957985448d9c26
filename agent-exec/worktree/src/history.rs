//! Whether git could show a file that is hidden in the working tree.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::raw_path::to_bytes;
use crate::repository::Repository;

/// Paths from a repository's root.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathSet {
    /// This path, and all below it.
    Exactly(PathBuf),
    /// The paths that match this pattern in any letter case, and all below them.
    Matching(String),
}

/// Whether the index, a commit, a stash or an entry of a reflog holds any of `paths`.
///
/// `cleared` holds commits whose history is known to hold none of these same paths. If the answer
/// is no, it is replaced by today's, so a caller that keeps it never has a commit searched twice.
///
/// # Errors
///
/// Outside a repository, and when git fails.
pub fn history_holds(
    root: &Path,
    paths: &[PathSet],
    cleared: &mut Vec<String>,
) -> Result<bool, Error> {
    let (repository, _) = Repository::discover(root, None)?;
    let pathspecs = paths.iter().flat_map(|set| match set {
        PathSet::Exactly(path) => {
            vec![OsString::from_iter([":(literal)".as_ref(), path.as_os_str()])]
        }
        PathSet::Matching(glob) => {
            vec![format!(":(glob,icase){glob}").into(), format!(":(glob,icase){glob}/**").into()]
        }
    });
    let pathspecs: Vec<_> = pathspecs.collect();
    // The kernel takes only so much in a command line, and no other input takes every name.
    if pathspecs.iter().map(|spec| to_bytes(spec.as_ref()).len() + 8).sum::<usize>() > 1 << 20 {
        return Ok(true);
    }
    if !repository.git("ls-files").arg("--").args(&pathspecs).first_bytes(1)?.is_empty() {
        return Ok(true);
    }
    let tips = repository
        .git("rev-list")
        .args(["--all", "--reflog", "--no-walk"])
        .answer()?
        .unwrap_or_default();
    let mut revisions: Vec<_> = tips.lines().map(str::to_owned).collect();
    let known: HashSet<_> = cleared.iter().collect();
    if !revisions.iter().all(|tip| known.contains(tip)) {
        let all =
            revisions.iter().cloned().chain(cleared.iter().map(|commit| format!("^{commit}")));
        let input = all.map(|line| line + "\n").collect::<String>().into_bytes();
        let flags = ["--max-count=1", "--full-history", "--ignore-missing", "--stdin", "--"];
        if !repository
            .git("rev-list")
            .args(flags)
            .args(&pathspecs)
            .input(input)
            .output()?
            .is_empty()
        {
            return Ok(true);
        }
    }
    std::mem::swap(cleared, &mut revisions);
    Ok(false)
}
