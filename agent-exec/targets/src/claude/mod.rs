//! Claude Code.

mod path_rules;
mod permissions;
mod sign_in;

use std::path::{Path, PathBuf};

use agent_policy::{MAX_PROMPT_BYTES, TargetKind, Thinking, Tool};
use serde_json::Value;

pub use self::path_rules::path_rules;
use crate::settings_file::{self, home, variable};
use crate::{
    Activity, Enforces, Facts, Invocation, Result, Turn, Usage, Vendor, briefing, take_text,
    tool_call,
};

const TOOLS: [(Tool, &str); 7] = [
    (Tool::Read, "Read"),
    (Tool::Grep, "Grep"),
    (Tool::Glob, "Glob"),
    (Tool::Edit, "Edit"),
    (Tool::Write, "Write"),
    (Tool::WebFetch, "WebFetch"),
    (Tool::WebSearch, "WebSearch"),
];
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
            enforces: Enforces {
                hiding: true,
                read_only: true,
                new_protected_paths: true,
                new_denied_paths: true,
                no_shell: true,
            },
            markers: &[
                "CLAUDECODE",
                "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD",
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

    fn invocation(&self, turn: &Turn) -> Result<Invocation> {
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
        let mut settings = sign_in::forward(turn, &mut call)?;
        settings["permissions"] = permissions::restrict(turn, &mut call)?;
        call.file_option("--settings", turn.input("settings.json"), settings.to_string());

        let schema = job.schema.as_ref().and_then(|schema| schema.portable());
        let schema = schema.map(|json| json.to_string()).filter(|json| json.len() < LONGEST_SCHEMA);
        let instructions = briefing::instructions(job, schema.is_none());
        // In place of Claude Code's own, as for its sub-agents. It still states the directory.
        call.file_option("--system-prompt-file", turn.input("system.md"), instructions);
        schema.inspect(|schema| call.option("--json-schema", schema));
        job.model.as_ref().inspect(|model| call.option("--model", model));
        job.thinking.inspect(|level| call.option("--effort", level.max(&Thinking::Low)));

        // The instructions hold those files already, checked against the boundary.
        call.set_env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1");
        // Otherwise `@name` in a task pulls that file in.
        call.set_env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        call.set_env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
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
        if sign_in::token_life().is_some() {
            return true;
        }
        let status = ask(&["auth", "status"]).and_then(|json| json.parse::<Value>().ok());
        status.is_some_and(|status| status["loggedIn"] == true)
    }

    fn private_paths(&self) -> Vec<PathBuf> {
        let dirs = [home().join(".claude"), config_dir()].into_iter();
        let mut paths: Vec<_> = dirs
            .flat_map(|dir| [dir.join(".credentials.json"), dir.join("projects"), dir])
            .collect();
        paths.extend([
            home().join(".claude.json"),
            home().join(".claude.json.backup"),
            self.servers_file(),
            sign_in::console_dir(),
        ]);
        paths
    }

    fn personal_instructions(&self) -> Vec<PathBuf> {
        vec![config_dir().join("CLAUDE.md"), config_dir().join("rules")]
    }

    fn project_sign_in(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let steering =
            |file: PathBuf| Ok(sign_in::steers_requests(&settings_in(&file)?).then_some(file));
        project_files(dir).into_iter().map(steering).filter_map(Result::transpose).collect()
    }

    fn is_personal(&self, file: &Path) -> bool {
        file.ends_with("settings.local.json")
    }

    fn trusts(&self, dir: &Path) -> bool {
        let known = settings_in(&self.servers_file()).unwrap_or_default();
        let accepted =
            |dir: &Path| &known["projects"][&*dir.to_string_lossy()]["hasTrustDialogAccepted"];
        dir.ancestors().any(|dir| accepted(dir) == true)
    }

    fn servers_file(&self) -> PathBuf {
        variable("CLAUDE_CONFIG_DIR").map_or_else(home, PathBuf::from).join(".claude.json")
    }

    fn own_usage(&self, reported: Usage, before: Usage) -> Usage {
        Usage { cost_usd: reported.since(before).cost_usd, ..reported }
    }
}

fn config_dir() -> PathBuf {
    variable("CLAUDE_CONFIG_DIR").map_or_else(|| home().join(".claude"), PathBuf::from)
}

/// A project's settings, the stronger last.
fn project_files(dir: &Path) -> [PathBuf; 2] {
    ["settings.json", "settings.local.json"].map(|name| dir.join(".claude").join(name))
}

fn settings_in(path: &Path) -> Result<Value> {
    settings_file::json(path, &settings_file::text(path)?)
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
