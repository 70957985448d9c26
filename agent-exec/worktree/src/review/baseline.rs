//! The files of a change as a review saw them, so that a later one can take only what is new.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::listing::VERSIONS;
use crate::raw_path::{from_bytes, to_bytes};
use crate::stamp::Kind;

/// A file before and after.
pub(super) type Texts = [(Kind, String); 2];

/// Both sides of each file of a change.
#[derive(Clone, Debug, Default)]
pub struct Baseline(pub(super) BTreeMap<PathBuf, Texts>);

impl Baseline {
    /// The text that a file had before the change. It is empty for a new one.
    pub fn before(&self, path: &Path) -> &str {
        self.0.get(path).map_or("", |[(_, text), _]| text)
    }

    /// Forgets the other files, so that they are reviewed whole again.
    pub fn retain(&mut self, mut keep: impl FnMut(&Path) -> bool) {
        self.0.retain(|path, _| keep(path));
    }

    /// For storing.
    pub fn to_bytes(&self) -> Vec<u8> {
        let files: Vec<_> = self.0.iter().map(|(path, texts)| (to_bytes(path), texts)).collect();
        borsh::to_vec(&files).unwrap_or_default()
    }

    /// Bytes that are damaged give an empty one, after which everything is reviewed.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let files: Vec<(Vec<u8>, Texts)> = borsh::from_slice(bytes).unwrap_or_default();
        Self(files.into_iter().map(|(path, texts)| (from_bytes(&path).to_owned(), texts)).collect())
    }

    /// The two versions of each path to compare: the base's or the one that `earlier` saw, and the
    /// present one. They are equal for a file that has not changed since.
    pub(super) fn pairs<'a>(
        &'a self,
        earlier: Option<&'a Self>,
    ) -> BTreeMap<&'a Path, [&'a (Kind, String); 2]> {
        let mut pairs: BTreeMap<_, _> =
            self.0.iter().map(|(path, [old, new])| (path.as_path(), [old, new])).collect();
        for (path, [base, seen]) in earlier.iter().flat_map(|earlier| &earlier.0) {
            let is_a_version = |label| to_bytes(path).ends_with(format!(" ({label})").as_bytes());
            match pairs.get_mut(path.as_path()) {
                Some(pair) => pair[0] = seen,
                None if VERSIONS.into_iter().any(is_a_version) => {}
                // A file that is no longer part of the change is back as the base has it.
                None => drop(pairs.insert(path, [seen, base])),
            }
        }
        pairs
    }
}
