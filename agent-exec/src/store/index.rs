//! The ids of all runs in order of creation, so that the newest are found without a scan.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::{Store, files};
use crate::{Error, Result, RunId};

const BLOCK: u64 = 4096;

impl Store {
    fn index_path(&self) -> PathBuf {
        self.root.join("index")
    }

    pub(crate) fn add_to_index(&self, id: &RunId) -> Result<()> {
        let path = self.index_path();
        let append = || {
            let mut file = files::private().append(true).open(&path)?;
            file.lock_shared()?;
            // The line break comes first, so that a write cut short spoils no later entry.
            file.write_all(format!("\n{id}").as_bytes())
        };
        append().map_err(Error::io("write", &path))
    }

    pub(super) fn newest_first(&self) -> Result<impl Iterator<Item = RunId> + use<>> {
        let path = self.index_path();
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened.map_err(Error::io("read", &path))?),
        };
        let mut unread = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |m| m.len());
        let mut tail = Vec::new();
        Ok(std::iter::from_fn(move || {
            loop {
                if let Some(at) = memchr::memrchr(b'\n', &tail) {
                    let id = str::from_utf8(&tail[at + 1..]).ok().and_then(RunId::parse);
                    tail.truncate(at);
                    if id.is_some() {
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
        let file = files::private().open(&path).map_err(Error::io("write", &path))?;
        file.lock().map_err(Error::io("lock", &path))?;

        let mut present: std::collections::HashSet<_> = files::ids_in(&self.runs_dir()).collect();
        let mut ids: Vec<_> = self.newest_first()?.filter(|id| present.remove(id)).collect();
        ids.reverse();
        let lost: Vec<_> = present.iter().filter_map(|id| self.record(id).ok()).collect();
        if !lost.is_empty() {
            ids.extend(lost.into_iter().map(|record| record.run_id));
            ids.sort_by_cached_key(|id| self.record(id).map(|record| record.created_at).ok());
        }
        let text: String = ids.iter().map(|id| format!("\n{id}")).collect();
        let written = file.write_all_at(text.as_bytes(), 0);
        written.and_then(|()| file.set_len(text.len() as u64)).map_err(Error::io("write", &path))
    }
}
