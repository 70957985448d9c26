//! Telling, from the processes alone, that a call comes from inside a run.

use std::ffi::CStr;

use depute_targets::{DEPTH_VARIABLE, Environment};
use nix::unistd::{Pid, getppid};

use crate::os::{self, Process};

pub(crate) const GUARD: &CStr = c"depute-guard";
pub(crate) const SUPERVISOR: &CStr = c"depute-super";

/// Whether this process descends from a run. Guards and supervisors adopt orphans, so neither
/// detaching nor clearing the environment hides that.
pub fn inside_a_run(env: &Environment) -> bool {
    env.get(DEPTH_VARIABLE).is_some_and(|depth| depth != "0")
        || line_of(getppid()).any(|process| is_owner(&process))
}

/// A process and its ancestors.
pub(crate) fn line_of(pid: Pid) -> impl Iterator<Item = Process> {
    let parent = |process: &Process| {
        // An older parent can't be a stranger that took over the id, so the line always ends.
        os::process(process.parent).filter(|parent| parent.started <= process.started)
    };
    std::iter::successors(os::process(pid), parent)
}

pub(crate) fn is_owner(process: &Process) -> bool {
    [GUARD, SUPERVISOR].iter().any(|name| name.to_bytes() == process.name.as_bytes())
}
