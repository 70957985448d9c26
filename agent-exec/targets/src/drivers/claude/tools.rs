//! Claude Code's names for the tools that can be granted.

use agent_policy::Tool;

pub(super) const TOOLS: [(Tool, &str); 7] = [
    (Tool::Read, "Read"),
    (Tool::Grep, "Grep"),
    (Tool::Glob, "Glob"),
    (Tool::Edit, "Edit"),
    (Tool::Write, "Write"),
    (Tool::WebFetch, "WebFetch"),
    (Tool::WebSearch, "WebSearch"),
];
