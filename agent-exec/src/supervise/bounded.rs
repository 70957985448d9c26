//! Doing a run's own work with git and the disk in a process that a cancel or the timeout can end.

use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tree;
use crate::Signals;
use crate::os::{self, Side};
use crate::{Error, FailureKind, Outcome, Result, Wake, poll_any};

/// What ends such work early.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'a> {
    pub(super) signals: &'a Signals,
    /// Each of these is a cancel.
    pub(super) cancels: [Wake<'a>; 2],
    pub(super) deadline: Instant,
}

/// Why work has no result.
pub(super) enum Unfinished {
    Failed(Error),
    /// `Cancelled` or `TimedOut`.
    Ended(Outcome),
}

impl From<Unfinished> for Outcome {
    fn from(unfinished: Unfinished) -> Self {
        match unfinished {
            Unfinished::Failed(error @ Error::NoSandbox(_)) => {
                Self::failed(FailureKind::SandboxUnavailable, error.to_string())
            }
            Unfinished::Failed(error) => Self::failed(FailureKind::StartFailed, error.to_string()),
            Unfinished::Ended(outcome) => outcome,
        }
    }
}

impl Bounds<'_> {
    /// Runs `work` in a fork, so only its result and what it does to the disk come back. This must
    /// have no other child, since it returns only once every process below it is gone.
    pub(super) fn run<T: Serialize + DeserializeOwned>(
        &self,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T, Unfinished> {
        let failed = |cause| Unfinished::Failed(Error::system("start a helper process")(cause));
        let (mut reader, mut writer) = std::io::pipe().map_err(failed)?;
        let worker = match os::fork().map_err(failed)? {
            Side::Parent { child } => child,
            Side::Child => {
                os::name_self(c"depute-files");
                // The run's pipe must close with its owners, whatever this process is stuck on.
                if os::keep_only(writer.as_raw_fd()).is_ok()
                    && let Ok(result) = catch_unwind(AssertUnwindSafe(work))
                {
                    let result = serde_json::to_vec(&result).or_else(|error| {
                        serde_json::to_vec(&Err::<(), _>(Error::system("report on the files")(
                            error,
                        )))
                    });
                    let _ = writer.write_all(&result.unwrap_or_default());
                }
                os::exit()
            }
        };
        drop(writer);

        let (mut reply, mut piece) = (Vec::new(), [0; 16 << 10]);
        let ended = loop {
            let wakes = [
                Wake::Readable(reader.as_fd()),
                self.signals.wake(),
                self.cancels[0],
                self.cancels[1],
            ];
            let [has_reply, signalled, cancels @ ..] = poll_any(wakes, Some(self.deadline));
            if (signalled && self.signals.interrupted()) || cancels.contains(&true) {
                break Some(Outcome::Cancelled);
            }
            match has_reply.then(|| reader.read(&mut piece)) {
                Some(Ok(length @ 1..)) => reply.extend_from_slice(&piece[..length]),
                Some(_) => break None,
                None if self.deadline <= Instant::now() => break Some(Outcome::TimedOut),
                None => {}
            }
        };
        let _ = kill(worker, Signal::SIGKILL);
        let _ = nix::sys::wait::waitpid(worker, None);
        let mut interrupted = false;
        tree::end(|deadline| {
            poll_any([self.signals.wake()], Some(deadline));
            interrupted |= self.signals.interrupted();
        });
        if let Some(outcome) = ended.or(interrupted.then_some(Outcome::Cancelled)) {
            return Err(Unfinished::Ended(outcome));
        }
        let died = Error::System("finish the work on the files: its process died".into());
        serde_json::from_slice(&reply).unwrap_or(Err(died)).map_err(Unfinished::Failed)
    }
}
