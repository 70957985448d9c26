//! A grant, turned into all that a supervisor needs.

use agent_admission::Limits;
use agent_policy::FollowUp;
use depute_targets::{Assignment, Folders, Server};
use serde::{Deserialize, Serialize};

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
    pub(crate) job: Assignment,
    pub(crate) terms: Option<FollowUp>,
    /// The MCP server through which it starts other runs, if it may.
    pub(crate) server: Option<Server>,
}

impl Plan {
    pub(crate) fn folders(&self) -> Folders {
        let (store, record) = (&self.store, &self.record);
        let own = store.run_dir(&record.run_id);
        Folders {
            tmp: own.tmp(),
            inputs: own.inputs(),
            home: store.private_home(&record.conversation),
        }
    }

    pub(crate) fn is_follow_up(&self) -> bool {
        self.record.conversation != self.record.run_id
    }

    /// Removes what the target needed outside the run's directory.
    pub(crate) fn clear_litter(&self) {
        for path in self
            .job
            .vendor()
            .map(|vendor| vendor.litter(&self.job, &self.folders()))
            .unwrap_or_default()
        {
            let _ = std::fs::remove_file(path);
        }
    }
}
