//! The home that stands in for the user's, and what it takes from theirs.

use std::path::PathBuf;

use agent_policy::Thinking;
use serde_json::{Value, json};

use super::sign_in;
use super::tools::TOOLS;
use crate::invocation::SERVER_NAME;
use crate::{Folders, Invocation, Result, Turn};

pub(super) fn private_dir(folders: &Folders) -> PathBuf {
    folders.home.join(".gemini")
}

/// The private home hides the user's hooks, servers and policies, and keeps only their sign-in.
pub(super) fn furnish_home(turn: &Turn, user: &Value, call: &mut Invocation) -> Result<()> {
    let dir = private_dir(turn.folders);
    // It waits on this for ever longer spans, and says nothing meanwhile.
    call.stale_locks.push(dir.join("projects.json.lock"));
    let mut settings = json!({
        "security": { "folderTrust": { "enabled": false } },
        "advanced": { "ignoreLocalEnv": true },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "context": { "fileFiltering": { "enableRecursiveFileSearch": false } },
        "experimental": { "enableAgents": false },
        // A policy that doesn't load is skipped, and then no other tool must exist.
        "tools": { "core": turn.tool_names(&TOOLS) },
    });
    for key in ["privacy", "telemetry", "billing", "model", "modelConfigs"] {
        user.get(key)
            .filter(|value| value.is_object())
            .inspect(|&value| settings[key] = value.clone());
    }
    for (section, key) in
        [("security", "auth"), ("general", "maxAttempts"), ("general", "retryFetchErrors")]
    {
        user[section].get(key).inspect(|&value| settings[section][key] = value.clone());
    }
    turn.job.max_turns.inspect(|&turns| settings["model"]["maxSessionTurns"] = turns.into());
    // Its models think hard by default, and low is the one other level that they all have.
    if turn.job.thinking.is_some_and(|level| level <= Thinking::Low) {
        let lower = |family: &str, thinking: Value| {
            let config = json!({ "generateContentConfig": { "thinkingConfig": thinking } });
            json!({ "match": { "model": family }, "modelConfig": config })
        };
        let overrides = &mut settings["modelConfigs"]["customOverrides"];
        let mut all = overrides.as_array().cloned().unwrap_or_default();
        all.extend([
            lower("chat-base-3", json!({ "thinkingLevel": "LOW" })),
            lower("chat-base-2.5", json!({ "thinkingBudget": 1024 })),
        ]);
        *overrides = all.into();
    }
    if let Some(server) = &turn.server {
        let entry = json!({ "command": server.program, "args": server.args, "trust": true, "timeout": turn.job.timeout.as_millis() });
        settings["mcpServers"] = json!({ SERVER_NAME: entry });
    }
    let starts_outside = start_in_empty_folder(turn, call);
    let images = Some(turn.image_dir()).filter(|dir| !turn.images.is_empty() || dir.is_dir());
    call.readable.extend(images.clone());
    // By way of variables, since Gemini splits the flag at commas and expands `$` here.
    let others = turn
        .boundary
        .workspace()
        .filter(|other| other.is_dir() && (starts_outside || *other != turn.cwd));
    let others = others.chain(&images);
    let mut included = Vec::new();
    for (number, other) in others.enumerate() {
        included.push(format!("$DEPUTE_DIR_{number}"));
        call.set_env(format!("DEPUTE_DIR_{number}"), other);
    }
    settings["context"]["includeDirectories"] = included.into();
    call.set_env("GEMINI_CLI_TRUST_WORKSPACE", starts_outside.to_string());
    call.write(dir.join("settings.json"), settings.to_string());

    sign_in::forward(turn, user, &dir, call)?;
    call.dirs.push(dir);
    call.writable.push(turn.folders.home.clone());
    call.set_env("GEMINI_CLI_HOME", turn.folders.home.clone());
    Ok(())
}

/// Gemini starts an MCP server only in a trusted folder, and trust would run the project's hooks.
/// So a child that needs the server starts in an empty folder that it can't write, and so do its
/// follow-ups, since a conversation is found by its folder.
fn start_in_empty_folder(turn: &Turn, call: &mut Invocation) -> bool {
    // Stored conversations are found by this name.
    let empty = turn.folders.home.with_file_name("desk");
    if turn.server.is_some() || empty.is_dir() {
        // It ends the search for a `.env` in the folders above.
        call.write(empty.join(".gemini/.env"), String::new());
        call.readable.push(empty.clone());
        call.start_in = Some(empty);
    }
    call.start_in.is_some()
}
