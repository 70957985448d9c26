//! Handing work to a process that outlives its starter.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Feed, feeder, guard};
use crate::os::{self, Side};
use crate::plan::Plan;
use crate::{Error, Result, Wake, block_on};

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
    Run(Box<Plan>),
    Batch(Feed),
}

/// A starter's line to an attended run or batch. Dropping it cancels that.
#[derive(Debug)]
pub struct Caller(UnixStream);

impl Caller {
    /// Happens when there is activity to read, or the end of it.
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
    /// It stays on the line after the answer.
    attending: bool,
    answered: bool,
}

impl Starter {
    /// Tells the starter whether the work is accepted. One that attends it stays on the line.
    pub(super) fn answer(&mut self, verdict: &Result<()>, attended: bool) {
        let _ = send(&self.stream, verdict);
        let _ = self.stream.set_nonblocking(true);
        (self.attending, self.answered) = (attended, true);
    }

    /// Whether the starter has died while it waited for an answer.
    pub(super) fn has_left(&self) -> bool {
        block_on(&[Wake::Readable(self.stream.as_fd())], Some(Instant::now()))[0]
    }

    /// Never blocks: a starter that doesn't read misses activity, and holds up nothing.
    pub(super) fn tell(&self, bytes: &[u8]) {
        if self.attending {
            let _ = (&self.stream).write(bytes);
        }
    }

    /// Happens when the starter dies while it waits for its answer, or while it attends the run.
    pub(super) fn gone(&self) -> Wake<'_> {
        if self.attending || !self.answered {
            Wake::Readable(self.stream.as_fd())
        } else {
            Wake::Never
        }
    }
}

/// Returns once the work is accepted or refused. `None` means that its process died first.
pub(crate) fn hand_over(work: Work, detach: Detach) -> Result<Option<Caller>> {
    let failed = |cause: io::Error| Error::system("start a supervisor")(cause);
    let (ours, theirs) = UnixStream::pair().map_err(failed)?;
    let guard = match detach {
        Detach::Fork => match os::fork().map_err(failed)? {
            Side::Child => serve(work, theirs),
            Side::Parent { child } => {
                drop(theirs);
                Some(child)
            }
        },
        Detach::Exec => exec(&work, &ours, theirs).map(|()| None).map_err(failed)?,
    };
    let verdict = receive::<Result<()>>(&ours).ok().transpose();
    // The guard clears up after a refused run, and a batch is about to use that id again.
    if let Some(guard) = guard.filter(|_| verdict.is_err()) {
        let _ = nix::sys::wait::waitpid(guard, None);
    }
    Ok(verdict?.map(|()| Caller(ours)))
}

fn exec(work: &Work, ours: &UnixStream, theirs: UnixStream) -> io::Result<()> {
    let mut go_between = Command::new(os::this_program()?)
        .arg(SERVE)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let sent = send(ours, work);
    go_between.wait().and(sent)
}

/// Takes over the process, and never returns, if it was started to serve a run or a batch.
/// Call it first in `main`.
pub fn serve_if_asked() {
    if std::env::args_os().nth(1).is_none_or(|argument| argument != SERVE) {
        return;
    }
    // The extra fork leaves a long-lived starter no child to reap.
    if let Ok(stream) = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from)
        && let Ok(work) = receive(&stream)
        && let Ok(Side::Child) = os::fork()
    {
        serve(work, stream);
    }
    os::exit()
}

fn serve(work: Work, stream: UnixStream) -> ! {
    let leave = || {
        nix::unistd::setsid()?;
        os::keep_only(stream.as_raw_fd())?;
        std::env::set_current_dir("/")
    };
    let left = leave().map_err(Error::system("detach from the starter"));
    let mut starter = Starter { stream, attending: false, answered: false };
    // A panic must not unwind into the starter's code, of which this process is a copy.
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| match (left, work) {
        (Err(error), _) => starter.answer(&Err(error), false),
        (Ok(()), Work::Run(plan)) => guard::serve(&plan, starter),
        (Ok(()), Work::Batch(feed)) => feeder::serve(&feed, starter),
    }));
    os::exit()
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    stream.write_all(&[&body.len().to_ne_bytes()[..], &body].concat())
}

fn receive<T: DeserializeOwned>(mut stream: &UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    stream.read_exact(&mut length)?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    stream.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}
