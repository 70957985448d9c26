//! A run whose work is to start others. The program that hosts this crate decides which.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Instant;

use agent_admission::{Admission, BirthToken, Lifeline, Limits, Turn};
use depute_worktree::{Revision, export_revision};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::bounded::{Bounds, Unfinished};
use super::queueing::{FULL_QUEUE_PAUSE, end_unstarted, queue};
use super::starter::{Caller, Starter};
use super::tree;
use crate::run_spec::RunSpec;
use crate::store::{LogWriter, Progress, RunDir};
use crate::{
    Ending, Error, FailureKind, Outcome, Record, Result, RunId, Signals, Store, Subject, Usage,
    Waiter, Wake, os, poll_any,
};

/// The files that a coordinator's runs see.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Files {
    /// Those of the working tree.
    OnDisk,
    /// Those of a revision, which is checked out once for all of them.
    Of(Revision),
    /// Those of the copy with this root.
    In(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Brief {
    pub(crate) record: Record,
    pub(crate) jobs: Vec<RunSpec>,
    pub(crate) files: Files,
    pub(crate) store: Store,
    pub(crate) limits: Limits,
}

/// Does a coordinator's work, and says how that went. It must start no thread.
pub type Coordinate = fn(&mut Coordinator) -> Result<Outcome>;

/// Starts the runs of one [`Coordinated`](crate::Coordinated), and hears of their endings. Those
/// runs are cancelled if it is cancelled or dies.
pub struct Coordinator {
    brief: Brief,
    dir: RunDir,
    control: Lifeline,
    signals: Signals,
    starter: Starter,
    traces: (Progress, LogWriter),
    copy: Option<PathBuf>,
    /// A run lasts only as long as its line here is open.
    lines: HashMap<RunId, Option<Caller>>,
    active: Waiter,
    ended: Vec<Subject>,
    usage: Usage,
    is_cancelled: bool,
}

pub(super) fn serve(brief: Brief, mut starter: Starter, coordinate: Option<Coordinate>) {
    os::name_self(c"depute-review");
    let dir = brief.store.run_dir(&brief.record.run_id);
    let opened = (|| {
        let signals = os::adopt_orphans()
            .and_then(|()| Signals::of_an_owner())
            .map_err(Error::system("start a coordinator"))?;
        let coordinate = coordinate
            .ok_or(Error::System("coordinate runs: `main` does not call `serve_with`".into()))?;
        Ok((coordinate, signals, dir.create()?))
    })();
    let (coordinate, signals, control) = match opened {
        Ok(opened) => opened,
        Err(error) => return starter.answer(&Err(error), false),
    };
    let (traces, active) = ((dir.progress_writer(), dir.log_writer()), brief.store.waiter(&[]));
    let mut own = Coordinator {
        brief,
        dir,
        control,
        signals,
        starter,
        traces,
        active,
        copy: None,
        lines: HashMap::new(),
        ended: Vec::new(),
        usage: Usage::default(),
        is_cancelled: false,
    };
    let accepted = own.accept();
    own.starter.answer(&accepted, !own.brief.record.background);
    if accepted.is_err() {
        let _ = own.dir.remove();
        return;
    }
    let outcome = own.pass_the_gate().and_then(|()| coordinate(&mut own));
    own.conclude(outcome);
}

impl Coordinator {
    /// The files are checked out before the starter goes on, since its user may then change them.
    fn accept(&mut self) -> Result<()> {
        let Brief { record, files, jobs, .. } = &self.brief;
        self.copy = match files {
            Files::OnDisk => None,
            Files::In(root) => Some(root.clone()),
            Files::Of(revision) => {
                let copy = self.dir.inputs().join("revision");
                let cancels = [Wake::Readable(self.control.as_fd()), self.starter.gone()];
                let bounds = Bounds {
                    signals: &self.signals,
                    cancels,
                    deadline: Instant::now() + jobs[0].job.timeout,
                };
                Some(
                    bounds.run(|| Ok(export_revision(&record.project, revision, &copy)?)).map_err(
                        |why| match why {
                            Unfinished::Failed(error) => error,
                            Unfinished::Ended(_) => Error::TimedOut(
                                "the files under review were not checked out".into(),
                            ),
                        },
                    )?,
                )
            }
        };
        let Brief { record, store, .. } = &mut self.brief;
        (record.owners, record.created_at) = (vec![BirthToken::current()], Timestamp::now());
        self.dir.reserve_ending(record)?;
        if record.background {
            store.promise_event(record)?;
        }
        self.dir.write_start(record)?;
        store.add_to_index(&record.run_id)
    }

    /// Waits for its turn and is counted as a start. It keeps no slot, since its runs need those.
    fn pass_the_gate(&mut self) -> Result<()> {
        let ticket = self.brief.store.gate(self.brief.limits).ticket()?;
        let mut is_admitted = ticket.enqueue(&self.brief.record.owners)? == Admission::Admitted;
        if !is_admitted {
            self.starter.tell(b"waiting in the queue\n");
        }
        while !is_admitted && !self.is_cancelled {
            let interrupts: Vec<_> = self.wakes().iter().filter_map(Wake::fd).collect();
            is_admitted = ticket.wait_turn(&interrupts)? == Turn::Admitted;
            self.react(poll_any(self.wakes(), Some(Instant::now())));
        }
        self.brief.record.started_at = is_admitted.then(Timestamp::now);
        self.dir.write_start(&self.brief.record)
    }

    fn wakes(&self) -> [Wake<'_>; 4] {
        let cancels = [Wake::Readable(self.control.as_fd()), self.starter.gone()];
        let [asked, starter_gone] = if self.is_cancelled { [Wake::Never; 2] } else { cancels };
        [
            self.signals.wake(),
            self.control.arrivals().map_or(Wake::Never, Wake::Readable),
            asked,
            starter_gone,
        ]
    }

    fn react(&mut self, [signalled, has_arrivals, asked, starter_gone]: [bool; 4]) {
        if has_arrivals {
            self.control.accept();
        }
        if (signalled && self.signals.interrupted()) || asked || starter_gone {
            self.cancel_runs();
        }
        tree::reap(|_, _| {});
    }

    fn cancel_runs(&mut self) {
        self.is_cancelled = true;
        self.active.subjects().for_each(|run| drop(self.brief.store.request_cancel(run)));
    }

    fn conclude(&mut self, outcome: Result<Outcome>) {
        let outcome = outcome
            .unwrap_or_else(|error| Outcome::failed(FailureKind::Storage, error.to_string()));
        self.cancel_runs();
        while self.next_ended().is_some() {}
        self.dir.clear_scratch();
        let ending =
            Ending { usage: self.usage, progress: self.traces.0.text(), ..Ending::new(outcome) };
        let record = Record { ending: Some(ending), ..self.brief.record.clone() };
        if record.background {
            self.brief.store.sync_events(&record.project);
        }
        // Without an ending, the next reader finds it lost.
        let _ = self.dir.draft_ending(&record).map(|()| self.dir.publish_ending());
    }

    /// What its starter told it.
    pub fn input(&self) -> Result<Vec<u8>> {
        self.dir.coordinators_input()
    }

    /// Its own record, as it began.
    pub fn record(&self) -> &Record {
        &self.brief.record
    }

    /// Where its runs are kept.
    pub fn store(&self) -> &Store {
        &self.brief.store
    }

    /// The top of the files that its runs see.
    pub fn root(&self) -> &Path {
        self.copy.as_ref().unwrap_or(&self.brief.record.project)
    }

    /// Whether somebody has asked it to end.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled
    }

    /// Whether another run may start now. It has no more of them at once than there are slots.
    pub fn has_room(&self) -> bool {
        !self.is_cancelled && self.lines.len() < self.brief.limits.max_active
    }

    /// Queues a run of the job at this place in its list. One that can't start ends as failed.
    pub fn start(&mut self, job: usize, title: &str, prompt: String) -> RunId {
        let (mut spec, id) = (self.brief.jobs[job].clone(), RunId::random());
        (spec.record.run_id, spec.record.conversation) = (id.clone(), id.clone());
        spec.record.batch = Some(self.brief.record.run_id.clone());
        spec.record.title = format!("{title}, for {}", self.brief.record.run_id);
        (spec.queue, spec.attended, spec.is_continuation) = (true, true, true);
        // A follow-up could not see the same files once the copy is gone.
        spec.terms.take_if(|_| self.copy.is_some());
        spec.shared_copy.clone_from(&self.copy);

        let mut line = Err("Its task is too long for its target.");
        if let Some(job) = spec.job.with_task(id.as_str(), prompt) {
            spec.job = job;
            line = loop {
                match queue(&spec) {
                    Ok(line) => break Ok(line),
                    Err(_) if self.is_cancelled => {
                        break Err("It was cancelled while the queue was full.");
                    }
                    Err(_) => {
                        self.react(poll_any(self.wakes(), Some(Instant::now() + FULL_QUEUE_PAUSE)))
                    }
                }
            };
        }
        self.lines.insert(
            id.clone(),
            line.inspect_err(|why| end_unstarted(&spec, (*why).into())).ok().flatten(),
        );
        self.active.add(Subject::Run(id.clone()));
        if self.is_cancelled {
            self.cancel_runs();
        }
        id
    }

    /// Blocks until one of its runs has ended, and returns that. `None` when none is left.
    pub fn next_ended(&mut self) -> Option<(RunId, Result<Record>)> {
        loop {
            self.ended.extend(self.active.take_ended());
            if let Some(run) = self.ended.pop() {
                self.lines.remove(run.id());
                let record = self.brief.store.record(run.id());
                self.usage =
                    self.usage.plus(record.as_ref().map(Record::usage).unwrap_or_default());
                return Some((run.id().clone(), record));
            } else if self.lines.is_empty() {
                return None;
            }
            self.react(self.active.block(None, self.wakes(), &[]).0);
        }
    }

    /// Adds a line to its progress and its log.
    pub fn tell(&mut self, line: &str) {
        let (progress, log) = &mut self.traces;
        progress.push_line(line);
        progress.publish();
        log.push(format!("{line}\n").as_bytes());
        self.starter.tell(format!("{line}\n").as_bytes());
    }

    /// Replaces its [report](Store::report), durably.
    pub fn save(&self, report: &impl Serialize) -> Result<()> {
        self.dir.save_report(report)
    }
}
