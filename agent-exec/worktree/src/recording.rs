//! What a snapshot keeps of each file, and getting the file back from that.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::archive::{Archive, Entry, Kept, Writer};
use crate::blobs::LfsPointer;
use crate::error::{At, Error};
use crate::index::{GITLINK, IndexEntry};
use crate::inventory::has_dependency_name;
use crate::parallel;
use crate::raw_path::{from_bytes, to_bytes};
use crate::repository::Repository;
use crate::scan::{Found, Tree, is_git};
use crate::stamp::{Kind, Stamp};

/// The bounds on the copies of files that git ignores.
const MOST_IGNORED_FILES: usize = 2000;
const LONGEST_IGNORED_FILE: u64 = 4 << 20;
const MOST_IGNORED_BYTES: u64 = 32 << 20;

/// A directory's files, and what git knows of them. Paths start at the root.
pub(crate) struct Recording {
    /// Those nearer the top come first.
    found: Vec<Found>,
    pub(crate) left_out: HashSet<PathBuf>,
    pub(crate) repositories: Vec<(PathBuf, Repository)>,
    /// The files that git doesn't ignore, with the entry of each that its blob can restore.
    seen_by_git: HashMap<PathBuf, Option<IndexEntry>>,
}

impl Recording {
    pub(crate) fn of(
        root: &Path,
        top: &Path,
        mut left_out: HashSet<PathBuf>,
        repository: Option<Repository>,
    ) -> Result<Self, Error> {
        let (mut found, mut directories, mut with_git) =
            (Vec::new(), vec![top.to_owned()], Vec::new());
        while !directories.is_empty() {
            let listed =
                Tree { root, top, left_out: &left_out }.list(&std::mem::take(&mut directories))?;
            for (path, stamp) in listed {
                if is_git(&path) {
                    with_git.push(path);
                    continue;
                }
                directories.extend((stamp.kind() == Kind::Directory).then(|| path.clone()));
                found.push((path, stamp));
            }
        }
        left_out.extend(with_git);
        let mut recording =
            Self { found, left_out, repositories: Vec::new(), seen_by_git: HashMap::new() };
        if let Some(repository) = repository {
            recording.ask(repository, Path::new(""), top)?;
        }
        Ok(recording)
    }

    fn ask(&mut self, repository: Repository, prefix: &Path, top: &Path) -> Result<(), Error> {
        let (index, (untracked, _)) = (repository.index()?, repository.untracked()?);
        let submodules =
            index.iter().filter(|entry| entry.mode == GITLINK).map(|entry| &entry.path);
        let inner =
            submodules.chain(untracked.iter().filter(|path| to_bytes(path).ends_with(b"/")));
        let is_recorded = |path: &Path| {
            path.starts_with(top) && !path.ancestors().any(|part| self.left_out.contains(part))
        };
        let mut nested = Vec::new();
        for path in inner.filter(|path| is_recorded(&prefix.join(path))) {
            nested.extend(
                repository
                    .nested(path)?
                    .map(|inner| (prefix.iter().chain(path).collect::<PathBuf>(), inner)),
            );
        }

        // No filter is ever run, so only git-lfs, whose store can be read, gives a file back.
        let filters = repository.filters_other_than_lfs(index.iter().map(|entry| &*entry.path))?;
        self.seen_by_git.extend(untracked.iter().map(|path| (prefix.join(path), None)));
        let tracked = index.into_iter().map(|entry| {
            (
                prefix.join(&entry.path),
                Some(entry).filter(|entry| !filters.contains_key(&entry.path)),
            )
        });
        self.seen_by_git.extend(tracked);
        self.repositories.push((prefix.to_owned(), repository));
        nested.into_iter().try_for_each(|(path, inner)| self.ask(inner, &path, top))
    }

    pub(crate) fn any_blob_id(&self) -> Option<&str> {
        self.seen_by_git.values().flatten().next().map(|entry| entry.id.as_str())
    }

    pub(crate) fn write(&self, root: &Path, writer: &Writer) -> Result<Vec<Entry>, Error> {
        let (mut files, mut bytes) = (0, 0);
        let mut has_room = |path: &Path, stamp: &Stamp| {
            let fits = files < MOST_IGNORED_FILES
                && stamp.len <= LONGEST_IGNORED_FILE.min(MOST_IGNORED_BYTES - bytes)
                && !path.iter().any(has_dependency_name);
            if fits {
                (files, bytes) = (files + 1, bytes + stamp.len);
            }
            fits
        };
        let planned = self.found.iter().map(|(path, stamp)| match self.seen_by_git.get(path) {
            _ if !stamp.kind().has_content() => (path, *stamp, Kept::Nothing),
            Some(Some(entry)) if entry.describes(*stamp) => (path, *stamp, Kept::BlobId),
            None if !has_room(path, stamp) => (path, *stamp, Kept::Nothing),
            _ => (path, *stamp, Kept::Content),
        });
        parallel::map(&planned.collect::<Vec<_>>(), 256, |&(path, stamp, kept)| {
            let file = root.join(path);
            let entry = match (kept, self.seen_by_git.get(path)) {
                (Kept::BlobId, Some(Some(entry))) => {
                    let text = format!("{} {}", entry.id, stamp.len);
                    writer.add(
                        path,
                        Stamp { len: text.len() as u64, ..stamp },
                        text.as_bytes(),
                        io::sink(),
                    )
                }
                // What this user can't read, the run can't either.
                (Kept::Content, _) if let Ok(content) = stamp.open(&file) => {
                    writer.add(path, stamp, content, io::sink())
                }
                _ => return Ok(Entry::stamp_only(path, stamp)),
            };
            Ok(Entry { kept, ..entry.at(&file)? })
        })
    }
}

/// The earlier contents of files that a snapshot left to git.
pub(crate) struct Originals<'a>(HashMap<&'a Path, Vec<u8>>);

impl<'a> Originals<'a> {
    pub(crate) fn fetch(
        start: &Archive,
        touched: &[(&'a Entry, Stamp)],
        repositories: &[(PathBuf, Repository)],
    ) -> Result<Self, Error> {
        let mut wanted = Vec::new();
        for (entry, _) in touched.iter().filter(|(entry, _)| entry.kept == Kept::BlobId) {
            let text = String::from_utf8_lossy(&start.read(entry)?).into_owned();
            let (id, size) = text.split_once(' ').unwrap_or_default();
            wanted.push((&*entry.path, id.to_owned(), size.parse().unwrap_or(0)));
        }
        let mut originals = HashMap::new();
        for (prefix, repository) in repositories.iter().rev() {
            let own: Vec<_> =
                wanted.extract_if(.., |(path, ..)| path.starts_with(prefix)).collect();
            let blobs =
                repository.blobs(&Vec::from_iter(own.iter().map(|(_, id, _)| id.as_str())))?;
            for (path, id, size) in &own {
                let Some(blob) = blobs.get(id.as_str()) else { continue };
                let inner = path.strip_prefix(prefix).unwrap_or(path);
                originals.extend(
                    as_on_disk(repository, inner, (id, blob), *size)?.map(|bytes| (*path, bytes)),
                );
            }
        }
        Ok(Self(originals))
    }

    pub(crate) fn of(&self, entry: &Entry) -> Option<&[u8]> {
        self.0.get(&*entry.path).map(Vec::as_slice)
    }
}

/// The file of `size` bytes that git made the blob of.
fn as_on_disk(
    repository: &Repository,
    path: &Path,
    (id, blob): (&str, &[u8]),
    size: usize,
) -> Result<Option<Vec<u8>>, Error> {
    if blob.len() == size {
        return Ok(Some(blob.to_vec()));
    }
    if let Some(pointer) = LfsPointer::parse(blob) {
        return Ok(std::fs::read(pointer.stored_in(repository)).ok());
    }
    // Git converts line endings when it commits, and may not convert them back.
    let with_crlf = blob.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    if with_crlf.len() == size {
        return Ok(Some(with_crlf));
    }
    let option = [b"--path=", to_bytes(path)].concat();
    repository.git("cat-file").arg("--filters").arg(from_bytes(&option)).arg(id).output().map(Some)
}
