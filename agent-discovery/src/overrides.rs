//! What the user's own settings say about an agent.

use serde::Deserialize;

/// The user's `[agents.NAME]`. It holds for every agent of that name, whatever its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Override {
    /// The CLI to run on.
    pub target: Option<String>,
    /// Outranks the definition's models. It may be a comma list, best first.
    pub model: Option<String>,
    /// Outranks the definition's thinking level.
    pub thinking: Option<String>,
    /// Gives its runs a sandboxed shell.
    pub shell: bool,
    /// Keeps the agent from being listed or run.
    pub disabled: bool,
}
