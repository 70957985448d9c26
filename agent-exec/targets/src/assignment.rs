//! All that a target is told about its job.

use std::path::PathBuf;
use std::time::Duration;

use agent_policy::{Access, Grant, Parent, Thinking, Tools};
use serde::{Deserialize, Serialize};

use crate::{Program, Result, Schema, Targets, Vendor, vendor};

/// A grant, with its target's program found and its schema checked. It holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub(crate) run_id: String,
    pub(crate) agent: String,
    pub(crate) target: String,
    pub(crate) access: Access,
    pub(crate) model: Option<String>,
    pub(crate) system_prompt: String,
    pub(crate) tools: Tools,
    pub(crate) thinking: Option<Thinking>,
    /// The user's own repository or directory, whose settings count.
    pub(crate) project: PathBuf,
    /// The target's program.
    pub program: Program,
    /// The task.
    pub prompt: String,
    /// How long it may run.
    pub timeout: Duration,
    /// The shape of the answer.
    pub schema: Option<Schema>,
    /// The child as the caller of further runs.
    pub as_parent: Parent,
}

impl Targets {
    /// The job of `grant`, for the run `run_id` in `project`.
    pub fn assign(&self, grant: &Grant, run_id: &str, project: PathBuf) -> Result<Assignment> {
        Ok(Assignment {
            run_id: run_id.to_owned(),
            agent: grant.agent().definition.name.clone(),
            target: grant.target().to_owned(),
            access: grant.access(),
            model: grant.model().map(str::to_owned),
            system_prompt: grant.system_prompt(),
            tools: grant.tools().clone(),
            thinking: grant.thinking(),
            project,
            program: self.program(grant.target())?,
            prompt: grant.prompt().to_owned(),
            timeout: grant.timeout(),
            schema: grant.schema().map(Schema::new).transpose()?,
            as_parent: grant.as_parent(),
        })
    }
}

impl Assignment {
    /// `None` for a custom target.
    pub fn vendor(&self) -> Option<&'static dyn Vendor> {
        vendor(&self.target)
    }
}
