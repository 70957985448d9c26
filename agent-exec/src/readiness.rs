//! Blocking on the kernel until an event or a deadline. Every wait in this crate ends up here.

use std::os::fd::BorrowedFd;
use std::time::Instant;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// Something to wake up for.
#[derive(Clone, Copy, Debug)]
pub enum Wake<'a> {
    /// There is something to read, or the other end is gone.
    Readable(BorrowedFd<'a>),
    /// There is room to write, or the other end is gone.
    Writable(BorrowedFd<'a>),
    /// The other end is gone.
    Closed(BorrowedFd<'a>),
    /// Keeps a place in a list whose entry no longer matters.
    Never,
}

impl<'a> Wake<'a> {
    /// The descriptor that it concerns.
    pub fn fd(&self) -> Option<BorrowedFd<'a>> {
        match *self {
            Self::Readable(fd) | Self::Writable(fd) | Self::Closed(fd) => Some(fd),
            Self::Never => None,
        }
    }

    fn poll_fd(&self) -> Option<PollFd<'a>> {
        match *self {
            Self::Readable(fd) => Some(PollFd::new(fd, PollFlags::POLLIN)),
            Self::Writable(fd) => Some(PollFd::new(fd, PollFlags::POLLOUT)),
            Self::Closed(fd) => Some(PollFd::new(fd, PollFlags::POLLHUP)),
            Self::Never => None,
        }
    }
}

/// Blocks, then says for each of `wakes` whether it happened. If none did, `deadline` has passed.
pub fn block_on(wakes: &[Wake<'_>], deadline: Option<Instant>) -> Vec<bool> {
    let mut fds: Vec<_> = wakes.iter().filter_map(Wake::poll_fd).collect();
    loop {
        let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
            let left = deadline.saturating_duration_since(Instant::now());
            PollTimeout::try_from(left.as_nanos().div_ceil(1_000_000)).unwrap_or(PollTimeout::MAX)
        });
        if !matches!(poll(&mut fds, timeout), Err(Errno::EINTR | Errno::EAGAIN)) {
            break;
        }
    }
    let mut happened = fds.iter().map(|fd| fd.any().unwrap_or(true));
    let each = |wake: &Wake| !matches!(wake, Wake::Never) && happened.next().unwrap_or(false);
    wakes.iter().map(each).collect()
}
