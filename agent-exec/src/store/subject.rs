//! A run or a batch.

use crate::RunId;

/// What an id stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// One run.
    Run(RunId),
    /// A batch of runs.
    Batch(RunId),
}

impl Subject {
    /// Its id.
    pub fn id(&self) -> &RunId {
        match self {
            Self::Run(id) | Self::Batch(id) => id,
        }
    }
}
