//! The state of a directory before a run writes in it, and what the run then changed.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::archive::{self, Archive, Kept};
use crate::change_set::{Captured, ChangeSet, object_format};
use crate::error::{At, Error};
use crate::origin::{self, Identity};
use crate::raw_path::{RawPath, from_bytes, names, to_bytes};
use crate::recording::{Originals, Recording};
use crate::repository::Repository;
use crate::scan::{Scan, Tree, is_git};
use crate::stamp::Stamp;

const START: &str = "start";
const FROZEN: &str = "frozen";
/// With more changes than this, a folder that git ignores is named in their place.
const MOST_NAMED_IN_A_FOLDER: usize = 100;
/// What is added to the name of a new path that a run was not allowed to make.
pub const REFUSED_SUFFIX: &str = ".depute-refused";

/// A directory as it was. Git's own copy stands for each clean file, so this is small.
///
/// It holds a copy of every other file that git doesn't ignore. Of ignored files, and of those
/// outside git, it holds the 2,000 nearest the top, up to 4 MiB each and 32 MiB in all, but none
/// in a folder of dependencies. A change to any other file is only named.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    dir: RawPath,
    root: RawPath,
    prefix: RawPath,
    /// The path from the root and the git directory of each repository, outermost first. They are
    /// found before the run, so one that it plants is never consulted.
    repositories: Vec<(RawPath, RawPath)>,
    left_out: Vec<RawPath>,
    object_format: String,
    identity: Identity,
}

impl Snapshot {
    /// Records the files below `cwd` in the new directory `dir`, but for the absolute paths in
    /// `left_out`.
    ///
    /// # Errors
    ///
    /// When git fails, and when the record cannot be written.
    pub fn take(cwd: &Path, dir: &Path, left_out: &[PathBuf]) -> Result<Self, Error> {
        let cwd = fs::canonicalize(cwd).at(cwd)?;
        // Whatever keeps git from using the directory, even git's absence, leaves the copies.
        let (repository, root, prefix) = match Repository::discover(&cwd, None) {
            Ok((found, prefix)) if !found.hides(&prefix)? => {
                let root = found.root.clone();
                (Some(found), root, prefix)
            }
            _ => (None, cwd, PathBuf::new()),
        };
        fs::create_dir_all(dir).at(dir)?;
        let identity = Identity::of(&root, repository.as_ref())?;
        let left_out =
            left_out.iter().filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_owned()));
        let recording = Recording::of(&root, &prefix, left_out.collect(), repository)?;
        archive::replace(&dir.join(START), |writer| recording.write(&root, writer))?;
        let repositories = recording.repositories.iter();
        Ok(Self {
            dir: RawPath(dir.to_owned()),
            repositories: repositories
                .map(|(path, found)| (RawPath(path.clone()), RawPath(found.git_dir.clone())))
                .collect(),
            object_format: object_format(recording.any_blob_id().unwrap_or_default()),
            left_out: recording.left_out.into_iter().map(RawPath).collect(),
            root: RawPath(root),
            prefix: RawPath(prefix),
            identity,
        })
    }

    /// The top of the working tree, or outside git the directory itself.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The recorded directory, from the root.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// As [`Worktree::check_origin`](crate::Worktree::check_origin).
    ///
    /// # Errors
    ///
    /// [`Error::Moved`] or [`Error::OtherBranch`].
    pub fn check_origin(&self) -> Result<(), Error> {
        origin::check(&self.root, Some(&self.identity))
    }

    /// Freezes what has been changed since, by anyone. Its paths start at the recorded directory.
    ///
    /// A new path for whose absolute name `is_forbidden` holds gets [`REFUSED_SUFFIX`], so that
    /// nothing reads it as settings or runs it as a hook.
    ///
    /// # Errors
    ///
    /// When git fails, and when the changes cannot be read or stored.
    pub fn capture(&self, is_forbidden: &dyn Fn(&Path) -> bool) -> Result<Captured, Error> {
        let unkept = self.write_changes(&self.dir.join(FROZEN), is_forbidden)?;
        let _ = fs::remove_file(self.dir.join(START));
        let below = |path: &Path| {
            path.strip_prefix(&*self.prefix).map_or(path.to_owned(), |rest| {
                if to_bytes(path).ends_with(b"/") { rest.join("") } else { rest.to_owned() }
            })
        };
        let changed =
            self.changes()?.map(|changes| names(changes.paths().map(below))).unwrap_or_default();
        Ok(Captured { changed, ignored: names(summarise(unkept.iter().map(|path| below(path)))) })
    }

    /// The changes of a run that is still at work. This freezes nothing.
    ///
    /// # Errors
    ///
    /// As [`Snapshot::capture`].
    pub fn changes_so_far(&self) -> Result<ChangeSet, Error> {
        ChangeSet::unfrozen(&self.dir, &self.object_format, |to| self.write_changes(to, &|_| false))
    }

    /// Whether nothing has changed, not even a file that git ignores. This freezes nothing.
    ///
    /// # Errors
    ///
    /// As [`Snapshot::capture`].
    pub fn is_untouched(&self) -> Result<bool, Error> {
        let unkept = std::cell::Cell::new(0);
        let write =
            |to: &Path| self.write_changes(to, &|_| false).map(|paths| unkept.set(paths.len()));
        Ok(ChangeSet::unfrozen(&self.dir, &self.object_format, write)?.paths().count()
            + unkept.get()
            == 0)
    }

    /// Writes the changes as an archive at `to`, and returns the changed paths that it lacks.
    fn write_changes(
        &self,
        to: &Path,
        is_forbidden: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>, Error> {
        let path = self.dir.join(START);
        let start = Archive::open(&path).at(&path)?;
        let open = |(path, git_dir): &(RawPath, RawPath)| {
            Ok((path.to_path_buf(), Repository::open(&self.root.join(&**path), git_dir, None)?))
        };
        let remaining = self
            .repositories
            .iter()
            .filter(|(path, git_dir)| git_dir.exists() && self.root.join(&**path).exists());
        let repositories = remaining.map(open).collect::<Result<Vec<_>, Error>>()?;
        let is_new = |dir: &PathBuf| !start.entries.iter().any(|entry| entry.path.starts_with(dir));
        let worktrees = repositories.iter().take(1).flat_map(|(_, outer)| outer.linked_worktrees());
        let worktrees =
            worktrees.filter_map(|dir| Some(dir.strip_prefix(&*self.root).ok()?.to_owned()));
        // Nobody who is kept out of `.git` can register a worktree, so a new one is the user's.
        let left_out = self.left_out.iter().map(|path| path.to_path_buf());
        let left_out =
            left_out.chain(worktrees.filter(|dir| dir != Path::new("") && is_new(dir))).collect();
        let tree = Tree { root: &self.root, top: &self.prefix, left_out: &left_out };
        let scan = || {
            tree.scan(&start, |new| match repositories.first() {
                Some((path, outer)) if path.as_os_str().is_empty() => {
                    outer.ignored(new.iter().map(|(path, _)| &**path))
                }
                _ => Ok(HashSet::new()),
            })
        };
        let mut found = scan()?;
        if self.disarm(&found, is_forbidden)? {
            found = scan()?;
        }

        let originals = Originals::fetch(&start, &found.touched, &repositories)?;
        let mut unkept = found.ignored;
        archive::replace(to, |writer| {
            let mut pairs = Vec::new();
            for &(entry, now) in &found.touched {
                let (file, at) = (self.root.join(&entry.path), (&*self.root, &*entry.path));
                match (entry.kept, originals.of(entry)) {
                    (Kept::Content, _) if start.matches(entry, &file, now)? => {}
                    (Kept::Content, _) => pairs.push(writer.add_change(
                        at,
                        (entry.stamp, start.content(entry)),
                        now,
                    )?),
                    (_, Some(before)) => {
                        let stamp = Stamp { len: before.len() as u64, ..entry.stamp };
                        if (stamp.kind(), stamp.len) != (now.kind(), now.len)
                            || now.read(&file).at(&file)? != before
                        {
                            pairs.push(writer.add_change(at, (stamp, before), now)?);
                        }
                    }
                    (_, None) => unkept.push(entry.path.clone()),
                }
            }
            for (path, now) in &found.created {
                // Its maker may be the user, so nothing may delete it.
                if path
                    .iter()
                    .any(|part| to_bytes(part.as_ref()).ends_with(REFUSED_SUFFIX.as_bytes()))
                {
                    unkept.push(path.clone());
                    continue;
                }
                match writer.add_change((&self.root, path), (Stamp::default(), io::empty()), *now) {
                    Ok(pair) if !is_git(path) => pairs.push(pair),
                    _ => unkept.push(path.clone()),
                }
            }
            pairs.sort_by(|a, b| a[0].path.cmp(&b[0].path));
            Ok(pairs.into_flattened())
        })?;

        Ok(unkept)
    }

    /// Renames the forbidden new paths, and says whether there were any.
    fn disarm(&self, scan: &Scan, is_forbidden: &dyn Fn(&Path) -> bool) -> Result<bool, Error> {
        let new = scan.created.iter().map(|(path, _)| path).chain(&scan.ignored);
        let outermost = |path: &PathBuf| {
            let new_parts = path
                .ancestors()
                .take_while(|part| *part != &*self.prefix && !scan.known.contains(part));
            new_parts
                .map(|part| self.root.iter().chain(part).collect::<PathBuf>())
                .filter(|part| is_forbidden(part))
                .last()
        };
        let forbidden: HashSet<_> = new.filter_map(outermost).collect();
        for path in &forbidden {
            let name = |count| [to_bytes(path), REFUSED_SUFFIX.repeat(count).as_bytes()].concat();
            let names = (1..).map(|count| from_bytes(&name(count)).to_owned());
            let mut free = names.filter(|name| name.symlink_metadata().is_err());
            fs::rename(path, free.next().unwrap_or_default()).at(path)?;
        }
        Ok(!forbidden.is_empty())
    }

    /// The frozen changes, or `None` before [`Snapshot::capture`].
    ///
    /// # Errors
    ///
    /// When they cannot be read.
    pub fn changes(&self) -> Result<Option<ChangeSet>, Error> {
        ChangeSet::open(&self.dir.join(FROZEN), &self.object_format)
    }
}

/// A build that ran meanwhile must not bury the run's own changes.
fn summarise(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut folders = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for path in paths {
        folders.entry(path.iter().take(1).collect()).or_default().push(path);
    }
    let each = |(folder, paths): (PathBuf, Vec<_>)| {
        if paths.len() > MOST_NAMED_IN_A_FOLDER { vec![folder.join("")] } else { paths }
    };
    folders.into_iter().flat_map(each).collect()
}
