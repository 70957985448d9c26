//! The ids of all runs and batches in order of creation, so that the newest need no scan.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use super::{Store, files};
use crate::{Error, Result, RunId};

const BLOCK: u64 = 4096;

impl Store {
    fn index_path(&self) -> PathBuf {
        self.root.join("index")
    }

    /// A rebuild replaces the file, so a lock that was waited for may be on the old one.
    fn lock_index(&self, lock: fn(&File) -> io::Result<()>) -> io::Result<File> {
        loop {
            let file = files::private().append(true).open(self.index_path())?;
            lock(&file)?;
            if file.metadata()?.nlink() > 0 {
                return Ok(file);
            }
        }
    }

    pub(crate) fn add_to_index(&self, id: &RunId) -> Result<()> {
        // The line break comes first, so that a write cut short spoils no later entry.
        self.lock_index(File::lock_shared)
            .and_then(|mut file| file.write_all(format!("\n{id}").as_bytes()))
            .map_err(Error::io("write", &self.index_path()))
    }

    /// For a run whose supervisor may have died between writing its record and listing it.
    pub(crate) fn ensure_indexed(&self, id: &RunId) {
        if !self.newest_first().is_ok_and(|mut ids| ids.any(|listed| listed == *id)) {
            let _ = self.add_to_index(id);
        }
    }

    /// As [`Self::newest_first`], after mending an index that is missing, cut or overwritten.
    pub(super) fn listed(&self) -> Result<impl Iterator<Item = RunId> + use<>> {
        let length = self.index_path().metadata().map_or(0, |file| file.len());
        if length.is_multiple_of(RunId::LEN as u64 + 1) {
            let mut ids = self.newest_first()?.peekable();
            if ids.peek().is_some() {
                return Ok(ids);
            }
        }
        if files::ids_in(&self.runs_dir()).next().is_some() {
            // A reader that can't write still gets what is left.
            let _ = self.rebuild_index();
        }
        Ok(self.newest_first()?.peekable())
    }

    fn newest_first(&self) -> Result<impl Iterator<Item = RunId> + use<>> {
        let path = self.index_path();
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened.map_err(Error::io("read", &path))?),
        };
        let mut unread = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |m| m.len());
        // A rebuild may restore a run just before its supervisor lists it.
        let (mut tail, mut seen) = (Vec::new(), HashSet::new());
        Ok(std::iter::from_fn(move || {
            loop {
                if let Some(at) = memchr::memrchr(b'\n', &tail) {
                    let id = str::from_utf8(&tail[at + 1..]).ok().and_then(RunId::parse);
                    tail.truncate(at);
                    if id.clone().is_some_and(|id| seen.insert(id)) {
                        return id;
                    }
                    continue;
                }
                let size = Some(unread.min(BLOCK)).filter(|&size| size > 0)?;
                unread -= size;
                let mut block = vec![0; size as usize];
                file.as_ref()?.read_at(&mut block, unread).ok()?;
                tail.truncate(RunId::LEN + 1);
                block.append(&mut tail);
                tail = block;
            }
        }))
    }

    /// Drops the ids of removed runs, and restores any that a crash lost.
    pub(super) fn rebuild_index(&self) -> Result<()> {
        let path = self.index_path();
        let _lock = self.lock_index(File::lock).map_err(Error::io("lock", &path))?;

        let dirs = [self.runs_dir(), self.batches_dir()];
        let mut present: HashSet<_> = dirs.iter().flat_map(|dir| files::ids_in(dir)).collect();
        let mut ids: Vec<_> = self.newest_first()?.filter(|id| present.remove(id)).collect();
        ids.reverse();
        let created_at = |id: &RunId| match self.record(id) {
            Ok(record) => Some(record.created_at),
            Err(_) => Some(self.batch_dir(id).tasks().ok()?.first()?.record.created_at),
        };
        present.retain(|id| created_at(id).is_some());
        if !present.is_empty() {
            ids.extend(present);
            ids.sort_by_cached_key(created_at);
        }
        let text: String = ids.iter().map(|id| format!("\n{id}")).collect();
        if std::fs::read(&path).is_ok_and(|stored| stored == text.as_bytes()) {
            return Ok(());
        }
        // Readers take no lock, and keep the whole of the old file.
        files::replace_bytes(&path, text.as_bytes())
    }
}
