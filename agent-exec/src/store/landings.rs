//! Changing the user's files and the record together, and finishing that after a crash.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use depute_worktree::{ChangeSet, Landed, recover};

use super::writers::WritersLock;
use super::{Store, files};
use crate::{Result, RunId};

const RESERVE_BYTES: u64 = 256 << 10;

/// What a landing is for. This is the ending of its marker's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Apply,
    Undo,
    /// Some paths of either, which leaves the record as it is.
    Part,
}

impl Purpose {
    const ALL: [Self; 3] = [Self::Apply, Self::Undo, Self::Part];

    fn name(self) -> &'static str {
        ["apply", "undo", "part"][self as usize]
    }
}

/// An `apply` or an `undo` that was cut short, and what has become of it.
#[derive(Clone, Debug)]
pub struct Settled {
    /// The run whose changes it moved.
    pub run: RunId,
    /// Whether it is now finished or reverted, or why it is neither.
    pub is_finished: Result<bool>,
    pub(super) purpose: Purpose,
}

impl std::fmt::Display for Settled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = if self.purpose == Purpose::Undo { "undo" } else { "apply" };
        write!(f, "an earlier {what} of run {} was cut short, ", self.run)?;
        match &self.is_finished {
            Ok(true) => f.write_str("and is now finished"),
            Ok(false) => f.write_str("and is now reverted"),
            Err(error) => write!(f, "and its files are still half changed: {error}"),
        }
    }
}

impl Store {
    fn landings_dir(&self) -> PathBuf {
        self.root.join("landings")
    }

    /// Finishes or reverts each `apply` and `undo` that was cut short. With none, this costs one
    /// look at a directory, so call it before anything else.
    pub fn settle(&self) -> Vec<Settled> {
        if self.markers().is_empty() {
            return Vec::new();
        }
        // A sandbox that can't write the state can't write the tree either.
        self.with_reserve(|| {
            self.lock_writers().map(|lock| self.settle_locked(&lock)).unwrap_or_default()
        })
    }

    fn markers(&self) -> Vec<(PathBuf, RunId, Purpose)> {
        let entries = fs::read_dir(self.landings_dir()).into_iter().flatten().flatten();
        let parse = |path: PathBuf| {
            let (id, purpose) = path.file_name()?.to_str()?.split_once('.')?;
            let (run, purpose) =
                (RunId::parse(id)?, Purpose::ALL.into_iter().find(|own| own.name() == purpose)?);
            Some((path, run, purpose))
        };
        entries.filter_map(|entry| parse(entry.path())).collect()
    }

    pub(super) fn settle_locked(&self, _lock: &WritersLock) -> Vec<Settled> {
        let settle = |(marker, run, purpose): (PathBuf, RunId, Purpose)| {
            let finish = |landed| self.finish(&run, purpose, landed).map(|_| true);
            let is_finished = recover(&marker)
                .map_err(Into::into)
                .and_then(|landed| landed.map_or(Ok(false), finish));
            Settled { run, is_finished, purpose }
        };
        self.markers().into_iter().map(settle).collect()
    }

    /// Returns a note if a worktree is kept.
    pub(super) fn land(
        &self,
        _lock: &WritersLock,
        (run, purpose): (&RunId, Purpose),
        changes: &ChangeSet,
        (root, keep): (&Path, &Path),
    ) -> Result<Option<String>> {
        files::make_dir(&self.landings_dir())?;
        let marker = self.landings_dir().join(format!("{run}.{}", purpose.name()));
        // One that could not be settled names a tree that has moved, and this landing supersedes it.
        if fs::read_link(&marker)
            .is_ok_and(|staging| staging.parent().is_some_and(|tree| !tree.exists()))
        {
            let _ = fs::remove_file(&marker);
        }
        self.finish(run, purpose, changes.land(root, keep, &marker)?)
    }

    fn finish(&self, run: &RunId, purpose: Purpose, landed: Landed) -> Result<Option<String>> {
        let note = self.record_landing(run, purpose)?;
        landed.close()?;
        Ok(note)
    }

    /// Runs `work` with the room that was set aside, so that it succeeds on a full disk.
    pub(super) fn with_reserve<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_there = fs::remove_file(self.root.join("reserve")).is_ok();
        let done = work();
        if was_there {
            self.set_room_aside();
        }
        done
    }

    pub(crate) fn set_room_aside(&self) {
        let path = self.root.join("reserve");
        // Random bytes, since a file system may compress others to nothing.
        let fill = || {
            io::copy(
                &mut fs::File::open("/dev/urandom")?.take(RESERVE_BYTES),
                &mut files::private().open(&path)?,
            )
        };
        if !path.exists() && fill().is_err() {
            let _ = fs::remove_file(&path);
        }
    }
}
