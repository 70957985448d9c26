//! Deleting a checkout.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{At, Error, if_present};
use crate::parallel;

/// Enough parts for the threads to end at about the same time.
const PARTS: usize = 32;

/// As [`remove_tree`], on every core.
pub(crate) fn remove_large_tree(root: &Path) -> Result<(), Error> {
    let folders_in = |dir: &PathBuf| {
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|e| e.path())
    };
    let mut parts = vec![root.to_owned()];
    while (1..PARTS).contains(&parts.len()) {
        parts = parts.iter().flat_map(folders_in).collect();
    }
    // Whatever resists is met again, and reported, by the pass over the whole.
    let _ = parallel::map(&parts, 1, |part| remove_tree(part).at(part));
    remove_tree(root).at(root)
}

/// Deletes whatever is at `path`, even the read-only directories that some build tools leave.
///
/// # Errors
///
/// When a file cannot be deleted.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let Some(metadata) = if_present(fs::symlink_metadata(path))? else { return Ok(()) };
    if !metadata.is_dir() {
        return fs::remove_file(path);
    }
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove_tree(&entry?.path()))?;
            fs::remove_dir(path)
        }
        other => if_present(other).map(drop),
    }
}
