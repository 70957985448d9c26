//! Removing old runs, a whole conversation at a time.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use depute_worktree::Worktree;
use jiff::Timestamp;
use serde::Serialize;

use super::{Changes, Store, files};
use crate::{Error, Result, RunId};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// How long a finished run is kept.
pub const RETENTION: Duration = DAY.saturating_mul(14);
/// A directory this young may belong to a run that has yet to write its record.
const INFANCY: Duration = Duration::from_secs(60);

/// What a sweep did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Swept {
    /// How many runs it removed.
    pub removed: usize,
    /// The runs that are old enough, and stay for work that only their worktree has.
    pub kept_for_changes: Vec<RunId>,
    /// What it could not remove, and why.
    pub problems: Vec<String>,
}

impl Store {
    /// Removes the conversations whose last run ended more than `age` ago. Changes that are
    /// neither applied nor discarded stay, however old, and so does a worktree that somebody has
    /// worked in since.
    pub fn sweep(&self, age: Duration) -> Result<Swept> {
        self.with_reserve(|| self.sweep_runs(age))
    }

    fn sweep_runs(&self, age: Duration) -> Result<Swept> {
        let mut swept = Swept::default();
        if !self.runs_dir().is_dir() {
            return Ok(swept);
        }
        let mut conversations = BTreeMap::<RunId, (Vec<RunId>, bool)>::new();
        for id in files::ids_in(&self.runs_dir()) {
            let (first, expired) = self.standing(&id, age);
            let (runs, all_expired) = conversations.entry(first).or_insert((Vec::new(), true));
            runs.push(id);
            *all_expired &= expired;
        }
        for (first, (runs, _)) in conversations.into_iter().filter(|(_, (_, expired))| *expired) {
            match self.remove_conversation(&first, &runs) {
                Ok(true) => swept.removed += runs.len(),
                Ok(false) => swept.kept_for_changes.push(first),
                Err(Error::InUse(_)) => {}
                Err(error) => swept.problems.push(error.to_string()),
            }
        }
        self.sweep_batches(age);
        for entry in std::fs::read_dir(self.history_dir()).into_iter().flatten().flatten() {
            if is_older(&entry.path(), age) == Some(true) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
        self.drop_events_of_removed_runs();
        self.rebuild_index().map(|()| swept)
    }

    /// Whether a day has passed since this last returned true.
    pub(crate) fn sweep_is_due(&self) -> bool {
        let stamp = self.root.join("swept");
        let due = is_older(&stamp, DAY);
        if due == Some(false) {
            return false;
        }
        files::write_private(&stamp, &[]).is_ok() && due.is_some()
    }

    /// The run's conversation, and whether the run is past its time.
    fn standing(&self, id: &RunId, age: Duration) -> (RunId, bool) {
        let dir = self.run_dir(id);
        match self.record(id) {
            Ok(record) => {
                let since =
                    record.ending.map(|end| Timestamp::now().duration_since(end.finished_at));
                let since = since.and_then(|since| Duration::try_from(since).ok());
                (record.conversation, since.is_some_and(|since| since >= age))
            }
            Err(Error::TooNew { .. }) => (id.clone(), false),
            Err(error) => {
                let age = if matches!(error, Error::NoSuchRun(_)) { INFANCY } else { age };
                (id.clone(), !dir.is_held() && is_older(dir.path(), age) == Some(true))
            }
        }
    }

    /// Returns false, and removes nothing, where that could lose work.
    fn remove_conversation(&self, first: &RunId, runs: &[RunId]) -> Result<bool> {
        let conversation = match self.lock_conversation(first) {
            Err(Error::NoSuchRun(_)) => None,
            locked => Some(locked?),
        };
        if let Some(conversation) = conversation.as_ref().filter(|c| c.worktree_dir().exists()) {
            let Ok(state) = conversation.recall() else { return Ok(false) };
            let holds_work = |worktree: &Worktree| {
                let is_untouched =
                    worktree.touched_since_capture().is_ok_and(|touched| touched.is_empty());
                worktree.root().exists() && (state.leftovers || !is_untouched)
            };
            let is_kept = match state.changes {
                Some(Changes::Pending) => true,
                Some(Changes::Discarded) => false,
                _ => state.worktree.as_ref().is_some_and(holds_work),
            };
            if is_kept {
                return Ok(false);
            }
            state.worktree.map(|worktree| worktree.remove()).transpose()?;
        }
        runs.iter().try_for_each(|id| self.run_dir(id).remove()).map(|()| true)
    }

    fn sweep_batches(&self, age: Duration) {
        for dir in files::ids_in(&self.batches_dir()).map(|id| self.batch_dir(&id)) {
            let tasks = match dir.tasks() {
                Err(Error::TooNew { .. }) => continue,
                tasks => tasks.unwrap_or_default(),
            };
            let empty = !tasks.iter().any(|task| self.run_dir(&task.record.run_id).path().exists());
            let age = if dir.control().exists() { age } else { age.max(INFANCY) };
            if empty && !dir.is_fed() && is_older(dir.path(), age) == Some(true) {
                dir.remove();
            }
        }
    }
}

fn is_older(path: &Path, age: Duration) -> Option<bool> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().is_ok_and(|elapsed| elapsed >= age))
}
