//! The socket between a run or a batch and its starter: the process that asked for it.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, Wake, poll_any};

/// The starter's connection to a run or a batch that it waits for. Dropping it cancels that.
#[derive(Debug)]
pub struct Caller(UnixStream);

impl Caller {
    /// Blocks until the work is accepted or refused. `None` means that its process died first.
    pub(super) fn once_accepted(stream: UnixStream) -> Result<Option<Self>> {
        let verdict = receive::<Result<()>>(&stream).ok().transpose()?;
        Ok(verdict.map(|()| Self(stream)))
    }

    /// Ready when there is activity to read, or the connection has closed.
    pub fn wake(&self) -> Wake<'_> {
        Wake::Readable(self.0.as_fd())
    }

    /// Blocks for some lines of activity. `None` when no more will come. They are the child's
    /// words, so make them harmless before a terminal sees them.
    pub fn activity(&mut self) -> Option<String> {
        let mut bytes = [0; 8192];
        let length = self.0.read(&mut bytes).ok().filter(|&length| length > 0)?;
        Some(String::from_utf8_lossy(&bytes[..length]).into_owned())
    }
}

/// The other end of a [`Caller`].
pub(super) struct Starter {
    stream: UnixStream,
    /// It stays connected after the answer, until the run ends.
    waits_for_end: bool,
    answered: bool,
}

impl Starter {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self { stream, waits_for_end: false, answered: false }
    }

    /// Tells the starter whether the work is accepted.
    pub(super) fn answer(&mut self, verdict: &Result<()>, waits_for_end: bool) {
        let _ = send(&self.stream, verdict);
        let _ = self.stream.set_nonblocking(true);
        (self.waits_for_end, self.answered) = (waits_for_end, true);
    }

    /// Whether the starter has died while it waited for an answer.
    pub(super) fn has_left(&self) -> bool {
        let [closed] = poll_any([Wake::Readable(self.stream.as_fd())], Some(Instant::now()));
        closed
    }

    /// Never blocks: a starter that doesn't read misses activity, and holds up nothing.
    pub(super) fn tell(&self, bytes: &[u8]) {
        if self.waits_for_end {
            let _ = (&self.stream).write(bytes);
        }
    }

    /// Ready once the starter has died. Never ready for a background run that has been accepted,
    /// whose starter is free to exit.
    pub(super) fn gone(&self) -> Wake<'_> {
        if self.waits_for_end || !self.answered {
            Wake::Readable(self.stream.as_fd())
        } else {
            Wake::Never
        }
    }
}

pub(super) fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    stream.write_all(&[&body.len().to_ne_bytes()[..], &body].concat())
}

pub(super) fn receive<T: DeserializeOwned>(mut stream: &UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    stream.read_exact(&mut length)?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    stream.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}
