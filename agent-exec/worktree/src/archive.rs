//! Many files in one: their contents, then a table of entries, then the table's offset.
//!
//! A worktree's starting point and its frozen changes are kept this way and not as git objects.
//! The bytes are then exactly those on disk, whatever line endings or filters git would apply,
//! and nothing done to the repository can take them away.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{At, Error};
use crate::raw_path::{from_bytes, to_bytes};
use crate::stamp::{Kind, Stamp};

/// Closes a complete archive, and changes when the layout does.
const SEAL: u64 = u64::from_le_bytes(*b"depute01");
const BLOCK: u64 = 256 << 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) stamp: Stamp,
    /// Git ignores the file.
    pub(crate) ignored: bool,
    pub(crate) kept: Kept,
    pub(crate) offset: u64,
    pub(crate) len: u64,
}

/// What an archive holds of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kept {
    #[default]
    Content,
    /// The id of a blob that git has of it, a space, and the file's size.
    BlobId,
    /// Only its stamp.
    Nothing,
}

impl Entry {
    pub(crate) fn stamp_only(path: &Path, stamp: Stamp) -> Self {
        Self { stamp, kept: Kept::Nothing, ..Self::absent(path) }
    }

    pub(crate) fn absent(path: &Path) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    pub(crate) fn kind(&self) -> Kind {
        self.stamp.kind()
    }
}

/// Takes contents from any number of threads.
pub(crate) struct Writer<'a> {
    file: &'a File,
    end: AtomicU64,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(file: &'a File) -> Self {
        Self { file, end: AtomicU64::new(0) }
    }

    /// Stores up to `stamp.len` bytes of `content`, and writes the same bytes to `copy`.
    pub(crate) fn add(
        &self,
        path: &Path,
        stamp: Stamp,
        mut content: impl Read,
        mut copy: impl Write,
    ) -> io::Result<Entry> {
        let offset = self.end.fetch_add(stamp.len, Ordering::Relaxed);
        let (mut len, mut block) = (0, vec![0; stamp.len.min(BLOCK) as usize]);
        while len < stamp.len {
            let count = content.read(&mut block[..(stamp.len - len).min(BLOCK) as usize])?;
            if count == 0 {
                break;
            }
            self.file.write_all_at(&block[..count], offset + len)?;
            copy.write_all(&block[..count])?;
            len += count as u64;
        }
        Ok(Entry { path: path.to_owned(), stamp, ignored: false, kept: Kept::Content, offset, len })
    }

    pub(crate) fn finish(self, entries: &[Entry]) -> io::Result<()> {
        let (start, mut table) = (self.end.into_inner(), Vec::new());
        for Entry { path, stamp, ignored, kept, offset, len } in entries {
            let path = to_bytes(path);
            let (mode, flags) = (u64::from(stamp.mode), u64::from(*ignored) | (*kept as u64) << 1);
            let numbers = [mode, stamp.inode, stamp.changed, flags, *offset, *len];
            for number in numbers.into_iter().chain([path.len() as u64]) {
                table.extend_from_slice(&number.to_le_bytes());
            }
            table.extend_from_slice(path);
        }
        table.extend_from_slice([start, SEAL].map(u64::to_le_bytes).as_flattened());
        self.file.write_all_at(&table, start)
    }
}

/// Puts an archive at `path` in one step that survives a power cut. `fill` adds the contents.
pub(crate) fn replace(
    path: &Path,
    fill: impl FnOnce(&Writer) -> Result<Vec<Entry>, Error>,
) -> Result<(), Error> {
    let dir = path.parent().unwrap_or(path);
    let file = tempfile::NamedTempFile::new_in(dir).at(dir)?;
    let writer = Writer::new(file.as_file());
    let entries = fill(&writer)?;
    writer.finish(&entries).and_then(|()| file.as_file().sync_all()).at(path)?;
    file.persist(path).map_err(|failed| failed.error).at(path)?;
    sync_dir(dir)
}

pub(crate) fn sync_dir(dir: &Path) -> Result<(), Error> {
    File::open(dir).and_then(|dir| dir.sync_all()).at(dir)
}

pub(crate) struct Archive {
    file: File,
    path: PathBuf,
    pub(crate) entries: Vec<Entry>,
    /// When the table was written, by the clock that stamps use.
    pub(crate) written: u64,
}

impl Archive {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let stamp = Stamp::from(file.metadata()?);
        let damaged = || io::Error::new(io::ErrorKind::InvalidData, "the file is damaged");
        let mut footer = [0; 16];
        let end = stamp.len.checked_sub(16).ok_or_else(damaged)?;
        file.read_exact_at(&mut footer, end)?;
        let Some([start, SEAL]) = numbers(&mut &footer[..]) else { return Err(damaged()) };
        let mut table = vec![0; end.checked_sub(start).ok_or_else(damaged)? as usize];
        file.read_exact_at(&mut table, start)?;

        let (mut rest, mut entries) = (&table[..], Vec::new());
        while !rest.is_empty() {
            let [mode, inode, changed, flags, offset, len, path_len] =
                numbers(&mut rest).ok_or_else(damaged)?;
            let path = from_bytes(rest.split_off(..path_len as usize).ok_or_else(damaged)?).into();
            let stamp = Stamp { mode: mode as u32, len, inode, changed };
            let kept = [Kept::Content, Kept::BlobId, Kept::Nothing].get(flags as usize >> 1);
            let (ignored, kept) = (flags & 1 != 0, *kept.ok_or_else(damaged)?);
            entries.push(Entry { path, stamp, ignored, kept, offset, len });
        }
        Ok(Self { file, path: path.to_owned(), entries, written: stamp.changed })
    }

    pub(crate) fn content(&self, entry: &Entry) -> impl Read {
        Section { file: &self.file, offset: entry.offset, left: entry.len }
    }

    pub(crate) fn read(&self, entry: &Entry) -> Result<Vec<u8>, Error> {
        let mut content = Vec::new();
        self.content(entry).read_to_end(&mut content).at(&self.path)?;
        Ok(content)
    }

    /// Whether `file`, stamped `now`, has the kind and the content of `entry`.
    pub(crate) fn matches(&self, entry: &Entry, file: &Path, now: Stamp) -> Result<bool, Error> {
        if entry.kind() != now.kind() || entry.len != now.len {
            return Ok(false);
        }
        let (mut stored, mut found) = (self.content(entry), now.open(file).at(file)?);
        loop {
            let (mut left, mut right) = (Vec::new(), Vec::new());
            stored.by_ref().take(BLOCK).read_to_end(&mut left).at(&self.path)?;
            found.by_ref().take(BLOCK).read_to_end(&mut right).at(file)?;
            if left != right || left.is_empty() {
                return Ok(left == right);
            }
        }
    }
}

fn numbers<const N: usize>(bytes: &mut &[u8]) -> Option<[u64; N]> {
    let (chunks, _) = bytes.split_off(..N * 8)?.as_chunks();
    Some(std::array::from_fn(|index| u64::from_le_bytes(chunks[index])))
}

struct Section<'a> {
    file: &'a File,
    offset: u64,
    left: u64,
}

impl Read for Section<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.left.min(buffer.len() as u64);
        self.file.read_exact_at(&mut buffer[..count as usize], self.offset)?;
        self.offset += count;
        self.left -= count;
        Ok(count as usize)
    }
}
