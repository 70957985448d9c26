//! Which runs make up a batch.

use std::path::{Path, PathBuf};

use agent_admission::{Lifeline, Tether};
use serde::{Deserialize, Serialize};

use super::{Store, files};
use crate::{Error, FailureKind, Outcome, Record, Result, RunId, State};

/// Several runs that one process feeds through the gate.
#[derive(Clone, Debug)]
pub struct Batch {
    /// Its id.
    pub batch_id: RunId,
    /// Its tasks, in the order given.
    pub tasks: Vec<BatchTask>,
}

/// One task of a batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchTask {
    /// The caller's name for it.
    pub id: String,
    /// Its run, or what that would be.
    pub record: Record,
    /// Whether the run exists, so that its id can be used.
    #[serde(skip)]
    pub accepted: bool,
}

impl Batch {
    /// `running` until every task has ended, then the worst of their states.
    pub fn state(&self) -> State {
        let any = |state| self.tasks.iter().any(|task| task.record.state() == state);
        if any(State::Queued) || any(State::Running) {
            return State::Running;
        }
        let worst_first = [State::Cancelled, State::Failed, State::TimedOut];
        worst_first.into_iter().find(|&state| any(state)).unwrap_or(State::Completed)
    }
}

pub(crate) struct BatchDir {
    id: RunId,
    path: PathBuf,
}

impl Store {
    pub(crate) fn batch_dir(&self, id: &RunId) -> BatchDir {
        BatchDir { id: id.clone(), path: self.batches_dir().join(id.as_str()) }
    }

    /// The batch as it stands. A task whose record can't be read fails alone.
    pub fn batch(&self, id: &RunId) -> Result<Batch> {
        let dir = self.batch_dir(id);
        // Asked first, so that a task that is missing afterwards will never be started.
        let unstarted = dir.fate_of_unstarted();
        let refresh = |task: BatchTask| {
            // The feeder may have died while a supervisor was accepting this task.
            let unstarted =
                unstarted.as_ref().filter(|_| !self.run_dir(&task.record.run_id).is_held());
            let (record, accepted) = match (self.record(&task.record.run_id), unstarted) {
                (Ok(record), _) => (record, true),
                (Err(Error::NoSuchRun(_)), None) => (task.record, false),
                (Err(Error::NoSuchRun(_)), Some(fate)) => (task.record.ended(fate.clone()), false),
                (Err(error), _) => {
                    let outcome = Outcome::failed(FailureKind::Storage, error.to_string());
                    (task.record.ended(outcome), true)
                }
            };
            BatchTask { id: task.id, record, accepted }
        };
        Ok(Batch { batch_id: id.clone(), tasks: dir.tasks()?.into_iter().map(refresh).collect() })
    }
}

impl BatchDir {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn control(&self) -> PathBuf {
        self.path.join("control")
    }

    pub(crate) fn create(&self, tasks: &[BatchTask]) -> Result<()> {
        files::make_dir(&self.path)?;
        files::replace(&self.path.join("tasks.json"), &tasks)
    }

    /// Makes the pipe that the feeder holds while it lives. Ringing it cancels.
    pub(crate) fn hold(&self) -> Result<Lifeline> {
        Lifeline::create(self.control()).map_err(Error::io("create a pipe in", &self.path))
    }

    pub(crate) fn remove(&self) {
        let _ = files::remove_tree(&self.path);
    }

    pub(crate) fn mark_cancelled(&self) {
        let _ = files::write_private(&self.path.join("cancelled"), &[]);
    }

    pub(super) fn is_fed(&self) -> bool {
        !matches!(Tether::open(self.control()), Ok(None))
    }

    pub(super) fn tasks(&self) -> Result<Vec<BatchTask>> {
        let tasks = files::read(&self.path.join("tasks.json"))?;
        tasks.ok_or_else(|| Error::NoSuchRun(self.id.to_string()))
    }

    fn fate_of_unstarted(&self) -> Option<Outcome> {
        let lost = "The process that fed this batch died before it started this task.";
        if self.is_fed() {
            None
        } else if self.path.join("cancelled").exists() {
            Some(Outcome::Cancelled)
        } else {
            Some(Outcome::failed(FailureKind::SupervisorLost, lost))
        }
    }
}
