//! What differs between operating systems, and all of this crate's `unsafe`.

#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod posix;

#[cfg(target_os = "linux")]
use linux as native;
#[cfg(target_os = "macos")]
use macos as native;

pub use native::Watch;
pub(crate) use native::{
    ADOPTS_ORPHANS, HIDES_BY_NAME, adopt_orphans, end_with_parent, name_self, peer, pids, process,
    this_program,
};
pub(crate) use posix::{Side, exit, fork, keep_only, set_title};

use nix::unistd::Pid;

/// One process, at the moment that it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Process {
    pub(crate) pid: Pid,
    pub(crate) parent: Pid,
    pub(crate) group: Pid,
    pub(crate) session: Pid,
    pub(crate) name: String,
    /// Tells it from a later process with the same id.
    pub(crate) started: u64,
}

impl Process {
    /// Signals it, unless its id has passed to another process.
    pub(crate) fn signal(&self, signal: nix::sys::signal::Signal) {
        native::signal(self, signal);
    }

    fn is_still_there(&self) -> bool {
        process(self.pid).is_some_and(|now| now.started == self.started)
    }
}
