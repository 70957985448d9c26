//! The `unsafe` calls that every supported system shares.

use std::io::{self, Read};
use std::os::fd::{AsFd, IntoRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::unistd::{self, ForkResult, Pid};

use super::native;
use crate::Wake;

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
    SIGNAL_PIPE.store(-1, Ordering::Relaxed);
    native::close_range(3, keep - 1);
    native::close_range(keep + 1, RawFd::MAX);
    Ok(())
}

/// Replaces the command line that other processes see, as far as its room allows.
pub(crate) fn set_title(title: &str) {
    let Some((start, length)) = native::arguments().filter(|&(_, length)| length > 0) else {
        return;
    };
    // SAFETY: the kernel laid this process's arguments there, in memory that stays writable, and
    // nothing holds a reference to it. The last byte stays zero, so every argument still ends.
    unsafe {
        start.write_bytes(0, length);
        start.copy_from_nonoverlapping(title.as_ptr(), title.len().min(length - 1));
    }
}

static SIGNAL_PIPE: AtomicI32 = AtomicI32::new(-1);

extern "C" fn note_signal(number: libc::c_int) {
    let errno = Errno::last_raw();
    let byte = number as u8;
    // SAFETY: `write` may be called in a handler, and reads one byte that outlives the call.
    unsafe { libc::write(SIGNAL_PIPE.load(Ordering::Relaxed), (&raw const byte).cast(), 1) };
    Errno::set_raw(errno);
}

/// Turns signals into something to wait for. A process has one at a time: the latest.
#[derive(Debug)]
pub struct Signals(&'static UnixStream);

impl Signals {
    /// Catches Ctrl-C and `SIGTERM` from now on.
    pub fn interrupts() -> io::Result<Self> {
        Self::catch(&[Signal::SIGINT, Signal::SIGTERM])
    }

    /// Also catches news of children, and survives hang-ups and file size limits.
    pub(crate) fn of_an_owner() -> io::Result<Self> {
        use Signal::*;
        Self::catch(&[SIGINT, SIGTERM, SIGCHLD, SIGHUP, SIGPIPE, SIGXFSZ])
    }

    fn catch(signals: &[Signal]) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        // Neither end is ever closed: a handler may write at any moment, and a write with no reader
        // would raise SIGPIPE, whose handler writes again.
        let reader = &*Box::leak(Box::new(reader));
        SIGNAL_PIPE.store(writer.into_raw_fd(), Ordering::Relaxed);
        let handler = SigHandler::Handler(note_signal);
        let action = SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty());
        for &signal in signals {
            // SAFETY: the handler calls only `write`, and restores `errno`.
            unsafe { sigaction(signal, &action) }?;
        }
        signals.iter().copied().collect::<SigSet>().thread_unblock()?;
        Ok(Self(reader))
    }

    /// Happens when a signal has come.
    pub fn wake(&self) -> Wake<'_> {
        Wake::Readable(self.0.as_fd())
    }

    /// Forgets the signals that have come, and says whether one of them asked for an end.
    pub fn interrupted(&self) -> bool {
        let mut numbers = [0; 1024];
        let length = { self.0 }.read(&mut numbers).unwrap_or(0);
        numbers[..length].iter().any(|&n| matches!(n.into(), libc::SIGINT | libc::SIGTERM))
    }
}

/// Closes a range of descriptors where no one call does.
pub(super) fn close_each(first: RawFd, last: RawFd) {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for fd in open.filter(|fd| (first..=last).contains(fd)).collect::<Vec<RawFd>>() {
        // SAFETY: the caller never uses those descriptors again.
        unsafe { libc::close(fd) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_is_still_taken_once_nobody_waits_for_it() {
        let pipe = Signals::of_an_owner().expect("signals can be caught").0;
        nix::sys::signal::raise(Signal::SIGCHLD).expect("the handler returns");
        assert_eq!({ pipe }.read(&mut [0; 8]).ok(), Some(1));
    }
}
