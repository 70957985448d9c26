//! Becoming a process with its own session, which keeps nothing of its starter's but a socket.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::starter::{Caller, Starter};
use crate::os::{self, Side};
use crate::{Error, Result};

pub(super) fn cannot_start(cause: io::Error) -> Error {
    Error::system("start a supervisor")(cause)
}

/// Runs `serve` in a detached fork, and returns once that has accepted or refused its work.
/// `None` means that it died first.
pub(super) fn fork(serve: impl FnOnce(Starter)) -> Result<Option<Caller>> {
    let (ours, theirs) = UnixStream::pair().map_err(cannot_start)?;
    let child = match os::fork().map_err(cannot_start)? {
        Side::Child => enter(theirs, serve),
        Side::Parent { child } => child,
    };
    drop(theirs);
    // The guard clears up after a refused run, and a batch is about to use that id again.
    Caller::once_accepted(ours).inspect_err(|_| {
        let _ = nix::sys::wait::waitpid(child, None);
    })
}

/// Detaches this process, runs `serve` in it, and exits.
pub(super) fn enter(stream: UnixStream, serve: impl FnOnce(Starter)) -> ! {
    let leave = || {
        nix::unistd::setsid()?;
        os::keep_only(stream.as_raw_fd())?;
        std::env::set_current_dir("/")
    };
    let left = leave().map_err(Error::system("detach from the starter"));
    let mut starter = Starter::new(stream);
    // A panic must not unwind into the starter's code, of which this process is a copy.
    let _ = catch_unwind(AssertUnwindSafe(|| match left {
        Ok(()) => serve(starter),
        Err(error) => starter.answer(&Err(error), false),
    }));
    os::exit()
}
