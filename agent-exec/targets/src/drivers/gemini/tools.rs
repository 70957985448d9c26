//! Gemini CLI's names for the tools that can be granted.

use agent_policy::Tool;

pub(super) const TOOLS: [(Tool, &str); 8] = [
    (Tool::Read, "read_file"),
    (Tool::Grep, "grep_search"),
    (Tool::Glob, "glob"),
    (Tool::Glob, "list_directory"),
    (Tool::Edit, "replace"),
    (Tool::Write, "write_file"),
    (Tool::WebFetch, "web_fetch"),
    (Tool::WebSearch, "google_web_search"),
];
