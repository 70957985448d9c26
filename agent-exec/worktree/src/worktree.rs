//! A checkout of its own for a run that writes.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::capture::{Capture, Captured, Frozen};
use crate::error::{At, Error, if_present};
use crate::patch::Scratch;
use crate::raw_path::{RawPath, from_bytes, names, to_bytes};
use crate::removal::{remove_large_tree, remove_tree};
use crate::repository::{Repository, exclusively, without_newline};
use crate::stamp::Stamp;
use crate::{checkout, landing, merge};
use agent_policy::is_protected;

const CHECKOUT: &str = "checkout";
/// The archive of every file as the checkout first had it.
const START: &str = "start";
const FROZEN: &str = "frozen";
const LATER: &str = "later";

/// A git worktree that starts as a copy of the caller's, and the changes made in it.
///
/// The starting point and the frozen changes are kept beside the checkout, so only creating it
/// needs the repository. It adds no branch, ref or object there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    root: RawPath,
    origin: RawPath,
    /// From either root to the caller's directory.
    prefix: RawPath,
    /// The checkout's registration in the repository, noted before a child could mislead us.
    git_dir: RawPath,
    object_format: String,
}

impl Worktree {
    /// Refuses at once what [`Worktree::create`] would refuse.
    ///
    /// # Errors
    ///
    /// Outside a repository, in one with no commit, and in a directory that git ignores.
    pub fn check(cwd: &Path) -> Result<(), Error> {
        locate(cwd).map(drop)
    }

    /// Makes a worktree in `dir`, which must be absent or empty and is made private.
    ///
    /// It has the caller's commit, index, tracked and untracked files, the files of submodules,
    /// and the ignored files that `.worktreeinclude` names.
    ///
    /// # Errors
    ///
    /// As [`Worktree::check`], and when a file cannot be copied. Nothing is then left behind.
    pub fn create(cwd: &Path, dir: &Path) -> Result<Self, Error> {
        let (origin, prefix, head) = locate(cwd)?;
        DirBuilder::new().recursive(true).mode(0o700).create(dir).at(dir)?;
        let dir = fs::canonicalize(dir).at(dir)?;
        if fs::read_dir(&dir).at(&dir)?.next().is_some() {
            return Err(io::ErrorKind::DirectoryNotEmpty.into()).at(&dir);
        }
        let mut worktree = Self {
            root: RawPath(dir.join(CHECKOUT)),
            origin: RawPath(origin.root.clone()),
            prefix: RawPath(prefix),
            git_dir: RawPath(dir.clone()),
            object_format: if head.len() == 64 { "sha256" } else { "sha1" }.to_owned(),
        };
        if let Err(error) = worktree.fill(&origin, &head) {
            // The first error is the one that explains.
            let _ = worktree.remove();
            return Err(error);
        }
        Ok(worktree)
    }

    fn fill(&mut self, origin: &Repository, head: &str) -> Result<(), Error> {
        let dir = self.dir();
        fs::set_permissions(dir, Permissions::from_mode(0o700)).at(dir)?;
        // Should `dir` lie inside the repository, this keeps it out of later copies.
        fs::write(dir.join(".gitignore"), "*\n").at(dir)?;
        // Git fails on a registration that another git is still writing.
        exclusively(&origin.common_dir()?, || {
            let flags = ["add", "--quiet", "--detach", "--no-checkout"];
            origin.git("worktree").args(flags).arg(self.root()).arg(head).output()
        })?;
        let link = fs::read(self.root.join(".git")).at(&self.root)?;
        let git_dir = without_newline(link.strip_prefix(b"gitdir: ").unwrap_or(&link));
        self.git_dir = RawPath(self.root.join(from_bytes(git_dir)));

        for entry in fs::read_dir(&origin.git_dir).at(&origin.git_dir)? {
            let name = entry.at(&origin.git_dir)?.file_name();
            if name == "index" || to_bytes(name.as_ref()).starts_with(b"sharedindex.") {
                let index = origin.git_dir.join(&name);
                fs::copy(&index, self.git_dir.join(&name)).at(&index)?;
            }
        }
        checkout::fill(origin, &self.root, &self.dir().join(START))?;
        fs::create_dir_all(self.cwd()).at(&self.root)
    }

    /// The top of the checkout, where the user can run tests and git.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The directory in the checkout that matches the caller's.
    pub fn cwd(&self) -> PathBuf {
        self.root.iter().chain(self.prefix.iter()).collect()
    }

    /// The top of the caller's working tree.
    pub fn origin(&self) -> &Path {
        &self.origin
    }

    /// Freezes all changes since the worktree was made, in place of any frozen before. Call it
    /// once nothing of the run is left running. It also puts back the checkout's `.git` file, so
    /// that the user's own git is not led astray there.
    ///
    /// # Errors
    ///
    /// When the checkout cannot be read or the changes cannot be stored. What was frozen stays.
    pub fn capture(&self) -> Result<Captured, Error> {
        let link = self.root.join(".git");
        let content = [b"gitdir: ", to_bytes(&self.git_dir), b"\n"].concat();
        remove_tree(&link).and_then(|()| fs::write(&link, content)).at(&link)?;

        self.freeze_into(&self.dir().join(FROZEN))
    }

    /// The paths that were touched in the checkout after its changes were frozen. New folders
    /// that git ignores, such as build output, don't count.
    ///
    /// # Errors
    ///
    /// As [`Worktree::capture`], and before it.
    pub fn touched_since_capture(&self) -> Result<Vec<String>, Error> {
        let path = self.dir().join(LATER);
        let ignored = self.freeze_into(&path)?.ignored;
        let (then, now) = (self.frozen()?, Frozen(Archive::open(&path).at(&path)?));
        let _ = fs::remove_file(&path);
        let is_later = |name: &String| {
            let stamp = fs::symlink_metadata(self.root.join(name)).map(Stamp::from);
            !name.ends_with('/') && stamp.is_ok_and(|stamp| stamp.changed >= then.0.written)
        };
        let ignored: Vec<_> = ignored.into_iter().filter(is_later).collect();
        let [then, now] = [&then, &now].map(|frozen| {
            let after = frozen.changes().iter().map(|[_, after]| (&after.path, after.stamp));
            after.collect::<HashMap<_, _>>()
        });
        let differs = |path: &&&PathBuf| then.get(*path) != now.get(*path);
        let touched = then.keys().chain(now.keys()).filter(differs);
        Ok([names(touched), ignored].concat())
    }

    fn freeze_into(&self, archive: &Path) -> Result<Captured, Error> {
        let start = self.dir().join(START);
        let start = Archive::open(&start).at(&start)?;
        let mut repository = None;
        Capture { checkout: &self.root, start: &start }.freeze(archive, |new| {
            // With the repository gone there are no rules to ask, and the work is kept whole.
            if repository.is_none() && self.is_registered() {
                repository = Some(Repository::open(&self.root, &self.git_dir)?);
            }
            let paths = new.iter().map(|(path, _)| path.as_path());
            repository.as_ref().map_or(Ok(HashSet::new()), |repository| repository.ignored(paths))
        })
    }

    /// The frozen changes, as a patch that `git apply` takes at the repository's root.
    ///
    /// # Errors
    ///
    /// Before [`Worktree::capture`], and when git fails.
    pub fn diff(&self) -> Result<Vec<u8>, Error> {
        Scratch::new()?.patch(&self.frozen()?, &self.object_format)
    }

    /// Merges the frozen changes into the caller's files, all or nothing, and returns their paths
    /// as [`Captured::changed`] has them. The index is left alone.
    ///
    /// # Errors
    ///
    /// [`Error::Protected`] and [`Error::Conflict`] name the paths at fault. After these and any
    /// other but [`Error::Rollback`], the caller's files are as they were.
    pub fn apply(&self) -> Result<Vec<String>, Error> {
        let frozen = self.frozen()?;
        let paths = || frozen.changes().iter().map(|[before, _]| &before.path);
        let protected = names(paths().filter(|path| is_protected(path)));
        if !protected.is_empty() {
            return Err(Error::Protected(protected));
        }
        exclusively(&self.origin, || {
            let plan = merge::plan(&frozen, &self.origin)?;
            landing::land(&plan, &frozen, &self.origin, &self.prefix)
        })?;
        Ok(names(paths()))
    }

    /// Deletes the directory given to [`Worktree::create`], and the worktree's registration. Safe
    /// to repeat, also once the repository is gone.
    ///
    /// # Errors
    ///
    /// When a file cannot be deleted.
    pub fn remove(&self) -> Result<(), Error> {
        if let Some(common) = self.git_dir.ancestors().nth(2).filter(|_| self.is_registered()) {
            exclusively(common, || match self.is_registered() {
                true => remove_tree(&self.git_dir).at(&self.git_dir),
                false => Ok(()),
            })?;
        }
        remove_large_tree(self.dir())
    }

    /// Git gives the name of a pruned registration to the next worktree.
    fn is_registered(&self) -> bool {
        fs::read(self.git_dir.join("gitdir"))
            .is_ok_and(|link| from_bytes(without_newline(&link)) == self.root.join(".git"))
    }

    fn dir(&self) -> &Path {
        self.root.parent().unwrap_or(&self.root)
    }

    fn frozen(&self) -> Result<Frozen, Error> {
        let path = self.dir().join(FROZEN);
        let archive = if_present(Archive::open(&path)).at(&path)?;
        archive.map(Frozen).ok_or_else(|| Error::NotCaptured(self.root.to_path_buf()))
    }
}

/// The repository, the path from its root to `cwd`, and its commit.
fn locate(cwd: &Path) -> Result<(Repository, PathBuf, String), Error> {
    let (repository, prefix) = Repository::discover(cwd)?;
    let head =
        repository.commit("HEAD")?.ok_or_else(|| Error::NoCommit(repository.root.clone()))?;
    if repository.hides(&prefix)? {
        return Err(Error::IgnoredDirectory(cwd.to_owned()));
    }
    Ok((repository, prefix, head))
}
