//! The guard: the supervisor's parent, which ends the run if the supervisor can't.

use std::io::{PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpid, getppid};

use super::detach::Starter;
use super::holdings::Holdings;
use super::{supervisor, tree};
use crate::Signals;
use crate::ancestry::{GUARD, SUPERVISOR};
use crate::os::{self, Side};
use crate::plan::Plan;
use crate::{Error, FailureKind, Outcome, RETENTION, Result, Wake, block_on};

/// How long after a cancel or the timeout the supervisor has to end the tree by itself.
const PATIENCE: Duration = tree::OWNERS_GRACE.saturating_add(Duration::from_secs(1));

/// What the supervisor tells its guard.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// The timeout starts now.
    Running,
    /// The tree is gone. The supervisor bounds the saving of its changes by itself.
    Saving,
}

/// The supervisor's line to its guard.
pub(super) struct Guard {
    pub(super) pid: Pid,
    pipe: PipeWriter,
}

impl Guard {
    pub(super) fn tell(&self, stage: Stage) {
        let _ = (&self.pipe).write(&[stage as u8]);
    }

    /// A stopped guard would keep the run's pipe open, and its waiters waiting, for ever.
    pub(super) fn resume(&self) {
        if getppid() == self.pid {
            let _ = kill(self.pid, Signal::SIGCONT);
        }
    }
}

pub(super) fn serve(plan: &Plan, mut starter: Starter) {
    let prepared = become_owner(GUARD, plan).and_then(|signals| {
        let pipe = std::io::pipe().map_err(Error::system("start a supervisor"))?;
        Ok((signals, pipe, Holdings::acquire(plan)?))
    });
    let (signals, (stages, pipe), holdings) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => return starter.answer(&Err(error), false),
    };
    let guard = Guard { pid: getpid(), pipe };
    let supervisor = match os::fork() {
        Ok(Side::Parent { child }) => child,
        Ok(Side::Child) => {
            // In a group of its own, so that one signal to a group never takes both owners.
            let _ = nix::unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0));
            match become_owner(SUPERVISOR, plan) {
                Ok(signals) => supervisor::serve(plan, &holdings, starter, &signals, &guard),
                Err(error) => starter.answer(&Err(error), false),
            }
            guard.resume();
            os::exit();
        }
        Err(error) => {
            holdings.abandon(plan);
            return starter.answer(&Err(Error::system("start a supervisor")(error)), false);
        }
    };
    drop(starter);

    let overruled = watch(supervisor, plan, &holdings, &signals, &stages);
    tree::end(|deadline| {
        block_on(&[signals.wake()], Some(deadline));
        signals.interrupted();
    });
    if !holdings.dir.has_ended() {
        take_over(plan, &holdings, overruled, &signals);
    }
    if plan.record.parent.is_none() && holdings.dir.has_ended() && plan.store.sweep_is_due() {
        drop(holdings);
        let _ = plan.store.sweep(RETENTION);
    }
    os::exit()
}

fn become_owner(name: &std::ffi::CStr, plan: &Plan) -> Result<Signals> {
    os::name_self(name);
    os::set_title(&format!("{} {}", name.to_string_lossy(), plan.record.run_id));
    let signals = os::adopt_orphans().and_then(|()| Signals::of_an_owner());
    signals.map_err(Error::system("start a supervisor"))
}

/// Returns when the supervisor is dead, with the outcome that the guard killed it for, if it did.
fn watch(
    supervisor: Pid,
    plan: &Plan,
    holdings: &Holdings,
    signals: &Signals,
    mut stages: &PipeReader,
) -> Option<Outcome> {
    let mut due: Option<(Instant, Outcome)> = None;
    let (mut running, mut cancelled, mut overruled) = (false, false, None);
    loop {
        let cancel = if cancelled { Wake::Never } else { holdings.cancelled() };
        let deadline = due.as_ref().filter(|_| running).map(|(deadline, _)| *deadline);
        let lifelines = holdings.lifelines();
        let arrivals = lifelines.map(|line| line.arrivals().map_or(Wake::Never, Wake::Readable));
        let own = [signals.wake(), cancel, Wake::Readable(stages.as_fd())];
        let woken = block_on(&[&own[..], &arrivals].concat(), deadline);
        let (woken, arrived) = woken.split_at(own.len());
        if arrived.contains(&true) {
            lifelines.iter().for_each(|line| line.accept());
        }

        let mut stage = [0];
        if woken[2] && stages.read_exact(&mut stage).is_ok() {
            running = stage[0] == Stage::Running as u8;
            let patience = if cancelled { PATIENCE } else { plan.job.timeout + PATIENCE };
            let outcome = if cancelled { Outcome::Cancelled } else { Outcome::TimedOut };
            due = Some((Instant::now() + patience, outcome));
        }
        let interrupted = woken[0] && signals.interrupted();
        if interrupted {
            let _ = kill(supervisor, Signal::SIGTERM);
        }
        if (interrupted || woken[1]) && !cancelled {
            cancelled = true;
            due = Some((Instant::now() + PATIENCE, Outcome::Cancelled));
        }
        if !woken.contains(&true) && deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            overruled = due.take().map(|(_, outcome)| outcome);
            let _ = kill(supervisor, Signal::SIGKILL);
        }
        match waitpid(supervisor, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED)) {
            Ok(WaitStatus::StillAlive) => {}
            Ok(WaitStatus::Stopped(..)) => drop(kill(supervisor, Signal::SIGCONT)),
            _ => return overruled,
        }
    }
}

fn take_over(plan: &Plan, holdings: &Holdings, overruled: Option<Outcome>, signals: &Signals) {
    if holdings.dir.drafted().is_some() {
        return holdings.publish();
    }
    let record = match holdings.dir.stored() {
        Ok(record) => record,
        Err(Error::NoSuchRun(_)) => return holdings.abandon(plan),
        Err(_) => plan.record.clone(),
    };
    plan.store.ensure_indexed(&record.run_id);
    let lost = "The run's supervisor died. Its guard ended the run's processes.";
    let outcome = overruled.unwrap_or_else(|| Outcome::failed(FailureKind::SupervisorLost, lost));
    let ending = holdings.dir.salvaged_ending(&record, outcome);
    holdings.conclude(plan, record, ending, (signals, Instant::now()));
}
