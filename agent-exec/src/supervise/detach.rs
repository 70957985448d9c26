//! Handing work to a process that outlives its starter.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::starter::{Caller, Starter, receive, send};
use super::{Feed, daemon, feeder, guard};
use crate::Result;
use crate::os::{self, Side};
use crate::run_spec::RunSpec;

const SERVE: &str = "--serve-a-depute-run-in-the-background";

/// How a run's guard comes to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detach {
    /// By `fork`, which is quickest. For a small process that has one thread and exits soon,
    /// since the guard keeps a copy of its memory and stays its child.
    Fork,
    /// By running this program again. Its `main` must begin with [`serve_if_asked`].
    Exec,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    Run(Box<RunSpec>),
    Batch(Feed),
}

/// Returns once the work is accepted or refused. `None` means that its process died first.
pub(crate) fn hand_over(work: Work, detach: Detach) -> Result<Option<Caller>> {
    match detach {
        Detach::Fork => daemon::fork(|starter| work.serve(starter)),
        Detach::Exec => {
            let (ours, theirs) = UnixStream::pair().map_err(daemon::cannot_start)?;
            exec(&work, &ours, theirs).map_err(daemon::cannot_start)?;
            Caller::once_accepted(ours)
        }
    }
}

fn exec(work: &Work, ours: &UnixStream, theirs: UnixStream) -> io::Result<()> {
    let mut intermediate = Command::new(os::this_program()?)
        .arg(SERVE)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let sent = send(ours, work);
    intermediate.wait().and(sent)
}

/// Takes over the process, and never returns, if it was started to serve a run or a batch.
/// Call it first in `main`.
pub fn serve_if_asked() {
    if std::env::args_os().nth(1).is_none_or(|argument| argument != SERVE) {
        return;
    }
    // The extra fork leaves a long-lived starter no child to reap.
    if let Ok(stream) = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from)
        && let Ok(work) = receive::<Work>(&stream)
        && let Ok(Side::Child) = os::fork()
    {
        daemon::enter(stream, |starter| work.serve(starter));
    }
    os::exit()
}

impl Work {
    fn serve(self, starter: Starter) {
        match self {
            Self::Run(spec) => guard::serve(&spec, starter),
            Self::Batch(feed) => feeder::serve(&feed, starter),
        }
    }
}
