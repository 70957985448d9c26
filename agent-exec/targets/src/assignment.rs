//! All that a target is told about its job.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use agent_policy::{Access, Check, Parent, Thinking, Tools};
use serde::{Deserialize, Serialize};

use crate::{Environment, Image, Schema};

/// A grant, with its target's program found and its schema checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub(crate) run_id: String,
    pub(crate) agent: String,
    pub(crate) driver: String,
    pub(crate) access: Access,
    pub(crate) model: Option<String>,
    pub(crate) system_prompt: String,
    pub(crate) tools: Tools,
    pub(crate) thinking: Option<Thinking>,
    /// Patterns of the variables by which any CLI, as a parent, would change how this child behaves.
    pub(crate) parent_markers: Vec<String>,
    /// The names that a writer may not change, at any depth.
    pub(crate) protected_names: Vec<String>,
    /// The caller's variables, and the target's. They are never stored: a process that reads a job has
    /// the former as its own, and must add [`Program::env`].
    #[serde(skip, default = "Environment::of_this_process")]
    pub env: Environment,
    /// The directories whose settings hold rules for this job.
    pub settings_dirs: Vec<PathBuf>,
    /// Those of the [project's sign-in settings](crate::Driver::project_sign_in) that are the user's own.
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
    /// What must succeed when it says that it is done.
    pub check: Option<Check>,
    /// The shape of the answer.
    pub schema: Option<Schema>,
    /// The child as the caller of further runs.
    pub as_parent: Parent,
}

/// A target's program, as the user set it up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    /// Where it is.
    pub path: PathBuf,
    /// Whether the kernel is to confine it, where it can.
    pub confine: bool,
    /// What the user lets it write.
    pub writable: Vec<PathBuf>,
    /// What the user lets it read.
    pub readable: Vec<PathBuf>,
    /// A custom target's own arguments.
    pub(crate) args: Vec<String>,
    pub(crate) pass_env: Vec<String>,
    /// The variables that its settings give it.
    pub env: BTreeMap<String, String>,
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
