//! Codex CLI. It runs under its own sandbox, which Landlock would break.

mod sandbox;
mod user_settings;

use std::path::PathBuf;

use agent_policy::{PLAN_MODE_PREFIX, TargetKind, Thinking};
use serde_json::Value;
use toml::toml;

use self::user_settings::{codex_home, overrides_instructions, provider_variables, user_config};
use crate::Assignment;
use crate::invocation::variable;
use crate::{Activity, Error, Usage, briefing};
use crate::{Entry, Facts, Folders, Invocation, Turn, Vendor, take_text};

/// Each acts outside the sandbox, asks for more rights, starts agents, keeps state between runs or
/// retries for ever.
const DISABLED_FEATURES: [&str; 17] = [
    "browser_use",
    "computer_use",
    "image_generation",
    "tool_suggest",
    "config_tools",
    "request_permissions_tool",
    "agent_message_board",
    "multi_agent",
    "multi_agent_v2",
    "hooks",
    "plugins",
    "apps",
    "goals",
    "memories",
    "skill_mcp_dependency_install",
    "shell_snapshot",
    "unbounded_connection_retries",
];

pub(crate) struct Codex;

impl Vendor for Codex {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "codex",
            kind: TargetKind::Sandboxed,
            tested_version: "0.177.4",
            sign_in: "Run `codex login`, or set CODEX_API_KEY.",
            model_prefixes: &["gpt-", "codex-", "o1", "o3", "o4"],
            providers: &["openai", "openai-codex"],
            small_model: "gpt-6-luna",
            max_prompt_chars: const { (1 << 20) - PLAN_MODE_PREFIX.len() },
            user_scope: &[],
            strips_servers_environment: true,
            markers: &[
                "CODEX_SANDBOX*",
                "CODEX_THREAD_ID",
                "CODEX_SESSION_ID",
                "CODEX_CI",
                "CODEX_MANAGED_*",
            ],
        }
    }

    /// The user's MCP servers run outside the sandbox, and can only be turned off by name.
    fn survey(&self, _turn: &Turn) -> Result<Option<Invocation>, String> {
        let mut call = signed_in();
        call.add(["mcp", "list", "--json", "--disable=plugins"]);
        Ok(Some(call))
    }

    fn invocation(&self, turn: &Turn) -> Result<Invocation, String> {
        let job = turn.job;
        let mut call = signed_in();
        call.add(["exec", "--json", "--skip-git-repo-check", "--ignore-rules"]);
        call.option("--cd", turn.cwd.display());
        call.add(DISABLED_FEATURES.map(|feature| format!("--disable={feature}")));
        sandbox::restrict(turn, &mut call)?;

        let schema = job.schema.as_ref().and_then(|schema| schema.strict());
        // Only a profile keeps instructions out of argv without replacing Codex's own.
        let instructions = briefing::instructions(job, schema.is_none());
        if overrides_instructions(turn.cwd) {
            call.stdin = format!("{instructions}\n\n{}", briefing::TASK_HEADING);
        }
        call.option("--profile", profile_name(job));
        call.files
            .push((profile_path(job), toml! { developer_instructions = instructions }.to_string()));
        if let Some(schema) = schema {
            call.file_option("--output-schema", turn.input("schema.json"), schema.to_string());
        }
        job.model.as_ref().inspect(|model| call.option("--model", model));
        if let Some(level) = job.thinking {
            let level = level.clamp(Thinking::Low, Thinking::XHigh);
            set(&mut call, "model_reasoning_effort", level.name());
        }

        call.stdin += turn.prompt;
        if let Some(id) = turn.session {
            call.add(["resume", id]);
            // A resumed thread keeps its first instructions.
            if job.as_parent.plan {
                call.stdin.insert_str(0, PLAN_MODE_PREFIX);
            }
        }
        call.add(["-"]);
        Ok(call)
    }

    fn activities(&self, mut event: Value) -> Vec<Activity> {
        let kinds = [&event["type"], &event["item"]["type"]];
        let kinds = kinds.map(|kind| kind.as_str().unwrap_or_default().to_owned());
        let mut text = |pointer| take_text(&mut event, pointer);
        let activity = match (kinds[0].as_str(), kinds[1].as_str()) {
            ("thread.started", _) => text("/thread_id").map(Activity::Session),
            ("item.completed", "agent_message") => text("/item/text").map(Activity::Said),
            ("item.completed", "error") => text("/item/message").map(Activity::Warned),
            ("item.started", "command_execution") => text("/item/command").map(Activity::Did),
            ("item.started", "mcp_tool_call") => text("/item/tool").map(Activity::Did),
            ("item.started", "web_search") => Some(Activity::Did("web search".into())),
            ("item.completed", "file_change") => {
                text("/item/changes/0/path").map(|path| Activity::Did(format!("patch {path}")))
            }
            ("error", _) => text("/message").map(Activity::Retrying),
            ("turn.failed", _) => {
                Some(Activity::Failed(text("/error/message").unwrap_or_default()))
            }
            ("turn.completed", _) => {
                let count = |key: &str| event["usage"][key].as_u64();
                let usage = Usage {
                    input_tokens: count("input_tokens"),
                    cached_tokens: count("cached_input_tokens"),
                    output_tokens: count("output_tokens"),
                    cost_usd: None,
                };
                return vec![Activity::Used(usage), Activity::Succeeded(None)];
            }
            _ => None,
        };
        activity.into_iter().collect()
    }

    fn is_signed_in(&self, ask: &dyn Fn(&[&str]) -> Option<String>) -> bool {
        let config = user_config();
        // A provider of the user's own needs the key that it names, if any, and no login.
        match config.get("model_provider").and_then(toml::Value::as_str) {
            None | Some("openai") => {
                variable("CODEX_API_KEY").is_some() || ask(&["login", "status"]).is_some()
            }
            Some(chosen) => (config.get("model_providers"))
                .and_then(|all| all.get(chosen)?.get("env_key")?.as_str())
                .is_none_or(|key| variable(key).is_some()),
        }
    }

    fn own_usage(&self, reported: Usage, before: Usage) -> Usage {
        reported.since(before)
    }

    fn complete_entry(&self, entry: &Entry) -> crate::Result<()> {
        let config = codex_home().join("config.toml");
        let action = format!("finish the entry in {}", config.display());
        user_settings::complete(&config, entry).map_err(Error::command(&action))
    }

    fn litter(&self, job: &Assignment, _folders: &Folders) -> Vec<PathBuf> {
        vec![profile_path(job)]
    }
}

fn profile_name(job: &Assignment) -> String {
    format!("depute-{}", job.run_id)
}

fn profile_path(job: &Assignment) -> PathBuf {
    codex_home().join(format!("{}.config.toml", profile_name(job)))
}

/// Keeps OpenAI's variables, and those that the user's own model providers name.
fn signed_in() -> Invocation {
    let mut call = Invocation::default();
    call.keep(["OPENAI_*", "CODEX_*"]);
    call.keep(provider_variables(&user_config()));
    call
}

/// A setting on the command line outranks every file, and TOML's quoting keeps a value a value.
fn set(call: &mut Invocation, key: &str, value: impl Into<toml::Value>) {
    call.option("--config", format_args!("{key}={}", value.into()));
}
