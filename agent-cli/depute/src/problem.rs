//! Every way in which a command can fail, and its exit code.

use agent_exec::{Error, State};
use agent_policy::{Refusal, RefusalKind};
use serde::Serialize;
use serde_json::{Value, json};

/// The result of this crate's calls.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// The exit codes of the commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the manual has a table of them")]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NotFound = 3,
    Refused = 4,
    Finding = 5,
    Busy = 75,
    TimedOut = 124,
    Cancelled = 130,
}

impl From<State> for Exit {
    fn from(state: State) -> Self {
        match state {
            State::Queued | State::Running => Self::Busy,
            State::Completed => Self::Done,
            State::Failed => Self::Failed,
            State::TimedOut => Self::TimedOut,
            State::Cancelled => Self::Cancelled,
        }
    }
}

impl Exit {
    /// The code for several runs together. One run's outage must not hide another's finding.
    pub fn worst(exits: impl IntoIterator<Item = Self>) -> Self {
        let order = [Self::Busy, Self::Cancelled, Self::Finding, Self::Failed, Self::TimedOut];
        let rank = |exit: &Self| order.iter().position(|bad| bad == exit).unwrap_or(order.len());
        exits.into_iter().min_by_key(rank).unwrap_or(Self::Done)
    }
}

/// The kinds of problem, as JSON names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the manual has a table of them")]
pub enum Kind {
    /// The diff is empty. Nothing is wrong, and nothing is started.
    NothingToReview,
    Usage,
    TooDeep,
    UnknownAgent,
    UnknownCommand,
    UnknownRun,
    MissingProgram,
    Policy,
    InvalidInput,
    InvalidConfig,
    StateUnreachable,
    Busy,
    StillRunning,
    TimedOut,
    Damaged,
    System,
}

impl Kind {
    /// Its exit code.
    pub fn exit(self) -> Exit {
        use Kind::*;
        match self {
            NothingToReview => Exit::Done,
            Damaged | System => Exit::Failed,
            Usage | TooDeep => Exit::Usage,
            UnknownAgent | UnknownCommand | UnknownRun | MissingProgram => Exit::NotFound,
            Policy | InvalidInput | InvalidConfig | StateUnreachable => Exit::Refused,
            Busy | StillRunning => Exit::Busy,
            TimedOut => Exit::TimedOut,
        }
    }
}

/// Why nothing was done. A run that ended badly is a result, not a problem.
#[derive(Clone, Serialize)]
pub struct Problem {
    /// For programs.
    pub kind: Kind,
    /// For people.
    pub message: String,
    /// What to do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// When a limit that refused the call will allow it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u64>,
}

impl Problem {
    /// A problem with no hint.
    pub fn new(kind: Kind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), hint: None, retry_after_seconds: None }
    }

    /// A bad argument or file.
    pub fn input(message: impl ToString) -> Self {
        Self::new(Kind::InvalidInput, message)
    }

    /// Adds what to do next.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Says which part of a larger input is meant.
    pub fn within(self, part: impl std::fmt::Display) -> Self {
        Self { message: format!("{part}: {}", self.message), ..self }
    }

    /// The object that `--json` and MCP give.
    pub fn to_json(&self) -> Value {
        match self.kind {
            Kind::NothingToReview => {
                json!({ "run_id": null, "state": "skipped", "notes": [self.message] })
            }
            _ => json!({ "error": self }),
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n{hint}"))
    }
}

/// This is what a `main` that returns one prints.
impl std::fmt::Debug for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self} ({:?})", self.kind)
    }
}

impl std::error::Error for Problem {}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal.kind() {
            RefusalKind::TooDeep => Kind::TooDeep,
            RefusalKind::NoProgram => Kind::MissingProgram,
            RefusalKind::InvalidInput => Kind::InvalidInput,
            RefusalKind::Forbidden => Kind::Policy,
        };
        Self::new(kind, &refusal).hint(refusal.hint())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let kind = match &error {
            Error::Busy(_) | Error::InUse(_) | Error::TreeInUse { .. } => Kind::Busy,
            Error::Unfinished(_) => Kind::StillRunning,
            Error::NoSuchRun(_) | Error::NoSuchEvent(_) => Kind::UnknownRun,
            Error::NoRunHere { .. } => Kind::InvalidInput,
            Error::NoProgram(_) => Kind::MissingProgram,
            Error::BadTarget { .. } | Error::Settings(_) => Kind::InvalidConfig,
            Error::Forbidden { .. } | Error::Unenforceable(_) => Kind::Policy,
            Error::NotSupervised(_) => Kind::TooDeep,
            Error::TimedOut(_) => Kind::TimedOut,
            Error::Ambiguous { .. }
            | Error::NotResumable { .. }
            | Error::NotSent { .. }
            | Error::NoChanges { .. }
            | Error::BadSchema(_)
            | Error::BadPath { .. }
            | Error::Git { bad_input: true, .. } => Kind::InvalidInput,
            Error::Unreachable(_) => Kind::StateUnreachable,
            Error::Damaged { .. } | Error::TooNew { .. } => Kind::Damaged,
            Error::Git { .. } | Error::NoSandbox(_) | Error::System(_) => Kind::System,
        };
        let retry_after = if let Error::Busy(busy) = &error { busy.retry_after() } else { None };
        Self {
            hint: error.hint().map(str::to_owned),
            retry_after_seconds: retry_after.map(|wait| wait.as_secs_f64().ceil() as u64),
            ..Self::new(kind, error)
        }
    }
}

impl From<depute_worktree::Error> for Problem {
    fn from(error: depute_worktree::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<depute_targets::Error> for Problem {
    fn from(error: depute_targets::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::new(Kind::System, error)
    }
}
