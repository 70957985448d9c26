//! Which files a run changed when it wrote in the caller's own directory.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{At, Error};
use crate::raw_path::{RawPath, names};
use crate::repository::{Repository, has_git};
use crate::stamp::{Kind, Stamp};
use crate::watch_list;

/// Past these sizes, of one file and of all, a file is known by its stamp and not its content.
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_TOTAL_BYTES: u64 = 64 << 20;

/// The state of a directory before a run. In a repository it holds only what differs from the
/// commit, so it is small.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    dir: RawPath,
    commit: Option<Commit>,
    files: Vec<(RawPath, Mark)>,
    /// Submodules and other repositories below `dir`.
    nested: Vec<(RawPath, Baseline)>,
}

/// What vouches for the files that are not listed. The repository is found before the child runs,
/// so one that it plants is never consulted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Commit {
    root: RawPath,
    git_dir: RawPath,
    prefix: RawPath,
    id: String,
}

/// A hash of what is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Mark {
    Content(u64),
    Stamp(u64),
}

impl Baseline {
    /// Notes the state of the files below `cwd`.
    ///
    /// # Errors
    ///
    /// When git fails, and for more than 100,000 files that git does not track.
    pub fn take(cwd: &Path) -> Result<Self, Error> {
        let dir = fs::canonicalize(cwd).at(cwd)?;
        // Whatever keeps git from using the directory, even git's absence, leaves the walk.
        let (commit, paths) = match Repository::discover(&dir) {
            Ok((repository, prefix)) if !repository.hides(&prefix)? => {
                let mut paths = watch_list::dirty(&repository, &prefix)?;
                paths.extend(watch_list::unwatched(&repository, &prefix)?);
                let id = repository.or_empty_tree(repository.commit("HEAD")?)?;
                let (root, git_dir) = (RawPath(repository.root), RawPath(repository.git_dir));
                (Some(Commit { root, git_dir, prefix: RawPath(prefix), id }), paths)
            }
            _ => (None, watch_list::walk(&dir)?),
        };

        let (mut files, mut nested, mut budget) = (Vec::new(), Vec::new(), MAX_TOTAL_BYTES);
        for path in paths.into_iter().map(RawPath) {
            let file = dir.join(&*path);
            let stamp = Stamp::of(&file).unwrap_or_default();
            if stamp.kind() == Kind::Directory && file != dir && has_git(&file) {
                nested.push((path.clone(), Self::take(&file)?));
            }
            let is_read = !stamp.kind().has_content() || stamp.len <= MAX_FILE_BYTES.min(budget);
            budget = budget.saturating_sub(if is_read { stamp.len } else { 0 });
            files.push((path, Mark::of(&file, stamp, is_read)));
        }
        Ok(Self { dir: RawPath(dir), commit, files, nested })
    }

    /// The files created, modified or deleted since, by anyone, as paths from `cwd`.
    ///
    /// Files that git ignores count, but a directory that it ignores is not entered. Such a
    /// directory, or a repository, is named with a closing slash if it is new.
    ///
    /// # Errors
    ///
    /// As [`Baseline::take`].
    pub fn changed(&self) -> Result<Vec<String>, Error> {
        self.changed_paths().map(names)
    }

    fn changed_paths(&self) -> Result<Vec<PathBuf>, Error> {
        let mut paths: BTreeSet<_> = match &self.commit {
            Some(Commit { root, git_dir, prefix, id }) => {
                let repository = Repository::open(root, git_dir)?;
                let mut paths = watch_list::dirty(&repository, prefix)?;
                paths.extend(watch_list::committed_since(&repository, prefix, id)?);
                paths
            }
            None => watch_list::walk(&self.dir)?,
        };
        for (path, mark) in &self.files {
            let file = self.dir.join(&**path);
            let stamp = Stamp::of(&file).unwrap_or_default();
            if Mark::of(&file, stamp, matches!(mark, Mark::Content(_))) == *mark {
                paths.remove(&**path);
            } else {
                paths.insert(path.to_path_buf());
            }
        }
        for (path, baseline) in self.nested.iter().filter(|(_, inner)| has_git(&inner.dir)) {
            paths.extend(baseline.changed_paths()?.iter().map(|inner| path.join(inner)));
        }
        let is_dir = |path: &Path| self.dir.join(path).symlink_metadata().is_ok_and(|m| m.is_dir());
        Ok(paths.into_iter().map(|path| if is_dir(&path) { path.join("") } else { path }).collect())
    }
}

impl Mark {
    fn of(file: &Path, stamp: Stamp, by_content: bool) -> Self {
        let mut hasher = DefaultHasher::new();
        let is_small = !stamp.kind().has_content() || stamp.len <= MAX_FILE_BYTES;
        if by_content
            && is_small
            && let Ok(content) = stamp.read(file)
        {
            (stamp.kind(), content).hash(&mut hasher);
            return Self::Content(hasher.finish());
        }
        stamp.hash(&mut hasher);
        Self::Stamp(hasher.finish())
    }
}
