//! Blocking on the kernel until an event or a deadline. Every wait in this crate ends up here.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Something to wake up for.
#[derive(Clone, Copy, Debug)]
pub enum Wake<'a> {
    /// There is something to read, or the other end is gone.
    Readable(BorrowedFd<'a>),
    /// There is room to write, or the other end is gone.
    Writable(BorrowedFd<'a>),
    /// The other end is gone. Not for a named pipe, of which macOS never says so.
    Closed(BorrowedFd<'a>),
    /// Never happens. It fills the place of an event that no longer matters.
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
///
/// Name each descriptor once: macOS reports only the last of two waits to read one.
///
/// ```
/// use std::{io::Write, os::fd::AsFd};
/// use agent_exec::{Wake, poll_any};
///
/// let ((quiet, _writer), (busy, mut writer)) = (std::io::pipe()?, std::io::pipe()?);
/// writer.write_all(b"news")?;
/// let [quiet_has_data, busy_has_data] =
///     poll_any([Wake::Readable(quiet.as_fd()), Wake::Readable(busy.as_fd())], None);
/// assert!(busy_has_data && !quiet_has_data);
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn poll_any<const N: usize>(wakes: [Wake<'_>; N], deadline: Option<Instant>) -> [bool; N] {
    poll_any_or(wakes, &[], deadline).0
}

/// As [`poll_any`], and wakes for `others` too, whose results come second.
pub(crate) fn poll_any_or<const N: usize>(
    wakes: [Wake<'_>; N],
    others: &[Wake<'_>],
    deadline: Option<Instant>,
) -> ([bool; N], Vec<bool>) {
    let mut happened = poll_slice(&[&wakes, others].concat(), deadline);
    let of_others = happened.split_off(N);
    (std::array::from_fn(|place| happened[place]), of_others)
}

fn poll_slice(wakes: &[Wake<'_>], deadline: Option<Instant>) -> Vec<bool> {
    let mut fds: Vec<_> = wakes.iter().filter_map(Wake::poll_fd).collect();
    loop {
        let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
            let left = deadline.saturating_duration_since(Instant::now());
            PollTimeout::try_from(left.as_nanos().div_ceil(1_000_000)).unwrap_or(PollTimeout::MAX)
        });
        let is_over = || deadline.is_some_and(|deadline| deadline <= Instant::now());
        match poll(&mut fds, timeout) {
            Ok(0) if is_over() => break,
            Ok(1..) => break,
            Ok(_) | Err(Errno::EINTR) => {}
            // The kernel is short of memory, or the limit on open files is below their number.
            // Neither is an event or the deadline, so each is asked alone until that passes.
            Err(_) => {
                let ready = fds
                    .chunks_mut(1)
                    .filter_map(|fd| poll(fd, PollTimeout::ZERO).ok())
                    .sum::<i32>();
                if ready > 0 || is_over() {
                    break;
                }
                std::thread::sleep(RETRY_PAUSE);
            }
        }
    }
    let mut happened = fds.iter().map(|fd| fd.any().unwrap_or(true));
    let each = |wake: &Wake| !matches!(wake, Wake::Never) && happened.next().unwrap_or(false);
    wakes.iter().map(each).collect()
}
