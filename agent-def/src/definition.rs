//! What an agent file says, whichever vendor it was written for.

use serde::{Deserialize, Serialize};

use crate::Unsupported;

/// One agent. Tool and model names stay as their author wrote them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// May hold spaces or `/`, so it must never be used as a path.
    pub name: String,
    /// When to use the agent.
    pub description: String,
    /// The body of the file.
    pub system_prompt: String,
    /// `None`, or a list that holds `*`, sets no limit. An empty list allows no tool.
    pub tools: Option<Vec<String>>,
    /// Subtracted from `tools`. `*` subtracts everything.
    pub disallowed_tools: Vec<String>,
    /// Whom it may start, stated or implied by its tools. `None` is nobody.
    pub spawns: Option<Spawns>,
    /// Best first, each with an optional `:level`.
    pub model: Vec<String>,
    /// How hard the model should think.
    pub thinking_level: Option<String>,
    /// The schema of its answer, untouched.
    pub output: Option<serde_json::Value>,
    /// The role that it asks for. Policy takes an unknown one for a read-only one.
    pub role: Option<String>,
    /// The target that it prefers.
    pub target: Option<String>,
    /// Set by `sandbox_mode = "read-only"` and `permissionMode: plan`.
    pub read_only: bool,
    /// The names of the skills that it is to be given.
    #[serde(default)]
    pub skills: Vec<String>,
    /// The most replies that its model may give to one task.
    #[serde(default)]
    pub max_turns: Option<u32>,
    /// What its keys ask for that no run gets, such as servers and hooks of its own.
    #[serde(default)]
    pub unsupported: Vec<Unsupported>,
}

/// The agents that an agent may start. In JSON it is `"*"` or a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spawns {
    /// Every agent.
    #[serde(rename = "*")]
    Any,
    /// These names alone.
    #[serde(untagged)]
    Only(Vec<String>),
}

impl Spawns {
    /// Reads `*`, or a comma list that may be empty.
    pub fn from_list(text: &str) -> Self {
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        if names.clone().any(|name| name == "*") {
            Self::Any
        } else {
            Self::Only(names.map(str::to_owned).collect())
        }
    }
}

/// The tool that an agent file was written for, as its folder shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// `.xcsh`
    Xcsh,
    /// `.claude`
    Claude,
    /// `.codex`
    Codex,
    /// `.gemini`
    Gemini,
    /// `.github`
    Copilot,
    /// `.opencode`
    Opencode,
    /// `.cursor`
    Cursor,
    /// `.qwen`
    Qwen,
    /// `.pi`
    Pi,
    /// `.agents`, which is no one tool's.
    Agents,
}

impl Family {
    /// Every family, strongest first.
    pub const ALL: [Self; 10] = {
        use Family::*;
        [Xcsh, Claude, Codex, Gemini, Copilot, Opencode, Cursor, Qwen, Pi, Agents]
    };

    /// The word for it, which is also the name of its CLI.
    pub fn name(self) -> &'static str {
        match self {
            Self::Xcsh => "xcsh",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Opencode => "opencode",
            Self::Cursor => "cursor",
            Self::Qwen => "qwen",
            Self::Pi => "pi",
            Self::Agents => "agents",
        }
    }
}

/// Who supplied a definition, which decides how far it is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The repository being worked on.
    Project,
    /// The user's own folders.
    User,
    /// An enabled plugin.
    Plugin,
    /// Embedded in the program.
    Bundled,
}

impl Source {
    /// The word for it in listings and records.
    pub fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::User => "user",
            Self::Plugin => "plugin",
            Self::Bundled => "bundled",
        }
    }
}
