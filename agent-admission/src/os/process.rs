//! The answer that each system gives about a process.

/// What the system says about a PID.
pub(crate) enum Process {
    Running { start_time: u64 },
    Zombie { start_time: u64 },
    Gone,
    Unreadable,
}
