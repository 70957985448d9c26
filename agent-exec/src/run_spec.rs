//! A grant, turned into all that a supervisor needs.

use std::borrow::Cow;
use std::path::PathBuf;

use agent_admission::Limits;
use agent_policy::{Access, Shell};
use depute_targets::{Assignment, Folders, Server};
use serde::{Deserialize, Serialize};

use crate::boundary::Scope;
use crate::store::StoredTerms;
use crate::{Record, Store};

/// It crosses from the starter to the guard, and holds none of the caller's variables: the child's
/// environment is derived from the supervisor's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunSpec {
    pub(crate) record: Record,
    pub(crate) store: Store,
    pub(crate) limits: Limits,
    pub(crate) queue: bool,
    /// The run ends when its starter goes.
    pub(crate) attended: bool,
    /// It needs a new worktree.
    pub(crate) isolate: bool,
    /// The commit whose files it reads in place of the working tree.
    pub(crate) revision: Option<String>,
    /// The root of a copy that its coordinator keeps, which it reads in place of the working tree.
    pub(crate) shared_copy: Option<PathBuf>,
    /// Its coordinator has been counted as a start, so it is not.
    pub(crate) is_continuation: bool,
    pub(crate) scope: Scope,
    pub(crate) job: Assignment,
    pub(crate) terms: Option<StoredTerms>,
    /// The same run on each target that it may fall back to.
    pub(crate) fallbacks: Vec<RunSpec>,
    /// What its tool `shell` may run, if it has that.
    pub(crate) shell: Option<Shell>,
    /// The line that prepares its new worktree.
    pub(crate) setup: Option<String>,
    /// The MCP server of its shell, and through which it starts other runs, if it has either.
    pub(crate) server: Option<Server>,
}

impl RunSpec {
    /// With the target's own variables, which a spec that has been sent lacks.
    pub(crate) fn with_variables(&self) -> Cow<'_, Self> {
        let mut spec = Cow::Borrowed(self);
        if !self.job.program.env.is_empty() {
            spec.to_mut().job.env = self.job.env.with(&self.job.program.env);
        }
        spec
    }

    pub(crate) fn folders(&self) -> Folders {
        self.store.run_dir(&self.record.run_id).folders(&self.record)
    }

    pub(crate) fn writes_in_place(&self) -> bool {
        self.record.access == Access::WorkspaceWrite
            && self.record.worktree.is_none()
            && !self.isolate
    }

    pub(crate) fn runs_commands(&self) -> bool {
        self.shell.is_some() || self.setup.is_some() || self.job.check.is_some()
    }

    pub(crate) fn is_follow_up(&self) -> bool {
        self.record.conversation != self.record.run_id
    }
}
