//! A checkout of its own for a run that writes.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::change_set::{ChangeSet, object_format};
use crate::checkout;
use crate::error::{At, Error, if_present};
use crate::origin::{self, Identity};
use crate::raw_path::{RawPath, from_bytes, names, to_bytes};
use crate::removal::{remove_large_tree, remove_tree};
use crate::repository::{Repository, exclusively, path_in, without_newline};

const CHECKOUT: &str = "checkout";
/// The archive of every file as the checkout first had it.
const START: &str = "start";
pub(crate) const FROZEN: &str = "frozen";

/// A git worktree that starts as a copy of the caller's, and the changes made in it.
///
/// The starting point and the frozen changes are kept beside the checkout, so only creating it
/// needs the repository. It adds no branch, ref or object there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    pub(crate) root: RawPath,
    origin: RawPath,
    /// From either root to the caller's directory.
    prefix: RawPath,
    /// The checkout's registration in the repository, noted before a child could mislead us.
    pub(crate) git_dir: RawPath,
    pub(crate) object_format: String,
    #[serde(default)]
    identity: Option<Identity>,
    #[serde(default)]
    unreadable: Vec<String>,
    #[serde(default)]
    left_out: Vec<String>,
}

impl Worktree {
    /// Refuses at once what [`Worktree::create`] would refuse.
    ///
    /// # Errors
    ///
    /// Outside a repository, in one with no commit, and in a directory that git ignores.
    pub fn check(cwd: &Path, deadline: Option<Instant>) -> Result<(), Error> {
        locate(cwd, deadline).map(drop)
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
        let (origin, prefix, head) = locate(cwd, None)?;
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
            object_format: object_format(&head),
            identity: Some(Identity::of(&origin.root, Some(&origin))?),
            unreadable: Vec::new(),
            left_out: Vec::new(),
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
        exclusively(&origin.common_dir(), || {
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
        let missing = checkout::fill(origin, &self.root, &self.dir().join(START))?;
        (self.unreadable, self.left_out) = (names(missing.unreadable), missing.left_out);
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

    /// The caller's directory, from the top of either tree.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// The caller's files that could not be read, and that the checkout lacks.
    pub fn unreadable(&self) -> &[String] {
        &self.unreadable
    }

    /// What the checkout lacks because git ignores it or it is another repository, up to 1,000
    /// paths, with the nearest to the top first. A directory ends in `/`.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// Refuses an origin that is no longer the tree and the branch that the copy was made of.
    ///
    /// # Errors
    ///
    /// [`Error::Moved`] or [`Error::OtherBranch`].
    pub fn check_origin(&self) -> Result<(), Error> {
        origin::check(&self.origin, self.identity.as_ref())
    }

    /// The frozen changes.
    ///
    /// # Errors
    ///
    /// Before [`Worktree::capture`].
    pub fn changes(&self) -> Result<ChangeSet, Error> {
        self.frozen()?.ok_or_else(|| Error::NotCaptured(self.root.to_path_buf()))
    }

    /// Deletes the directory given to [`Worktree::create`], and the worktree's registration. Safe
    /// to repeat, also once the repository is gone.
    ///
    /// # Errors
    ///
    /// When a file cannot be deleted.
    pub fn remove(&self) -> Result<(), Error> {
        remove(self.dir(), Some(&self.git_dir))
    }

    /// Deletes what a [`Worktree::create`] that was killed has left in `dir`.
    ///
    /// # Errors
    ///
    /// As [`Worktree::remove`].
    pub fn remove_unfinished(dir: &Path) -> Result<(), Error> {
        let Some(dir) = if_present(fs::canonicalize(dir)).at(dir)? else { return Ok(()) };
        let root = dir.join(CHECKOUT);
        remove(&dir, path_in(&root.join(".git"), b"gitdir: ", &root).as_deref())
    }

    /// Whether a process has locked [`Worktree::dir`], as each command in the checkout does.
    pub fn is_in_use(&self) -> bool {
        let attempt = fs::File::open(self.dir()).map(|dir| dir.try_lock().map(|()| dir.unlock()));
        matches!(attempt, Ok(Err(fs::TryLockError::WouldBlock)))
    }

    /// Where git keeps the checkout's index and `HEAD`.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Git's data that all worktrees of the repository share.
    pub fn common_git_dir(&self) -> Option<&Path> {
        self.git_dir.ancestors().nth(2)
    }

    /// The directory given to [`Worktree::create`]. What else is put there goes with the worktree.
    pub fn dir(&self) -> &Path {
        self.root.parent().unwrap_or(&self.root)
    }

    /// Puts back the checkout's `.git` file, which a child may have replaced.
    pub(crate) fn restore_git_file(&self) -> Result<(), Error> {
        let link = self.root.join(".git");
        let content = [b"gitdir: ", to_bytes(&self.git_dir), b"\n"].concat();
        if !link.symlink_metadata().is_ok_and(|file| file.is_file())
            || fs::read(&link).ok() != Some(content.clone())
        {
            remove_tree(&link).and_then(|()| fs::write(&link, content)).at(&link)?;
        }

        Ok(())
    }

    pub(crate) fn start(&self) -> Result<Archive, Error> {
        let path = self.dir().join(START);
        Archive::open(&path).at(&path)
    }

    pub(crate) fn frozen(&self) -> Result<Option<ChangeSet>, Error> {
        ChangeSet::open(&self.dir().join(FROZEN), &self.object_format)
    }
}

fn remove(dir: &Path, git_dir: Option<&Path>) -> Result<(), Error> {
    let root = dir.join(CHECKOUT);
    if let Some(git_dir) = git_dir.filter(|git_dir| is_registered(git_dir, &root)) {
        exclusively(git_dir.ancestors().nth(2).unwrap_or(git_dir), || {
            match is_registered(git_dir, &root) {
                true => remove_tree(git_dir).at(git_dir),
                false => Ok(()),
            }
        })?;
    }
    // Half a checkout would look like somebody's later edits.
    let _ = fs::rename(&root, dir.join("removed"));
    remove_large_tree(dir)
}

/// Git gives the name of a pruned registration to the next worktree.
pub(crate) fn is_registered(git_dir: &Path, root: &Path) -> bool {
    fs::read(git_dir.join("gitdir"))
        .is_ok_and(|link| from_bytes(without_newline(&link)) == root.join(".git"))
}

/// The repository, the path from its root to `cwd`, and its commit.
fn locate(cwd: &Path, deadline: Option<Instant>) -> Result<(Repository, PathBuf, String), Error> {
    let (repository, prefix) = Repository::discover(cwd, deadline)?;
    let head =
        repository.commit("HEAD")?.ok_or_else(|| Error::NoCommit(repository.root.clone()))?;
    if repository.hides(&prefix)? {
        return Err(Error::IgnoredDirectory(cwd.to_owned()));
    }
    Ok((repository, prefix, head))
}
