//! Why a run failed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Why a run failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// For programs.
    pub kind: FailureKind,
    /// For people.
    pub message: String,
    /// When a quota that is used up returns, if the provider said.
    #[serde(default)]
    pub retry_at: Option<Timestamp>,
}

/// The kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The target is not signed in.
    Auth,
    /// The provider refused for reasons of rate, quota or credit.
    RateLimited,
    /// The target reported an error, or died.
    TargetError,
    /// The target is too old for the flags that restrict it.
    TargetTooOld,
    /// The target reported success and said nothing.
    NoAnswer,
    /// The provider stopped the model before the end of its answer.
    AnswerCut,
    /// The agent used up its `maxTurns`.
    TurnLimit,
    /// The answer broke its schema, after one chance to repair it.
    InvalidOutput,
    /// The writer's last check failed. Its changes are kept.
    CheckFailed,
    /// The answer is longer than [`MAX_ANSWER_BYTES`](crate::MAX_ANSWER_BYTES).
    AnswerTooLong,
    /// The target no longer has the conversation to be resumed.
    ConversationLost,
    /// The target's program could not be started.
    StartFailed,
    /// The target's own sandbox, or the one for commands, can't start here.
    SandboxUnavailable,
    /// A hidden file was replaced while the child ran, which uncovered it.
    HiddenFileReplaced,
    /// The answer or the changes could not be saved.
    Storage,
    /// The supervisor died before the run ended.
    SupervisorLost,
}

impl Failure {
    /// One with no time to try again.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_at: None }
    }
}

impl FailureKind {
    /// The kind that a provider's HTTP status stands for.
    pub(crate) fn of_status(status: u64) -> Option<Self> {
        match status {
            401 | 403 => Some(Self::Auth),
            402 | 429 => Some(Self::RateLimited),
            _ => None,
        }
    }
}
