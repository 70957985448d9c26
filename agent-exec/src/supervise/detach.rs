//! Handing work to a process that outlives its starter.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::starter::{Caller, Starter, receive, send};
use super::{Brief, Coordinate, Feed, coordinator, daemon, feeder, guard, one_command};
use crate::commands::RUN_A_COMMAND;
use crate::os::{self, Side};
use crate::run_spec::RunSpec;
use crate::{Environment, Error, Result};

const SERVE: &str = "--serve-a-depute-run-in-the-background";
/// The last argument, when the starter is another program than the one that serves.
const FOR_ANOTHER: &str = "--for-another-program";

/// Whether this program would serve if it were started again, and not run its own `main` anew.
static WOULD_SERVE: AtomicBool = AtomicBool::new(false);

/// The program that is started to supervise runs. The caller's own process is never forked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detach {
    /// This program, whose `main` must begin with [`serve_if_asked`].
    Exec,
    /// Another that begins so, such as the `depute` binary. This is for a host without a `main` of
    /// its own, as a test is. One whose version would misread a run refuses it.
    Program(PathBuf),
}

impl Detach {
    /// Its path.
    pub fn program(&self) -> Result<PathBuf> {
        match self {
            Self::Program(path) => Ok(path.clone()),
            Self::Exec if WOULD_SERVE.load(Ordering::Relaxed) => {
                os::this_program().map_err(daemon::cannot_start)
            }
            Self::Exec => Err(Error::System(
                "start a run: `main` must begin with a call of `serve_if_asked`".to_owned(),
            )),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    Run(Box<RunSpec>),
    Batch(Feed),
    Coordinator(Box<Brief>),
}

/// Returns once the work is accepted or refused. `None` means that its process died first.
pub(crate) fn hand_over(work: &Work, detach: &Detach, env: &Environment) -> Result<Option<Caller>> {
    let program = detach.program()?;
    let (title, id) = match work {
        Work::Run(spec) => ("depute-run", &spec.record.run_id),
        Work::Batch(feed) => ("depute-batch", &feed.batch_id),
        Work::Coordinator(brief) => ("depute-review", &brief.record.run_id),
    };
    let (ours, theirs) = UnixStream::pair().map_err(daemon::cannot_start)?;
    let mut intermediate = Command::new(program)
        .arg0(title)
        .args([SERVE, id.as_str()])
        .args((*detach != Detach::Exec).then_some(FOR_ANOTHER))
        .env_clear()
        .envs(env.iter())
        // A Ctrl-C at the terminal is for the starter alone.
        .process_group(0)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(daemon::cannot_start)?;
    let sent = send(&ours, work);
    // A host that ignores SIGCHLD has no child to wait for.
    let _ = intermediate.wait();
    sent.map_err(daemon::cannot_start)?;
    Caller::once_accepted(ours)
}

/// Takes over the process, and never returns, if it was started to serve a run, a batch or a command.
/// Otherwise it changes nothing. Call it first in `main`.
pub fn serve_if_asked() {
    serve(None);
}

/// As [`serve_if_asked`], for a program that also starts [`Coordinated`](crate::Coordinated) runs.
pub fn serve_with(coordinate: Coordinate) {
    serve(Some(coordinate));
}

fn serve(coordinate: Option<Coordinate>) {
    WOULD_SERVE.store(true, Ordering::Relaxed);
    match std::env::args_os().nth(1) {
        Some(first) if first == RUN_A_COMMAND => {
            one_command::serve(&Vec::from_iter(std::env::args_os().skip(2)))
        }
        Some(first) if first == SERVE => {}
        _ => return,
    }
    if let Ok(stream) = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from) {
        match receive_work(&stream) {
            // The extra fork leaves a long-lived starter no child to reap.
            Some(work) if matches!(os::fork(), Ok(Side::Child)) => {
                daemon::enter(stream, |starter| work.serve(starter, coordinate))
            }
            Some(_) => {}
            None => {
                let why = "start a run: the program that is to supervise it is of another version";
                Starter::new(stream).answer(&Err(Error::System(why.to_owned())), false);
            }
        }
    }
    os::exit()
}

/// A field that another version added could be a restriction, so none may be lost in reading.
fn receive_work(stream: &UnixStream) -> Option<Work> {
    if std::env::args_os().all(|argument| argument != FOR_ANOTHER) {
        return receive(stream).ok();
    }
    let sent: Value = receive(stream).ok()?;
    Work::deserialize(&sent)
        .ok()
        .filter(|work| serde_json::to_value(work).is_ok_and(|read| read == sent))
}

impl Work {
    fn serve(self, starter: Starter, coordinate: Option<Coordinate>) {
        match self {
            Self::Run(spec) => guard::serve(&spec, starter),
            Self::Batch(feed) => feeder::serve(&feed, starter),
            Self::Coordinator(brief) => coordinator::serve(*brief, starter, coordinate),
        }
    }
}
