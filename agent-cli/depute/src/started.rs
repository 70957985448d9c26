//! Work that has been accepted.

use std::marker::PhantomData;
use std::slice;

use agent_exec::{Batch, Record, RunView, Store, Subject, Until, Wake, poll_any};

use crate::Result;

/// A run, a batch or a review, which ends in a `T`. Dropping one that is
/// [attended](agent_exec::Mode::Attended) cancels it.
#[derive(Debug)]
pub struct Started<T> {
    store: Store,
    work: agent_exec::Started,
    result: PhantomData<T>,
}

impl<T> Started<T> {
    pub(crate) fn new(store: &Store, work: agent_exec::Started) -> Self {
        Self { store: store.clone(), work, result: PhantomData }
    }

    /// What [`Runs`](crate::Runs) knows it as, in any process.
    pub fn subject(&self) -> &Subject {
        &self.work.subject
    }

    /// Blocks until it has ended, or `interrupt` happens first. Returns whether it has ended.
    ///
    /// While it is attended, `on_activity` gets what a run does, or a line for each task of a batch
    /// that ends. These are a child's words, so make them harmless before a terminal sees them.
    pub fn follow(
        &mut self,
        interrupt: Wake<'_>,
        mut on_activity: impl FnMut(&str),
    ) -> Result<bool> {
        while let Some(line) = &mut self.work.caller {
            let [interrupted, has_activity] = poll_any([interrupt, line.wake()], None);
            match has_activity.then(|| line.activity()) {
                Some(Some(activity)) => on_activity(&activity),
                Some(None) => self.work.caller = None,
                None => {}
            }
            if interrupted {
                return Ok(false);
            }
        }
        Ok(self.store.wait(slice::from_ref(self.subject()), Until::All, None, &[interrupt])?)
    }

    /// Blocks until a run has ended.
    pub(crate) fn ended(&mut self) -> Result<(&Store, Record)> {
        self.follow(Wake::Never, |_| {})?;
        Ok((&self.store, self.store.record(self.subject().id())?))
    }

    /// Ends it, and returns whether its processes were gone within ten seconds.
    pub fn cancel(&self) -> Result<bool> {
        Ok(self.store.cancel(self.subject())?)
    }
}

impl Started<RunView> {
    /// Blocks until the run has ended. A run that failed is a result too, so look at its `state`.
    pub fn wait(mut self) -> Result<RunView> {
        let (store, record) = self.ended()?;
        Ok(store.view(&record)?)
    }
}

impl Started<Batch> {
    /// Blocks until every task has ended. [`Store::view`] gives each one's answer.
    pub fn wait(mut self) -> Result<Batch> {
        self.follow(Wake::Never, |_| {})?;
        Ok(self.store.batch(self.subject().id())?)
    }
}
