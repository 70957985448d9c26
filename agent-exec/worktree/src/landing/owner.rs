//! Who owns the files that a landing makes.

use std::fs;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

/// When root lands in a user's tree, gives `new` to the owner of the directory around `target`.
pub(super) fn adopt_owner(new: &Path, target: &Path) {
    let around = || target.ancestors().skip(1).find_map(|dir| fs::symlink_metadata(dir).ok());
    if let Some(dir) = rustix::process::geteuid().is_root().then(around).flatten() {
        let _ = lchown(new, Some(dir.uid()), Some(dir.gid()));
    }
}
