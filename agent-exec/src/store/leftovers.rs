//! What a child leaves outside its run's folders. The list is on disk, so that whoever ends the run
//! can clear them: its supervisor, its guard, or a later reader.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{RunDir, files};
use crate::Result;

#[derive(Default, Serialize, Deserialize)]
struct Leftovers {
    /// These go whole.
    to_remove: Vec<PathBuf>,
    /// These go if they are empty.
    placeholders: Vec<PathBuf>,
}

impl RunDir {
    fn leftovers_path(&self) -> PathBuf {
        self.path().join("leftovers.json")
    }

    /// Call it before any of them is made.
    pub(crate) fn expect_leftovers(
        &self,
        to_remove: &[PathBuf],
        placeholders: &[PathBuf],
    ) -> Result<()> {
        if to_remove.is_empty() && placeholders.is_empty() {
            return Ok(());
        }
        let (path, draft) = (self.leftovers_path(), self.path().join("leftovers.draft"));
        let mut all: Leftovers = files::read(&path)?.unwrap_or_default();
        all.to_remove.extend_from_slice(to_remove);
        all.placeholders.extend_from_slice(placeholders);
        files::write_private(&draft, &files::encode(&all)?)?;
        fs::rename(draft, &path).map_err(crate::Error::io("write", &path))
    }

    pub(super) fn clear_leftovers(&self) {
        let Ok(Some(Leftovers { to_remove, placeholders })) = files::read(&self.leftovers_path())
        else {
            return;
        };
        to_remove.iter().for_each(|path| drop(files::remove_tree(path)));
        placeholders.iter().for_each(|path| remove_if_empty(path));
        let _ = fs::remove_file(self.leftovers_path());
    }
}

fn remove_if_empty(path: &Path) {
    let is_empty_file = path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
    let _ = if is_empty_file { fs::remove_file(path) } else { fs::remove_dir(path) };
}
