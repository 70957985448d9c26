//! One writer at a time works in place in a tree. The others wait, first in first out.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use depute_targets::is_protected;

use super::{Store, files};
use crate::{Error, Record, Result, RunId};

/// While this is held, no writer is added and no other landing goes on.
pub(super) struct WritersLock(File);

impl Drop for WritersLock {
    fn drop(&mut self) {
        // Closing is not enough while a process forked meanwhile holds a copy of the descriptor.
        let _ = self.0.unlock();
    }
}

/// A link named `TURN-ID` that leads to the tree.
struct Writer {
    turn: u64,
    run: RunId,
    tree: PathBuf,
}

impl Store {
    fn writers_dir(&self) -> PathBuf {
        self.root.join("writers")
    }

    pub(super) fn lock_writers(&self) -> Result<WritersLock> {
        let dir = self.writers_dir();
        files::make_dir(&dir)?;
        let file = File::open(&dir).and_then(|file| file.lock().map(|()| file));
        file.map(WritersLock).map_err(Error::io("lock", &dir))
    }

    /// Those whose runs have not ended, in turn.
    fn live_writers(&self, _lock: &WritersLock) -> Result<Vec<Writer>> {
        let (dir, mut writers) = (self.writers_dir(), Vec::new());
        for entry in fs::read_dir(&dir).map_err(Error::io("read", &dir))? {
            let path = entry.map_err(Error::io("read", &dir))?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let Some((Ok(turn), Some(run))) =
                name.split_once('-').map(|(turn, id)| (turn.parse(), RunId::parse(id)))
            else {
                continue;
            };
            let own = self.run_dir(&run);
            if own.is_held() && !own.has_ended() {
                writers.push(Writer {
                    turn,
                    run,
                    tree: fs::read_link(&path).map_err(Error::io("read", &path))?,
                });
            } else {
                // Reading ends a run whose owners died, and clears what it left in the tree.
                let _ = own.read();
                let _ = fs::remove_file(&path);
            }
        }
        writers.sort_by_key(|writer| writer.turn);
        Ok(writers)
    }

    /// Gives `run` its turn in `tree`, and returns the runs that are ahead of it there.
    pub(crate) fn join_writers(&self, run: &Record, tree: &Path) -> Result<Vec<RunId>> {
        let lock = self.lock_writers()?;
        let writers = self.live_writers(&lock)?;
        let turn = writers.last().map_or(0, |last| last.turn + 1);
        let link = self.writers_dir().join(format!("{turn}-{}", run.run_id));
        std::os::unix::fs::symlink(tree, &link).map_err(Error::io("write", &link))?;
        Ok(self.rivals(writers, tree, run.parent.as_ref()))
    }

    /// Refuses a change to `tree` while a writer works there. `by` is the run that asks, if one does.
    pub(super) fn check_no_writer(
        &self,
        lock: &WritersLock,
        tree: &Path,
        by: Option<&RunId>,
    ) -> Result<()> {
        match self.rivals(self.live_writers(lock)?, tree, by).first() {
            Some(run) => Err(Error::TreeInUse { run: run.to_string(), tree: tree.to_owned() }),
            None => Ok(()),
        }
    }

    /// A run that writes in the tree lends it to its own children, one at a time.
    fn rivals(&self, mut writers: Vec<Writer>, tree: &Path, caller: Option<&RunId>) -> Vec<RunId> {
        // No writer reaches into `.claude/worktrees` and its like.
        let holds = |outer: &Path, inner: &Path| {
            inner.strip_prefix(outer).is_ok_and(|rest| !is_protected(rest))
        };
        writers.retain(|writer| holds(&writer.tree, tree) || holds(tree, &writer.tree));
        let parent_of = |run: &RunId| self.record(run).map(|record| record.parent);
        let line: Vec<_> =
            std::iter::successors(caller.cloned(), |run| parent_of(run).ok()?).collect();
        let is_lent = writers.iter().any(|writer| line.contains(&writer.run));
        let others = writers.into_iter().map(|writer| writer.run).filter(|run| !line.contains(run));
        others.filter(|run| !is_lent || parent_of(run) != Ok(None)).collect()
    }
}
