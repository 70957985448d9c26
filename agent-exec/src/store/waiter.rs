//! Blocking until runs and batches end.

use std::collections::VecDeque;
use std::time::Instant;

use agent_admission::Lookout;

use super::{Store, Subject, Until};
use crate::readiness::poll_any_or;
use crate::{Result, Wake};

/// Waits for the same subjects more than once, without waking their owners each time.
#[derive(Debug)]
pub struct Waiter {
    store: Store,
    awaited: VecDeque<Awaited>,
}

#[derive(Debug)]
struct Awaited {
    subject: Subject,
    /// At the one of its lifelines that was last found held.
    lookout: Option<Lookout>,
}

impl Store {
    /// For a caller that would otherwise call [`wait`](Self::wait) in a loop.
    pub fn waiter(&self, subjects: &[Subject]) -> Waiter {
        Waiter {
            store: self.clone(),
            awaited: subjects.iter().cloned().map(Awaited::new).collect(),
        }
    }
}

impl Waiter {
    /// Waits for `subject` too, unless it does already.
    pub fn add(&mut self, subject: Subject) {
        if self.awaited.iter().all(|awaited| awaited.subject != subject) {
            self.awaited.push_back(Awaited::new(subject));
        }
    }

    /// Blocks until the subjects have ended and their processes are gone. Returns false if
    /// `deadline` or one of `others` comes first.
    pub fn wait(
        &mut self,
        until: Until,
        deadline: Option<Instant>,
        others: &[Wake<'_>],
    ) -> Result<bool> {
        let mut gives_up = false;
        while !self.is_over(until)? {
            if gives_up {
                return Ok(false);
            }
            gives_up = self.block(deadline, [], others).1
                || deadline.is_some_and(|deadline| deadline <= Instant::now());
        }
        Ok(true)
    }

    /// Stops waiting for those that have ended or can't be asked, and returns them.
    pub fn take_ended(&mut self) -> Vec<Subject> {
        let mut ended = Vec::new();
        self.awaited.retain_mut(|awaited| {
            let is_live = awaited.is_live(&self.store).unwrap_or(false);
            ended.extend((!is_live).then(|| awaited.subject.clone()));
            is_live
        });
        ended
    }

    /// Those that it still waits for.
    pub(crate) fn subjects(&self) -> impl ExactSizeIterator<Item = &Subject> {
        self.awaited.iter().map(|awaited| &awaited.subject)
    }

    /// Blocks once, until one that was last found live may have ended, and says which of `wakes`
    /// happened, and whether any of `others` did.
    pub(crate) fn block<const N: usize>(
        &self,
        deadline: Option<Instant>,
        wakes: [Wake<'_>; N],
        others: &[Wake<'_>],
    ) -> ([bool; N], bool) {
        let lookouts = || self.awaited.iter().filter_map(|awaited| awaited.lookout.as_ref());
        let ends = lookouts().filter_map(Lookout::fd).map(Wake::Readable);
        let rest: Vec<_> = others.iter().copied().chain(ends).collect();
        let deadline = lookouts().filter_map(Lookout::next_look).chain(deadline).min();
        let (happened, of_rest) = poll_any_or(wakes, &rest, deadline);
        (happened, of_rest[..others.len()].contains(&true))
    }

    fn is_over(&mut self, until: Until) -> Result<bool> {
        match until {
            // One at a time, so that any number of them takes one open file.
            Until::All => {
                while let Some(first) = self.awaited.front_mut() {
                    if first.is_live(&self.store)? {
                        return Ok(false);
                    }
                    self.awaited.pop_front();
                }
                Ok(true)
            }
            Until::Any => {
                for awaited in &mut self.awaited {
                    if !awaited.is_live(&self.store)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }
}

impl Awaited {
    fn new(subject: Subject) -> Self {
        Self { subject, lookout: None }
    }

    fn is_live(&mut self, store: &Store) -> Result<bool> {
        while !self.lookout.as_mut().is_some_and(|lookout| lookout.look().unwrap_or(false)) {
            self.lookout = store.held_control(&self.subject)?.map(Lookout::new);
            if self.lookout.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
