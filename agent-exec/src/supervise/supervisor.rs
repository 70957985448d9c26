//! The supervisor: takes one run through the gate, its target and its ending.

use std::borrow::Cow;
use std::time::Instant;

use agent_admission::{Admission, BirthToken, Busy, Turn};
use agent_policy::Access;
use jiff::Timestamp;

use super::bounded::{Bounds, Unfinished};
use super::child::RunContext;
use super::exchange::Trail;
use super::guard_link::{GuardLink, Stage};
use super::resources::{RunResources, unsaved};
use super::starter::Starter;
use super::{exchange, preparation};
use crate::Signals;
use crate::run_spec::RunSpec;
use crate::store::ConversationState;
use crate::{
    Attempt, Ending, Error, Failure, FailureKind, Outcome, Record, Result, RunId, Subject, Until,
    Usage, Wake, poll_any, shorten,
};

/// A run that exists, and will have an ending.
struct Run<'a> {
    spec: &'a RunSpec,
    resources: &'a RunResources,
    signals: &'a Signals,
    record: Record,
    state: ConversationState,
    /// The runs that write in its tree before it may. It has no place in the queue until they end.
    writers_ahead: Vec<RunId>,
}

pub(super) fn serve(
    spec: &RunSpec,
    resources: &RunResources,
    mut starter: Starter,
    signals: &Signals,
    guard: &GuardLink,
) {
    // Nobody would learn its id, and a batch whose feeder died has already given the task up.
    if starter.has_left() {
        return resources.abandon(spec);
    }
    let mut run = match Run::accept(spec, resources, signals, guard) {
        Ok(run) => run,
        Err(error) => {
            resources.abandon(spec);
            return starter.answer(&Err(error), false);
        }
    };
    // A starter that leaves learns the id only once the copy is made, since its user may then go
    // on editing. One that stays must be free to cancel.
    let answers_first = spec.attended || !spec.isolate;
    if answers_first {
        starter.answer(&Ok(()), spec.attended);
    }
    let began = Instant::now();
    let copied = run.make_worktree(&starter);
    let time_left = spec.job.timeout.saturating_sub(began.elapsed());
    match &copied {
        _ if answers_first => {}
        Err(Unfinished::Failed(error)) => {
            resources.abandon(spec);
            return starter.answer(&Err(error.clone()), false);
        }
        _ => starter.answer(&Ok(()), false),
    }

    let mut deadline = Instant::now();
    let ending =
        copied.map_err(Outcome::from).and_then(|()| run.leave_queue(&starter)).and_then(|()| {
            guard.tell(Stage::Running);
            deadline = Instant::now() + time_left;
            run.work(&starter, deadline)
        });
    guard.tell(Stage::Saving);
    resources.conclude(spec, run.record, ending.unwrap_or_else(Ending::new), (signals, deadline));
}

impl<'a> Run<'a> {
    /// Everything that can still refuse the run.
    fn accept(
        spec: &'a RunSpec,
        resources: &'a RunResources,
        signals: &'a Signals,
        guard: &GuardLink,
    ) -> Result<Self> {
        let (mut record, mut state) = (spec.record.clone(), ConversationState::default());
        if spec.is_follow_up() {
            state = resources.conversation.recall()?;
            state.clone().resumable(&record.conversation)?;
            if state.worktree.as_ref().is_some_and(|worktree| !worktree.root().exists()) {
                let why =
                    "its worktree has been removed. `diff` and `apply` still have its changes";
                let run = record.conversation.to_string();
                return Err(Error::NotResumable { run, why: why.into() });
            }
        }
        state.terms.clone_from(&spec.terms);
        state.revision = spec.revision.clone().or(state.revision);

        let tree = &spec.scope.root;
        let writers_ahead = if spec.writes_in_place() {
            spec.store.join_writers(&record, tree)?
        } else {
            Vec::new()
        };
        record.owners =
            vec![BirthToken::of(guard.pid.as_raw().unsigned_abs()), BirthToken::current()];
        let admission = match (writers_ahead.first(), spec.queue) {
            (Some(run), false) => {
                return Err(Error::TreeInUse { run: run.to_string(), tree: tree.clone() });
            }
            (Some(_), true) if writers_ahead.len() > spec.limits.max_queued => {
                return Err(Error::Busy(Busy::QueueFull { limit: spec.limits.max_queued }));
            }
            (Some(_), true) => None,
            (None, true) => Some(resources.ticket.enqueue(&record.owners)?),
            (None, false) => {
                resources.ticket.admit(&record.owners).map(|()| Some(Admission::Admitted))?
            }
        };

        record.created_at = Timestamp::now();
        record.started_at = (admission == Some(Admission::Admitted)).then_some(record.created_at);
        resources.dir.reserve_ending(&record)?;
        if record.background {
            spec.store.promise_event(&record)?;
        }
        resources.dir.write_start(&record)?;
        spec.store.add_to_index(&record.run_id)?;
        if record.access == Access::WorkspaceWrite {
            spec.store.set_room_aside();
        }
        Ok(Self { spec, resources, signals, record, state, writers_ahead })
    }

    fn bounds(&self, starter: &'a Starter, deadline: Instant) -> Bounds<'a> {
        Bounds {
            signals: self.signals,
            cancels: [self.resources.cancelled(), starter.gone()],
            deadline,
        }
    }

    fn make_worktree(&mut self, starter: &Starter) -> Result<(), Unfinished> {
        let (spec, resources) = (self.spec, self.resources);
        if !spec.isolate && self.state.worktree.is_none() {
            return Ok(());
        }
        let make = || preparation::worktree(spec, resources, self.state.clone());
        self.state = self.bounds(starter, Instant::now() + spec.job.timeout).run(make)?;
        let Some(worktree) = self.state.worktree.as_ref().filter(|_| spec.isolate) else {
            return Ok(());
        };
        self.record.worktree = Some(worktree.root().to_owned());
        let has_commands = spec.job.check.is_some() || spec.shell.is_some();
        let given = if has_commands { worktree.dependencies() } else { Vec::new() };
        let lacking =
            Vec::from_iter(worktree.left_out().iter().filter(|name| !given.contains(&name.into())));
        if !lacking.is_empty() {
            let names = preparation::listed(lacking.into_iter());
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
        resources.dir.write_start(&self.record).map_err(Unfinished::Failed)
    }

    fn leave_queue(&mut self, starter: &Starter) -> Result<(), Outcome> {
        if self.record.started_at.is_some() {
            return Ok(());
        }
        starter.tell(b"waiting in the queue\n");
        let (resources, signals) = (self.resources, self.signals);
        let failed = |error: Error| match error {
            Error::Busy(_) => Outcome::failed(FailureKind::StartFailed, error.to_string()),
            _ => Outcome::failed(FailureKind::Storage, error.to_string()),
        };
        let wakes = [signals.wake(), resources.cancelled(), starter.gone()];
        let go_on = || {
            let [_, cancelled, starter_gone] = poll_any(wakes, Some(Instant::now()));
            if signals.interrupted() || cancelled || starter_gone {
                return Err(Outcome::Cancelled);
            }
            Ok(())
        };

        let mut admission = None;
        if !self.writers_ahead.is_empty() {
            let ahead: Vec<_> = self.writers_ahead.iter().cloned().map(Subject::Run).collect();
            let mut ahead = self.spec.store.waiter(&ahead);
            while !ahead.wait(Until::All, None, &wakes).map_err(failed)? {
                go_on()?;
            }
            // Reading ends one whose owners died, and clears what it left in the tree.
            self.writers_ahead.iter().for_each(|run| drop(self.spec.store.record(run)));
            admission =
                Some(resources.ticket.enqueue(&self.record.owners).map_err(|e| failed(e.into()))?);
        }
        let interrupts: Vec<_> = wakes.iter().filter_map(Wake::fd).collect();
        while admission != Some(Admission::Admitted)
            && resources.ticket.wait_turn(&interrupts).map_err(|e| failed(e.into()))?
                != Turn::Admitted
        {
            go_on()?;
        }
        self.record.started_at = Some(Timestamp::now());
        resources.dir.write_start(&self.record).map_err(failed)
    }

    /// Tries its target, and after that each fallback for as long as the failure is one of the target's own.
    fn work(&mut self, starter: &Starter, deadline: Instant) -> Result<Ending, Outcome> {
        let (first, dir) = (self.spec, &self.resources.dir);
        let mut trail = Trail {
            log: dir.log_writer(),
            progress: dir.progress_writer(),
            setup: first.setup.as_deref(),
        };
        let (mut spec, mut fallbacks, mut usage) =
            (Cow::Borrowed(first), first.fallbacks.iter(), Usage::default());
        loop {
            let (target, next) = (&spec.record.target, fallbacks.next());
            let mut ending = match next.and_then(|_| spec.store.quota_returns_at(target)) {
                Some(time) => {
                    let passed_over = Failure::new(
                        FailureKind::RateLimited,
                        "It was passed over, since its quota is used up.",
                    );
                    Ending::new(Outcome::Failed(Failure { retry_at: Some(time), ..passed_over }))
                }
                None => {
                    let ending = self
                        .attempt(&spec, &mut trail, starter, deadline)
                        .unwrap_or_else(Ending::new);
                    spec.store.note_quota(target, &ending.outcome);
                    ending
                }
            };
            usage = usage.plus(ending.usage);
            ending.usage = usage;
            let (Some(next), Outcome::Failed(failure)) = (next, &ending.outcome) else {
                return Ok(ending);
            };
            if !matches!(
                failure.kind,
                FailureKind::Auth | FailureKind::RateLimited | FailureKind::SandboxUnavailable
            ) {
                return Ok(ending);
            }
            match self
                .bounds(starter, deadline)
                .run(|| preparation::start_afresh(&spec, self.resources, &self.state))
            {
                Ok(true) => {}
                Ok(false) => {
                    self.record.notes.push(
                        "it did not fall back, since it had already changed your files".into(),
                    );
                    return Ok(ending);
                }
                Err(unfinished) => return Ok(Ending { outcome: unfinished.into(), ..ending }),
            }
            let line = format!(
                "{target} can't take the job, so it goes to {}: {}",
                next.record.target,
                shorten(&failure.message, 200)
            );
            trail.log.push(format!("\n{line}\n").as_bytes());
            trail.progress.push_line(&line);
            self.record.notes.push(line.clone());
            starter.tell(format!("{line}\n").as_bytes());
            self.move_to(next, failure.clone()).map_err(|error| unsaved(&error))?;
            spec = next.with_variables();
        }
    }

    fn attempt(
        &mut self,
        spec: &RunSpec,
        trail: &mut Trail,
        starter: &Starter,
        deadline: Instant,
    ) -> Result<Ending, Outcome> {
        let prepare = || preparation::workplace(spec, self.resources, &self.state);
        let mut workplace = self.bounds(starter, deadline).run(prepare)?;
        add_new_notes(&mut self.record, std::mem::take(&mut workplace.notes));
        let context = RunContext::new(spec, self.resources, starter, self.signals, deadline);
        Ok(exchange::run(context, &mut workplace, (&mut self.record, trail), &mut self.state))
    }

    /// Makes it a run on the target of `next`, with a new conversation.
    fn move_to(&mut self, next: &RunSpec, failure: Failure) -> Result<()> {
        let (record, own) = (&mut self.record, next.record.clone());
        let target = std::mem::replace(&mut record.target, own.target);
        record.attempts.push(Attempt { target, error: Some(failure) });
        (record.driver, record.model, record.checks) = (own.driver, own.model, Vec::new());
        add_new_notes(record, own.notes);
        (self.state.terms, self.state.session, self.state.totals) =
            (next.terms.clone(), None, Usage::default());
        self.resources.conversation.remember(&self.state)?;
        self.resources.dir.write_start(record)
    }
}

/// Leaves out those that an earlier target has given already.
fn add_new_notes(record: &mut Record, mut notes: Vec<String>) {
    notes.retain(|note| !record.notes.contains(note));
    record.notes.extend(notes);
}
