//! Keys that mean something to a vendor's CLI, and that a delegated run can't honour.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Problem;

/// Something that an agent's file asks for and doesn't get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "`problem` says what each is")]
pub enum Unsupported {
    McpServers,
    Hooks,
    Memory,
    Isolation,
    Timeout,
    Sampling,
    Provider,
    InitialPrompt,
    SkillTables,
    Executor,
}

impl Unsupported {
    /// `letters` is a key in lower case, without its `-` and `_`.
    pub(crate) fn named(letters: &[u8]) -> Option<Self> {
        Some(match letters {
            b"mcpservers" => Self::McpServers,
            b"hooks" => Self::Hooks,
            b"memory" => Self::Memory,
            b"isolation" => Self::Isolation,
            b"timeoutmins" => Self::Timeout,
            b"temperature" | b"topp" => Self::Sampling,
            b"modelprovider" => Self::Provider,
            b"initialprompt" => Self::InitialPrompt,
            b"executor" | b"runner" => Self::Executor,
            _ => return None,
        })
    }

    /// Whether a key with this value asks for anything.
    pub(crate) fn is_asked(value: &Value) -> bool {
        match value {
            Value::Null | Value::Bool(false) => false,
            Value::String(text) => !["", "none"].contains(&text.trim()),
            Value::Array(items) => !items.is_empty(),
            Value::Object(members) => !members.is_empty(),
            _ => true,
        }
    }

    /// What is ignored, and what to do instead.
    pub fn problem(self) -> Problem {
        let (key, why, fix) = match self {
            Self::McpServers => (
                "`mcpServers` or `mcp_servers`",
                "a run gets no MCP server",
                "attach what it would fetch",
            ),
            Self::Hooks => ("`hooks`", "a run gets no hook", "do that step after the run"),
            Self::Memory => {
                ("`memory`", "a run starts cold", "put what it must know in its prompt")
            }
            Self::Isolation => ("`isolation`", "the caller chooses that", "pass --isolate"),
            Self::Timeout => ("`timeout_mins`", "the caller chooses that", "pass --timeout"),
            Self::Sampling => ("`temperature` or `top_p`", "the CLIs take neither", "remove it"),
            Self::Provider => (
                "`model_provider`",
                "a file can't choose where requests go",
                "set it in Codex's own config.toml",
            ),
            Self::InitialPrompt => (
                "`initialPrompt`",
                "the task is the first message",
                "move it to the agent's prompt",
            ),
            Self::Executor => {
                ("`executor` or `runner`", "a file can't name a program to run", "pass --target")
            }
            Self::SkillTables => {
                ("a table of `skills`", "only names are read", "list the skills by name")
            }
        };
        Problem::new(format!("{key} is ignored, since {why}"), fix)
    }
}
