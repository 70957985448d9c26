//! The state of one connection.

use std::path::PathBuf;

use agent_exec::{RunId, Store};
use agent_policy::Parent;

use super::{open_files, unread};

/// What lasts as long as the connection. Settings and agents are read afresh for each call.
pub(super) struct Session {
    pub(super) store: Store,
    pub(super) dir: PathBuf,
    pub(super) parent: Parent,
    /// The run that this server acts for. It then knows only the runs that this one started.
    pub(super) run: Option<RunId>,
    pub(super) prefix: String,
    pub(super) unread: unread::Unread,
    pub(super) open_files: open_files::Budget,
}
