//! What each system says about a process.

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
    /// Whether `now`, a later reading of its id, is still this process.
    pub(super) fn is_same(&self, now: Option<Self>) -> bool {
        now.is_some_and(|now| now.started == self.started)
    }
}
