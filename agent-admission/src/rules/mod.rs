//! Who may start. Pure: the state, the time and who is alive come in, and a decision goes out.

use std::time::Duration;

use crate::state::{Job, Slot, State, TicketId, Waiter};
use crate::{Busy, Limits};

/// How long the head of the queue has to take its turn before it is passed over.
pub(crate) const TURN: Duration = Duration::from_secs(3);

/// What [`Ticket::enqueue`](crate::Ticket::enqueue) got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// A slot, at once.
    Admitted,
    /// A place in the queue. Call [`Ticket::wait_turn`](crate::Ticket::wait_turn) next.
    Queued,
}

/// What a waiter learns when it shows up.
#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Admitted,
    NotQueued,
    /// Nothing changes until its bell rings, one of `watch` dies or `timeout` passes.
    Wait {
        watch: Vec<TicketId>,
        timeout: Option<Duration>,
    },
}

/// The rules, applied to one state at one moment.
pub(crate) struct Rules<'a> {
    pub(crate) state: &'a mut State,
    pub(crate) now: Duration,
    limits: Limits,
    /// The job that asks is part of a start that has been counted already.
    pub(crate) is_continuation: bool,
    /// Costs system calls, so it is asked only about jobs that stand in somebody's way.
    is_alive: &'a dyn Fn(&Job) -> bool,
    effects: Effects,
}

/// What is left to do outside the state once a decision is made.
#[derive(Default)]
pub(crate) struct Effects {
    /// Every waiter must look again, not just the head: any of them may turn out to be the only
    /// one that is not stopped.
    pub(crate) wake_waiters: bool,
    /// Dead jobs may have left lifelines behind.
    pub(crate) sweep: bool,
}

impl<'a> Rules<'a> {
    /// `state` must have been advanced to `now`.
    pub(crate) fn new(
        state: &'a mut State,
        limits: Limits,
        now: Duration,
        is_alive: &'a dyn Fn(&Job) -> bool,
    ) -> Self {
        Self { state, now, limits, is_continuation: false, is_alive, effects: Effects::default() }
    }

    /// Starts `job` now or not at all.
    pub(crate) fn admit(&mut self, job: &Job) -> Result<(), Busy> {
        if self.has_slot(job.id) {
            return Ok(());
        }
        // Behind others it waits as they do, so that it never calls a waiter that can't start.
        let is_exempt =
            self.is_continuation && self.head().is_none_or(|head| head.job.id == job.id);
        match self.check_room() {
            Err(Busy::Rate { .. } | Busy::LedgerLost { .. }) if is_exempt => {}
            room => room?,
        }
        if self.head().is_some_and(|head| head.job.id != job.id) {
            return Err(Busy::Queued { waiting: self.state.queue.len() });
        }
        self.state.queue.retain(|waiter| waiter.job.id != job.id);
        self.state.slots.push(Slot { job: job.clone(), presumed: false });
        self.state.starts.extend((!self.is_continuation).then_some(self.now));
        self.effects.wake_waiters = true;
        Ok(())
    }

    /// Starts `job` now, or gives it the last place in the queue.
    pub(crate) fn enqueue(&mut self, job: &Job) -> Result<Admission, Busy> {
        if self.admit(job).is_ok() {
            return Ok(Admission::Admitted);
        }
        if self.waiter(job.id).is_none() {
            let limit = self.limits.max_queued;
            if self.state.queue.len() >= limit {
                self.drop_dead_waiters();
            }
            if self.state.queue.len() >= limit {
                return Err(Busy::QueueFull { limit });
            }
            self.state.queue.push(Waiter { job: job.clone(), since: self.now, called_at: None });
        }
        Ok(Admission::Queued)
    }

    /// Gives a waiter its place back if the state was lost and it has been taken for a holder.
    pub(crate) fn restore(&mut self, waiter: &Waiter) {
        if self.give_up_presumed_slot(waiter.job.id) {
            let place = self.state.queue.partition_point(|other| other.since <= waiter.since);
            self.state.queue.insert(place, waiter.clone());
        }
    }

    /// A waiter shows up, and starts if it is its turn.
    pub(crate) fn take_turn(&mut self, id: TicketId) -> Verdict {
        let Some(waiter) = self.waiter(id) else {
            return if self.has_slot(id) { Verdict::Admitted } else { Verdict::NotQueued };
        };
        waiter.called_at = None;
        let job = waiter.job.clone();
        let (watch, timeout) = match self.admit(&job) {
            Ok(()) => return Verdict::Admitted,
            Err(Busy::Active { .. }) => {
                (self.state.slots.iter().map(|slot| slot.job.id).collect(), None)
            }
            Err(Busy::Queued { .. }) => match self.call_head() {
                Some((head, time_left)) => (vec![head], Some(time_left)),
                None => (Vec::new(), Some(Duration::ZERO)),
            },
            Err(busy) => (Vec::new(), busy.retry_after()),
        };
        Verdict::Wait { watch, timeout }
    }

    /// Gives up a slot or a place in the queue.
    pub(crate) fn leave(&mut self, id: TicketId) {
        self.retain_slots(|slot| slot.job.id != id);
        self.state.queue.retain(|waiter| waiter.job.id != id);
    }

    pub(crate) fn drop_dead(&mut self) {
        self.drop_dead_holders();
        self.drop_dead_waiters();
        self.effects.sweep = true;
    }

    /// Ends every decision: if there is room, the head of the queue is told so.
    pub(crate) fn finish(mut self) -> Effects {
        if !self.state.queue.is_empty() && self.limit_reached().is_none() {
            self.call_head();
        }
        self.effects
    }

    /// Only a ticket that does not believe itself admitted asks, so a presumed slot is a mistake.
    fn has_slot(&mut self, id: TicketId) -> bool {
        self.give_up_presumed_slot(id);
        self.state.slots.iter().any(|slot| slot.job.id == id)
    }

    fn give_up_presumed_slot(&mut self, id: TicketId) -> bool {
        self.retain_slots(|slot| !(slot.presumed && slot.job.id == id))
    }

    fn waiter(&mut self, id: TicketId) -> Option<&mut Waiter> {
        self.state.queue.iter_mut().find(|waiter| waiter.job.id == id)
    }

    fn check_room(&mut self) -> Result<(), Busy> {
        if self.state.slots.len() >= self.limits.max_active {
            self.drop_dead_holders();
        }
        self.limit_reached().map_or(Ok(()), Err)
    }

    fn limit_reached(&self) -> Option<Busy> {
        let Limits { max_active, max_starts, window, .. } = self.limits;
        let time_left = |since: &Duration| window - (self.now - *since);
        if self.state.slots.len() >= max_active {
            return Some(Busy::Active { limit: max_active });
        }
        if let Some(lost_at) = &self.state.ledger_lost_at {
            return Some(Busy::LedgerLost { retry_after: time_left(lost_at) });
        }
        let excess = self.state.starts.len().checked_sub(max_starts)?;
        let retry_after = self.state.starts.get(excess).map_or(window, time_left);
        Some(Busy::Rate { limit: max_starts, window, retry_after })
    }

    /// The first waiter that is alive and has not let its turn pass.
    fn head(&mut self) -> Option<&mut Waiter> {
        let in_time = |waiter: &Waiter| waiter.called_at.is_none_or(|at| self.now - at < TURN);
        loop {
            let place = self.state.queue.iter().position(in_time)?;
            if (self.is_alive)(&self.state.queue[place].job) {
                return Some(&mut self.state.queue[place]);
            }
            self.state.queue.remove(place);
            self.effects.sweep = true;
        }
    }

    /// Starts the head's turn unless it has begun. Returns the head and the time it has left.
    fn call_head(&mut self) -> Option<(TicketId, Duration)> {
        let now = self.now;
        let head = self.head()?;
        let newly_called = head.called_at.is_none();
        let turn = (head.job.id, TURN - (now - *head.called_at.get_or_insert(now)));
        self.effects.wake_waiters |= newly_called;
        Some(turn)
    }

    fn drop_dead_holders(&mut self) {
        let is_alive = self.is_alive;
        self.effects.sweep |= self.retain_slots(|slot| is_alive(&slot.job));
    }

    fn drop_dead_waiters(&mut self) {
        let before = self.state.queue.len();
        self.state.queue.retain(|waiter| (self.is_alive)(&waiter.job));
        self.effects.sweep |= self.state.queue.len() < before;
    }

    /// Returns whether a slot was freed.
    fn retain_slots(&mut self, keep: impl Fn(&Slot) -> bool) -> bool {
        let before = self.state.slots.len();
        self.state.slots.retain(keep);
        let freed = self.state.slots.len() < before;
        self.effects.wake_waiters |= freed;
        freed
    }
}

#[cfg(test)]
mod model;
