//! Gemini CLI. It gets a private home, and a policy that allows the granted tools alone.

use std::path::{Path, PathBuf};

use agent_policy::{PROTECTED, TargetKind, Tool};
use serde_json::{Value, json};

use super::invocation::{SERVER_NAME, home, read_settings, variable};
use super::{Facts, Invocation, Turn, Vendor, take_text, tool_call};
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
/// Files of the user's own home that sign-in reads, and rewrites in place.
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
        call.file_option("--policy", turn.input("policy.toml"), policy(turn));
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
            || SIGN_IN_FILES.iter().any(|name| user_dir().join(name).is_file())
    }

    fn diagnostic(&self, line: &str) -> Option<Activity> {
        (line.starts_with("Attempt ") && line.contains(" failed"))
            .then(|| Activity::Retrying(line.trim().to_owned()))
    }
}

/// Neither of Gemini's own modes is read-only, since the model can leave them unasked.
fn policy(turn: &Turn) -> String {
    let mut rules = vec![json!({ "toolName": "*", "decision": "deny", "priority": 900 })];
    let allow = |name: &str| json!({ "toolName": name, "decision": "allow", "priority": 910 });
    rules.extend(turn.tool_names(&TOOLS).into_iter().map(allow));
    if turn.server.is_some() {
        rules.push(json!({
            "mcpName": SERVER_NAME, "toolName": "*", "decision": "allow", "priority": 910,
        }));
    }
    if turn.writes() {
        let names = PROTECTED.map(|name| name.replace('.', r"\.")).join("|");
        rules.push(json!({
            "toolName": ["write_file", "replace"], "decision": "deny", "priority": 920,
            "argsPattern": format!(r#"(?i)\x00"file_path":"[^"]*({names})[/"]"#),
        }));
    }
    toml::to_string(&json!({ "rule": rules })).unwrap_or_default()
}

fn user_dir() -> PathBuf {
    variable("GEMINI_CLI_HOME").map_or_else(home, PathBuf::from).join(".gemini")
}

/// The private home hides the user's hooks, servers and policies, and keeps only their sign-in.
fn furnish_home(turn: &Turn, call: &mut Invocation) {
    let private = turn.plan.store.private_home(&turn.plan.record.conversation);
    let (dir, users) = (private.join(".gemini"), user_dir());
    let user: Value =
        serde_json::from_str(&read_settings(&users.join("settings.json"))).unwrap_or_default();

    let mut settings = json!({
        "security": { "folderTrust": { "enabled": false } },
        "advanced": { "ignoreLocalEnv": true },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "context": { "fileFiltering": { "enableRecursiveFileSearch": false } },
    });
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
        if is_file || piece.starts_with(['/', '.', '"', '~']) {
            escaped.push('\\');
        }
        escaped.extend(["@", piece]);
    }
    escaped
}
