use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use crate::os::{self, Process};

/// Names one process for good. A PID alone does not, because the kernel hands it out again.
///
/// Whatever can't be read is left out, and such a token's liveness is [`Liveness::Unknown`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct BirthToken {
    /// The process id, within `pid_namespace`.
    pub pid: u32,
    /// The boot in which the process ran.
    pub boot_id: Option<String>,
    /// When it started, in the operating system's own unit.
    pub start_time: Option<u64>,
    /// The PID namespace of whoever made the token.
    pub pid_namespace: Option<u64>,
}

/// Whether the process that a [`BirthToken`] names still runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    /// It runs, or is stopped.
    Alive,
    /// It has exited (reaped or not), its PID is now another's, or the machine has rebooted.
    Dead,
    /// It is in another PID namespace, or something could not be read.
    Unknown,
}

impl BirthToken {
    /// The token of the calling process.
    pub fn current() -> Self {
        Self::of(std::process::id())
    }

    /// The token of the process that has `pid` now.
    pub fn of(pid: u32) -> Self {
        let start_time = match os::process(pid) {
            Process::Running { start_time } | Process::Zombie { start_time } => Some(start_time),
            Process::Gone | Process::Unreadable => None,
        };
        let boot_id = os::boot_id().map(str::to_owned);
        Self { pid, boot_id, start_time, pid_namespace: os::pid_namespace() }
    }

    /// Looks the process up. It is never sent a signal, not even signal 0.
    pub fn liveness(&self) -> Liveness {
        match (self.boot_id.as_deref(), os::boot_id()) {
            (Some(then), Some(now)) if then == now => {}
            (Some(_), Some(_)) => return Liveness::Dead,
            _ => return Liveness::Unknown,
        }
        let comparable = self.pid_namespace.is_some() && self.pid_namespace == os::pid_namespace();
        let Some(born) = self.start_time.filter(|_| comparable) else {
            return Liveness::Unknown;
        };
        match os::process(self.pid) {
            Process::Running { start_time } if start_time == born => Liveness::Alive,
            Process::Running { .. } | Process::Zombie { .. } | Process::Gone => Liveness::Dead,
            Process::Unreadable => Liveness::Unknown,
        }
    }
}
