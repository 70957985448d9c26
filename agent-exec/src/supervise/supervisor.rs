//! The supervisor: takes one run through the gate, its target and its ending.

use std::time::Instant;

use agent_admission::{Admission, BirthToken, Busy, Turn};
use agent_policy::Access;
use jiff::Timestamp;

use super::bounded::{Bounds, Unfinished};
use super::child::Scene;
use super::detach::Starter;
use super::guard::{Guard, Stage};
use super::holdings::Holdings;
use super::{exchange, preparation};
use crate::Signals;
use crate::plan::Plan;
use crate::store::Memory;
use crate::{
    Ending, Error, FailureKind, Outcome, Record, Result, RunId, Subject, Until, Wake, block_on,
};

/// A run that exists, and will have an ending.
struct Run<'a> {
    plan: &'a Plan,
    holdings: &'a Holdings,
    signals: &'a Signals,
    record: Record,
    memory: Memory,
    /// The runs that write in its tree before it may. It has no place in the queue until they end.
    writers_ahead: Vec<RunId>,
}

pub(super) fn serve(
    plan: &Plan,
    holdings: &Holdings,
    mut starter: Starter,
    signals: &Signals,
    guard: &Guard,
) {
    // Nobody would learn its id, and a batch whose feeder died has already given the task up.
    if starter.has_left() {
        return holdings.abandon(plan);
    }
    let mut run = match Run::accept(plan, holdings, signals, guard) {
        Ok(run) => run,
        Err(error) => {
            holdings.abandon(plan);
            return starter.answer(&Err(error), false);
        }
    };
    // A starter that leaves learns the id only once the copy is made, since its user may then go
    // on editing. One that stays must be free to cancel.
    let answers_first = plan.attended || !plan.isolate;
    if answers_first {
        starter.answer(&Ok(()), plan.attended);
    }
    let began = Instant::now();
    let copied = run.make_worktree(&starter);
    let time_left = plan.job.timeout.saturating_sub(began.elapsed());
    match &copied {
        _ if answers_first => {}
        Err(Unfinished::Failed(error)) => {
            holdings.abandon(plan);
            return starter.answer(&Err(error.clone()), false);
        }
        _ => starter.answer(&Ok(()), false),
    }

    let mut deadline = Instant::now();
    let ending =
        copied.map_err(ending_of).and_then(|()| run.leave_queue(&starter)).and_then(|()| {
            guard.tell(Stage::Running);
            deadline = Instant::now() + time_left;
            run.work(&starter, deadline)
        });
    guard.tell(Stage::Saving);
    holdings.conclude(plan, run.record, ending.unwrap_or_else(Ending::new), (signals, deadline));
}

fn ending_of(unfinished: Unfinished) -> Outcome {
    match unfinished {
        Unfinished::Failed(error) => Outcome::failed(FailureKind::StartFailed, error.to_string()),
        Unfinished::Ended(outcome) => outcome,
    }
}

impl<'a> Run<'a> {
    /// Everything that can still refuse the run.
    fn accept(
        plan: &'a Plan,
        holdings: &'a Holdings,
        signals: &'a Signals,
        guard: &Guard,
    ) -> Result<Self> {
        let (mut record, mut memory) = (plan.record.clone(), Memory::default());
        if plan.is_follow_up() {
            memory = holdings.conversation.recall()?;
            memory.clone().resumable(&record.conversation)?;
            if memory.worktree.as_ref().is_some_and(|worktree| !worktree.root().exists()) {
                let why =
                    "its worktree has been removed. `diff` and `apply` still have its changes";
                let run = record.conversation.to_string();
                return Err(Error::NotResumable { run, why: why.into() });
            }
        }
        memory.terms.clone_from(&plan.terms);
        memory.revision = plan.revision.clone().or(memory.revision);

        let tree = &plan.scope.root;
        let writers_ahead = if plan.writes_in_place() {
            plan.store.join_writers(&record, tree)?
        } else {
            Vec::new()
        };
        record.owners =
            vec![BirthToken::of(guard.pid.as_raw().unsigned_abs()), BirthToken::current()];
        let admission = match (writers_ahead.first(), plan.queue) {
            (Some(run), false) => {
                return Err(Error::TreeInUse { run: run.to_string(), tree: tree.clone() });
            }
            (Some(_), true) if writers_ahead.len() > plan.limits.max_queued => {
                return Err(Error::Busy(Busy::QueueFull { limit: plan.limits.max_queued }));
            }
            (Some(_), true) => None,
            (None, true) => Some(holdings.ticket.enqueue(&record.owners)?),
            (None, false) => {
                holdings.ticket.admit(&record.owners).map(|()| Some(Admission::Admitted))?
            }
        };

        record.created_at = Timestamp::now();
        record.started_at = (admission == Some(Admission::Admitted)).then_some(record.created_at);
        holdings.dir.reserve_ending(&record)?;
        if record.background {
            plan.store.promise_event(&record)?;
        }
        holdings.dir.write_start(&record)?;
        plan.store.add_to_index(&record.run_id)?;
        if record.access == Access::WorkspaceWrite {
            plan.store.set_room_aside();
        }
        Ok(Self { plan, holdings, signals, record, memory, writers_ahead })
    }

    fn bounds(&self, starter: &'a Starter, deadline: Instant) -> Bounds<'a> {
        Bounds {
            signals: self.signals,
            cancels: [self.holdings.cancelled(), starter.gone()],
            deadline,
        }
    }

    fn make_worktree(&mut self, starter: &Starter) -> Result<(), Unfinished> {
        let (plan, holdings) = (self.plan, self.holdings);
        if !plan.isolate && self.memory.worktree.is_none() {
            return Ok(());
        }
        let make = || preparation::worktree(plan, holdings, self.memory.clone());
        self.memory = self.bounds(starter, Instant::now() + plan.job.timeout).run(make)?;
        let Some(worktree) = self.memory.worktree.as_ref().filter(|_| plan.isolate) else {
            return Ok(());
        };
        self.record.worktree = Some(worktree.root().to_owned());
        if !worktree.left_out().is_empty() {
            let names = preparation::listed(worktree.left_out().iter());
            self.record.notes.push(format!(
                "the worktree lacks what git ignores, and other repositories: {names}"
            ));
        }
        if !worktree.unreadable().is_empty() {
            let names = worktree.unreadable().join(", ");
            self.record
                .notes
                .push(format!("these can't be read, so the worktree lacks them: {names}"));
        }
        holdings.dir.write_start(&self.record).map_err(Unfinished::Failed)
    }

    fn leave_queue(&mut self, starter: &Starter) -> Result<(), Outcome> {
        if self.record.started_at.is_some() {
            return Ok(());
        }
        starter.tell(b"waiting in the queue\n");
        let (holdings, signals) = (self.holdings, self.signals);
        let failed = |error: Error| match error {
            Error::Busy(_) => Outcome::failed(FailureKind::StartFailed, error.to_string()),
            _ => Outcome::failed(FailureKind::Storage, error.to_string()),
        };
        let wakes = [signals.wake(), holdings.cancelled(), starter.gone()];
        let go_on = || match signals.interrupted()
            || block_on(&wakes[1..], Some(Instant::now())).contains(&true)
        {
            true => Err(Outcome::Cancelled),
            false => Ok(()),
        };

        let mut admission = None;
        if !self.writers_ahead.is_empty() {
            let ahead: Vec<_> = self.writers_ahead.iter().cloned().map(Subject::Run).collect();
            let mut ahead = self.plan.store.waiter(&ahead);
            while !ahead.wait(Until::All, None, &wakes).map_err(failed)? {
                go_on()?;
            }
            // Reading ends one whose owners died, and clears what it left in the tree.
            self.writers_ahead.iter().for_each(|run| drop(self.plan.store.record(run)));
            admission =
                Some(holdings.ticket.enqueue(&self.record.owners).map_err(|e| failed(e.into()))?);
        }
        let interrupts: Vec<_> = wakes.iter().filter_map(Wake::fd).collect();
        while admission != Some(Admission::Admitted)
            && holdings.ticket.wait_turn(&interrupts).map_err(|e| failed(e.into()))?
                != Turn::Admitted
        {
            go_on()?;
        }
        self.record.started_at = Some(Timestamp::now());
        holdings.dir.write_start(&self.record).map_err(failed)
    }

    fn work(&mut self, starter: &Starter, deadline: Instant) -> Result<Ending, Outcome> {
        let (plan, holdings) = (self.plan, self.holdings);
        let prepare = || preparation::workplace(plan, holdings, &self.memory);
        let mut workplace = self.bounds(starter, deadline).run(prepare).map_err(ending_of)?;
        self.record.notes.append(&mut workplace.notes);
        let scene = Scene::new(plan, holdings, starter, self.signals, deadline);
        Ok(exchange::run(scene, &mut workplace, &mut self.record.notes, &mut self.memory))
    }
}
