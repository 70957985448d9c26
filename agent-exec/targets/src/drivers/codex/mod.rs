//! Codex CLI. It runs under its own sandbox, which Landlock would break.

mod events;
mod filesystem;
mod sandbox;
mod session_file;
mod thinking;
mod user_settings;

use std::path::PathBuf;

use agent_policy::{PLAN_MODE_PREFIX, TargetKind, Thinking};
use jiff::Timestamp;
use serde_json::Value;
use toml::{Table, toml};

use self::user_settings::{
    codex_home, overrides_instructions, provider_variables, set, undecided_trust, user_config,
};
use crate::invocation::SCHEMA;
use crate::settings_file::dotenv;
use crate::{
    Activity, Assignment, Driver, Enforces, Entry, Error, Facts, FailureKind, Folders, Invocation,
    Result, Saved, Turn, Usage, briefing,
};
use crate::{Environment, Registration};

/// Each acts outside the sandbox, asks for more rights, starts agents, keeps state between runs or
/// retries for ever. A version that doesn't know a name has no such feature.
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

/// Starts the sandbox, and does nothing in it.
const EMPTY_SANDBOX_COMMAND: [&str; 5] = ["sandbox", "--", "/bin/sh", "-c", ":"];

pub(crate) struct Codex;

impl Driver for Codex {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "codex",
            kind: TargetKind::Sandboxed,
            tested_version: "0.177.4",
            oldest_version: "0.166.0",
            sign_in: "Run `codex login`, or set CODEX_API_KEY.",
            model_names: &["gpt-*", "codex-*", "o1*", "o3*", "o4*", "openai.gpt-*"],
            providers: &["openai", "openai-codex"],
            small_model: Some("gpt-6-luna"),
            max_prompt_chars: const { (1 << 20) - PLAN_MODE_PREFIX.len() },
            folders: &[".codex"],
            tools: &[],
            keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
            account_variables: &["CODEX_ACCESS_TOKEN", "CODEX_HOME", "OPENAI_", "AWS_", "AZURE_"],
            has_events: true,
            has_conversations: true,
            takes_images: true,
            registration: Some(Registration {
                user_scope: &[],
                strips_environment: true,
                not_registered: Some("No MCP server"),
                advice: "Codex calls the tools without asking. While it is read-only, so is all that it starts.",
            }),
            enforces: Enforces {
                workspace: true,
                hiding: true,
                read_only: true,
                new_protected_paths: false,
                new_denied_paths: false,
                no_shell: false,
            },
            limits_turns: false,
            stream_is_complete: false,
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
    fn list_servers(&self, turn: &Turn) -> Result<Option<Invocation>> {
        let env = &turn.job.env;
        let mut call = signed_in(&user_config(env)?);
        call.add(["mcp", "list", "--json"]);
        disable(turn, &["plugins"], &mut call);
        Ok(Some(call))
    }

    fn list_models(&self, turn: &Turn) -> Result<Option<Invocation>> {
        let env = &turn.job.env;
        if turn.job.thinking != Some(Thinking::Max) {
            return Ok(None);
        }
        let mut call = signed_in(&user_config(env)?);
        call.add(["debug", "models"]);
        Ok(Some(call))
    }

    /// Without its sandbox every command fails, and Codex still reports success.
    fn sandbox_check(&self, turn: &Turn) -> Result<Option<Invocation>> {
        let env = &turn.job.env;
        let config = user_config(env)?;
        let mut call = signed_in(&config);
        use_profile(turn, &config, Table::new(), &mut call)?;
        call.add(EMPTY_SANDBOX_COMMAND);
        Ok(Some(call))
    }

    fn missing_in_sandbox(&self, stderr: &str) -> Option<PathBuf> {
        let (program, _) = stderr.split_once("bwrap: execvp ")?.1.split_once(": No such file")?;
        let program = std::path::Path::new(program);
        program.is_file().then(|| filesystem::installation(program).to_owned())
    }

    fn sandbox_probe(&self) -> Option<&'static [&'static str]> {
        Some(&EMPTY_SANDBOX_COMMAND)
    }

    fn invocation(&self, turn: &Turn) -> Result<Invocation> {
        let env = &turn.job.env;
        let (job, config) = (turn.job, user_config(env)?);
        let mut call = signed_in(&config);
        call.add(["exec", "--json", "--skip-git-repo-check", "--ignore-rules"]);
        call.option("--cd", turn.cwd.display());
        disable(turn, &DISABLED_FEATURES, &mut call);
        sandbox::restrict(turn, &mut call)?;

        let schema = job.schema.as_ref().filter(|_| turn.may_use(SCHEMA));
        let schema = schema.and_then(|schema| schema.strict());
        // Only a profile keeps instructions out of argv without replacing Codex's own.
        let instructions = briefing::instructions(turn, schema.is_none());
        if overrides_instructions(env, turn.cwd) {
            call.stdin = format!("{instructions}\n\n{}", briefing::TASK_HEADING);
        }
        // Those hold the project's files already, checked against the boundary.
        set(&mut call, "project_doc_max_bytes", 0);
        let mut profile = toml! {
            developer_instructions = instructions
            tools.experimental_request_user_input.enabled = false
        };
        profile.extend(undecided_trust(turn, &config));
        use_profile(turn, &config, profile, &mut call)?;
        if let Some(schema) = schema {
            call.file_option("--output-schema", turn.input("schema.json"), schema.to_string());
        }
        job.model.as_ref().inspect(|model| call.option("--model", model));
        if let Some(level) = thinking::level(turn, &config) {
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
        for image in turn.image_files(&mut call) {
            if image.to_string_lossy().contains(',') {
                let why = "Codex can't take an image while the path of depute's state has a comma";
                return Err(Error::Unenforceable(why.to_owned()));
            }
            call.option("--image", image.display());
        }
        call.add(["-"]);
        Ok(call)
    }

    fn activities(&self, event: Value) -> Vec<Activity> {
        events::activities(event)
    }

    fn diagnostic(&self, line: &str) -> Vec<Activity> {
        // What a version says of `agents.enabled` if it takes each key there for a role.
        if line.starts_with("Error loading config.toml")
            && line.contains("`false`, expected struct AgentRoleToml")
        {
            return vec![Activity::Cause(FailureKind::TargetTooOld)];
        }
        let Some(error) = line.strip_prefix("Error: ").or(line.strip_prefix("error: ")) else {
            return Vec::new();
        };
        let too_old = Activity::Cause(FailureKind::TargetTooOld);
        let unknown =
            ["unexpected argument", "unrecognized subcommand", "unknown configuration field"];
        if let Some(feature) = error.strip_prefix("Unknown feature flag: ") {
            vec![Activity::Rejected(feature.trim().to_owned()), too_old]
        } else if unknown.iter().any(|start| error.starts_with(start)) {
            vec![too_old]
        } else if error.starts_with("thread/resume") && error.contains("no rollout found") {
            vec![Activity::Cause(FailureKind::ConversationLost)]
        } else {
            Vec::new()
        }
    }

    fn saved(
        &self,
        env: &Environment,
        _folders: &Folders,
        session: &str,
        since: Timestamp,
    ) -> Saved {
        session_file::read(env, session, since)
    }

    fn is_signed_in(&self, env: &Environment, ask: &dyn Fn(&[&str]) -> Option<String>) -> bool {
        let config = user_config(env).unwrap_or_default();
        let saved = dotenv(&codex_home(env).join(".env")).unwrap_or_default();
        let is_set = |key: &str| {
            env.get(key).is_some()
                || saved.iter().any(|(name, value)| name == key && !value.is_empty())
        };
        // A provider of the user's own needs the key that it names, if any, and no login.
        match config.get("model_provider").and_then(toml::Value::as_str) {
            None | Some("openai") => is_set("CODEX_API_KEY") || ask(&["login", "status"]).is_some(),
            Some(chosen) => (config.get("model_providers"))
                .and_then(|all| all.get(chosen)?.get("env_key")?.as_str())
                .is_none_or(is_set),
        }
    }

    fn own_usage(&self, reported: Usage, before: Usage) -> Usage {
        reported.since(before)
    }

    fn user_dir(&self, env: &Environment) -> Option<PathBuf> {
        Some(codex_home(env))
    }

    fn private_paths(&self, env: &Environment) -> Vec<PathBuf> {
        let within = |dir: PathBuf| {
            ["auth.json", ".credentials.json", ".env", "sessions", ""].map(|name| dir.join(name))
        };
        [env.home().join(".codex"), codex_home(env)].into_iter().flat_map(within).collect()
    }

    fn instruction_names(&self, env: &Environment) -> Vec<String> {
        let names = user_config(env).unwrap_or_default().remove("project_doc_fallback_filenames");
        names.and_then(|names| names.try_into().ok()).unwrap_or_default()
    }

    fn servers_file(&self, env: &Environment) -> Option<PathBuf> {
        Some(codex_home(env).join("config.toml"))
    }

    fn complete_entry(&self, env: &Environment, entry: &Entry) -> Result<()> {
        let file = codex_home(env).join("config.toml");
        let action = format!("finish the entry in {}", file.display());
        user_settings::complete(&file, entry).map_err(Error::command(&action))
    }

    /// Codex says with each call which sandbox it is in, as an object or as JSON in a string. It calls
    /// the tools without asking, so a version that doesn't say counts as read-only.
    fn is_read_only_caller(&self, client: &str, meta: &Value) -> bool {
        let turn = &meta["x-codex-turn-metadata"];
        let parsed = turn.as_str().and_then(|json| json.parse::<Value>().ok());
        let mode = parsed.as_ref().unwrap_or(turn)["sandbox_mode"].as_str().unwrap_or_default();
        let may_write = ["workspace-write", "danger-full-access"]
            .contains(&&*mode.to_ascii_lowercase().replace('_', "-"));
        (client.starts_with("codex") || !turn.is_null()) && !may_write
    }
}

fn disable(turn: &Turn, features: &[&str], call: &mut Invocation) {
    let known = features.iter().filter(|feature| turn.may_use(feature));
    call.add(known.map(|feature| format!("--disable={feature}")));
}

/// Named after the run, so that no settings file can hold a profile to merge with it.
fn profile_name(job: &Assignment) -> String {
    format!("depute-{}", job.run_id)
}

/// Adds the sandbox's rules to `profile`, and has Codex use it. They are too long for argv.
fn use_profile(
    turn: &Turn,
    config: &Table,
    mut profile: Table,
    call: &mut Invocation,
) -> Result<()> {
    let env = &turn.job.env;
    let name = profile_name(turn.job);
    let table = |key: &str, value: Table| Table::from_iter([(key.to_owned(), value.into())]);
    let filesystem = filesystem::rules(turn, config, call)?;
    profile.extend(table("permissions", table(&name, table("filesystem", filesystem))));
    profile.extend(table(
        "shell_environment_policy",
        table("set", sandbox::blanked_variables(turn, config, call)?),
    ));
    call.option("--profile", &name);
    set(call, "default_permissions", name.as_str());
    let path = codex_home(env).join(format!("{name}.config.toml"));
    call.to_remove.push(path.clone());
    call.write(path, profile.to_string());
    Ok(())
}

/// Keeps OpenAI's variables, and those that the user's own model providers name.
fn signed_in(config: &Table) -> Invocation {
    let mut call = Invocation::default();
    call.keep(["OPENAI_*", "CODEX_*"]);
    call.keep(provider_variables(config));
    call
}
