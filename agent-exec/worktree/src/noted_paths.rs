//! The paths of a worktree that are kept out of its changes.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::archive::{self, Archive, Entry};
use crate::error::{At, Error, if_present};
use crate::stamp::Stamp;
use crate::worktree::Worktree;

/// The stamps of the paths that somebody else changed between two runs.
const FOREIGN: &str = "foreign";
/// Secrets that were taken out, and dependencies that were put in, for commands to run there.
const SET_ASIDE: &str = "set-aside";

impl Worktree {
    /// `None` until it has been readied for commands.
    pub(crate) fn paths_set_aside(&self) -> Result<Option<HashSet<PathBuf>>, Error> {
        let file = self.dir().join(SET_ASIDE);
        let list = if_present(Archive::open(&file)).at(&file)?;
        Ok(list.map(|list| list.entries.into_iter().map(|entry| entry.path).collect()))
    }

    pub(crate) fn set_aside(&self, paths: &[PathBuf]) -> Result<(), Error> {
        let before = self.paths_set_aside()?;
        let plain = paths.iter().map(|path| path.components().collect());
        let all: HashSet<_> = before.iter().flatten().cloned().chain(plain).collect();
        if before.as_ref() == Some(&all) {
            return Ok(());
        }
        archive::replace(&self.dir().join(SET_ASIDE), |_| {
            Ok(all.iter().map(|path| Entry::absent(path)).collect())
        })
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
}
