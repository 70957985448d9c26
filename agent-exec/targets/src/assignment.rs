//! All that a target is told about its job.

use std::path::PathBuf;
use std::time::Duration;

use agent_policy::{Access, Grant, Parent, Thinking, Tools};
use serde::{Deserialize, Serialize};

use crate::{Enforces, Image, Program, Result, Schema, Targets, Vendor, vendor};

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
    /// The directories whose Claude Code settings hold rules for this job.
    pub settings_dirs: Vec<PathBuf>,
    /// Those of the [project's sign-in settings](Vendor::project_sign_in) that are the user's own.
    pub own_settings: Vec<PathBuf>,
    /// The instruction files to send: what each is called, and its text.
    pub instructions: Vec<(String, String)>,
    /// The agent's skills.
    pub skills: Vec<Skill>,
    /// The images that go with the task.
    pub images: Vec<Image>,
    /// The most replies that the model may give to one task.
    pub max_turns: Option<u32>,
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

/// Instructions that an agent's file asks for by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skill {
    /// The name by which it was asked for.
    pub name: String,
    /// The folder with the files that it refers to.
    pub dir: PathBuf,
    /// The folder of the plugin that it is part of.
    pub plugin_root: Option<PathBuf>,
    /// What its `SKILL.md` says.
    pub text: String,
}

impl Targets {
    /// The job of `grant`, for the run `run_id`.
    pub fn assign(&self, grant: &Grant, run_id: &str) -> Result<Assignment> {
        Ok(Assignment {
            run_id: run_id.to_owned(),
            agent: grant.agent().definition.name.clone(),
            target: grant.target().to_owned(),
            access: grant.access(),
            model: grant.model().map(str::to_owned),
            system_prompt: grant.system_prompt(),
            tools: grant.tools().clone(),
            thinking: grant.thinking(),
            settings_dirs: Vec::new(),
            own_settings: Vec::new(),
            instructions: Vec::new(),
            skills: Vec::new(),
            images: Vec::new(),
            max_turns: grant.agent().definition.max_turns,
            program: self.program(grant.target())?,
            prompt: grant.prompt().to_owned(),
            timeout: grant.timeout(),
            schema: grant.schema().map(Schema::new).transpose()?,
            as_parent: grant.as_parent(),
        })
    }
}

impl Assignment {
    /// What the target's own rules enforce.
    pub fn enforces(&self) -> Enforces {
        self.vendor().map(|vendor| vendor.facts().enforces).unwrap_or_default()
    }

    /// Whether anything holds it to its boundary. Only `confine = false` on a custom target doesn't.
    pub fn is_bound(&self) -> bool {
        self.vendor().is_some() || self.program.confine
    }

    /// `None` for a custom target.
    pub fn vendor(&self) -> Option<&'static dyn Vendor> {
        vendor(&self.target)
    }
}
