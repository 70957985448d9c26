//! Who is asking, and whom it may start.

use std::path::PathBuf;

use agent_def::Spawns;
use serde::{Deserialize, Serialize};

use crate::{Agent, PathRule, Refusal, Tools};

/// The caller of a run. The default is a person at a shell, who is limited in nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    /// How many runs the caller is inside.
    pub depth: u32,
    /// Whom it may start.
    pub spawns: Spawns,
    /// Whom it may not, whatever `spawns` says.
    pub blocked: Vec<String>,
    /// It can't write, so it can't start a writer.
    pub read_only: bool,
    /// It is in plan mode, and so is all that it starts.
    pub plan: bool,
    /// The shape of answers for which neither agent nor request has one.
    pub schema: Option<serde_json::Value>,
    /// Its own tools, when it is a run. A child gets no others.
    pub tools: Option<Tools>,
    /// Its own directory, when it is a run. A child works inside it.
    pub cwd: Option<PathBuf>,
    /// What it may read besides its repository, when it is a run. A child reads no more.
    #[serde(default)]
    pub add_dirs: Vec<PathBuf>,
    /// The rules that bind it, when it is a run. They bind a child too.
    #[serde(default)]
    pub path_rules: Vec<PathRule>,
    /// It may ask for a shell: it is a person, or a person has said so.
    #[serde(default)]
    pub gives_shell: bool,
}

impl Default for Parent {
    fn default() -> Self {
        Self {
            depth: 0,
            spawns: Spawns::Any,
            blocked: Vec::new(),
            read_only: false,
            plan: false,
            schema: None,
            tools: None,
            cwd: None,
            add_dirs: Vec::new(),
            path_rules: Vec::new(),
            gives_shell: true,
        }
    }
}

impl Parent {
    /// Refuses a caller that may start nothing, which needs no agent to be looked up.
    pub fn check_depth(&self, max_depth: u32) -> Result<(), Refusal> {
        if self.depth < max_depth { Ok(()) } else { Err(Refusal::TooDeep { max_depth }) }
    }

    /// Refuses a caller that may not change files, through a child or by applying one's work.
    pub fn check_may_write(&self) -> Result<(), Refusal> {
        if self.read_only || self.plan { Err(Refusal::ReadOnlyCaller) } else { Ok(()) }
    }

    /// Refuses an agent that the caller may not start.
    pub fn check_spawn(&self, agent: &Agent) -> Result<(), Refusal> {
        let names_it = |name: &String| *name == agent.definition.name || *name == agent.called;
        if self.blocked.iter().any(names_it) {
            return Err(Refusal::Blocked { agent: agent.called.clone() });
        }
        match &self.spawns {
            Spawns::Only(allowed) if !allowed.iter().any(names_it) => {
                Err(Refusal::CannotSpawn { agent: agent.called.clone(), allowed: allowed.clone() })
            }
            _ => Ok(()),
        }
    }
}
