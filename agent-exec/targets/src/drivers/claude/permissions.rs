//! The flags and rules that hold Claude Code to its grant and its boundary.

use std::path::Path;

use agent_policy::Forbids;
use serde_json::{Value, json};

use super::path_rules::entries;
use super::tools::TOOLS;
use crate::invocation::SERVER_NAME;
use crate::{Invocation, Result, Turn};

/// Sets the flags, and returns the `permissions` of its settings.
pub(super) fn restrict(turn: &Turn, call: &mut Invocation) -> Result<Value> {
    call.option("--tools", turn.tool_names(&TOOLS).join(","));
    // `acceptEdits` would let it write in every directory that it may read.
    call.option("--permission-mode", "dontAsk");
    let mut allow: Vec<_> = turn.tool_names(&TOOLS[5..]).into_iter().map(String::from).collect();
    if let Some(server) = &turn.server {
        let entry = json!({ "command": server.program, "args": server.args });
        let servers = json!({ "mcpServers": { SERVER_NAME: entry } });
        call.file_option("--mcp-config", turn.input("mcp.json"), servers.to_string());
        allow.push(format!("mcp__{SERVER_NAME}"));
    }

    let boundary = turn.boundary;
    let readable: Vec<&Path> = boundary
        .workspace()
        .chain(&boundary.system)
        .map(|dir| &**dir)
        .filter(|dir| dir.is_dir())
        .collect();
    readable
        .iter()
        .filter(|dir| **dir != turn.cwd)
        .for_each(|dir| call.option("--add-dir", dir.display()));

    let others = entries(&turn.job.env, &turn.job.settings_dirs)?
        .into_iter()
        .filter(|entry| entry.on_paths().is_none());
    let mut deny: Vec<_> = others.map(|entry| entry.written).collect();
    let mut forbid = |forbids, pattern: String| {
        let tools = if forbids == Forbids::Reading { &["Read", "Edit"][..] } else { &["Edit"] };
        for tool in tools.iter().filter(|tool| turn.writes() || **tool == "Read") {
            deny.extend([format!("{tool}(/{pattern})"), format!("{tool}(/{pattern}/**)")]);
        }
    };
    // A denial can't have exceptions, so one store that holds the workspace is left to the kernel.
    let is_around_workspace = |store: &Path| boundary.workspace().any(|dir| dir.starts_with(store));
    let hidden =
        boundary.hidden_within(&readable).into_iter().filter(|path| !is_around_workspace(path));
    for path in hidden.chain([&turn.folders.inputs]) {
        forbid(Forbids::Reading, literal(path));
    }
    for rule in &boundary.rules {
        let parts = [literal(&rule.base), rule.pattern.clone()];
        forbid(rule.forbids, parts.join("/").trim_end_matches('/').to_owned());
    }
    if turn.writes() {
        allow.push(format!("Edit(/{}/**)", literal(turn.cwd)));
        // Claude Code applies a rule in any letter case, and to where a link leads as well.
        let anywhere =
            turn.job.protected_names.iter().map(|name| format!("{}/**/{name}", literal(turn.cwd)));
        anywhere
            .chain(boundary.read_only.iter().map(|path| literal(path)))
            .for_each(|pattern| forbid(Forbids::Editing, pattern));
    }
    Ok(json!({ "allow": allow, "deny": deny }))
}

/// A pattern for `path` alone. Where a character has no reliable escape, `?` stands for it.
fn literal(path: &Path) -> String {
    let each = |c: char| match c {
        '*' | '[' | ']' => format!("\\{c}"),
        '(' | ')' | '\\' | '{' | '}' | char::REPLACEMENT_CHARACTER => "?".to_owned(),
        _ if c.is_control() => "?".to_owned(),
        _ => c.to_string(),
    };
    let pattern: String = path.to_string_lossy().trim_end_matches('/').chars().map(each).collect();
    pattern.strip_suffix(' ').map_or(pattern.clone(), |rest| format!("{rest}?"))
}
