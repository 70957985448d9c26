//! What a run may do.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use agent_def::Spawns;
use serde_json::Value;

use crate::{Access, Agent, Check, Parent, Role, Shell, Thinking, Tool, Tools};

/// What plan mode puts before the system prompt.
pub const PLAN_MODE_PREFIX: &str = "Plan mode is active. You can read and search, and you cannot \
    change anything, whatever the instructions below say. Where they call for a change, describe \
    it instead: the files, the steps in order, and how to check the result.\n\n";

/// A job that passed every rule. Only [`decide`](crate::decide) makes one: it has no public field
/// and can't be deserialized.
#[derive(Clone, Debug)]
pub struct Grant {
    pub(crate) agent: Agent,
    pub(crate) prompt: String,
    pub(crate) cwd: PathBuf,
    pub(crate) add_dirs: Vec<PathBuf>,
    pub(crate) target: String,
    pub(crate) role: Role,
    pub(crate) access: Access,
    pub(crate) tools: Tools,
    pub(crate) spawns: Spawns,
    pub(crate) depth: u32,
    pub(crate) plan: bool,
    pub(crate) isolate: bool,
    pub(crate) check: Option<Check>,
    pub(crate) shell: Option<Shell>,
    pub(crate) model: Option<String>,
    pub(crate) thinking: Option<Thinking>,
    pub(crate) schema: Option<Value>,
    pub(crate) timeout: Duration,
    pub(crate) notes: Vec<String>,
}

impl Grant {
    /// The agent that runs.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The agent's instructions, after plan mode's, with its plugin's folder filled in.
    pub fn system_prompt(&self) -> String {
        let prefix = if self.plan { PLAN_MODE_PREFIX } else { "" };
        let (own, plugin) =
            (&self.agent.definition.system_prompt, self.agent.plugin_root.as_deref());
        [prefix, &agent_def::with_plugin_root(own, plugin)].concat()
    }

    /// The task.
    pub fn prompt(&self) -> &str {
        &self.prompt
    }

    /// The working directory.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// What it may read besides its own repository.
    pub fn add_dirs(&self) -> &[PathBuf] {
        &self.add_dirs
    }

    /// The name of the target.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The stricter of the request's role and the agent's.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Write access exactly when one of the tools writes.
    pub fn access(&self) -> Access {
        self.access
    }

    /// All that the child may use.
    pub fn tools(&self) -> &Tools {
        &self.tools
    }

    /// Whom the child may start.
    pub fn spawns(&self) -> &Spawns {
        &self.spawns
    }

    /// 1 for a run that no other run started.
    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// Whether it runs in plan mode.
    pub fn plan(&self) -> bool {
        self.plan
    }

    /// Whether it writes in a worktree.
    pub fn isolate(&self) -> bool {
        self.isolate
    }

    /// What must succeed when it says that it is done.
    pub fn check(&self) -> Option<&Check> {
        self.check.as_ref()
    }

    /// What its tool `shell` may run, if it has that.
    pub fn shell(&self) -> Option<&Shell> {
        self.shell.as_ref()
    }

    /// The model, by the target's name for it. `None` is the target's default.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// How hard the model thinks. `None` is the target's default.
    pub fn thinking(&self) -> Option<Thinking> {
        self.thinking
    }

    /// The shape of the answer, as its author wrote it.
    pub fn schema(&self) -> Option<&Value> {
        self.schema.as_ref()
    }

    /// How long it may run, once it has started.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// What was narrowed or dropped on the way.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The child as the caller of further runs.
    pub fn as_parent(&self) -> Parent {
        // Part of a shell would be a whole one in a child with another definition.
        let gives_shell = self.shell == Some(Shell::Any);
        let tools = self.tools.iter().copied().filter(|tool| *tool != Tool::Shell || gives_shell);
        Parent {
            gives_shell,
            depth: self.depth,
            spawns: self.spawns.clone(),
            blocked: vec![self.agent.definition.name.clone()],
            read_only: self.access == Access::ReadOnly,
            plan: self.plan,
            schema: None,
            tools: Some(tools.collect()),
            cwd: Some(self.cwd.clone()),
            add_dirs: self.add_dirs.clone(),
            path_rules: Vec::new(),
        }
    }
}
