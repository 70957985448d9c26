//! The home that stands in for the user's, and what it takes from theirs.

use std::path::PathBuf;

use agent_policy::Thinking;
use serde_json::{Value, json};

use super::TOOLS;
use crate::Folders;
use crate::invocation::{SERVER_NAME, home, read_settings, variable};
use crate::{Invocation, Turn};

/// What sign-in takes from the user's own `.env`.
const SIGN_IN_VARIABLES: [&str; 10] = [
    "GEMINI_API_KEY",
    "GEMINI_MODEL",
    "GOOGLE_API_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_GENAI_USE_GCA",
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_VERTEX_BASE_URL",
];
/// Files of the user's own home that sign-in reads and rewrites.
pub(super) const SIGN_IN_FILES: [&str; 3] =
    ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json"];

pub(super) fn private_dir(folders: &Folders) -> PathBuf {
    folders.home.join(".gemini")
}

/// The sign-in variables of the user's own `.env` that the environment doesn't already set.
pub(super) fn saved_variables() -> Vec<(&'static str, String)> {
    let files = [user_dir().join(".env"), user_dir().with_file_name(".env")];
    let text = files.iter().find(|file| file.is_file()).map(|file| read_settings(file));
    let entry = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let name = SIGN_IN_VARIABLES.into_iter().find(|known| *known == name.trim())?;
        let value = match value.trim().split_at_checked(1)? {
            (quote @ ("\"" | "'"), rest) => rest.split(quote).next()?,
            _ => value.split('#').next()?.trim(),
        };
        variable(name).is_none().then(|| (name, value.to_owned()))
    };
    text.unwrap_or_default().lines().filter_map(entry).collect()
}

/// Gemini's settings are JSON with comments.
fn without_comments(mut text: &str) -> String {
    let (mut json, mut in_string) = (String::new(), false);
    while let Some(first) = text.chars().next() {
        if !in_string && text.starts_with("//") {
            text = text.split_once('\n').unwrap_or_default().1;
        } else if !in_string && let Some(comment) = text.strip_prefix("/*") {
            text = comment.split_once("*/").unwrap_or_default().1;
        } else {
            in_string ^= first == '"';
            let mut rest = text.chars();
            json.extend(rest.by_ref().take(if first == '\\' { 2 } else { 1 }));
            text = rest.as_str();
        }
    }
    json
}

pub(super) fn user_dir() -> PathBuf {
    variable("GEMINI_CLI_HOME").map_or_else(home, PathBuf::from).join(".gemini")
}

/// The private home hides the user's hooks, servers and policies, and keeps only their sign-in.
pub(super) fn furnish_home(turn: &Turn, call: &mut Invocation) {
    let private = turn.folders.home.clone();
    let (dir, users) = (private_dir(turn.folders), user_dir());
    let user = without_comments(&read_settings(&users.join("settings.json")));
    let user: Value = serde_json::from_str(&user).unwrap_or_default();

    let mut settings = json!({
        "security": { "folderTrust": { "enabled": false } },
        "advanced": { "ignoreLocalEnv": true },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "context": { "fileFiltering": { "enableRecursiveFileSearch": false } },
        "experimental": { "enableAgents": false },
        // A policy that doesn't load is skipped, and then no other tool must exist.
        "tools": { "core": turn.tool_names(&TOOLS) },
    });
    // Its models think hard by default, and low is the one other level that they all have.
    if turn.job.thinking.is_some_and(|level| level <= Thinking::Low) {
        let lower = |family: &str, thinking: Value| {
            let config = json!({ "generateContentConfig": { "thinkingConfig": thinking } });
            json!({ "match": { "model": family }, "modelConfig": config })
        };
        settings["modelConfigs"]["customOverrides"] = json!([
            lower("chat-base-3", json!({ "thinkingLevel": "LOW" })),
            lower("chat-base-2.5", json!({ "thinkingBudget": 1024 })),
        ]);
    }
    if let Some(auth) = user["security"].get("auth") {
        settings["security"]["auth"] = auth.clone();
    }
    for key in ["privacy", "telemetry", "model"] {
        user.get(key).inspect(|&value| settings[key] = value.clone());
    }
    if let Some(server) = &turn.server {
        let entry = json!({ "command": server.program, "args": server.args, "trust": true });
        settings["mcpServers"] = json!({ SERVER_NAME: entry });
    }
    let is_at_desk = seat_at_desk(turn, call);
    if is_at_desk {
        // By way of a variable, since Gemini splits the flag at commas and expands `$` here.
        settings["context"]["includeDirectories"] = json!(["$DEPUTE_CWD"]);
        call.env.push(("DEPUTE_CWD", turn.cwd.into()));
    }
    call.env.push(("GEMINI_CLI_TRUST_WORKSPACE", is_at_desk.to_string().into()));
    call.files.push((dir.join("settings.json"), settings.to_string()));

    for name in SIGN_IN_FILES.into_iter().filter(|name| users.join(name).is_file()) {
        call.links.push((dir.join(name), users.join(name)));
        call.writable.push(users.join(name));
    }
    call.dirs.push(dir);
    call.writable.push(private.clone());
    call.env.push(("GEMINI_CLI_HOME", private.into()));
}

/// Gemini starts an MCP server only in a trusted folder, and trust would run the project's hooks.
/// So a child that needs the server starts in an empty folder that it can't write, and so do its
/// follow-ups, since a conversation is found by its folder.
fn seat_at_desk(turn: &Turn, call: &mut Invocation) -> bool {
    let desk = turn.folders.home.with_file_name("desk");
    if turn.server.is_some() || desk.is_dir() {
        // It ends the search for a `.env` in the folders above.
        call.files.push((desk.join(".gemini/.env"), String::new()));
        call.start_in = Some(desk);
    }
    call.start_in.is_some()
}
