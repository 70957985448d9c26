//! Finds what a child changed in its checkout, and freezes it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::archive::{Archive, Entry, Writer};
use crate::error::{At, Error, if_present};
use crate::parallel;
use crate::raw_path::{names, parents};
use crate::stamp::{Kind, Stamp};

/// What a run left in its worktree. Paths start at the repository's root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Captured {
    /// Created, modified or deleted; a rename is both its names. These are diffed and applied.
    pub changed: Vec<String>,
    /// Created or changed as well, but ignored by git; a whole directory ends in a slash. These
    /// are not applied and exist only in the checkout, so tell the user before removing it.
    pub ignored: Vec<String>,
}

/// The frozen changes: an archive with a before and an after for each changed path.
pub(crate) struct Frozen(pub(crate) Archive);

impl Frozen {
    pub(crate) fn changes(&self) -> &[[Entry; 2]] {
        self.0.entries.as_chunks().0
    }
}

pub(crate) struct Capture<'a> {
    pub(crate) checkout: &'a Path,
    pub(crate) start: &'a Archive,
}

/// A path in the checkout, and what is there.
type Found = (PathBuf, Stamp);

impl Capture<'_> {
    /// Replaces the file `frozen`, durably. `ignored_among` picks the new paths that git ignores.
    pub(crate) fn freeze(
        &self,
        frozen: &Path,
        mut ignored_among: impl FnMut(&[Found]) -> Result<HashSet<PathBuf>, Error>,
    ) -> Result<Captured, Error> {
        let mut unseen: HashMap<&OsStr, &Entry> =
            self.start.entries.iter().map(|entry| (entry.path.as_os_str(), entry)).collect();
        let nearest: HashSet<_> =
            self.start.entries.iter().filter_map(|e| Some(e.path.parent()?.as_os_str())).collect();
        let known: HashSet<&Path> =
            nearest.iter().flat_map(|dir| Path::new(dir).ancestors()).collect();

        let (mut suspects, mut changes, mut ignored) = (Vec::new(), Vec::new(), Vec::new());
        let (mut directories, mut new) = (vec![PathBuf::new()], Vec::new());
        while !directories.is_empty() {
            let listed = parallel::map(&directories, 4, |dir| self.list(dir))?;
            directories.clear();
            for (path, stamp) in listed.into_iter().flatten() {
                if stamp.kind() == Kind::Directory && known.contains(&*path) {
                    directories.push(path);
                } else if stamp.kind() == Kind::Directory {
                    new.push((path, stamp));
                } else if let Some(entry) = unseen.remove(path.as_os_str()) {
                    // A write in the clock tick of the copy leaves the stamp as it was.
                    if entry.stamp != stamp || stamp.changed >= self.start.written {
                        suspects.push((entry, stamp));
                    }
                } else {
                    new.push((path, stamp));
                }
            }
            // Git is asked before a new directory is entered, so build output is never walked.
            if directories.is_empty() && !new.is_empty() {
                let matched = ignored_among(&new)?;
                for (path, stamp) in new.drain(..) {
                    let is_directory = stamp.kind() == Kind::Directory;
                    if matched.contains(&path) {
                        ignored.push(if is_directory { path.join("") } else { path });
                    } else if is_directory && !is_git(&path) {
                        directories.push(path);
                    } else {
                        changes.push((Entry::absent(&path), stamp));
                    }
                }
            }
        }

        let modified = parallel::map(&suspects, 64, |&(entry, stamp)| {
            let same = self.start.matches(entry, &self.checkout.join(&entry.path), stamp)?;
            Ok((!same).then_some((entry, stamp)))
        })?;
        let deleted = unseen.into_values().map(|entry| (entry, Stamp::default()));
        for (entry, stamp) in modified.into_iter().flatten().chain(deleted) {
            if entry.ignored {
                ignored.push(entry.path.clone());
            } else {
                changes.push((entry.clone(), stamp));
            }
        }
        changes.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        self.write(&changes, frozen)?;
        Ok(Captured { changed: names(changes.iter().map(|c| &c.0.path)), ignored: names(ignored) })
    }

    fn list(&self, dir: &Path) -> Result<Vec<Found>, Error> {
        let (absolute, mut found) = (self.checkout.join(dir), Vec::new());
        for entry in fs::read_dir(&absolute).at(&absolute)? {
            let entry = entry.at(&absolute)?;
            let path = dir.join(entry.file_name());
            let Some(metadata) = if_present(entry.metadata()).at(&path)? else { continue };
            let stamp = Stamp::from(metadata);
            if stamp.kind() != Kind::Special && path.as_os_str() != ".git" {
                found.push((path, stamp));
            }
        }
        Ok(found)
    }

    fn write(&self, changes: &[(Entry, Stamp)], frozen: &Path) -> Result<(), Error> {
        let dir = parents(frozen).next().unwrap_or(frozen);
        let file = tempfile::NamedTempFile::new_in(dir).at(dir)?;
        let (archive, mut entries) = (Writer::new(file.as_file()), Vec::new());
        for (before, now) in changes {
            let (path, source) = (&before.path, self.checkout.join(&before.path));
            let (old, new) = (self.start.content(before), now.open(&source).at(&source)?);
            entries.push(archive.add(path, before.stamp, old, io::sink()).at(frozen)?);
            entries.push(archive.add(path, *now, new, io::sink()).at(frozen)?);
        }
        archive.finish(&entries).and_then(|()| file.as_file().sync_all()).at(frozen)?;
        file.persist(frozen).map_err(|failed| failed.error).at(frozen)?;
        File::open(dir).and_then(|dir| dir.sync_all()).at(dir)
    }
}

/// A planted repository is recorded by this name alone, which is enough to refuse it.
pub(crate) fn is_git(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
}
