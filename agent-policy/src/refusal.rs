//! Why a request starts nothing.

use std::path::PathBuf;

/// A broken rule. [`Refusal::hint`] says what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields hold")]
pub enum Refusal {
    #[error("Too deep: this call comes from inside a depute run, and max_depth is {max_depth}.")]
    TooDeep { max_depth: u32 },
    #[error("Cannot spawn '{agent}'. Allowed: {}", list_or_none(.allowed))]
    CannotSpawn { agent: String, allowed: Vec<String> },
    #[error("Cannot spawn '{agent}': it is blocked, so that an agent can't start itself.")]
    Blocked { agent: String },
    #[error("Cannot give {wanted} to {whom}: it is read-only.")]
    ReadOnly { wanted: String, whom: String },
    #[error("The caller is read-only or in plan mode, so it can't change files through depute.")]
    ReadOnlyCaller,
    #[error("Cannot give write access to {}: {why}.", .dir.display())]
    UnsafeDirectory { dir: PathBuf, why: String },
    #[error("{} is outside the calling run's directory, {}.", .dir.display(), .parent.display())]
    OutsideParent { dir: PathBuf, parent: PathBuf },
    #[error("An isolated run is for making edits, and this one has no write access.")]
    IsolatedReader,
    #[error("A check tests a writer's work, and this run has no write access.")]
    CheckedReader,
    #[error("The check can't be run: {0}.")]
    BadCheck(&'static str),
    #[error("This caller may not have commands run: only a person grants a shell.")]
    NoShellToGive,
    #[error("A follow-up can't have {0}: the run that it continues didn't.")]
    MoreRights(&'static str),
    #[error("A follow-up can't change its conversation's {0}.")]
    Unchangeable(&'static str),
    #[error("The schema says nothing of the answer's shape: it has no `type` or `properties`.")]
    NotASchema,
    #[error("The prompt is empty.")]
    EmptyPrompt,
    #[error("The prompt is too long: {taker} takes at most {limit} {unit}, and it has {size}.")]
    PromptTooLong { size: usize, limit: usize, unit: &'static str, taker: String },
    #[error("The timeout must be above zero and at most 24 hours.")]
    BadTimeout,
    #[error("{0:?} is not a model name.")]
    BadModel(String),
    #[error("Unknown target \"{name}\". Available: {}", .known.join(", "))]
    UnknownTarget { name: String, known: Vec<String> },
    #[error("The program of the target \"{0}\" was not found.")]
    NotInstalled(String),
    #[error("No agent CLI was found on PATH (looked for {}).", list_or_none(.0))]
    NothingInstalled(Vec<String>),
    #[error("This agent may not read files, and {0} can't be kept from reading them.")]
    CannotNarrow(String),
    #[error("This agent would have no tool, since none that it lists can be granted: {0}.")]
    NoTools(String),
    #[error("This kernel can't confine the custom target \"{0}\".")]
    CannotConfine(String),
}

/// The classes of refusal that a caller tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The caller may start nothing.
    TooDeep,
    /// The program to run is missing.
    NoProgram,
    /// The request is malformed or past a limit.
    InvalidInput,
    /// The request asks for more than it may have.
    Forbidden,
}

impl Refusal {
    /// Its class.
    pub fn kind(&self) -> RefusalKind {
        match self {
            Self::TooDeep { .. } => RefusalKind::TooDeep,
            Self::NotInstalled(_) | Self::NothingInstalled(_) | Self::UnknownTarget { .. } => {
                RefusalKind::NoProgram
            }
            Self::EmptyPrompt
            | Self::NotASchema
            | Self::PromptTooLong { .. }
            | Self::BadTimeout
            | Self::BadModel(_)
            | Self::CheckedReader
            | Self::BadCheck(_)
            | Self::IsolatedReader => RefusalKind::InvalidInput,
            _ => RefusalKind::Forbidden,
        }
    }

    /// What to do next.
    pub fn hint(&self) -> String {
        match self {
            Self::TooDeep { max_depth: 1 } => {
                "Do this work yourself instead of delegating it.".into()
            }
            Self::TooDeep { .. } => {
                "Call the tool agent_start if you were given it. Otherwise do this work yourself."
                    .into()
            }
            Self::NotASchema => {
                r#"Describe it, as in {"properties": {"summary": {"type": "string"}}}."#.into()
            }
            Self::CannotSpawn { .. } | Self::Blocked { .. } => {
                "Choose another agent, or do this work yourself.".into()
            }
            Self::ReadOnly { .. } => {
                "Leave that out, or use a worker such as the agent `task` for edits.".into()
            }
            Self::ReadOnlyCaller => "Ask for a read-only run that describes the change. A Codex too old to tell its sandbox counts as read-only.".into(),
            Self::UnsafeDirectory { .. } | Self::OutsideParent { .. } => {
                "Choose the project's own folder as the working directory.".into()
            }
            Self::IsolatedReader | Self::CheckedReader => "Also set `access` to workspace_write.".into(),
            Self::BadCheck(_) => "Give a command as `check`, and at most 20 `rounds`.".into(),
            Self::NoShellToGive => "Do without. The user can pass --allow-shell to `depute setup`, or set shell = true under [agents.NAME].".into(),
            Self::MoreRights(_) | Self::Unchangeable(_) => "Start a new run for that.".into(),
            Self::EmptyPrompt => "Say what the agent should do. It knows nothing else.".into(),
            Self::PromptTooLong { .. } => {
                "Put the material in files in the working directory, and name them.".into()
            }
            Self::BadTimeout => "Give seconds, or a span such as 15m.".into(),
            Self::BadModel(_) => "Give the name that the target's own CLI takes.".into(),
            Self::UnknownTarget { name, .. } if name.contains(',') => {
                "Here a job has one target. Give `tasks` one entry for each.".into()
            }
            Self::UnknownTarget { name, .. } => {
                format!("Choose one of those, or add [targets.{name}] to config.toml.")
            }
            Self::NotInstalled(name) => format!(
                "Install it, set its path under [targets.{name}] in config.toml, or choose another target."
            ),
            Self::NothingInstalled(_) => {
                "Install one and sign in, or set default_target in config.toml.".into()
            }
            Self::NoTools(_) => "A run gets no MCP server's tool, a shell only with `shell`, the web only with `web`, and edits only with write access. Add `read` to its tools, or narrow the call to no tools to run it so.".into(),
            Self::CannotNarrow(_) => "Add `read` to its tools, or choose another target.".into(),
            Self::CannotConfine(name) => format!(
                "Use Linux 5.13 or newer with Landlock, or set confine = false under [targets.{name}] to let it read and write anywhere."
            ),
        }
    }
}

fn list_or_none(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
