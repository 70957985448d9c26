//! How a worktree's checkout differs from its start, and from its frozen changes.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::archive::{self, Archive, Entry};
use crate::error::{At, Error};
use crate::inventory::is_dependency_folder;
use crate::parallel;
use crate::raw_path::{names, to_bytes};
use crate::repository::Repository;
use crate::scan::{Found, Tree};
use crate::stamp::Stamp;
use crate::worktree::{Worktree, is_registered};

/// How the checkout differs from its start.
pub(crate) struct Differences {
    /// Each path's entry in the start, and its stamp now.
    pub(crate) changes: Vec<(Entry, Stamp)>,
    pub(crate) ignored: Vec<PathBuf>,
    /// The new directories, each before those in it.
    pub(crate) directories: Vec<Found>,
}

impl Worktree {
    /// Writes the changes as an archive at `to`, and returns the changed paths that git ignores.
    pub(crate) fn write_changes(&self, to: &Path) -> Result<Vec<PathBuf>, Error> {
        let (start, foreign) = (self.start()?, self.foreign()?);
        let Differences { mut changes, ignored, .. } = self.differences(&start)?;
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
        let Differences { changes, mut ignored, .. } = self.differences(&self.start()?)?;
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
        Ok(Differences { changes, ignored, directories: scan.directories })
    }
}
