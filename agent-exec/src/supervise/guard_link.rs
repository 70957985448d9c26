//! How a supervisor tells its guard how far the run has come.

use std::io::{PipeWriter, Write};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getppid};

/// What the supervisor tells its guard.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// The timeout starts now.
    Running,
    /// The tree is gone. The supervisor bounds the saving of its changes by itself.
    Saving,
}

/// The supervisor's end of the pipe to its guard.
pub(super) struct GuardLink {
    pub(super) pid: Pid,
    pub(super) pipe: PipeWriter,
}

impl GuardLink {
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
