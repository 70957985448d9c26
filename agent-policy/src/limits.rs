//! The bounds on every request.

use std::time::Duration;

/// The timeout of a request that gives none.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// The longest timeout.
pub const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
/// The longest prompt on any target.
pub const MAX_PROMPT_BYTES: usize = 4 << 20;
