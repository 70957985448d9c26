use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Why a gate did not do what was asked. No error leaves a job admitted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A limit is reached.
    #[error(transparent)]
    Busy(#[from] Busy),
    /// The gate's directory is unusable: it is read-only, say, or the disk is full.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was being done, as a verb.
        action: &'static str,
        /// What it was being done to.
        path: PathBuf,
        /// The operating system's reason.
        cause: io::Error,
    },
    /// Another process has kept the gate's lock for far longer than an update takes.
    #[error("a process keeps the lock on {}; if it is stopped, resume or end it", dir.display())]
    Locked {
        /// The gate's directory.
        dir: PathBuf,
    },
    /// [`Ticket::wait_turn`](crate::Ticket::wait_turn) was called on a ticket that is not queued.
    #[error("the ticket has no place in the queue")]
    NotQueued,
    /// The ticket is used up.
    #[error("the ticket was released or its file was deleted; take a new one")]
    Released,
}

impl Error {
    /// An adapter for `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

/// Which limit refused a job. The message also says when to retry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Busy {
    /// Every slot is taken.
    #[error("the limit of {limit} active at once (max_active) is reached; retry when one ends")]
    Active {
        /// [`Limits::max_active`](crate::Limits::max_active).
        limit: usize,
    },
    /// Too many jobs started lately.
    #[error(
        "the limit of {limit} starts in {} s (max_starts) is reached; retry in {} s",
        window.as_secs_f64(),
        whole_seconds(retry_after)
    )]
    Rate {
        /// [`Limits::max_starts`](crate::Limits::max_starts).
        limit: usize,
        /// [`Limits::window`](crate::Limits::window).
        window: Duration,
        /// How long until a start leaves the window.
        retry_after: Duration,
    },
    /// The record of recent starts was damaged, so it counts as full for one window.
    #[error(
        "the record of recent starts was damaged, so their limit (max_starts) counts as reached; \
         retry in {} s",
        whole_seconds(retry_after)
    )]
    LedgerLost {
        /// How long until the lost starts can no longer matter.
        retry_after: Duration,
    },
    /// There is room, but it belongs to those who queued for it.
    #[error("others are queued and go first ({waiting} waiting); retry when they have started")]
    Queued {
        /// The length of the queue.
        waiting: usize,
    },
    /// The queue has no place left.
    #[error("the queue is full at {limit} (max_queued); retry when one of them starts")]
    QueueFull {
        /// [`Limits::max_queued`](crate::Limits::max_queued).
        limit: usize,
    },
}

impl Busy {
    /// How long until this limit lifts, or `None` when that depends on other jobs.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Rate { retry_after, .. } | Self::LedgerLost { retry_after } => Some(*retry_after),
            Self::Active { .. } | Self::Queued { .. } | Self::QueueFull { .. } => None,
        }
    }
}

/// Rounds up, so that whoever follows the advice is not refused again.
fn whole_seconds(duration: &Duration) -> u128 {
    duration.as_nanos().div_ceil(1_000_000_000)
}
