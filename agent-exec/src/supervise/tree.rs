//! Ending every process below this one.

use std::collections::{HashMap, HashSet};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpid, getsid};
use rustix::process::{WaitOptions, wait};

use crate::ancestry::is_owner;
use crate::os::{self, Process};

/// From TERM to KILL.
const GRACE: Duration = Duration::from_secs(2);
/// The owners of nested runs get longer, since they have their own trees to end and record.
pub(super) const OWNERS_GRACE: Duration = Duration::from_secs(5);
/// How often to look for processes that were not adopted, whose exit sends no signal here.
const LOOK_INTERVAL: Duration = Duration::from_millis(20);

/// Collects the children that have exited, and says whether any remain.
pub(super) fn reap(mut exited: impl FnMut(Pid, ExitStatus)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => exited(
                Pid::from_raw(pid.as_raw_nonzero().get()),
                ExitStatus::from_raw(status.as_raw()),
            ),
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Returns when no descendant is left. `block` must wait for `SIGCHLD` or the given deadline.
pub(super) fn end(mut block: impl FnMut(Instant)) {
    let mut family = Family::default();
    if !family.any_left() {
        return;
    }
    for process in family.scan(|_| {}) {
        process.signal(Signal::SIGTERM);
        process.signal(Signal::SIGCONT);
    }
    let began = Instant::now();
    while began.elapsed() < GRACE {
        if !family.any_left() {
            return;
        }
        block(if os::ADOPTS_ORPHANS { began + GRACE } else { Instant::now() + LOOK_INTERVAL });
    }
    // A process can fork between the scan and the signal, so this repeats until none is left.
    let mut pause = Duration::from_millis(10);
    while family.any_left() {
        kill_all(&mut family, began.elapsed() < OWNERS_GRACE);
        block(Instant::now() + pause);
        pause = (pause * 2).min(Duration::from_millis(500));
    }
}

fn kill_all(family: &mut Family, spare_owners: bool) {
    let (me, session) = (getpid(), getsid(None).ok());
    let doomed = |process: &Process| !(spare_owners && is_owner(process));
    // A group's id can't be reused while an unreaped child is in it, and a signal to a group also
    // hits a fork in progress. The two owners' groups are named after this session and process.
    let strike_early = |process: &Process| {
        let own_group = process.group == me || Some(process.group) == session;
        if process.parent == me && doomed(process) && !own_group {
            let _ = killpg(process.group, Signal::SIGKILL);
        }
    };
    for process in family.scan(strike_early).iter().filter(|process| doomed(process)) {
        process.signal(Signal::SIGKILL);
    }
}

/// The processes below this one.
#[derive(Default)]
struct Family {
    /// Those of the last scan. Where orphans are not adopted, a session is all that still ties a
    /// process to the run once TERM has ended its parent.
    sessions: HashSet<Pid>,
}

impl Family {
    fn any_left(&mut self) -> bool {
        // Where orphans are adopted, having no child proves having no descendant, without a scan.
        reap(|_, _| {}) || (!os::ADOPTS_ORPHANS && !self.scan(|_| {}).is_empty())
    }

    /// Parents before their children. `seen` gets each process as it is read, the newest first.
    fn scan(&mut self, seen: impl Fn(&Process)) -> Vec<Process> {
        // The guard leads the owners' session.
        let (me, guard) = (getpid(), getsid(None).ok());
        self.sessions.extend(guard);
        let mut children = HashMap::<Pid, Vec<Process>>::new();
        for process in os::pids().into_iter().rev().filter_map(os::process) {
            seen(&process);
            let strayed = !os::ADOPTS_ORPHANS
                && self.sessions.contains(&process.session)
                && ![Some(me), guard].contains(&Some(process.pid));
            children.entry(if strayed { me } else { process.parent }).or_default().push(process);
        }
        let mut found = children.remove(&me).unwrap_or_default();
        let mut next = 0;
        while let Some(process) = found.get(next) {
            found.extend(children.remove(&process.pid).unwrap_or_default());
            next += 1;
        }
        self.sessions = found.iter().map(|process| process.session).collect();
        found
    }
}
