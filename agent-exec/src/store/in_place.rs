//! The record of a run that writes in the caller's own files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use depute_worktree::{Captured, ChangeSet, Snapshot};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RunDir, files};
use crate::Result;
use crate::boundary::Guarded;

#[derive(Serialize, Deserialize)]
pub(crate) struct InPlace {
    pub(crate) snapshot: Snapshot,
    /// The new paths that the target must not make, and that nothing stops it from making.
    forbidden: Guarded,
}

impl RunDir {
    fn in_place_path(&self) -> PathBuf {
        self.path().join("in-place.json")
    }

    fn undone_path(&self) -> PathBuf {
        self.path().join("undone")
    }

    /// Records `cwd` as it is, without `left_out`.
    pub(crate) fn record_start(
        &self,
        cwd: &Path,
        left_out: &[PathBuf],
        forbidden: Guarded,
    ) -> Result<()> {
        let snapshot = Snapshot::take(cwd, &self.path().join("snapshot"), left_out)?;
        files::replace(&self.in_place_path(), &InPlace { snapshot, forbidden })
    }

    pub(crate) fn in_place(&self) -> Result<Option<InPlace>> {
        files::read(&self.in_place_path())
    }

    pub(super) fn is_undone(&self) -> bool {
        self.undone_path().exists()
    }

    pub(super) fn mark_undone(&self) -> Result<()> {
        files::replace_bytes(&self.undone_path(), &[])
    }
}

impl InPlace {
    /// Freezes the changes. Nothing that is newer than `ended_at` is taken for a forbidden path of
    /// the run's making.
    pub(crate) fn capture(&self, ended_at: Timestamp) -> Result<Captured> {
        let is_guarded = self.forbidden.matcher();
        let is_the_runs = |path: &Path| {
            path.symlink_metadata().is_ok_and(|file| file.ctime() <= ended_at.as_second())
        };
        Ok(self.snapshot.capture(&|path| is_guarded(path) && is_the_runs(path))?)
    }

    /// The frozen changes. They are frozen now if the run's owners could not do that.
    pub(super) fn changes(&self, ended_at: Timestamp) -> Result<Option<ChangeSet>> {
        if self.snapshot.changes()?.is_none() {
            self.capture(ended_at)?;
        }
        Ok(self.snapshot.changes()?)
    }
}
