//! Changes that have been frozen: a before and an after for each path.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::archive::{Archive, Entry, Writer};
use crate::error::{At, Error, if_present};
use crate::patch::{Scratch, Sides, Version};
use crate::raw_path::names;
use crate::stamp::Stamp;

/// What a run changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Captured {
    /// Created, modified or deleted; a rename is both its names. These are in the [`ChangeSet`].
    pub changed: Vec<String>,
    /// Changed as well, but ignored by git and not in the set. A whole directory ends in a slash.
    pub ignored: Vec<String>,
}

/// Frozen changes, to show or to [land](ChangeSet::land). Paths start at the repository's root.
pub struct ChangeSet {
    pub(crate) archive: Archive,
    object_format: String,
}

impl ChangeSet {
    /// `None` if there is no such file.
    pub(crate) fn open(path: &Path, object_format: &str) -> Result<Option<Self>, Error> {
        let archive = if_present(Archive::open(path)).at(path)?;
        Ok(archive.map(|archive| Self { archive, object_format: object_format.to_owned() }))
    }

    /// The changes that `write` puts in an archive that is not kept. A file may go while it is read,
    /// so that has a few tries.
    pub(crate) fn unfrozen<T>(
        dir: &Path,
        object_format: &str,
        write: impl Fn(&Path) -> Result<T, Error>,
    ) -> Result<Self, Error> {
        let scratch = tempfile::tempdir_in(dir).at(dir)?;
        let path = scratch.path().join("changes");
        write(&path).or_else(|_| write(&path)).or_else(|_| write(&path))?;
        Ok(Self {
            archive: Archive::open(&path).at(&path)?,
            object_format: object_format.to_owned(),
        })
    }

    pub(crate) fn changes(&self) -> &[[Entry; 2]] {
        self.archive.entries.as_chunks().0
    }

    /// The changed paths, in order.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.changes().iter().map(|[before, _]| &*before.path)
    }

    /// Those paths for people.
    pub fn names(&self) -> Vec<String> {
        names(self.paths())
    }

    /// The changes at or below `paths`.
    ///
    /// # Errors
    ///
    /// When one of `paths` has no change, since it is likely to be mistyped.
    pub fn only(mut self, paths: &[PathBuf]) -> Result<Self, Error> {
        let unchanged =
            paths.iter().filter(|wanted| !self.paths().any(|path| path.starts_with(wanted)));
        let unchanged = names(unchanged);
        if !unchanged.is_empty() {
            return Err(Error::Unchanged(unchanged));
        }
        self.archive
            .entries
            .retain(|entry| paths.iter().any(|wanted| entry.path.starts_with(wanted)));
        Ok(self)
    }

    /// All but the changes to exactly these paths.
    #[must_use]
    pub fn without(mut self, paths: &std::collections::HashSet<PathBuf>) -> Self {
        self.archive.entries.retain(|entry| !paths.contains(&entry.path));
        self
    }

    /// The changes that take these back.
    #[must_use]
    pub fn reversed(mut self) -> Self {
        self.archive.entries.as_chunks_mut::<2>().0.iter_mut().for_each(|change| change.reverse());
        self
    }

    /// Refuses changes of which any path `is_protected`.
    ///
    /// # Errors
    ///
    /// [`Error::Protected`], with those paths.
    pub fn check(&self, is_protected: impl Fn(&Path) -> bool) -> Result<(), Error> {
        let protected = names(self.paths().filter(|path| is_protected(path)));
        if protected.is_empty() { Ok(()) } else { Err(Error::Protected(protected)) }
    }

    /// A patch that `git apply` takes at the repository's root.
    ///
    /// # Errors
    ///
    /// When git fails.
    pub fn diff(&self) -> Result<Vec<u8>, Error> {
        Scratch::new(None)?.patch(self.sides(), &self.object_format)
    }

    pub(crate) fn sides(&self) -> Sides<'_> {
        let version = |side: usize| {
            self.changes().iter().map(move |change| {
                let entry = &change[side];
                let content = Box::new(self.archive.content(entry));
                Version { path: &entry.path, kind: entry.kind(), len: entry.len, content }
            })
        };
        [0, 1].map(|side| version(side).collect())
    }
}

impl Writer<'_> {
    /// Adds the change of `path` from `before` to what is now in `root`, stamped `now`.
    pub(crate) fn add_change(
        &self,
        (root, path): (&Path, &Path),
        (stamp, before): (Stamp, impl Read),
        now: Stamp,
    ) -> Result<[Entry; 2], Error> {
        let file = root.join(path);
        let add = || {
            Ok([
                self.add(path, stamp, before, io::sink())?,
                self.add(path, now, now.open_below(root, path)?, io::sink())?,
            ])
        };
        add().at(&file)
    }
}

pub(crate) fn object_format(id: &str) -> String {
    if id.len() == 64 { "sha256" } else { "sha1" }.to_owned()
}
