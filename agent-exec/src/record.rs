//! What is known of a run.

use std::path::PathBuf;

use agent_admission::BirthToken;
use agent_policy::{Access, Role, Source};
use depute_targets::{Driver, event_in};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Activity, Failure, FailureKind, RunId, Usage};

/// A run, as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// Its id.
    pub run_id: RunId,
    /// The task's first line.
    pub title: String,
    /// The agent's name.
    pub agent: String,
    /// Whose definition of the agent it used.
    pub source: Source,
    /// The CLI that it runs on.
    pub target: String,
    /// The name of that target's driver. Without one it is the driver of the target's own name.
    pub driver: Option<String>,
    /// The model that it asked for. `None` is the target's default.
    pub model: Option<String>,
    /// Its role.
    pub role: Role,
    /// Its access.
    pub access: Access,
    /// The directory that it was started for.
    pub cwd: PathBuf,
    /// The repository that holds `cwd`, or else `cwd`. Its event belongs there.
    pub project: PathBuf,
    /// The checkout in which an isolated run works.
    pub worktree: Option<PathBuf>,
    /// The first run of its conversation, which is itself unless it is a follow-up.
    pub conversation: RunId,
    /// The run that started it.
    pub parent: Option<RunId>,
    /// The batch that it is a task of, or the coordinator that started it.
    pub batch: Option<RunId>,
    /// It has no child. Its work is to start other runs, and its result is a
    /// [report](crate::Store::report).
    #[serde(default)]
    pub is_coordinator: bool,
    /// Whether it publishes an event when it ends.
    pub background: bool,
    /// The mildest priority of a finding that its caller takes for a failed check.
    pub fail_on: Option<u8>,
    /// When it was accepted.
    pub created_at: Timestamp,
    /// When it left the queue.
    pub started_at: Option<Timestamp>,
    /// What was narrowed, dropped or otherwise worth knowing.
    pub notes: Vec<String>,
    /// The targets that it has fallen back from, in order.
    #[serde(default)]
    pub attempts: Vec<Attempt>,
    /// The checks of its work so far.
    #[serde(default)]
    pub checks: Vec<CheckRound>,
    /// Its guard and its supervisor.
    pub owners: Vec<BirthToken>,
    /// How it ended, once it has.
    pub ending: Option<Ending>,
}

impl Record {
    /// Where it stands.
    pub fn state(&self) -> State {
        match self.ending.as_ref().map(|ending| &ending.outcome) {
            None if self.started_at.is_none() => State::Queued,
            None => State::Running,
            Some(Outcome::Completed) => State::Completed,
            Some(Outcome::Failed(_)) => State::Failed,
            Some(Outcome::TimedOut) => State::TimedOut,
            Some(Outcome::Cancelled) => State::Cancelled,
        }
    }

    /// Why it failed, if it did.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.ending.as_ref()?.outcome {
            Outcome::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// The model that answered, or until that is known the one that was asked for.
    pub fn answering_model(&self) -> Option<&str> {
        self.ending.as_ref().and_then(|ending| ending.model.as_deref()).or(self.model.as_deref())
    }

    /// What it consumed. That is known only when it ends.
    pub fn usage(&self) -> Usage {
        self.ending.as_ref().map(|ending| ending.usage).unwrap_or_default()
    }

    /// How long it ran, or has run so far. Time in the queue doesn't count.
    pub fn duration(&self) -> Option<SignedDuration> {
        let end = self.ending.as_ref().map_or_else(Timestamp::now, |ending| ending.finished_at);
        Some(end.duration_since(self.started_at?).max(SignedDuration::ZERO))
    }

    /// What one line of its log means. `None` for a line that is no event.
    pub fn activities(&self, line: &[u8]) -> Option<Vec<Activity>> {
        let driver = self.driver().filter(|driver| driver.facts().has_events)?;
        Some(driver.activities(event_in(line)?))
    }

    pub(crate) fn driver(&self) -> Option<&'static dyn Driver> {
        depute_targets::driver(self.driver.as_ref().unwrap_or(&self.target))
    }

    pub(crate) fn ended(self, outcome: Outcome) -> Self {
        Self { ending: Some(Ending::new(outcome)), ..self }
    }
}

/// A target that a run was tried on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Its name.
    pub target: String,
    /// Why it failed there, if it did.
    pub error: Option<Failure>,
}

/// One run of a writer's check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRound {
    /// The line that was run.
    pub command: String,
    /// `None` while it runs, and if it was ended before it exited.
    pub exit_code: Option<i32>,
    /// See [`Ran::output`](crate::Ran::output).
    pub output: String,
}

/// What only a finished run has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    /// How it ended.
    pub outcome: Outcome,
    /// When its process tree was gone.
    pub finished_at: Timestamp,
    /// Its last output and activity.
    pub progress: String,
    /// Where its answer is. [`Store::answer`](crate::Store::answer) reads it.
    pub answer: Option<Answer>,
    /// The answer is JSON that met the run's schema.
    pub structured: bool,
    /// What this run consumed, without the earlier runs of its conversation.
    pub usage: Usage,
    /// The model that answered last, by its provider's name.
    #[serde(default)]
    pub model: Option<String>,
    /// The files that a writer created, changed or deleted.
    pub changed_files: Vec<String>,
}

impl Ending {
    pub(crate) fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            finished_at: Timestamp::now(),
            progress: String::new(),
            answer: None,
            structured: false,
            usage: Usage::default(),
            model: None,
            changed_files: Vec::new(),
        }
    }
}

/// Where an answer is kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// A short one stands in the record, so that a single write makes the run durable.
    Text(String),
    /// A long one has a file of its own.
    File {
        /// Its length.
        bytes: u64,
    },
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The target reported success, with an answer.
    Completed,
    /// It ended without a usable answer.
    Failed(Failure),
    /// Its time ran out.
    TimedOut,
    /// Somebody ended it.
    Cancelled,
}

impl Outcome {
    pub(crate) fn failed(kind: FailureKind, message: impl Into<String>) -> Self {
        Self::Failed(Failure::new(kind, message))
    }
}

/// Where a run stands. The last four never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "see `Outcome`")]
pub enum State {
    Queued,
    Running,
    Completed,
    Failed,
    TimedOut,
    Cancelled,
}

impl State {
    /// Every state.
    pub const ALL: [Self; 6] = {
        use State::*;
        [Queued, Running, Completed, Failed, TimedOut, Cancelled]
    };

    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::TimedOut => "timed_out",
            Self::Cancelled => "cancelled",
        }
    }

    /// Whether the run has ended.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}
