//! What a run's guard and supervisor hold together, and how either of them gives it up.

use std::os::fd::AsFd;

use agent_admission::{Lifeline, Ticket};

use crate::plan::Plan;
use crate::store::{Conversation, RunDir};
use crate::{Ending, Error, FailureKind, Outcome, Record, Result, Wake};

pub(super) struct Holdings {
    pub(super) dir: RunDir,
    pub(super) ticket: Ticket,
    pub(super) conversation: Conversation,
    control: Lifeline,
}

impl Holdings {
    pub(super) fn acquire(plan: &Plan) -> Result<Self> {
        let ticket = plan.store.gate(plan.limits).ticket()?;
        let dir = plan.store.run_dir(&plan.record.run_id);
        let held = dir.create().and_then(|control| {
            Ok((control, plan.store.lock_conversation(&plan.record.conversation)?))
        });
        let (control, conversation) = held.inspect_err(|_| drop(dir.remove()))?;
        Ok(Self { dir, ticket, conversation, control })
    }

    /// Happens once somebody has asked for a cancel. Nobody reads it, so both owners see it.
    pub(super) fn cancelled(&self) -> Wake<'_> {
        Wake::Readable(self.control.as_fd())
    }

    /// Leaves no trace of a run that was never accepted.
    pub(super) fn abandon(&self, plan: &Plan) {
        if plan.isolate
            && let Ok(memory) = self.conversation.recall()
        {
            let _ = memory.worktree.map(|worktree| worktree.remove());
        }
        let _ = self.dir.remove();
        self.conversation.release();
        self.ticket.release();
    }

    /// Ends a run whose tree is gone: freezes its changes, saves the ending, and frees its slot.
    pub(super) fn conclude(&self, plan: &Plan, mut record: Record, mut ending: Ending) {
        self.dir.clear_scratch();
        plan.clear_litter();
        if record.worktree.is_some()
            && let Err(error) = self.freeze(&mut record, &mut ending)
        {
            record.notes.push(format!("the changes are still only in the worktree: {error}"));
        }
        if record.background {
            plan.store.sync_events(&record.project);
        }
        record.ending = Some(ending);
        if let Err(error) = self.dir.draft_ending(&record) {
            // The room that was set aside holds this much.
            record.notes.clear();
            if self.dir.draft_ending(&record.ended(unsaved(&error))).is_err() {
                // Half a draft must never become final. A later reader ends the run instead.
                return;
            }
        }
        self.publish();
    }

    /// In one step, so that whoever sees the run ended finds its slot and its conversation free.
    pub(super) fn publish(&self) {
        self.ticket.release_after(|| {
            self.conversation.release();
            let _ = self.dir.publish_ending();
        });
    }

    fn freeze(&self, record: &mut Record, ending: &mut Ending) -> Result<()> {
        if let Some(captured) = self.conversation.freeze(&mut self.conversation.recall()?)? {
            ending.changed_files = captured.changed;
            if !captured.ignored.is_empty() {
                let names = captured.ignored.join(", ");
                record
                    .notes
                    .push(format!("git ignores these, so they stay in the worktree: {names}"));
            }
        }
        Ok(())
    }
}

pub(super) fn unsaved(error: &Error) -> Outcome {
    Outcome::failed(FailureKind::Storage, format!("The result could not be saved. {error}"))
}
