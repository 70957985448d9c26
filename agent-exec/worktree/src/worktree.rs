//! A checkout of its own for a run that writes.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::archive::{self, Archive, Entry};
use crate::change_set::{Captured, ChangeSet, object_format};
use crate::checkpoint::Keep;
use crate::error::{At, Error, if_present};
use crate::inventory::is_dependency_folder;
use crate::origin::{self, Identity};
use crate::raw_path::{RawPath, from_bytes, names, to_bytes};
use crate::removal::{remove_large_tree, remove_tree};
use crate::repository::{Repository, exclusively, path_in, without_newline};
use crate::scan::Tree;
use crate::stamp::Stamp;
use crate::{checkout, parallel};

const CHECKOUT: &str = "checkout";
/// The archive of every file as the checkout first had it.
const START: &str = "start";
const FROZEN: &str = "frozen";
/// The stamps of the paths that somebody else changed between two runs.
const FOREIGN: &str = "foreign";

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
    #[serde(default)]
    identity: Option<Identity>,
    #[serde(default)]
    unreadable: Vec<String>,
    #[serde(default)]
    left_out: Vec<String>,
}

/// How the checkout differs from its start.
pub(crate) struct Differences {
    /// Each path's entry in the start, and its stamp now.
    pub(crate) changes: Vec<(Entry, Stamp)>,
    pub(crate) ignored: Vec<PathBuf>,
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

    /// Freezes all changes since the worktree was made, in place of any frozen before. Call it
    /// once nothing of the run is left running. It also puts back the checkout's `.git` file, so
    /// that the user's own git is not led astray there. If the checkout is gone, what was frozen
    /// stands.
    ///
    /// # Errors
    ///
    /// When the checkout cannot be read or the changes cannot be stored. What was frozen stays.
    pub fn capture(&self) -> Result<Captured, Error> {
        if !self.root.exists() {
            return Ok(Captured { changed: self.changes()?.names(), ignored: Vec::new() });
        }
        self.roll_back(Keep::Dependencies)?;
        let link = self.root.join(".git");
        let content = [b"gitdir: ", to_bytes(&self.git_dir), b"\n"].concat();
        if !link.symlink_metadata().is_ok_and(|file| file.is_file())
            || fs::read(&link).ok() != Some(content.clone())
        {
            remove_tree(&link).and_then(|()| fs::write(&link, content)).at(&link)?;
        }

        let ignored = self.write_changes(&self.dir().join(FROZEN))?;
        Ok(Captured { changed: self.changes()?.names(), ignored: names(ignored) })
    }

    /// The changes of a run that is still at work. This freezes nothing.
    ///
    /// # Errors
    ///
    /// When the checkout cannot be read.
    pub fn changes_so_far(&self) -> Result<ChangeSet, Error> {
        let now = ChangeSet::unfrozen(self.dir(), &self.object_format, |to| self.write_changes(to));
        // What is there during a checkpoint is not the run's, and its own changes are frozen.
        if self.has_checkpoint() { self.changes() } else { now }
    }

    /// Writes the changes as an archive at `to`, and returns the changed paths that git ignores.
    fn write_changes(&self, to: &Path) -> Result<Vec<PathBuf>, Error> {
        let (start, foreign) = (self.start()?, self.foreign()?);
        let Differences { mut changes, ignored } = self.differences(&start)?;
        changes.retain(|(entry, _)| !foreign.contains(&entry.path));
        let earlier = self.frozen()?;
        archive::replace(to, |writer| {
            let mut pairs = Vec::new();
            for (before, now) in &changes {
                pairs.push(writer.add_change(
                    (&self.root, &before.path),
                    (before.stamp, start.content(before)),
                    *now,
                )?);
            }
            // Where only somebody else has been since, the run's own earlier change stands.
            if let Some(earlier) = &earlier {
                for pair in
                    earlier.changes().iter().filter(|[before, _]| foreign.contains(&before.path))
                {
                    let copy = |entry: &Entry| {
                        writer
                            .add(
                                &entry.path,
                                entry.stamp,
                                earlier.archive.content(entry),
                                io::sink(),
                            )
                            .at(self.dir())
                    };
                    pairs.push([copy(&pair[0])?, copy(&pair[1])?]);
                }
            }
            pairs.sort_by(|a, b| a[0].path.cmp(&b[0].path));
            Ok(pairs.into_flattened())
        })?;
        Ok(ignored)
    }

    /// Call this before another run works in the checkout. What has been changed there since the
    /// last capture stays out of later ones, unless that run changes it again.
    ///
    /// # Errors
    ///
    /// As [`Worktree::touched_since_capture`].
    pub fn exclude_later_edits(&self) -> Result<(), Error> {
        self.note_as_foreign(self.later_edits()?.0.iter())
    }

    /// Replaces the list of the paths that somebody else changed, with their stamps as they are now.
    pub(crate) fn note_as_foreign<'a>(
        &self,
        paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<(), Error> {
        let entry = |path: &PathBuf| Ok(Entry::stamp_only(path, Stamp::of(&self.root.join(path))?));
        archive::replace(&self.dir().join(FOREIGN), |_| paths.map(entry).collect())
    }

    /// The paths that [`Worktree::exclude_later_edits`] noted, with their stamps then.
    pub(crate) fn paths_noted_as_foreign(&self) -> Result<Vec<Entry>, Error> {
        let path = self.dir().join(FOREIGN);
        Ok(if_present(Archive::open(&path))
            .at(&path)?
            .map(|noted| noted.entries)
            .unwrap_or_default())
    }

    /// The paths that [`Worktree::exclude_later_edits`] noted, and that are still as they were.
    pub(crate) fn foreign(&self) -> Result<HashSet<PathBuf>, Error> {
        let noted = self.paths_noted_as_foreign()?;
        let is_untouched = |entry: &Entry| {
            Stamp::of(&self.root.join(&entry.path)).is_ok_and(|now| entry.stamp.is_same(now))
        };
        Ok(noted.into_iter().filter(is_untouched).map(|entry| entry.path).collect())
    }

    /// The paths at which the checkout differs from its frozen changes. New folders that git
    /// ignores, such as build output, don't count. This writes nothing.
    ///
    /// # Errors
    ///
    /// Before [`Worktree::capture`], and when the checkout cannot be read.
    pub fn touched_since_capture(&self) -> Result<Vec<String>, Error> {
        if !self.root.exists() {
            return Ok(Vec::new());
        }
        let (touched, ignored) = self.later_edits()?;
        Ok([names(touched), names(ignored)].concat())
    }

    /// Those that git sees, and those that it ignores.
    fn later_edits(&self) -> Result<(Vec<PathBuf>, Vec<PathBuf>), Error> {
        let frozen = self.changes()?;
        let Differences { changes, mut ignored } = self.differences(&self.start()?)?;
        ignored.retain(|path| {
            let is_later = |stamp: Stamp| stamp.changed >= frozen.archive.written;
            !to_bytes(path).ends_with(b"/") && Stamp::of(&self.root.join(path)).is_ok_and(is_later)
        });
        let mut then: HashMap<_, _> =
            frozen.changes().iter().map(|[_, after]| (&after.path, after)).collect();
        let mut touched = Vec::new();
        for (Entry { path, .. }, now) in &changes {
            let is_as_frozen = match then.remove(path) {
                Some(after) => {
                    after.stamp == *now
                        || frozen.archive.matches(after, &self.root.join(path), *now)?
                }
                None => false,
            };
            touched.extend((!is_as_frozen).then(|| path.clone()));
        }
        touched.extend(then.into_keys().cloned());
        Ok((touched, ignored))
    }

    pub(crate) fn differences(&self, start: &Archive) -> Result<Differences, Error> {
        let mut repository = None;
        let aside = self.paths_set_aside()?;
        let left_out = &aside.iter().flatten().cloned().chain([".git".into()]).collect();
        let tree = Tree { root: &self.root, top: Path::new(""), left_out };
        let mut scan = tree.scan(start, |new| {
            // With the repository gone there are no rules to ask, and the work is kept whole.
            if repository.is_none() && is_registered(&self.git_dir, &self.root) {
                repository = Some(Repository::open(&self.root, &self.git_dir, None)?);
            }
            let paths = new.iter().map(|(path, _)| path.as_path());
            repository.as_ref().map_or(Ok(HashSet::new()), |repository| repository.ignored(paths))
        })?;
        if aside.is_some() {
            scan.touched
                .retain(|(entry, _)| !entry.path.ancestors().any(|part| left_out.contains(part)));
            // Commands leave caches, which are nobody's work.
            scan.ignored.retain(|path| {
                !(to_bytes(path).ends_with(b"/") && is_dependency_folder(&self.root.join(path)))
            });
        }
        let modified = parallel::map(&scan.touched, 64, |&(entry, stamp)| {
            let is_same = start.matches(entry, &self.root.join(&entry.path), stamp)?;
            Ok((!is_same).then(|| (entry.clone(), stamp)))
        })?;
        let (ignored, mut changes): (Vec<_>, Vec<_>) =
            modified.into_iter().flatten().partition(|(entry, _)| entry.ignored);
        changes.extend(scan.created.iter().map(|(path, stamp)| (Entry::absent(path), *stamp)));
        let ignored =
            ignored.into_iter().map(|(entry, _)| entry.path).chain(scan.ignored).collect();
        Ok(Differences { changes, ignored })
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

    /// Where git keeps the checkout's index and `HEAD`.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The directory given to [`Worktree::create`]. What else is put there goes with the worktree.
    pub fn dir(&self) -> &Path {
        self.root.parent().unwrap_or(&self.root)
    }

    pub(crate) fn start(&self) -> Result<Archive, Error> {
        let path = self.dir().join(START);
        Archive::open(&path).at(&path)
    }

    fn frozen(&self) -> Result<Option<ChangeSet>, Error> {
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
fn is_registered(git_dir: &Path, root: &Path) -> bool {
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
