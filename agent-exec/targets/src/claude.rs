//! Claude Code.

use std::path::{Path, PathBuf};
use std::time::Duration;

use agent_policy::{MAX_PROMPT_BYTES, PROTECTED, TargetKind, Thinking, Tool};
use serde_json::{Value, json};

use crate::invocation::{SERVER_NAME, home, read_settings, variable};
use crate::{Activity, Usage, briefing};
use crate::{Facts, Invocation, Turn, Vendor, take_text, tool_call};

const TOOLS: [(Tool, &str); 7] = [
    (Tool::Read, "Read"),
    (Tool::Grep, "Grep"),
    (Tool::Glob, "Glob"),
    (Tool::Edit, "Edit"),
    (Tool::Write, "Write"),
    (Tool::WebFetch, "WebFetch"),
    (Tool::WebSearch, "WebSearch"),
];
/// What `--restricted` would drop from the user's own settings, and sign-in or billing needs.
const FORWARDED: [&str; 10] = [
    "apiKeyHelper",
    "proxyAuthHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "env",
    "model",
    "modelOverrides",
    "forceLoginMethod",
    "forceLoginOrgUUID",
];
/// The switch for each cloud, its variables, and the token caches under home that it renews.
const CLOUDS: [(&str, &str, &[&str]); 4] = [
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "AWS_*", &[".aws/sso/cache", ".aws/cli/cache"]),
    ("CLAUDE_CODE_USE_BEDROCK", "AWS_*", &[".aws/sso/cache", ".aws/cli/cache"]),
    ("CLAUDE_CODE_USE_VERTEX", "GOOGLE_APPLICATION_CREDENTIALS", &[]),
    ("CLAUDE_CODE_USE_FOUNDRY", "AZURE_*", &[".azure"]),
];
/// Claude Code renews a subscription's token this long before it expires.
const RENEWAL_LEAD: Duration = Duration::from_secs(5 * 60);
/// The schema goes in one argument, and the kernel takes at most 128 KiB there.
const LONGEST_SCHEMA: usize = 100_000;

pub(crate) struct Claude;

impl Vendor for Claude {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "claude",
            kind: TargetKind::Tools,
            tested_version: "2.1.358",
            sign_in: "Run `claude auth login`, or set ANTHROPIC_API_KEY.",
            model_prefixes: &["claude-", "opus", "sonnet", "haiku", "fable", "us.anthropic."],
            providers: &["anthropic"],
            small_model: "haiku",
            max_prompt_chars: MAX_PROMPT_BYTES,
            user_scope: &["--scope", "user"],
            strips_servers_environment: false,
            markers: &[
                "CLAUDECODE",
                "CLAUDE_CODE_ENTRYPOINT",
                "CLAUDE_CODE_SIMPLE",
                "CLAUDE_CODE_COORDINATOR_MODE",
                "CLAUDE_CODE_SKIP_PROMPT_HISTORY",
                "CLAUDE_CODE_EFFORT_LEVEL",
                "CLAUDE_CODE_MESSAGING_*",
                "CLAUDE_CODE_SESSION_ID",
                "CLAUDE_CODE_SSE_PORT",
                "CLAUDE_CODE_TMPDIR",
                "CLAUDE_PROJECT_DIR",
            ],
        }
    }

    fn invocation(&self, turn: &Turn) -> Result<Invocation, String> {
        let job = turn.job;
        let mut call = Invocation::default();
        call.add(["-p", "--output-format=stream-json", "--verbose", "--restricted"]);
        call.add(["--strict-mcp-config", "--disable-slash-commands", "--permission-prompts=none"]);
        // A follow-up may be stricter than the run before it, so its system prompt must count.
        call.add(["--system-prompt-snapshot=off"]);
        match turn.session {
            Some(id) => call.option("--resume", id),
            None => call.option("--session-id", uuid::Uuid::new_v4()),
        }
        restrict(turn, &mut call);
        forward_settings(turn, &mut call);

        let schema = job.schema.as_ref().and_then(|schema| schema.portable());
        let schema = schema.map(|json| json.to_string()).filter(|json| json.len() < LONGEST_SCHEMA);
        let instructions = briefing::instructions(job, schema.is_none());
        // In place of Claude Code's own, as for its sub-agents. It still states the directory.
        call.file_option("--system-prompt-file", turn.input("system.md"), instructions);
        schema.inspect(|schema| call.option("--json-schema", schema));
        job.model.as_ref().inspect(|model| call.option("--model", model));
        job.thinking.inspect(|level| call.option("--effort", level.max(&Thinking::Low)));

        // `--restricted` drops the project's CLAUDE.md, and this brings it back.
        call.option("--add-dir", turn.cwd.display());
        call.env.push(("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1".into()));
        // Otherwise `@name` in a task pulls that file in.
        call.env.push(("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1".into()));
        call.env.push(("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1".into()));
        call.stdin = [briefing::TASK_HEADING, turn.prompt].concat();
        Ok(call)
    }

    fn activities(&self, mut event: Value) -> Vec<Activity> {
        let word = |key: &str| event[key].as_str().unwrap_or_default().to_owned();
        match (word("type").as_str(), word("subtype").as_str()) {
            ("system", "init") => vec![Activity::Session(word("session_id"))],
            ("system", "api_retry") => {
                vec![Activity::Retrying(format!(
                    "HTTP {} {}",
                    event["error_status"],
                    word("error")
                ))]
            }
            ("system", "model_fallback") => {
                vec![Activity::Noted(format!(
                    "Claude Code fell back to {}",
                    word("fallback_model")
                ))]
            }
            // An API error comes as a message too, and again in the result.
            ("assistant", _) if event["error"].is_null() => {
                let blocks = event.pointer_mut("/message/content").and_then(Value::as_array_mut);
                blocks.into_iter().flatten().filter_map(block).collect()
            }
            ("result", _) => result(event),
            _ => Vec::new(),
        }
    }

    fn is_signed_in(&self, ask: &dyn Fn(&[&str]) -> Option<String>) -> bool {
        // Asking would begin a renewal that is due, and on a slow line exit before it is saved.
        if token_life().is_some() {
            return true;
        }
        let status = ask(&["auth", "status"]).and_then(|json| json.parse::<Value>().ok());
        status.is_some_and(|status| status["loggedIn"] == true)
    }

    fn own_usage(&self, reported: Usage, before: Usage) -> Usage {
        Usage { cost_usd: reported.since(before).cost_usd, ..reported }
    }
}

fn restrict(turn: &Turn, call: &mut Invocation) {
    call.option("--tools", turn.tool_names(&TOOLS).join(","));
    call.option("--permission-mode", if turn.writes() { "acceptEdits" } else { "dontAsk" });
    let mut approved: Vec<_> = turn.tool_names(&TOOLS[5..]).into_iter().map(String::from).collect();
    if let Some(server) = &turn.server {
        let entry = json!({ "command": server.program, "args": server.args });
        let servers = json!({ "mcpServers": { SERVER_NAME: entry } });
        call.file_option("--mcp-config", turn.input("mcp.json"), servers.to_string());
        approved.push(format!("mcp__{SERVER_NAME}"));
    }
    if !approved.is_empty() {
        call.option("--allowedTools", approved.join(","));
    }
}

fn config_dir() -> PathBuf {
    variable("CLAUDE_CONFIG_DIR").map_or_else(|| home().join(".claude"), PathBuf::from)
}

fn settings_in(path: &Path) -> Value {
    serde_json::from_str(&read_settings(path)).unwrap_or_default()
}

fn forward_settings(turn: &Turn, call: &mut Invocation) {
    let dir = config_dir();
    let user = settings_in(&dir.join("settings.json"));
    let kept = FORWARDED.iter().filter_map(|&key| Some((key.to_owned(), user.get(key)?.clone())));
    let mut settings = Value::Object(kept.collect());

    // A project's deny rules are safe to honour, since they can only take away.
    let project = turn.job.project.join(".claude");
    let files =
        ["settings.json", "settings.local.json"].map(|name| settings_in(&project.join(name)));
    let lists =
        files.iter().chain([&user]).filter_map(|file| file["permissions"]["deny"].as_array());
    let mut deny: Vec<_> = lists.flatten().filter_map(Value::as_str).map(String::from).collect();
    if turn.writes() {
        deny.extend(protecting_rules(turn));
    }
    settings["permissions"] = json!({ "deny": deny });
    call.file_option("--settings", turn.input("settings.json"), settings.to_string());

    call.keep(["ANTHROPIC_*", "CLAUDE_CODE_*"]);
    for (switch, variables, caches) in CLOUDS {
        let set = variable(switch).map(|value| value.to_string_lossy().into());
        let value = user["env"].get(switch).cloned().or(set).unwrap_or_default().to_string();
        if ["1", "true", "yes", "on"].contains(&value.trim_matches('"').to_lowercase().as_str()) {
            call.keep([variables]);
            call.writable.extend(caches.iter().map(|cache| home().join(cache)));
        }
    }
    call.dirs.push(dir.join("projects"));
    call.writable.push(dir.join("projects"));

    // A renewal spends the old token, then saves the new one by a rename in this directory. With
    // fewer rights there it would sign the user out. With none it can't lock, and doesn't begin.
    let in_keychain = cfg!(target_os = "macos");
    let soon = turn.job.timeout + 2 * RENEWAL_LEAD;
    if token_life().map_or(in_keychain, |life| life < soon) && uses_subscription(&user) {
        call.writable.push(dir);
    }
}

fn uses_subscription(user: &Value) -> bool {
    let keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
    let is_set =
        |key| variable(key).is_some() || user["env"][key].as_str().is_some_and(|v| !v.is_empty());
    !keys.into_iter().any(is_set)
}

/// How much longer the stored token of a subscription lasts.
fn token_life() -> Option<Duration> {
    let stored = settings_in(&config_dir().join(".credentials.json"));
    let expiry = Duration::from_millis(stored["claudeAiOauth"]["expiresAt"].as_u64()?);
    Some(expiry.saturating_sub(std::time::UNIX_EPOCH.elapsed().ok()?))
}

/// Claude Code applies a rule in any letter case, and to where a link leads as well.
fn protecting_rules(turn: &Turn) -> Vec<String> {
    let literal = |path: &PathBuf| path.to_string_lossy().replace(|c| "*[]()\\".contains(c), "?");
    let anywhere = PROTECTED.iter().map(|name| format!("**/{name}"));
    let originals = turn.guarded().originals;
    let paths = anywhere.chain(originals.iter().map(literal));
    paths.flat_map(|path| [format!("Edit(./{path})"), format!("Edit(./{path}/**)")]).collect()
}

fn block(block: &mut Value) -> Option<Activity> {
    match block["type"].as_str()? {
        "text" => take_text(block, "/text").map(Activity::Said),
        "tool_use" => Some(tool_call(&block["name"], &block["input"])),
        _ => None,
    }
}

fn result(mut event: Value) -> Vec<Activity> {
    let count = |key: &str| event["usage"][key].as_u64();
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let mut activities = vec![Activity::Used(Usage {
        input_tokens: inputs.into_iter().filter_map(count).reduce(u64::saturating_add),
        cached_tokens: count("cache_read_input_tokens"),
        output_tokens: count("output_tokens"),
        cost_usd: event["total_cost_usd"].as_f64(),
    })];
    for denial in event["permission_denials"].as_array().into_iter().flatten() {
        if let Activity::Did(call) = tool_call(&denial["tool_name"], &denial["tool_input"]) {
            activities.push(Activity::Noted(format!("refused: {call}")));
        }
    }
    let text = take_text(&mut event, "/result");
    // `subtype` says "success" on API errors too.
    activities.push(if event["is_error"] == false {
        let structured = event.get("structured_output").filter(|value| !value.is_null());
        Activity::Succeeded(structured.map(Value::to_string).or(text))
    } else {
        let errors = event["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let words: Vec<_> = text.as_deref().into_iter().chain(errors).collect();
        Activity::Failed(if words.is_empty() {
            event["subtype"].to_string()
        } else {
            words.join(" ")
        })
    });
    activities
}
