//! The state of one connection.

use depute::Runs;

use super::{open_files, unread};

/// What lasts as long as the connection. Settings and agents are read afresh for each call.
pub(super) struct Session {
    /// As the server's own caller sees them. Each call narrows that caller further.
    pub(super) runs: Runs,
    pub(super) prefix: String,
    pub(super) unread: unread::Unread,
    pub(super) open_files: open_files::Budget,
}
