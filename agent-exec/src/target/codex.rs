//! Codex CLI. It runs under its own sandbox, which Landlock would break.

use std::path::{Path, PathBuf};

use agent_policy::{PLAN_MODE_PREFIX, PROTECTED, TargetKind, Thinking, Tool};
use serde_json::Value;
use toml::{Table, toml};

use super::invocation::{SERVER_NAME, home, read_settings, variable};
use super::{Facts, Invocation, Turn, Vendor, take_text};
use crate::ancestry::DEPTH_VARIABLE;
use crate::plan::Plan;
use crate::{Activity, Usage, briefing};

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

pub(super) struct Codex;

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
        let plan = turn.plan;
        let mut call = signed_in();
        call.add(["exec", "--json", "--skip-git-repo-check", "--ignore-rules"]);
        call.option("--cd", turn.cwd.display());
        call.add(DISABLED_FEATURES.map(|feature| format!("--disable={feature}")));
        restrict(turn, &mut call)?;

        let schema = plan.schema.as_ref().and_then(|schema| schema.strict());
        // Only a profile keeps instructions out of argv without replacing Codex's own.
        let instructions = briefing::instructions(plan, schema.is_none());
        if overrides_instructions(turn.cwd) {
            call.stdin = format!("{instructions}\n\n{}", briefing::TASK_HEADING);
        }
        call.option("--profile", profile_name(plan));
        call.files.push((
            profile_path(plan),
            toml! { developer_instructions = instructions }.to_string(),
        ));
        if let Some(schema) = schema {
            call.file_option("--output-schema", turn.input("schema.json"), schema.to_string());
        }
        plan.record.model.as_ref().inspect(|model| call.option("--model", model));
        if let Some(level) = plan.thinking {
            let level = level.clamp(Thinking::Low, Thinking::XHigh);
            set(&mut call, "model_reasoning_effort", level.name());
        }

        call.stdin += turn.prompt;
        if let Some(id) = turn.session {
            call.add(["resume", id]);
            // A resumed thread keeps its first instructions.
            if plan.as_parent.plan {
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

    fn litter(&self, plan: &Plan) -> Vec<PathBuf> {
        vec![profile_path(plan)]
    }
}

fn codex_home() -> PathBuf {
    variable("CODEX_HOME").map_or_else(|| home().join(".codex"), PathBuf::from)
}

fn user_config() -> Table {
    read_settings(&codex_home().join("config.toml")).parse().unwrap_or_default()
}

/// A trusted project's own instructions would replace the profile's, and so the agent's.
fn overrides_instructions(cwd: &Path) -> bool {
    let projects = cwd.ancestors().map(|dir| dir.join(".codex")).filter(|dir| *dir != codex_home());
    let mut configs = projects.map(|dir| read_settings(&dir.join("config.toml")).parse::<Table>());
    configs.any(|config| config.is_ok_and(|config| config.contains_key("developer_instructions")))
}

fn profile_name(plan: &Plan) -> String {
    format!("depute-{}", plan.record.run_id)
}

fn profile_path(plan: &Plan) -> PathBuf {
    codex_home().join(format!("{}.config.toml", profile_name(plan)))
}

/// Keeps OpenAI's variables, and those that the user's own model providers name.
fn signed_in() -> Invocation {
    let mut call = Invocation::default();
    call.keep(["OPENAI_*", "CODEX_*"]);
    call.keep(provider_variables(&user_config()));
    call
}

fn provider_variables(config: &Table) -> Vec<&str> {
    let chosen = config.get("model_provider").and_then(toml::Value::as_str).unwrap_or_default();
    let mut variables = if chosen.contains("bedrock") { vec!["AWS_*"] } else { Vec::new() };
    if let Some(provider) = config.get("model_providers").and_then(|all| all.get(chosen)) {
        let headers = provider.get("env_http_headers").and_then(toml::Value::as_table);
        let names = headers.into_iter().flat_map(Table::values).chain(provider.get("env_key"));
        variables.extend(names.filter_map(toml::Value::as_str));
    }
    variables
}

/// A setting on the command line outranks every file, and TOML's quoting keeps a value a value.
fn set(call: &mut Invocation, key: &str, value: impl Into<toml::Value>) {
    call.option("--config", format_args!("{key}={}", value.into()));
}

/// The sandbox mounts each of these read-only, so below the top it can only cover what exists.
fn workspace_rights(turn: &Turn) -> Result<Table, String> {
    let guarded = turn.guarded();
    // `apply` refuses protected paths, so in a worktree a replaced link goes nowhere.
    let is_isolated = turn.plan.isolate || turn.cwd != turn.plan.record.cwd;
    if let Some(link) = guarded.named_links.first().filter(|_| !is_isolated) {
        return Err(format!(
            "Codex's sandbox can't protect {}, which is a symbolic link. \
             Add --isolate, or choose another target.",
            link.display()
        ));
    }
    let top = PROTECTED.iter().map(PathBuf::from).filter(|top| !guarded.named_links.contains(top));
    let paths = top.chain(guarded.named.iter().chain(&guarded.originals).cloned());
    // Codex takes a name with these for a pattern, and refuses to start.
    let names = paths.filter_map(|path| path.into_os_string().into_string().ok());
    let names = names.filter(|name| !name.contains(['*', '?', '[', ']']));
    Ok(names.map(|name| (name, "read".into())).chain([(".".into(), "write".into())]).collect())
}

fn restrict(turn: &Turn, call: &mut Invocation) -> Result<(), String> {
    set(call, "approval_policy", "never");
    set(call, "notify", Vec::<String>::new());
    set(call, "agents.enabled", false);
    set(call, "web_search", if turn.has(Tool::WebSearch) { "live" } else { "disabled" });
    // The shell gets no secret, not even the key that Codex itself signs in with.
    set(call, "shell_environment_policy.ignore_default_excludes", false);
    let config = user_config();
    let own = config.get("shell_environment_policy").and_then(|all| all.get("exclude")?.as_array());
    let mut hidden: Vec<_> = own.into_iter().flatten().filter_map(toml::Value::as_str).collect();
    hidden.extend(provider_variables(&config));
    hidden.extend(turn.plan.program.pass_env.iter().map(String::as_str));
    set(call, "shell_environment_policy.exclude", hidden);
    let depth = turn.plan.as_parent.depth.to_string();
    set(call, &format!("shell_environment_policy.set.{DEPTH_VARIABLE}"), depth);

    if turn.writes() {
        let roots = workspace_rights(turn)?;
        // Named after the run, so that no settings file can hold a profile to merge with it.
        let name = profile_name(turn.plan);
        set(call, "default_permissions", name.as_str());
        let permissions = toml! {
            extends = ":read-only"
            [filesystem]
            ":tmpdir" = "write"
            ":workspace_roots" = roots
        };
        set(call, &format!("permissions.{name}"), permissions);
    } else {
        call.add(["--sandbox=read-only"]);
    }

    let unreadable = |error| format!("Codex's list of MCP servers can't be read: {error}");
    let listed: Vec<Value> = serde_json::from_str(turn.survey).map_err(unreadable)?;
    let mut servers = Table::new();
    for server in &listed {
        let name = server["name"].as_str().ok_or("Codex listed an MCP server without a name")?;
        servers.insert(name.to_owned(), toml! { enabled = false }.into());
    }
    if let Some(server) = &turn.server {
        let (program, args) = (server.program.to_string_lossy().into_owned(), server.args.clone());
        let entry = toml! {
            command = program
            args = args
            required = true
            default_tools_approval_mode = "approve"
            omit_tools_from = ["deferred"]
        };
        servers.insert(SERVER_NAME.to_owned(), entry.into());
    }
    set(call, "mcp_servers", servers);
    Ok(())
}
