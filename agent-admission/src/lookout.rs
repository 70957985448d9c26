use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::lifeline::socket_beside;
use crate::{Tether, socket};

/// The time between looks without a connection, which doubles from the first to the last.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LAST_PAUSE: Duration = Duration::from_millis(500);

/// Waits for a [`Lifeline`](crate::Lifeline) to lose its last holder.
///
/// Call [`look`](Self::look), sleep until [`fd`](Self::fd) is readable or
/// [`next_look`](Self::next_look) has come, and repeat.
///
/// It sleeps on a connection to the lifeline's socket, because macOS never reports that a named
/// pipe has hung up. Where no connection can be had, it looks again on a timer: a sandbox may
/// forbid one, the backlog may be full, and an earlier version made no socket.
#[derive(Debug)]
pub struct Lookout {
    path: PathBuf,
    connection: Option<UnixStream>,
    /// The earliest time for the next try at a connection.
    due: Instant,
    pause: Duration,
}

impl Lookout {
    /// For the lifeline at `path`. It opens nothing yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), connection: None, due: Instant::now(), pause: FIRST_PAUSE }
    }

    /// Whether the lifeline is still held. Never blocks. A missing pipe is an error, since it
    /// proves nothing about a holder.
    pub fn look(&mut self) -> io::Result<bool> {
        self.connection.take_if(|connection| !socket::is_open(connection));
        if self.connection.is_some() {
            return Ok(true);
        }
        let now = Instant::now();
        let is_due = self.due <= now;
        if is_due {
            self.due = now + self.pause;
            self.pause = (self.pause * 2).min(LAST_PAUSE);
        }
        // A closed connection proves nothing: only one of several holders may have had it.
        let is_held = Tether::open_existing(&self.path)?.is_some();
        if is_held && is_due {
            self.connection = socket::connect(&socket_beside(&self.path)).ok();
        }
        Ok(is_held)
    }

    /// Is readable when it is time to look again. `None` while there is no connection.
    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.connection.as_ref().map(AsFd::as_fd)
    }

    /// When to look again. `None` while there is a connection.
    pub fn next_look(&self) -> Option<Instant> {
        self.connection.is_none().then_some(self.due)
    }
}
