//! Gemini CLI. It gets a private home, and a policy that allows the granted tools alone.

mod policy;
mod private_home;
mod sign_in;

use std::path::{Path, PathBuf};

use agent_policy::{TargetKind, Tool};
use serde_json::Value;

use self::policy::policy;
use self::private_home::{furnish_home, private_dir};
use self::sign_in::{SIGN_IN_FILES, saved_variables, user_dir};
use crate::settings_file::{self, home, variable};
use crate::{
    Activity, Enforces, Entry, Facts, FailureKind, Invocation, Result, Turn, Usage, Vendor,
    briefing, take_text, tool_call,
};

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

pub(crate) struct Gemini;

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
            user_scope: &["--scope", "user"],
            strips_servers_environment: true,
            // Its search passes over no file for a rule of its own.
            enforces: Enforces {
                hiding: false,
                read_only: true,
                new_protected_paths: true,
                new_denied_paths: false,
                no_shell: true,
            },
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

    fn invocation(&self, turn: &Turn) -> Result<Invocation> {
        let job = turn.job;
        let mut call = Invocation::default();
        call.add(["--output-format=stream-json"]);
        furnish_home(turn, &mut call)?;
        let policy = policy(turn, call.start_in.is_some())?;
        // Not by `--policy`, which splits a path at its commas and then finds no file, silently.
        call.files.push((private_dir(turn.folders).join("policies/depute.toml"), policy));
        match turn.session {
            Some(id) => call.option("--resume", id),
            None => call.option("--session-id", uuid::Uuid::new_v4()),
        }
        job.model.as_ref().inspect(|model| call.option("--model", model));

        // Gemini's own prompt describes tools that are gone, and reads `@word` in ours as an import.
        let instructions = format!(
            "{}\n\nThe working directory is {}. Give tools absolute paths.",
            briefing::instructions(job, true),
            turn.cwd.display()
        );
        call.files.push((turn.input("system.md"), instructions));
        call.set_env("GEMINI_SYSTEM_MD", turn.input("system.md"));
        call.set_env("GEMINI_CLI_NO_RELAUNCH", "true");
        call.set_env("NO_COLOR", "1");
        let dirs: Vec<_> = turn.boundary.workspace().map(|dir| &**dir).chain([turn.cwd]).collect();
        call.stdin = [briefing::TASK_HEADING, &escape_file_references(turn.prompt, &dirs)].concat();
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
            || saved_variables(&[])
                .unwrap_or_default()
                .iter()
                .any(|(name, _)| keys.contains(&&**name))
            || SIGN_IN_FILES.iter().any(|name| user_dir().join(name).is_file())
    }

    fn server_arguments(&self, entry: &Entry) -> Vec<String> {
        let mut arguments = vec![entry.program()];
        arguments.extend(entry.env_flags());
        arguments.extend(entry.forwarded.iter().map(|name| format!("--env={name}=${name}")));
        [arguments, vec!["--".into()], entry.server.args.clone()].concat()
    }

    fn private_paths(&self) -> Vec<PathBuf> {
        let within = |dir: PathBuf| {
            SIGN_IN_FILES
                .iter()
                .chain(&[".env", "mcp-oauth-tokens.json", "tmp", ""])
                .map(move |name| dir.join(name))
        };
        [home().join(".gemini"), user_dir()].into_iter().flat_map(within).collect()
    }

    fn personal_instructions(&self) -> Vec<PathBuf> {
        vec![user_dir().join("GEMINI.md")]
    }

    fn project_sign_in(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        Ok(Vec::from_iter(Some(dir.join(".gemini/.env")).filter(|file| file.is_file())))
    }

    fn trusts(&self, dir: &Path) -> bool {
        let path = user_dir().join("trustedFolders.json");
        let known = settings_file::text(&path)
            .and_then(|text| settings_file::json(&path, &text))
            .unwrap_or_default();
        let verdict = dir.ancestors().find_map(|dir| known[&*dir.to_string_lossy()].as_str());
        verdict.is_some_and(|verdict| verdict.starts_with("TRUST"))
    }

    fn servers_file(&self) -> PathBuf {
        user_dir().join("settings.json")
    }

    fn diagnostic(&self, line: &str) -> Option<Activity> {
        // It would go on without a rule that it can't read.
        if line.contains("Policy file error") || line.starts_with("Unknown argument") {
            return Some(Activity::Failed(line.trim().to_owned()));
        }
        (line.starts_with("Attempt ") && line.contains(" failed"))
            .then(|| Activity::Retrying(line.trim().to_owned()))
    }

    /// An HTTP status comes only as the exit code, modulo 256.
    fn kind_of_exit(&self, code: i32) -> Option<FailureKind> {
        match code {
            41 | 145 | 147 => Some(FailureKind::Auth),
            173 => Some(FailureKind::RateLimited),
            _ => None,
        }
    }
}

/// Gemini puts the file in place of `@path`. The backslash that prevents this reaches the model,
/// so it goes only where there is such a file, and not before every `@` of a diff.
fn escape_file_references(prompt: &str, dirs: &[&Path]) -> String {
    let mut pieces = prompt.split('@');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let word =
            piece.split(|c: char| c.is_whitespace() || ",;!?()[]{}\"'`:#/\\".contains(c)).next();
        let word = word.unwrap_or_default().trim_end_matches('.');
        let is_file = !word.is_empty() && dirs.iter().any(|dir| dir.join(word).exists());
        let has_escape = piece[word.len()..].starts_with('\\');
        if is_file || has_escape || piece.starts_with(['/', '.', '"', '~']) {
            escaped.push('\\');
        }
        escaped.extend(["@", piece]);
    }
    escaped
}
