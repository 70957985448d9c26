//! Comparing a directory with a record of how it was.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};

use crate::archive::{Archive, Entry, Kept};
use crate::error::{At, Error};
use crate::parallel;
use crate::stamp::{Kind, Stamp};

/// A path from the root, and what is there.
pub(crate) type Found = (PathBuf, Stamp);

/// Part of a working tree.
pub(crate) struct Tree<'a> {
    pub(crate) root: &'a Path,
    /// The directory to begin at, from the root.
    pub(crate) top: &'a Path,
    /// Paths that are passed over, with all below them.
    pub(crate) left_out: &'a HashSet<PathBuf>,
}

/// What may differ from the record.
#[derive(Default)]
pub(crate) struct Scan<'a> {
    /// Recorded files that were touched or are gone, each with its stamp now.
    pub(crate) touched: Vec<(&'a Entry, Stamp)>,
    pub(crate) created: Vec<Found>,
    /// New paths that git ignores. A directory ends in a slash, and was not entered.
    pub(crate) ignored: Vec<PathBuf>,
    /// New directories that git does not ignore, each before those in it.
    pub(crate) directories: Vec<Found>,
    /// The directories that hold a recorded file.
    pub(crate) known: HashSet<&'a Path>,
}

impl Tree<'_> {
    /// `ignored_among` picks the new paths that git ignores.
    pub(crate) fn scan<'a>(
        &self,
        start: &'a Archive,
        mut ignored_among: impl FnMut(&[Found]) -> Result<HashSet<PathBuf>, Error>,
    ) -> Result<Scan<'a>, Error> {
        let (directories, files): (Vec<_>, Vec<_>) =
            start.entries.iter().partition(|entry| entry.kind() == Kind::Directory);
        let mut unseen: HashMap<&OsStr, &Entry> =
            files.iter().map(|entry| (entry.path.as_os_str(), *entry)).collect();
        let nearest = files.iter().filter_map(|entry| entry.path.parent());
        let nearest: HashSet<_> =
            nearest.chain(directories.iter().map(|dir| &*dir.path)).map(Path::as_os_str).collect();
        let known = nearest.into_iter().flat_map(|dir| Path::new(dir).ancestors()).collect();

        let mut scan = Scan { known, ..Scan::default() };
        let (mut directories, mut new) = (vec![self.top.to_owned()], Vec::new());
        while !directories.is_empty() {
            for (path, stamp) in self.list(&std::mem::take(&mut directories))? {
                if stamp.kind() == Kind::Directory && scan.known.contains(&*path) {
                    directories.push(path);
                } else if stamp.kind() == Kind::Directory {
                    new.push((path, stamp));
                } else if let Some(entry) = unseen.remove(path.as_os_str()) {
                    // A write in the clock tick of the record leaves the stamp as it was.
                    let is_too_recent =
                        entry.kept != Kept::Nothing && stamp.changed >= start.written;
                    if !entry.stamp.is_same(stamp) || is_too_recent {
                        scan.touched.push((entry, stamp));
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
                        scan.ignored.push(if is_directory { path.join("") } else { path });
                    } else if is_directory && !is_git(&path) {
                        directories.push(path.clone());
                        scan.directories.push((path, stamp));
                    } else {
                        scan.created.push((path, stamp));
                    }
                }
            }
        }
        scan.touched.extend(unseen.into_values().map(|entry| (entry, Stamp::default())));
        Ok(scan)
    }

    /// What is in `directories`, in no set order.
    pub(crate) fn list(&self, directories: &[PathBuf]) -> Result<Vec<Found>, Error> {
        Ok(parallel::map(directories, 4, |dir| self.list_one(dir))?.into_iter().flatten().collect())
    }

    fn list_one(&self, dir: &Path) -> Result<Vec<Found>, Error> {
        let (absolute, mut found) = (self.root.join(dir), Vec::new());
        let entries = match fs::read_dir(&absolute) {
            // Another user's directory, such as a database's, or one that has just been removed.
            Err(error)
                if dir != self.top
                    && matches!(error.kind(), PermissionDenied | NotFound | NotADirectory) =>
            {
                return Ok(found);
            }
            entries => entries.at(&absolute)?,
        };
        for entry in entries {
            let entry = entry.at(&absolute)?;
            let path = dir.join(entry.file_name());
            let Ok(stamp) = entry.metadata().map(Stamp::from) else { continue };
            if stamp.kind() != Kind::Special && !self.left_out.contains(&path) {
                found.push((path, stamp));
            }
        }
        Ok(found)
    }
}

/// A planted repository is recorded by this name alone, which is enough to refuse it.
pub(crate) fn is_git(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
}
