//! A grant, turned into all that a supervisor needs.

use std::path::PathBuf;
use std::time::Duration;

use agent_admission::Limits;
use agent_policy::{FollowUp, Parent, Thinking, Tools};
use serde::{Deserialize, Serialize};

use crate::schema::Schema;
use crate::target::{self, Server, Vendor};
use crate::{Record, Store};

/// It crosses from the starter to the guard, and holds no secret: the child's environment is
/// derived from the supervisor's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) record: Record,
    pub(crate) store: Store,
    pub(crate) limits: Limits,
    pub(crate) queue: bool,
    /// The run ends when its starter goes.
    pub(crate) attended: bool,
    /// It needs a new worktree.
    pub(crate) isolate: bool,
    pub(crate) timeout: Duration,
    pub(crate) program: Program,
    pub(crate) system_prompt: String,
    pub(crate) prompt: String,
    pub(crate) tools: Tools,
    pub(crate) thinking: Option<Thinking>,
    pub(crate) schema: Option<Schema>,
    pub(crate) terms: Option<FollowUp>,
    pub(crate) as_parent: Parent,
    /// The MCP server through which it starts other runs, if it may.
    pub(crate) server: Option<Server>,
}

/// A target's program, as the user set it up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    /// A custom target's own arguments.
    pub(crate) args: Vec<String>,
    pub(crate) confine: bool,
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) pass_env: Vec<String>,
}

impl Plan {
    /// `None` for a custom target.
    pub(crate) fn vendor(&self) -> Option<&'static dyn Vendor> {
        target::vendor(&self.record.target)
    }

    pub(crate) fn is_follow_up(&self) -> bool {
        self.record.conversation != self.record.run_id
    }

    /// Removes what the target needed outside the run's directory.
    pub(crate) fn clear_litter(&self) {
        for path in self.vendor().map(|vendor| vendor.litter(self)).unwrap_or_default() {
            let _ = std::fs::remove_file(path);
        }
    }
}
