//! The supervisor: takes one run through the gate, its target and its ending.

use std::time::Instant;

use agent_admission::{Admission, BirthToken, Turn};
use agent_policy::Access;
use jiff::Timestamp;

use super::child::Scene;
use super::detach::Starter;
use super::exchange;
use super::guard::{Guard, Stage};
use super::holdings::Holdings;
use crate::os::Signals;
use crate::plan::Plan;
use crate::store::Memory;
use crate::{Changes, Ending, FailureKind, Outcome, Record, Result, Wake, block_on};
use depute_worktree::{Baseline, Worktree};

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
    let (mut record, mut memory) = match accept(plan, holdings, guard) {
        Ok(accepted) => accepted,
        Err(error) => {
            holdings.abandon(plan);
            return starter.answer(&Err(error), false);
        }
    };
    starter.answer(&Ok(()), plan.attended);

    let ending = match leave_queue(&mut record, holdings, &starter, signals) {
        Err(outcome) => Ending::new(outcome),
        Ok(()) => {
            let in_place = record.access == Access::WorkspaceWrite && record.worktree.is_none();
            let baseline = in_place.then(|| Baseline::take(&record.cwd));
            guard.tell(Stage::Running);
            let deadline = Instant::now() + plan.job.timeout;
            let scene = Scene::new(plan, holdings, &starter, signals, deadline);
            let mut ending = exchange::run(scene, &mut record.notes, &mut memory);
            guard.tell(Stage::Saving);
            match baseline.map(|baseline| baseline?.changed()) {
                Some(Ok(changed)) => ending.changed_files = changed,
                Some(Err(error)) => record.notes.push(format!("changed files unknown: {error}")),
                None => {}
            }
            ending
        }
    };
    holdings.conclude(plan, record, ending);
}

/// Everything that can still refuse the run. After this it exists, and will have an ending.
fn accept(plan: &Plan, holdings: &Holdings, guard: &Guard) -> Result<(Record, Memory)> {
    let mut record = plan.record.clone();
    let mut memory = Memory::default();
    if plan.is_follow_up() {
        memory = holdings.conversation.recall()?;
        memory.clone().resumable(&record.conversation)?;
    }

    record.owners = vec![BirthToken::of(guard.pid.as_raw().unsigned_abs()), BirthToken::current()];
    let admission = if plan.queue {
        holdings.ticket.enqueue(&record.owners)?
    } else {
        holdings.ticket.admit(&record.owners).map(|()| Admission::Admitted)?
    };

    if plan.isolate {
        memory.worktree =
            Some(Worktree::create(&record.cwd, &holdings.conversation.worktree_dir())?);
    }
    if let Some(worktree) = &memory.worktree {
        // Until they are frozen, the changes count as pending, so that no crash lets them be swept.
        (memory.changes, memory.unfrozen) = (Some(Changes::Pending), true);
        record.worktree = Some(worktree.root().to_owned());
    }
    memory.terms.clone_from(&plan.terms);
    if memory.worktree.is_some() {
        let remembered = holdings.conversation.remember(&memory);
        if remembered.is_err() && plan.isolate {
            let _ = memory.worktree.as_ref().map(Worktree::remove);
        }
        remembered?;
    }

    record.created_at = Timestamp::now();
    record.started_at = (admission == Admission::Admitted).then_some(record.created_at);
    holdings.dir.reserve_ending(&record)?;
    if record.background {
        plan.store.promise_event(&record)?;
    }
    holdings.dir.write_start(&record)?;
    plan.store.add_to_index(&record.run_id)?;
    Ok((record, memory))
}

fn leave_queue(
    record: &mut Record,
    holdings: &Holdings,
    starter: &Starter,
    signals: &Signals,
) -> Result<(), Outcome> {
    if record.started_at.is_some() {
        return Ok(());
    }
    starter.tell(b"waiting in the queue\n");
    let failed = |error: crate::Error| Outcome::failed(FailureKind::Storage, error.to_string());
    let wakes = [signals.wake(), holdings.cancelled(), starter.gone()];
    let interrupts: Vec<_> = wakes.iter().filter_map(Wake::fd).collect();
    crate::shed_code();
    while holdings.ticket.wait_turn(&interrupts).map_err(|e| failed(e.into()))? != Turn::Admitted {
        if signals.interrupted() || block_on(&wakes[1..], Some(Instant::now())).contains(&true) {
            return Err(Outcome::Cancelled);
        }
    }
    record.started_at = Some(Timestamp::now());
    holdings.dir.write_start(record).map_err(failed)
}
