//! Reading both sides of the files that may have changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::listing::{Candidate, Side};
use crate::Error;
use crate::blobs::LfsPointer;
use crate::raw_path::quoted;
use crate::repository::Repository;
use crate::stamp::{Kind, SNIFF_BYTES, Stamp};

/// Of a longer file, and of those that come after this much in all, only the start is read.
const MOST_OF_A_FILE: u64 = 64 << 20;
const MOST_IN_ALL: u64 = 512 << 20;

/// One side of a file.
#[derive(Clone, PartialEq)]
pub(super) struct Content {
    pub(super) kind: Kind,
    pub(super) bytes: Vec<u8>,
    pub(super) is_whole: bool,
}

pub(super) struct Loader<'a> {
    repository: &'a Repository,
    blobs: HashMap<&'a str, (Vec<u8>, bool)>,
    room: u64,
}

impl<'a> Loader<'a> {
    /// Fetches the blobs of all `files` at once.
    pub(super) fn new(
        repository: &'a Repository,
        files: &'a BTreeMap<PathBuf, Candidate>,
    ) -> Result<Self, Error> {
        let mut loader = Self { repository, blobs: HashMap::new(), room: MOST_IN_ALL };
        let sides = files.values().flat_map(|file| [&file.old, &file.new]);
        let mut seen = HashSet::new();
        let ids = sides.filter_map(|side| {
            if let Side::Object { id, .. } = side { Some(id.as_str()) } else { None }
        });
        let ids: Vec<_> = ids.filter(|id| seen.insert(*id)).collect();
        let sizes = repository.sizes(&ids)?;
        let (fitting, long): (Vec<_>, Vec<_>) = ids
            .iter()
            .filter(|id| sizes.contains_key(*id))
            .partition(|id| loader.take_room(sizes[**id]));
        loader
            .blobs
            .extend(repository.blobs(&fitting)?.into_iter().map(|(id, bytes)| (id, (bytes, true))));
        for id in long {
            let start = repository.git("cat-file").args(["blob", id]).first_bytes(SNIFF_BYTES)?;
            loader.blobs.insert(id, (start, false));
        }
        Ok(loader)
    }

    fn take_room(&mut self, size: u64) -> bool {
        let fits = size <= MOST_OF_A_FILE.min(self.room).max(SNIFF_BYTES as u64);
        self.room = self.room.saturating_sub(if fits { size } else { 0 });
        fits
    }

    /// `None` if it can't be read.
    pub(super) fn load(&mut self, path: &Path, side: &Side, mode: Option<u32>) -> Option<Content> {
        let kind_of = |mode| Stamp { mode, ..Stamp::default() }.kind();
        match side {
            Side::Absent => Some(Content { kind: Kind::Absent, bytes: Vec::new(), is_whole: true }),
            Side::Object { mode, id } => {
                let (bytes, is_whole) = self.blobs.get(id.as_str())?.clone();
                Some(Content { kind: kind_of(*mode), bytes, is_whole })
            }
            Side::Disk => {
                let content = self.read(&self.repository.root.join(path))?;
                let kind =
                    mode.filter(|_| content.kind != Kind::Absent).map_or(content.kind, kind_of);
                Some(Content { kind, ..content })
            }
        }
    }

    fn read(&mut self, file: &Path) -> Option<Content> {
        let stamp = Some(Stamp::of(file).ok()?)
            .filter(|stamp| stamp.kind().has_content())
            .unwrap_or_default();
        let (is_whole, mut bytes) = (self.take_room(stamp.len), Vec::new());
        let most = if is_whole { u64::MAX } else { SNIFF_BYTES as u64 };
        stamp.open(file).ok()?.take(most).read_to_end(&mut bytes).ok()?;
        Some(Content { kind: stamp.kind(), bytes, is_whole })
    }

    /// Puts the file in place of a git-lfs pointer. Returns false if it has not been fetched.
    pub(super) fn follow_pointer(&mut self, content: &mut Content) -> bool {
        let Some(pointer) = LfsPointer::parse(&content.bytes) else { return true };
        let stored =
            self.read(&pointer.stored_in(self.repository)).filter(|file| file.kind.is_regular());
        stored.map(|stored| *content = Content { kind: content.kind, ..stored }).is_some()
    }
}

/// Those of the files on disk whose line endings git would convert when it commits them.
pub(super) fn converted<'a>(
    repository: &Repository,
    paths: Vec<&'a Path>,
) -> Result<HashSet<&'a Path>, Error> {
    if paths.is_empty() {
        return Ok(HashSet::new());
    }
    let input: String = paths.iter().map(|path| quoted(path) + "\n").collect();
    let ids = |flag| {
        let git = repository.git("hash-object").args([flag, "--stdin-paths"]);
        Ok::<_, Error>(git.input(input.clone().into_bytes()).answer()?.unwrap_or_default())
    };
    let (committed, raw) = (ids("--filters")?, ids("--no-filters")?);
    let differ = committed.lines().zip(raw.lines()).map(|(committed, raw)| committed != raw);
    Ok(paths
        .into_iter()
        .zip(differ)
        .filter_map(|(path, differs)| differs.then_some(path))
        .collect())
}
