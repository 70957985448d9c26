//! Noticing that a hidden file has been replaced. The kernel hides a file, not its name, so one
//! that an editor saves by a rename comes out from under its cover.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use depute_targets::{Assignment, Boundary};

use crate::os::{HIDES_BY_NAME, Watch};
use crate::{FailureKind, Outcome, Wake};

/// How often to look where the system has no watch left to give.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

/// An inode's number may be used again, so its birth counts too.
type Identity = (u64, Option<SystemTime>);

fn identity(path: &Path) -> Option<Identity> {
    path.symlink_metadata().ok().map(|file| (file.ino(), file.created().ok()))
}

#[derive(Default)]
pub(super) struct HiddenFiles {
    files: Vec<(PathBuf, Option<Identity>)>,
    watch: Option<Watch>,
}

impl HiddenFiles {
    /// None where the system, or the target's own rules, hide by name.
    pub(super) fn of(job: &Assignment, boundary: &Boundary) -> Self {
        let enforces = job.enforces();
        let is_reachable = |path: &&PathBuf| job.is_custom() || boundary.in_workspace(path);
        let paths: Vec<_> = boundary.hidden.iter().filter(is_reachable).collect();
        let by_name = HIDES_BY_NAME || (enforces.hiding && enforces.no_shell);
        if paths.is_empty() || !job.is_bound() || by_name {
            return Self::default();
        }
        let dirs: BTreeSet<_> = paths.iter().filter_map(|path| path.parent()).collect();
        let watch = Watch::new()
            .and_then(|mut watch| dirs.iter().try_for_each(|dir| watch.add(dir)).map(|()| watch));
        let files = paths.into_iter().map(|path| (path.clone(), identity(path))).collect();
        Self { files, watch: watch.ok() }
    }

    pub(super) fn wake(&self) -> Wake<'_> {
        self.watch.as_ref().map_or(Wake::Never, Watch::wake)
    }

    pub(super) fn next_look(&self) -> Option<Instant> {
        (self.watch.is_none() && !self.files.is_empty()).then(|| Instant::now() + LOOK_INTERVAL)
    }

    /// Ends the run if one has been replaced.
    pub(super) fn check(&mut self) -> Result<(), Outcome> {
        self.watch.iter_mut().for_each(Watch::drain);
        let is_replaced =
            |(path, before): &&(PathBuf, _)| identity(path).is_some_and(|now| Some(now) != *before);
        let Some((path, _)) = self.files.iter().find(is_replaced) else { return Ok(()) };
        let message = format!(
            "{} was replaced during the run, so it was no longer hidden. Resume the run, or start it again.",
            path.display()
        );
        Err(Outcome::failed(FailureKind::HiddenFileReplaced, message))
    }
}
