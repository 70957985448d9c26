//! The guard: the supervisor's parent, which ends the run if the supervisor can't.

use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpid};

use super::guard_link::{GuardLink, Stage};
use super::resources::RunResources;
use super::starter::Starter;
use super::{daemon, supervisor, tree};
use crate::Signals;
use crate::ancestry::{GUARD, SUPERVISOR};
use crate::os::{self, Side};
use crate::readiness::poll_any_or;
use crate::run_spec::RunSpec;
use crate::{Error, FailureKind, Outcome, RETENTION, Result, Wake, poll_any};

/// How long after a cancel or the timeout the supervisor has to end the tree by itself.
const PATIENCE: Duration = tree::OWNERS_GRACE.saturating_add(Duration::from_secs(1));

pub(super) fn serve(spec: &RunSpec, mut starter: Starter) {
    let spec = &*spec.with_variables();
    let prepared = become_owner(GUARD).and_then(|signals| {
        let pipe = std::io::pipe().map_err(daemon::cannot_start)?;
        Ok((signals, pipe, RunResources::acquire(spec)?))
    });
    let (signals, (stages, pipe), resources) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => return starter.answer(&Err(error), false),
    };
    let guard = GuardLink { pid: getpid(), pipe };
    let supervisor = match os::fork() {
        Ok(Side::Parent { child }) => child,
        Ok(Side::Child) => {
            // In a group of its own, so that one signal to a group never takes both owners.
            let _ = nix::unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0));
            match become_owner(SUPERVISOR) {
                Ok(signals) => supervisor::serve(spec, &resources, starter, &signals, &guard),
                Err(error) => starter.answer(&Err(error), false),
            }
            guard.resume();
            os::exit();
        }
        Err(error) => {
            resources.abandon(spec);
            return starter.answer(&Err(daemon::cannot_start(error)), false);
        }
    };
    drop(starter);

    let overruled = watch(supervisor, spec, &resources, &signals, &stages);
    tree::end(|deadline| {
        poll_any([signals.wake()], Some(deadline));
        signals.interrupted();
    });
    if !resources.dir.has_ended() {
        take_over(spec, &resources, overruled, &signals);
    }
    if spec.record.parent.is_none() && resources.dir.has_ended() && spec.store.sweep_is_due() {
        drop(resources);
        let _ = spec.store.sweep(RETENTION);
    }
    os::exit()
}

fn become_owner(name: &std::ffi::CStr) -> Result<Signals> {
    os::name_self(name);
    let signals = os::adopt_orphans().and_then(|()| Signals::of_an_owner());
    signals.map_err(daemon::cannot_start)
}

/// Returns when the supervisor is dead, with the outcome that the guard killed it for, if it did.
fn watch(
    supervisor: Pid,
    spec: &RunSpec,
    resources: &RunResources,
    signals: &Signals,
    mut stages: &PipeReader,
) -> Option<Outcome> {
    let mut due: Option<(Instant, Outcome)> = None;
    let (mut running, mut cancelled, mut overruled) = (false, false, None);
    loop {
        let cancel = if cancelled { Wake::Never } else { resources.cancelled() };
        let deadline = due.as_ref().filter(|_| running).map(|(deadline, _)| *deadline);
        let lifelines = resources.lifelines();
        let arrivals = lifelines.map(|line| line.arrivals().map_or(Wake::Never, Wake::Readable));
        let own = [signals.wake(), cancel, Wake::Readable(stages.as_fd())];
        let ([signalled, asked_to_cancel, has_stage], arrived) =
            poll_any_or(own, &arrivals, deadline);
        if arrived.contains(&true) {
            lifelines.iter().for_each(|line| line.accept());
        }

        let mut stage = [0];
        if has_stage && stages.read_exact(&mut stage).is_ok() {
            running = stage[0] == Stage::Running as u8;
            let patience = if cancelled { PATIENCE } else { spec.job.timeout + PATIENCE };
            let outcome = if cancelled { Outcome::Cancelled } else { Outcome::TimedOut };
            due = Some((Instant::now() + patience, outcome));
        }
        let interrupted = signalled && signals.interrupted();
        if interrupted {
            let _ = kill(supervisor, Signal::SIGTERM);
        }
        if (interrupted || asked_to_cancel) && !cancelled {
            cancelled = true;
            due = Some((Instant::now() + PATIENCE, Outcome::Cancelled));
        }
        if !(signalled || asked_to_cancel || has_stage)
            && deadline.is_some_and(|deadline| deadline <= Instant::now())
        {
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

fn take_over(
    spec: &RunSpec,
    resources: &RunResources,
    overruled: Option<Outcome>,
    signals: &Signals,
) {
    if resources.dir.drafted().is_some() {
        return resources.publish();
    }
    let record = match resources.dir.stored() {
        Ok(record) => record,
        Err(Error::NoSuchRun(_)) => return resources.abandon(spec),
        Err(_) => spec.record.clone(),
    };
    spec.store.ensure_indexed(&record.run_id);
    let lost = "The run's supervisor died. Its guard ended the run's processes.";
    let outcome = overruled.unwrap_or_else(|| Outcome::failed(FailureKind::SupervisorLost, lost));
    let ending = resources.dir.salvaged_ending(&spec.job.env, &record, outcome);
    resources.conclude(spec, record, ending, (signals, Instant::now()));
}
