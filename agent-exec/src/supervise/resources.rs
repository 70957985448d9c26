//! What a run's guard and supervisor hold together, and how either of them gives it up.

use std::collections::BTreeSet;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use agent_admission::{Lifeline, Ticket};
use depute_worktree::{Captured, REFUSED_SUFFIX, Worktree};
use jiff::Timestamp;

use super::bounded::{Bounds, Unfinished};
use crate::Signals;
use crate::run_spec::RunSpec;
use crate::store::{Conversation, RunDir};
use crate::{Ending, Error, FailureKind, Outcome, Record, Result, Wake};

/// How long a run that was cancelled, or is out of time, may take to save its changes.
const SAVING_GRACE: Duration = Duration::from_secs(4);

/// The run's directory, ticket, conversation lock and control pipe, which both owners keep open.
pub(super) struct RunResources {
    pub(super) dir: RunDir,
    pub(super) ticket: Ticket,
    pub(super) conversation: Conversation,
    control: Lifeline,
}

impl RunResources {
    pub(super) fn acquire(spec: &RunSpec) -> Result<Self> {
        let gate = spec.store.gate(spec.limits);
        let ticket = if spec.is_continuation { gate.continuation() } else { gate.ticket() }?;
        let dir = spec.store.run_dir(&spec.record.run_id);
        let held = dir.create().and_then(|control| {
            Ok((control, spec.store.lock_conversation(&spec.record.conversation)?))
        });
        let (control, conversation) = held.inspect_err(|_| drop(dir.remove()))?;
        Ok(Self { dir, ticket, conversation, control })
    }

    /// Happens once somebody has asked for a cancel. Nobody reads it, so both owners see it.
    pub(super) fn cancelled(&self) -> Wake<'_> {
        Wake::Readable(self.control.as_fd())
    }

    /// What others wait on: the run's own lifeline, and its slot's.
    pub(super) fn lifelines(&self) -> [&Lifeline; 2] {
        [&self.control, self.ticket.lifeline()]
    }

    /// Leaves no trace of a run that was never accepted.
    pub(super) fn abandon(&self, spec: &RunSpec) {
        if spec.isolate {
            let _ = Worktree::remove_unfinished(&self.conversation.worktree_dir());
        }
        let _ = self.dir.remove();
        self.conversation.release();
        self.ticket.release();
    }

    /// Ends a run whose tree is gone: freezes its changes, saves the ending, and frees its slot.
    pub(super) fn conclude(
        &self,
        spec: &RunSpec,
        mut record: Record,
        mut ending: Ending,
        (signals, deadline): (&Signals, Instant),
    ) {
        self.dir.clear_scratch();
        if record.worktree.is_some() || spec.writes_in_place() {
            let is_cancelled = ending.outcome == Outcome::Cancelled;
            let grace = Instant::now() + SAVING_GRACE;
            let bounds = match is_cancelled {
                true => Bounds { signals, cancels: [Wake::Never; 2], deadline: grace },
                false => Bounds {
                    signals,
                    cancels: [self.cancelled(), Wake::Never],
                    deadline: deadline.max(grace),
                },
            };
            self.save_changes(bounds, &mut record, &mut ending);
        } else if spec.isolate {
            let _ = Worktree::remove_unfinished(&self.conversation.worktree_dir());
        }
        if record.background {
            spec.store.sync_events(&record.project);
        }
        record.ending = Some(ending);
        if let Err(error) = self.dir.draft_ending(&record) {
            // The room that was set aside holds this much.
            record.notes.clear();
            record.checks.clear();
            record.attempts.clear();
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

    /// Where that is cut short, the next `diff`, `apply` or `undo` does it.
    fn save_changes(&self, bounds: Bounds, record: &mut Record, ending: &mut Ending) {
        let is_isolated = record.worktree.is_some();
        let freeze = || match is_isolated {
            true => self.conversation.freeze(&mut self.conversation.recall()?),
            false => self.dir.in_place()?.map(|start| start.capture(Timestamp::now())).transpose(),
        };
        // A run that never began has nothing to save.
        if !is_isolated && matches!(self.dir.in_place(), Ok(None)) {
            return;
        }
        let why = match bounds.run(freeze) {
            Ok(captured) => {
                return report(captured.unwrap_or_default(), is_isolated, record, ending);
            }
            Err(Unfinished::Failed(error)) => error.to_string(),
            Err(Unfinished::Ended(Outcome::Cancelled)) => "it was cancelled meanwhile".to_owned(),
            Err(Unfinished::Ended(_)) => "its time ran out".to_owned(),
        };
        record.notes.push(format!(
            "its changes are not listed ({why}). `depute diff` takes them as they then are"
        ));
    }
}

fn report(
    Captured { mut changed, ignored }: Captured,
    is_isolated: bool,
    record: &mut Record,
    ending: &mut Ending,
) {
    if !ignored.is_empty() {
        let fate = if is_isolated {
            "git ignores these, so they stay in the worktree"
        } else {
            "no copy of these is kept, so `diff` and `undo` leave them out"
        };
        record.notes.push(format!("{fate}: {}", ignored.join(", ")));
    }
    if !is_isolated {
        changed.extend(ignored);
        changed.sort();
    }
    let refused = changed.iter().filter_map(|path| Some(path.split_once(REFUSED_SUFFIX)?.0));
    let refused = Vec::from_iter(refused.collect::<BTreeSet<_>>()).join(", ");
    if !refused.is_empty() {
        record.notes.push(format!(
            "these protected paths appeared during the run, so each was renamed with {REFUSED_SUFFIX}. Rename back any that is yours: {refused}"
        ));
    }
    ending.changed_files = changed;
}

pub(super) fn unsaved(error: &Error) -> Outcome {
    Outcome::failed(FailureKind::Storage, format!("The result could not be saved. {error}"))
}
