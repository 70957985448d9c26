//! Why a run was not started, found or acted on.

use std::io;
use std::path::{Path, PathBuf};

use agent_admission::Busy;
use serde::{Deserialize, Serialize};

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A call that failed. It can cross the process boundary between a supervisor and its starter.
/// How a run itself ended is never an `Error`: see [`Outcome`](crate::Outcome).
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each message says what its fields hold")]
pub enum Error {
    #[error("Busy: {0}.")]
    Busy(Busy),
    #[error("No run matches \"{0}\".")]
    NoSuchRun(String),
    #[error("No run was started in {}. The last one, {last}, is another project's.", .project.display())]
    NoRunHere { project: PathBuf, last: String },
    #[error("\"{prefix}\" matches several runs: {}.", .matches.join(", "))]
    Ambiguous { prefix: String, matches: Vec<String> },
    #[error("There is no unacknowledged event \"{0}\" in this project.")]
    NoSuchEvent(String),
    #[error(
        "Only the supervisor of a run can start a server for it, and {0:?} is not this one's run."
    )]
    NotSupervised(String),
    #[error("Run {0} has not finished.")]
    Unfinished(String),
    #[error("The conversation of run {0} is in use by another run or command.")]
    InUse(String),
    #[error("Busy: run {run} is writing in {}, and one writer at a time works in place.", .tree.display())]
    TreeInUse { run: String, tree: PathBuf },
    #[error("{} can't be used: {why}.", .path.display())]
    Forbidden { path: PathBuf, why: String },
    #[error("{0}")]
    Settings(String),
    #[error("{0}")]
    Unenforceable(String),
    #[error("Commands can't be sandboxed here: {0}.")]
    NoSandbox(String),
    #[error("The timeout passed before the run could start: {0}.")]
    TimedOut(String),
    #[error("Run {run} can't be resumed: {why}.")]
    NotResumable { run: String, why: String },
    #[error("The message was not sent to run {run}: {why}.")]
    NotSent { run: String, why: String },
    #[error("Run {run} has no changes to act on: {why}.")]
    NoChanges { run: String, why: String },
    #[error("The program of the target \"{0}\" was not found.")]
    NoProgram(String),
    #[error("The settings of the target \"{target}\" are wrong: {why}.")]
    BadTarget { target: String, why: String },
    #[error("The schema is not valid: {0}.")]
    BadSchema(String),
    #[error("{} can't be used: {why}.", .path.display())]
    BadPath { path: PathBuf, why: String },
    #[error("{message}")]
    Git { message: String, bad_input: bool },
    #[error("The record {} is damaged: {why}.", .path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("{} has format {format}, which a newer depute wrote.", .path.display())]
    TooNew { path: PathBuf, format: u32 },
    #[error("Cannot write depute's state: {0}.")]
    Unreachable(String),
    #[error("Cannot {0}.")]
    System(String),
}

impl Error {
    /// What to do next, where the message doesn't say.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Busy(Busy::QueueFull { .. })
            | Self::Git { .. }
            | Self::BadPath { .. }
            | Self::NotSent { .. } => {
                return None;
            }
            Self::Busy(_) => "With --queue the run waits its turn.",
            Self::TreeInUse { .. } => {
                "Wait for it to end. A new run can take --queue or --isolate."
            }
            Self::Settings(_) => "Correct that file.",
            Self::NoSandbox(_) => "Use Linux 5.13 or newer, with Landlock or user namespaces.",
            Self::TimedOut(_) => "Raise --timeout, or find out why `git status` is slow there.",
            Self::Forbidden { .. } | Self::Unenforceable(_) | Self::NotSupervised(_) => {
                return None;
            }
            Self::NoSuchRun(_) => "`depute runs` lists the runs that are kept.",
            Self::NoRunHere { .. } => "Give its id, if you mean that one.",
            Self::Ambiguous { .. } => "Give more of the id.",
            Self::NoSuchEvent(_) => "`depute events` lists them.",
            Self::Unfinished(_) | Self::InUse(_) => "Wait for it to end, or cancel it.",
            Self::NotResumable { .. } => "Start a new run, and tell it what it needs to know.",
            Self::NoChanges { .. } => "Its status names the files that it changed.",
            Self::NoProgram(_) | Self::BadTarget { .. } => "Check its table in config.toml.",
            Self::BadSchema(_) => "Give JSON Schema, or JSON Type Definition.",
            Self::Damaged { .. } => "Other runs are not affected. Its log may still be whole.",
            Self::TooNew { .. } => "Upgrade depute.",
            Self::Unreachable(_) => {
                "Inside a sandbox, use depute's MCP tools (`depute setup` registers them). \
                 Otherwise check that directory's permissions."
            }
            Self::System(_) => return None,
        })
    }

    /// An adapter for `map_err` on the state directory's files.
    pub(crate) fn io<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Self + 'a {
        move |cause| Self::from_io(format!("{action} {}", path.display()), &cause)
    }

    /// An adapter for `map_err` on calls that touch no file.
    pub(crate) fn system<E: std::fmt::Display>(action: &str) -> impl FnOnce(E) -> Self {
        move |cause| Self::System(format!("{action}: {cause}"))
    }

    fn from_io(action: String, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                Self::Unreachable(format!("can't {action}: {cause}"))
            }
            _ => Self::System(format!("{action} in depute's state: {cause}")),
        }
    }
}

impl From<agent_admission::Error> for Error {
    fn from(error: agent_admission::Error) -> Self {
        match error {
            agent_admission::Error::Busy(busy) => Self::Busy(busy),
            agent_admission::Error::Io { action, path, cause } => Self::io(action, &path)(cause),
            other => Self::System(format!("pass the gate: {other}")),
        }
    }
}

impl From<depute_worktree::Error> for Error {
    fn from(error: depute_worktree::Error) -> Self {
        match error {
            depute_worktree::Error::TimedOut(_) => Self::TimedOut(error.to_string()),
            _ => Self::Git { message: error.to_string(), bad_input: error.is_input() },
        }
    }
}

impl From<depute_targets::Error> for Error {
    fn from(error: depute_targets::Error) -> Self {
        use depute_targets::Error as Theirs;
        match error {
            Theirs::NoProgram(name) => Self::NoProgram(name),
            Theirs::BadTarget { target, why } => Self::BadTarget { target, why },
            Theirs::BadSchema(why) => Self::BadSchema(why),
            Theirs::Settings { .. } => Self::Settings(error.to_string()),
            Theirs::Unenforceable(_) | Theirs::TooOld(_) => Self::Unenforceable(error.to_string()),
            Theirs::Command(what) => Self::System(what),
        }
    }
}
