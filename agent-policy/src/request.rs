//! What a caller asks for, and the agent that it asks.

use std::{path::PathBuf, time::Duration};

use agent_def::{Definition, Family, Source};

use crate::{Access, Role, Thinking};

/// One job, as its caller described it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// The task, with everything that the child needs to know.
    pub prompt: String,
    /// The working directory, absolute and with links resolved.
    pub cwd: PathBuf,
    /// The CLI to run on.
    pub target: Option<String>,
    /// A role stricter than the agent's.
    pub role: Option<Role>,
    /// Read-only when absent.
    pub access: Option<Access>,
    /// A model or an alias, with an optional `:level`, or a comma list of them with the best first.
    pub model: Option<String>,
    /// How hard the model thinks.
    pub thinking: Option<Thinking>,
    /// Narrows the tools to these, in any vendor's names.
    pub tools: Option<Vec<String>>,
    /// [`DEFAULT_TIMEOUT`](crate::DEFAULT_TIMEOUT) when absent.
    pub timeout: Option<Duration>,
    /// Ask for a plan, and change nothing.
    pub plan: bool,
    /// The shape of the answer, unless the agent has its own.
    pub schema: Option<serde_json::Value>,
    /// Allow the web tools.
    pub web: bool,
    /// Write in a worktree instead of the working directory.
    pub isolate: bool,
    /// More directories that it may read, absolute and with links resolved.
    pub add_dirs: Vec<PathBuf>,
    /// A command that must succeed when the writer is done. An empty one is none, whatever the
    /// project's settings or an earlier run say.
    pub check: Option<String>,
    /// How often that runs at most. [`DEFAULT_ROUNDS`](crate::DEFAULT_ROUNDS) when absent.
    pub rounds: Option<u32>,
    /// Give it the tool `shell`, if its definition allows one.
    pub shell: bool,
}

impl Request {
    /// A read-only job with every default.
    pub fn new(prompt: impl Into<String>, cwd: impl Into<PathBuf>) -> Self {
        Self { prompt: prompt.into(), cwd: cwd.into(), ..Self::default() }
    }
}

/// A definition, and where it came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    /// What its file says.
    pub definition: Definition,
    /// The name that the caller used, which may carry a prefix such as `bundled:`.
    pub called: String,
    /// Who supplied it.
    pub source: Source,
    /// The tool that it was written for.
    pub family: Option<Family>,
    /// What the user's own settings say about it.
    pub preferences: Preferences,
    /// The folder of the plugin that it is part of, which it may read.
    pub plugin_root: Option<PathBuf>,
}

impl Agent {
    /// An agent of no family, called by its own name.
    pub fn new(definition: Definition, source: Source) -> Self {
        let called = definition.name.clone();
        Self {
            definition,
            called,
            source,
            family: None,
            preferences: Preferences::default(),
            plugin_root: None,
        }
    }
}

/// The user's choices for one agent. They yield to a request and outrank the definition.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Preferences {
    /// The CLI to run on.
    pub target: Option<String>,
    /// A model or an alias, with an optional `:level`, or a comma list of them with the best first.
    pub model: Option<String>,
    /// How hard the model thinks.
    pub thinking: Option<Thinking>,
    /// Its runs get the tool `shell`, whoever starts them.
    pub shell: bool,
}
