//! Claude Code.

mod events;
mod input;
mod path_rules;
mod permissions;
mod session_file;
mod sign_in;
mod tools;
mod user_settings;

use std::path::{Path, PathBuf};

use agent_policy::{MAX_PROMPT_BYTES, PathRule, TargetKind, Thinking};
use jiff::Timestamp;
use serde_json::Value;

use self::user_settings::{config_dir, project_files, settings_in, state_file};
use crate::invocation::SCHEMA;
use crate::{
    Activity, Driver, Enforces, Facts, FailureKind, Folders, Invocation, Result, Saved, Session,
    Turn, Usage, briefing, shorten,
};
use crate::{Environment, Registration};

/// The schema goes in one argument, and the kernel takes at most 128 KiB there.
const LONGEST_SCHEMA: usize = 100_000;

/// Versions without these never prompt in `dontAsk` mode, and keep no system prompt between runs.
/// A follow-up may be stricter than the run before it, so its own system prompt must count.
const NEWER_FLAGS: [&str; 2] = ["--permission-prompts=none", "--system-prompt-snapshot=off"];

pub(crate) struct Claude;

impl Driver for Claude {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "claude",
            kind: TargetKind::Tools,
            tested_version: "2.1.358",
            oldest_version: "2.1.314",
            sign_in: "Run `claude auth login`, or set ANTHROPIC_API_KEY.",
            model_names: &[
                "claude-*",
                "opus*",
                "sonnet*",
                "haiku*",
                "fable*",
                "best",
                "*anthropic.claude*",
            ],
            providers: &["anthropic"],
            small_model: Some("haiku"),
            max_prompt_chars: MAX_PROMPT_BYTES,
            folders: &[".claude"],
            tools: &tools::TOOLS,
            keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
            account_variables: &[
                "ANTHROPIC_",
                "CLAUDE_CODE_USE_",
                "CLAUDE_CODE_DISABLE_",
                "CLAUDE_CONFIG_DIR",
                "CLAUDE_CODE_OAUTH_",
                "CLAUDE_CODE_CLIENT_",
                "CLAUDE_SECURESTORAGE_CONFIG_DIR",
                "CLOUDSDK_",
                "CLOUD_ML_",
                "AWS_",
                "AZURE_",
                "DISABLE_",
            ],
            has_events: true,
            has_conversations: true,
            takes_images: true,
            registration: Some(Registration {
                user_scope: &["--scope", "user"],
                strips_environment: false,
                not_registered: Some("No MCP server"),
                advice: "Claude Code asks before it calls the tools. With -p, pass --allowedTools mcp__depute.",
            }),
            enforces: Enforces {
                workspace: true,
                hiding: true,
                read_only: true,
                new_protected_paths: true,
                new_denied_paths: true,
                no_shell: true,
            },
            limits_turns: true,
            stream_is_complete: true,
            markers: &[
                "CLAUDECODE",
                "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD",
                "CLAUDE_CODE_ENTRYPOINT",
                "*_FILE_DESCRIPTOR",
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
        call.add(["--strict-mcp-config", "--disable-slash-commands"]);
        call.add(NEWER_FLAGS.into_iter().filter(|flag| turn.may_use(flag)));
        match turn.session {
            Some(id) => call.option("--resume", id),
            None => call.option("--session-id", uuid::Uuid::new_v4()),
        }
        let mut settings = sign_in::forward(turn, &mut call)?;
        settings["permissions"] = permissions::restrict(turn, &mut call)?;
        // A model with no levels of effort can only think or not.
        if job.thinking == Some(Thinking::Off) {
            settings["alwaysThinkingEnabled"] = false.into();
        }
        call.file_option("--settings", turn.input("settings.json"), settings.to_string());

        let schema = job.schema.as_ref().filter(|_| turn.may_use(SCHEMA));
        let schema = schema.and_then(|schema| schema.as_tool_input());
        let schema = schema.map(|json| json.to_string()).filter(|json| json.len() < LONGEST_SCHEMA);
        let instructions = briefing::instructions(turn, schema.is_none());
        // In place of Claude Code's own, as for its sub-agents.
        call.file_option("--system-prompt-file", turn.input("system.md"), instructions);
        schema.inspect(|schema| call.option("--json-schema", schema));
        job.model.as_ref().inspect(|model| call.option("--model", model));
        job.thinking
            .inspect(|level| call.option("--effort", level.clamp(&Thinking::Low, &Thinking::Max)));
        job.max_turns.inspect(|turns| call.option("--max-turns", turns));

        // The instructions hold those files already, checked against the boundary.
        call.set_env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1");
        // Otherwise `@name` in a task pulls that file in.
        call.set_env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        call.set_env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
        // On macOS it ignores `TMPDIR`, and would use `/tmp`, which it can't write.
        call.set_env("CLAUDE_CODE_TMPDIR", &turn.folders.tmp);
        call.stdin = [briefing::TASK_HEADING, turn.prompt].concat();
        if !turn.images.is_empty() {
            call.add(["--input-format=stream-json"]);
            call.stdin = input::message(&call.stdin, turn.images);
        }
        Ok(call)
    }

    fn session(&'static self, turn: &Turn) -> Box<dyn Session> {
        match turn.images.is_empty() {
            true => Box::new(events::activities),
            false => Box::new(input::OpenInput::default()),
        }
    }

    fn activities(&self, event: Value) -> Vec<Activity> {
        events::activities(event)
    }

    fn diagnostic(&self, line: &str) -> Vec<Activity> {
        if line.starts_with("apiKeyHelper failed") {
            let advice = "It can write only the target's `writable` paths, and has no secret variable but its `pass_env`";
            return vec![Activity::Noted(format!("{}. {advice}", shorten(line, 300)))];
        }
        let Some(rest) = line.strip_prefix("error: unknown option '") else {
            return events::lost_conversation(line).into_iter().collect();
        };
        let newer = NEWER_FLAGS.into_iter().find(|flag| rest.starts_with(flag));
        let rejected = newer.map(|flag| Activity::Rejected(flag.to_owned()));
        rejected.into_iter().chain([Activity::Cause(FailureKind::TargetTooOld)]).collect()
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
        // Asking would begin a renewal that is due, and on a slow line exit before it is saved.
        if sign_in::token_life(env).is_some() {
            return true;
        }
        let status = ask(&["auth", "status"]).and_then(|json| json.parse::<Value>().ok());
        status.is_some_and(|status| status["loggedIn"] == true)
    }

    fn user_dir(&self, env: &Environment) -> Option<PathBuf> {
        Some(config_dir(env))
    }

    fn private_paths(&self, env: &Environment) -> Vec<PathBuf> {
        sign_in::private_paths(env)
    }

    fn path_rules(
        &self,
        env: &Environment,
        dirs: &[PathBuf],
        root: &Path,
        cwd: &Path,
    ) -> Result<Vec<PathRule>> {
        path_rules::path_rules(env, dirs, root, cwd)
    }

    fn personal_instructions(&self, env: &Environment) -> Vec<PathBuf> {
        vec![config_dir(env).join("CLAUDE.md"), config_dir(env).join("rules")]
    }

    fn project_sign_in(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let steering =
            |file: PathBuf| Ok(sign_in::steers_requests(&settings_in(&file)?).then_some(file));
        project_files(dir).into_iter().map(steering).filter_map(Result::transpose).collect()
    }

    fn is_personal(&self, file: &Path) -> bool {
        file.ends_with("settings.local.json")
    }

    fn trusts(&self, env: &Environment, dir: &Path) -> bool {
        let known = settings_in(&state_file(env)).unwrap_or_default();
        let accepted =
            |dir: &Path| &known["projects"][&*dir.to_string_lossy()]["hasTrustDialogAccepted"];
        dir.ancestors().any(|dir| accepted(dir) == true)
    }

    fn servers_file(&self, env: &Environment) -> Option<PathBuf> {
        Some(state_file(env))
    }

    fn own_usage(&self, reported: Usage, before: Usage) -> Usage {
        Usage { cost_usd: reported.since(before).cost_usd, ..reported }
    }
}
