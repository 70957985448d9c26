//! Why a run failed.

use serde::{Deserialize, Serialize};

/// Why a run failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// For programs.
    pub kind: FailureKind,
    /// For people.
    pub message: String,
}

/// The kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The target is not signed in.
    Auth,
    /// The provider kept refusing for reasons of rate or quota.
    RateLimited,
    /// The target reported an error, or died.
    TargetError,
    /// The target is too old for the flags that restrict it.
    TargetTooOld,
    /// The target reported success and said nothing.
    NoAnswer,
    /// The answer broke its schema, after one chance to repair it.
    InvalidOutput,
    /// The answer is longer than [`MAX_ANSWER_BYTES`](crate::MAX_ANSWER_BYTES).
    AnswerTooLong,
    /// The target no longer has the conversation to be resumed.
    ConversationLost,
    /// The target's program could not be started.
    StartFailed,
    /// The target's own sandbox can't start here.
    SandboxUnavailable,
    /// A hidden file was replaced while the child ran, which uncovered it.
    HiddenFileReplaced,
    /// The answer or the changes could not be saved.
    Storage,
    /// The supervisor died before the run ended.
    SupervisorLost,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}
