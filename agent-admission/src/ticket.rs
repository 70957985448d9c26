use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::gate::PATIENCE;
use crate::rules::{Admission, Rules, Verdict};
use crate::state::{Job, TicketId, Waiter};
use crate::{BirthToken, Busy, Error, Gate, Lifeline, Lookout};

/// How long to wait for the lock when there is a way on without it.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);

/// One job's claim on a [`Gate`]: nothing at first, then a place in the queue or a slot.
///
/// The claim ends on [`release`](Self::release) or drop, when all its holders are dead, or when no
/// process has the ticket open any more. A forked child shares the ticket, and either side may
/// release it for both, so a child that must not do so leaves through `exec` or `_exit`.
#[derive(Debug)]
pub struct Ticket {
    gate: Gate,
    id: TicketId,
    lifeline: Lifeline,
    standing: Mutex<Standing>,
    is_continuation: bool,
}

/// What this process knows of its ticket, which is what repairs a lost state.
#[derive(Debug)]
enum Standing {
    Outside,
    Queued(Waiter),
    Admitted,
    Released,
}

/// Why [`Ticket::wait_turn`] returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    /// The ticket has a slot.
    Admitted,
    /// One of the caller's descriptors is ready. The ticket keeps its place.
    Interrupted,
}

impl Gate {
    /// Takes a ticket, which counts against no limit until it is admitted or queued.
    pub fn ticket(&self) -> Result<Ticket, Error> {
        let _lock = self.create_and_lock()?;
        let (id, lifeline) = self.lifelines.create()?;
        Ok(Ticket {
            gate: self.clone(),
            id,
            lifeline,
            standing: Mutex::new(Standing::Outside),
            is_continuation: false,
        })
    }

    /// A ticket for more work within a start that has been admitted. It takes a slot and waits its
    /// turn like any other, and the limit on starts neither counts it nor holds it back.
    pub fn continuation(&self) -> Result<Ticket, Error> {
        let mut ticket = self.ticket()?;
        ticket.is_continuation = true;
        Ok(ticket)
    }
}

impl Ticket {
    /// Takes a slot now, or fails with [`Error::Busy`], after which it may be tried again.
    ///
    /// `holders` are the processes that keep the ticket open. With none, the lifeline alone tells
    /// whether the job is alive.
    pub fn admit(&self, holders: &[BirthToken]) -> Result<(), Error> {
        self.apply(holders, |rules, job| rules.admit(job).map(|()| Admission::Admitted)).map(drop)
    }

    /// As [`admit`](Self::admit), but joins the queue instead of being refused, unless that is full.
    pub fn enqueue(&self, holders: &[BirthToken]) -> Result<Admission, Error> {
        self.apply(holders, |rules, job| rules.enqueue(job))
    }

    /// Sleeps until the ticket has a slot, or until one of `interrupt` is readable or hung up.
    ///
    /// A queued ticket that stays away for 3 seconds after its turn has come is passed over. It
    /// keeps its place for when it calls again.
    pub fn wait_turn(&self, interrupt: &[BorrowedFd<'_>]) -> Result<Turn, Error> {
        let (mut watch, mut timeout) = (Vec::new(), Some(Duration::ZERO));
        let mut lookouts = HashMap::new();
        loop {
            lookouts.retain(|id, _| watch.contains(id));
            for &id in &watch {
                lookouts.entry(id).or_insert_with(|| self.gate.lifelines.lookout(id));
            }
            if self.sleep(interrupt, &mut lookouts, timeout)? {
                return Ok(Turn::Interrupted);
            }
            (watch, timeout) = match self.take_turn() {
                Ok(Verdict::Admitted) => return Ok(Turn::Admitted),
                Ok(Verdict::NotQueued) => return Err(Error::NotQueued),
                Ok(Verdict::Wait { watch, timeout }) => (watch, timeout),
                Err(Error::Locked { .. }) => (Vec::new(), Some(Duration::ZERO)),
                Err(error) => return Err(error),
            };
        }
    }

    /// What shows that the ticket's holders live. One that holds it for long should
    /// [`accept`](Lifeline::accept) the waiters that watch it.
    pub fn lifeline(&self) -> &Lifeline {
        &self.lifeline
    }

    /// Gives up the slot or the place in the queue, and wakes those who wait. Safe to repeat.
    ///
    /// If the gate can't be updated, the claim still ends when the last copy of the ticket closes.
    pub fn release(&self) {
        if !matches!(*self.standing(), Standing::Released) {
            self.release_after(|| ());
        }
    }

    /// Runs `last` under the gate's lock, then releases. Whoever sees what `last` did and then asks
    /// the gate finds the slot free.
    ///
    /// `last` runs even if the lock can't be had. It should be brief, and must not use the gate.
    pub fn release_after<T>(&self, last: impl FnOnce() -> T) -> T {
        let lock = self.gate.lock(SHORT_PATIENCE);
        let value = last();
        // While the state lists the ticket its lifeline must stay, to show when it has closed.
        if lock.and_then(|lock| self.gate.update(&lock, |rules| rules.leave(self.id))).is_ok() {
            self.gate.lifelines.remove(self.id);
        }
        *self.standing() = Standing::Released;
        value
    }

    fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn apply(
        &self,
        holders: &[BirthToken],
        decide: impl FnOnce(&mut Rules, &Job) -> Result<Admission, Busy>,
    ) -> Result<Admission, Error> {
        let mut standing = self.standing();
        if matches!(*standing, Standing::Released) || self.lifeline.is_unlinked() {
            return Err(Error::Released);
        }
        if matches!(*standing, Standing::Admitted) {
            return Ok(Admission::Admitted);
        }
        let job = Job { id: self.id, holders: holders.to_vec() };
        let lock = self.gate.lock(PATIENCE)?;
        let (decision, since) = self.gate.update(&lock, |rules| {
            rules.is_continuation = self.is_continuation;
            (decide(rules, &job), rules.now)
        })?;
        let admission = decision?;
        *standing = match admission {
            Admission::Admitted => Standing::Admitted,
            Admission::Queued => Standing::Queued(Waiter { job, since, called_at: None }),
        };
        Ok(admission)
    }

    fn take_turn(&self) -> Result<Verdict, Error> {
        let mut standing = self.standing();
        let waiter = match &*standing {
            Standing::Queued(waiter) => waiter,
            Standing::Admitted => return Ok(Verdict::Admitted),
            Standing::Outside => return Err(Error::NotQueued),
            Standing::Released => return Err(Error::Released),
        };
        let lock = self.gate.lock(SHORT_PATIENCE)?;
        let verdict = self.gate.update(&lock, |rules| {
            rules.is_continuation = self.is_continuation;
            rules.restore(waiter);
            rules.take_turn(self.id)
        })?;
        // Bells ring only under the lock, so the verdict accounts for every ring so far.
        self.lifeline.drain();
        if verdict == Verdict::Admitted {
            *standing = Standing::Admitted;
        }
        Ok(verdict)
    }

    /// Blocks until the bell rings, one of `lookouts` wakes, `timeout` passes or one of `interrupt`
    /// is ready. Returns whether it was the last.
    fn sleep(
        &self,
        interrupt: &[BorrowedFd<'_>],
        lookouts: &mut HashMap<TicketId, Lookout>,
        mut timeout: Option<Duration>,
    ) -> Result<bool, Error> {
        for lookout in lookouts.values_mut() {
            let patience = match lookout.look() {
                Ok(false) => Some(Duration::ZERO),
                _ => lookout.next_look().map(|at| at.saturating_duration_since(Instant::now())),
            };
            timeout = timeout.into_iter().chain(patience).min();
        }
        let own = lookouts.values().filter_map(Lookout::fd).chain([self.lifeline.as_fd()]);
        let all = interrupt.iter().copied().chain(own);
        let mut fds: Vec<_> = all.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        let timeout = timeout.map_or(PollTimeout::NONE, |timeout| {
            let millis = timeout.as_nanos().div_ceil(1_000_000);
            PollTimeout::try_from(millis).unwrap_or(PollTimeout::MAX)
        });
        match poll(&mut fds, timeout) {
            Ok(_) => Ok(fds[..interrupt.len()].iter().any(|fd| fd.any() != Some(false))),
            Err(Errno::EINTR) => Ok(false),
            Err(errno) => {
                Err(Error::io("wait on", self.gate.lifelines.path())(io::Error::from(errno)))
            }
        }
    }
}

/// The pipe of the ticket's lifeline. A forked child that closes descriptors must keep this one.
impl AsFd for Ticket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.lifeline.as_fd()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.release();
    }
}
