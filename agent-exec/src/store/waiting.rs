//! Waiting for runs and cancelling them, through the lifeline that their owners hold.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use agent_admission::Tether;

use super::{Store, Subject};
use crate::{Error, Result, RunId, State, Wake, Watch};

/// How long a cancel is worth waiting for.
pub const CANCEL_PATIENCE: Duration = Duration::from_secs(10);

/// How many of several must end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// The first.
    Any,
    /// Every one.
    All,
}

impl Store {
    /// Blocks until the subjects have ended and their processes are gone. Returns false if
    /// `deadline` or one of `others` comes first.
    pub fn wait(
        &self,
        subjects: &[Subject],
        until: Until,
        deadline: Option<Instant>,
        others: &[Wake<'_>],
    ) -> Result<bool> {
        self.waiter(subjects).wait(until, deadline, others)
    }

    /// Where the subject stands.
    pub fn state(&self, subject: &Subject) -> Result<State> {
        match subject {
            Subject::Run(id) => Ok(self.record(id)?.state()),
            Subject::Batch(id) => Ok(self.batch(id)?.state()),
        }
    }

    /// Asks the subject's owners to end it, and returns at once. Safe to repeat.
    pub fn request_cancel(&self, subject: &Subject) -> Result<()> {
        for control in self.controls(subject)? {
            open(&control)?.inspect(Tether::ring);
        }
        Ok(())
    }

    /// Ends the subject, and returns once its processes are gone. Returns false if that takes
    /// longer than [`CANCEL_PATIENCE`].
    pub fn cancel(&self, subject: &Subject) -> Result<bool> {
        self.request_cancel(subject)?;
        let deadline = Instant::now() + CANCEL_PATIENCE;
        self.wait(std::slice::from_ref(subject), Until::All, Some(deadline), &[])
    }

    /// Makes `watch` report when the run prints something or changes its state.
    pub fn watch_run(&self, watch: &mut Watch, id: &RunId) -> Result<()> {
        watch.add(self.run_dir(id).path())
    }

    /// Makes `watch` report when a run is accepted.
    pub fn watch_starts(&self, watch: &mut Watch) -> Result<()> {
        super::make_dir(&self.root)?;
        watch.add(&self.root)
    }

    /// A pipe of the subject's that is still held.
    pub(super) fn held_control(&self, subject: &Subject) -> Result<Option<PathBuf>> {
        let if_held = |control: PathBuf| Ok(open(&control)?.map(|_| control));
        let mut held = self.controls(subject)?.map(if_held).filter_map(Result::transpose);
        match held.next().transpose() {
            // A sandbox that can't open the pipe can still read that the run is over.
            Err(_) if self.record(subject.id()).is_ok_and(|run| run.ending.is_some()) => Ok(None),
            found => found,
        }
    }

    /// A batch's runs go on if its feeder is killed, so they count too.
    fn controls(&self, subject: &Subject) -> Result<impl Iterator<Item = PathBuf>> {
        let (own, runs) = match subject {
            Subject::Run(id) => (self.run_dir(id).control(), Vec::new()),
            Subject::Batch(id) => (self.batch_dir(id).control(), self.batch_dir(id).tasks()?),
        };
        let runs = runs.into_iter().map(|task| self.run_dir(&task.record.run_id).control());
        Ok(std::iter::once(own).chain(runs))
    }
}

fn open(control: &std::path::Path) -> Result<Option<Tether>> {
    Tether::open(control).map_err(Error::io("open", control))
}
