//! The `unsafe` calls that every supported system shares.

use std::io;
use std::os::fd::RawFd;
use std::time::{Duration, Instant};

use nix::libc;
use nix::unistd::{self, ForkResult, Pid};

use super::native;
use crate::signals;

/// How long a thread that has been joined may take to leave.
const THREAD_EXIT: Duration = Duration::from_millis(500);

pub(crate) enum Side {
    Parent { child: Pid },
    Child,
}

/// Refuses in a process with several threads, whose child could inherit a lock that nobody holds.
pub(crate) fn fork() -> io::Result<Side> {
    // The kernel goes on counting a thread for a moment after it has been joined.
    let deadline = Instant::now() + THREAD_EXIT;
    while !native::is_single_threaded() {
        if deadline <= Instant::now() {
            return Err(io::Error::other("the process has several threads"));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    // SAFETY: there is one thread, so the child may go on to run any code.
    Ok(match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Side::Parent { child },
        ForkResult::Child => Side::Child,
    })
}

/// Leaves a forked process without running destructors or flushing buffers that are its parent's.
pub(crate) fn exit() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Closes every file but `keep`, and points the standard streams at nothing. Only for a forked
/// process that never returns to the owners of those files.
pub(crate) fn keep_only(keep: RawFd) -> io::Result<()> {
    let null = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    unistd::dup2_stdin(&null)?;
    unistd::dup2_stdout(&null)?;
    unistd::dup2_stderr(&null)?;
    drop(null);
    signals::release();
    native::close_range(3, keep - 1);
    native::close_range(keep + 1, RawFd::MAX);
    Ok(())
}
