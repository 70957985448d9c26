//! Claude Code.

mod events;
mod path_rules;
mod permissions;
mod session_file;
mod sign_in;
mod tools;
mod user_settings;

use std::path::{Path, PathBuf};

use agent_policy::{MAX_PROMPT_BYTES, TargetKind, Thinking};
use jiff::Timestamp;
use serde_json::{Value, json};

pub use self::path_rules::path_rules;
use self::user_settings::{config_dir, project_files, settings_in, state_file};
use crate::invocation::SCHEMA;
use crate::{
    Activity, Enforces, Facts, FailureKind, Folders, Image, Invocation, Result, Saved, Turn, Usage,
    Vendor, briefing, shorten,
};

/// The schema goes in one argument, and the kernel takes at most 128 KiB there.
const LONGEST_SCHEMA: usize = 100_000;

/// Versions without these never prompt in `dontAsk` mode, and keep no system prompt between runs.
/// A follow-up may be stricter than the run before it, so its own system prompt must count.
const NEWER_FLAGS: [&str; 2] = ["--permission-prompts=none", "--system-prompt-snapshot=off"];

pub(crate) struct Claude;

impl Vendor for Claude {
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
            call.stdin = message_with_images(&call.stdin, turn.images);
        }
        Ok(call)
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

    fn saved(&self, _folders: &Folders, session: &str, since: Timestamp) -> Saved {
        session_file::read(session, since)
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
        sign_in::private_paths()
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
        let known = settings_in(&state_file()).unwrap_or_default();
        let accepted =
            |dir: &Path| &known["projects"][&*dir.to_string_lossy()]["hasTrustDialogAccepted"];
        dir.ancestors().any(|dir| accepted(dir) == true)
    }

    fn servers_file(&self) -> PathBuf {
        state_file()
    }

    fn own_usage(&self, reported: Usage, before: Usage) -> Usage {
        Usage { cost_usd: reported.since(before).cost_usd, ..reported }
    }
}

/// One line of its `stream-json` input.
fn message_with_images(text: &str, images: &[Image]) -> String {
    let block = |Image { format, base64 }: &Image| {
        let media_type = format!("image/{format}");
        json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": base64 } })
    };
    let blocks: Vec<_> =
        images.iter().map(block).chain([json!({ "type": "text", "text": text })]).collect();
    json!({ "type": "user", "message": { "role": "user", "content": blocks } }).to_string() + "\n"
}
