use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How much a [`Gate`](crate::Gate) lets through. Every process that shares a gate should pass the
/// same limits, since each applies its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Jobs that may hold a slot at once. The default is 4.
    pub max_active: usize,
    /// Jobs that may start in any one `window`. The default is 6.
    pub max_starts: usize,
    /// Jobs that may wait for their turn. The default is 64.
    pub max_queued: usize,
    /// The sliding period over which starts are counted. The default is 60 seconds.
    pub window: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_active: 4, max_starts: 6, max_queued: 64, window: Duration::from_secs(60) }
    }
}
