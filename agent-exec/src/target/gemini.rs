//! Gemini CLI. It gets a private home, and a policy that allows the granted tools alone.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use agent_policy::{PROTECTED, TargetKind, Thinking, Tool};
use serde_json::{Value, json};

use super::invocation::{SERVER_NAME, home, read_settings, variable};
use super::{Facts, Invocation, Turn, Vendor, take_text, tool_call};
use crate::plan::Plan;
use crate::{Activity, Usage, briefing};

const TOOLS: [(Tool, &str); 8] = [
    (Tool::Read, "read_file"),
    (Tool::Grep, "grep_search"),
    (Tool::Glob, "glob"),
    (Tool::Glob, "list_directory"),
    (Tool::Edit, "replace"),
    (Tool::Write, "write_file"),
    (Tool::WebFetch, "web_fetch"),
    (Tool::WebSearch, "google_web_search"),
];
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
/// Gemini drops a longer pattern with no more than a warning.
const LONGEST_PATTERN: usize = 2000;
/// Files of the user's own home that sign-in reads and rewrites.
const SIGN_IN_FILES: [&str; 3] =
    ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json"];

pub(super) struct Gemini;

impl Vendor for Gemini {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "gemini",
            kind: TargetKind::Tools,
            tested_version: "0.72.0",
            sign_in: "Run `gemini` and sign in, or set GEMINI_API_KEY.",
            model_prefixes: &["gemini-", "auto-gemini", "flash"],
            providers: &["google"],
            small_model: "flash",
            max_prompt_chars: 3 << 20,
            markers: &[
                "GEMINI_CLI",
                "GEMINI_CLI_IDE_*",
                "GEMINI_CLI_TRUST_WORKSPACE",
                "GEMINI_SANDBOX*",
                "GEMINI_SYSTEM_MD",
                "GEMINI_WRITE_SYSTEM_MD",
            ],
        }
    }

    fn invocation(&self, turn: &Turn) -> Result<Invocation, String> {
        let plan = turn.plan;
        let mut call = Invocation::default();
        call.add(["--output-format=stream-json"]);
        // Not by `--policy`, which splits a path at its commas and then finds no file, silently.
        call.files.push((private_dir(plan).join("policies/depute.toml"), policy(turn)?));
        match turn.session {
            Some(id) => call.option("--resume", id),
            None => call.option("--session-id", uuid::Uuid::new_v4()),
        }
        plan.record.model.as_ref().inspect(|model| call.option("--model", model));
        furnish_home(turn, &mut call);

        // Gemini's own prompt describes tools that are gone, and reads `@word` in ours as an import.
        let instructions = briefing::instructions(plan, true)
            + "\n\nIf the working directory has a GEMINI.md, read it first for the project's conventions.";
        call.files.push((turn.input("system.md"), instructions));
        call.env.push(("GEMINI_SYSTEM_MD", turn.input("system.md").into()));
        call.env.push(("GEMINI_CLI_TRUST_WORKSPACE", "false".into()));
        call.env.push(("GEMINI_CLI_NO_RELAUNCH", "true".into()));
        call.env.extend(saved_variables().into_iter().map(|(name, value)| (name, value.into())));
        call.keep(["GEMINI_*", "GOOGLE_*"]);
        call.stdin =
            [briefing::TASK_HEADING, &escape_file_references(turn.prompt, turn.cwd)].concat();
        Ok(call)
    }

    fn activities(&self, mut event: Value) -> Vec<Activity> {
        let activity = match event["type"].as_str().unwrap_or_default() {
            "init" => take_text(&mut event, "/session_id").map(Activity::Session),
            "message" if event["role"] == "assistant" => {
                take_text(&mut event, "/content").map(Activity::SaidMore)
            }
            "tool_use" => Some(tool_call(&event["tool_name"], &event["parameters"])),
            "tool_result" => take_text(&mut event, "/error/message").map(Activity::Warned),
            // Even a warning, such as a detected loop, means that the answer stops short.
            "error" => take_text(&mut event, "/message").map(Activity::Failed),
            "result" => {
                let count = |key: &str| event["stats"][key].as_u64();
                let usage = Usage {
                    input_tokens: count("input_tokens"),
                    cached_tokens: count("cached"),
                    output_tokens: count("output_tokens"),
                    cost_usd: None,
                };
                let verdict = if event["status"] == "success" {
                    Activity::Succeeded(None)
                } else {
                    Activity::Failed(take_text(&mut event, "/error/message").unwrap_or_default())
                };
                return vec![Activity::Used(usage), verdict];
            }
            _ => None,
        };
        activity.into_iter().collect()
    }

    fn is_signed_in(&self, _ask: &dyn Fn(&[&str]) -> Option<String>) -> bool {
        let keys = ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"];
        keys.into_iter().any(|key| variable(key).is_some())
            || saved_variables().iter().any(|(name, _)| keys.contains(name))
            || SIGN_IN_FILES.iter().any(|name| user_dir().join(name).is_file())
    }

    /// A renewal replaces a link with a copy of the credentials.
    fn litter(&self, plan: &Plan) -> Vec<PathBuf> {
        SIGN_IN_FILES.map(|name| private_dir(plan).join(name)).into()
    }

    fn diagnostic(&self, line: &str) -> Option<Activity> {
        (line.starts_with("Attempt ") && line.contains(" failed"))
            .then(|| Activity::Retrying(line.trim().to_owned()))
    }
}

/// Neither of Gemini's own modes is read-only, since the model can leave them unasked.
fn policy(turn: &Turn) -> Result<String, String> {
    let mut rules = vec![json!({ "toolName": "*", "decision": "deny", "priority": 900 })];
    let allow = |name: &str| json!({ "toolName": name, "decision": "allow", "priority": 910 });
    rules.extend(turn.tool_names(&TOOLS).into_iter().map(allow));
    if turn.server.is_some() {
        rules.push(json!({
            "mcpName": SERVER_NAME, "toolName": "*", "decision": "allow", "priority": 910,
        }));
    }
    if turn.writes() {
        for (tools, path, why) in refused_paths(turn) {
            let pattern = format!(r#"(?i)\x00"file_path":"{path}"#);
            if pattern.len() > LONGEST_PATTERN {
                return Err("the working directory's path is too long for Gemini's policy".into());
            }
            rules.push(json!({
                "toolName": tools, "argsPattern": pattern, "denyMessage": why,
                "decision": "deny", "priority": 920,
            }));
        }
    }
    toml::to_string(&json!({ "rule": rules })).map_err(|error| error.to_string())
}

/// The tools, a pattern for the path in their JSON arguments, and what the model is told.
///
/// A rule sees a path as it was typed, so it must also refuse each way of typing another one.
fn refused_paths(turn: &Turn) -> Vec<(&'static [&'static str], String, &'static str)> {
    const BOTH: &[&str] = &["write_file", "replace"];
    let guarded = turn.guarded();
    let others = guarded.aliases.iter().chain(&guarded.originals).filter_map(|p| p.file_name());
    let names: BTreeSet<_> = PROTECTED.iter().map(OsStr::new).chain(others).map(literal).collect();
    // The directory itself may lie under a protected name, as `.claude/worktrees/x` does.
    let cwd = literal(turn.cwd.as_os_str());
    let below = format!(r#"({cwd}/|(?!{cwd}/))[^"]*"#);
    let holds_settings = |name| {
        (BOTH, format!(r#"{below}(?<=["/@ ]){name}[ .]*[/"]"#), "It holds hooks or settings.")
    };
    let encoded = format!(r"{below}(\\|%[0-9a-f][0-9a-f])");
    let mut refused: Vec<_> = names.into_iter().map(holds_settings).collect();
    refused.push((BOTH, encoded, "A path can't hold quotes, backslashes or %-escapes."));
    // Given a relative path that doesn't exist, `replace` edits any file whose path ends that way.
    refused.push((&["replace"], "(?!/)".into(), "Give file_path as an absolute path."));
    refused
}

/// A pattern for `text` within a JSON string. Gemini's check for risky patterns knows nothing of
/// backslashes, so punctuation goes by its number.
fn literal(text: &OsStr) -> String {
    let quoted = Value::from(text.to_string_lossy()).to_string();
    let each = |c: char| match c.is_ascii_punctuation() && !"/-_".contains(c) {
        true => format!(r"\x{:02x}", c as u32),
        false => c.to_string(),
    };
    quoted[1..quoted.len() - 1].chars().map(each).collect()
}

fn private_dir(plan: &Plan) -> PathBuf {
    plan.store.private_home(&plan.record.conversation).join(".gemini")
}

/// The sign-in variables of the user's own `.env` that the environment doesn't already set.
fn saved_variables() -> Vec<(&'static str, String)> {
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

fn user_dir() -> PathBuf {
    variable("GEMINI_CLI_HOME").map_or_else(home, PathBuf::from).join(".gemini")
}

/// The private home hides the user's hooks, servers and policies, and keeps only their sign-in.
fn furnish_home(turn: &Turn, call: &mut Invocation) {
    let private = turn.plan.store.private_home(&turn.plan.record.conversation);
    let (dir, users) = (private_dir(turn.plan), user_dir());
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
    if turn.plan.thinking.is_some_and(|level| level <= Thinking::Low) {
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
    call.files.push((dir.join("settings.json"), settings.to_string()));

    for name in SIGN_IN_FILES.into_iter().filter(|name| users.join(name).is_file()) {
        call.links.push((dir.join(name), users.join(name)));
        call.writable.push(users.join(name));
    }
    call.dirs.push(dir);
    call.writable.push(private.clone());
    call.env.push(("GEMINI_CLI_HOME", private.into()));
}

/// Gemini puts the file in place of `@path`. The backslash that prevents this reaches the model,
/// so it goes only where there is such a file, and not before every `@` of a diff.
fn escape_file_references(prompt: &str, cwd: &Path) -> String {
    let mut pieces = prompt.split('@');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let word =
            piece.split(|c: char| c.is_whitespace() || ",;!?()[]{}\"'`:#/\\".contains(c)).next();
        let word = word.unwrap_or_default().trim_end_matches('.');
        let is_file = !word.is_empty() && cwd.join(word).exists();
        let has_escape = piece[word.len()..].starts_with('\\');
        if is_file || has_escape || piece.starts_with(['/', '.', '"', '~']) {
            escaped.push('\\');
        }
        escaped.extend(["@", piece]);
    }
    escaped
}
