//! The paths that `apply` or `undo` has already dealt with, when it was given only some.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::files;
use crate::Result;

/// The list in the directory of a run, or of a conversation's first run.
pub(super) struct LandedPaths(PathBuf);

impl LandedPaths {
    pub(super) fn of(dir: &Path) -> Self {
        Self(dir.join("landed"))
    }

    /// A lost list does no harm: a change that is already there merges with itself.
    pub(super) fn read(&self) -> HashSet<PathBuf> {
        let bytes = std::fs::read(&self.0).unwrap_or_default();
        bytes.split(|&byte| byte == 0).map(|path| OsStr::from_bytes(path).into()).collect()
    }

    pub(super) fn add<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
        let mut all = self.read();
        all.extend(paths.map(Path::to_owned));
        let all: Vec<_> = all.iter().map(|path| path.as_os_str().as_bytes()).collect();
        files::replace_bytes(&self.0, &all.join(&0))
    }

    pub(super) fn clear(&self) -> Result<()> {
        if self.0.exists() { files::replace_bytes(&self.0, &[]) } else { Ok(()) }
    }
}
