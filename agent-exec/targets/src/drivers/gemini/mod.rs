//! Gemini CLI. It gets a private home, and a policy that allows the granted tools alone.

mod events;
mod finish_reason;
mod policy;
mod private_home;
mod session_file;
mod sign_in;
mod tools;
mod version;

use std::path::{Path, PathBuf};

use agent_policy::{TargetKind, Tool};
use jiff::Timestamp;
use serde_json::Value;

use self::policy::policy;
use self::private_home::{furnish_home, private_dir};
use self::sign_in::{SIGN_IN_FILES, saved_variables, user_dir};
use crate::settings_file::{self};
use crate::{
    Activity, Driver, Enforces, Entry, Error, Facts, FailureKind, Folders, Invocation, Result,
    Saved, Turn, briefing,
};
use crate::{Environment, Registration};

pub(crate) struct Gemini;

impl Driver for Gemini {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "gemini",
            kind: TargetKind::Tools,
            tested_version: "0.72.0",
            oldest_version: "0.61.0",
            sign_in: "Run `gemini` and sign in, or set GEMINI_API_KEY.",
            model_names: &["gemini-*", "gemma-*", "auto", "auto-gemini*", "flash*", "pro"],
            providers: &["google"],
            small_model: Some("flash"),
            max_prompt_chars: 3 << 20,
            folders: &[".gemini"],
            tools: &tools::TOOLS,
            keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            account_variables: &["GEMINI_CLI_HOME", "GOOGLE_", "CLOUDSDK_"],
            has_events: true,
            has_conversations: true,
            takes_images: true,
            registration: Some(Registration {
                user_scope: &["--scope", "user"],
                strips_environment: true,
                not_registered: None,
                advice: "Gemini CLI asks before it calls the tools, and offers them in trusted folders only. \
                     With -p, pass --allowed-mcp-server-names depute.",
            }),
            // Its search passes over no file for a rule of its own.
            enforces: Enforces {
                workspace: true,
                hiding: false,
                read_only: true,
                new_protected_paths: true,
                new_denied_paths: false,
                no_shell: true,
            },
            limits_turns: true,
            stream_is_complete: false,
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

    fn ask_version(&self, turn: &Turn) -> Option<Invocation> {
        version::question(turn)
    }

    fn invocation(&self, turn: &Turn) -> Result<Invocation> {
        let env = &turn.job.env;
        version::check(turn)?;
        let job = turn.job;
        let mut call = Invocation::default();
        call.add(["--output-format=stream-json"]);
        let user = sign_in::user_settings(env)?;
        let images = turn.image_files(&mut call);
        furnish_home(turn, &user, &mut call)?;
        finish_reason::have_recorded(turn, &user, &mut call);
        let policy = policy(turn, call.start_in.is_some())?;
        // Not by `--policy`, which splits a path at its commas and then finds no file, silently.
        call.write(private_dir(turn.folders).join("policies/depute.toml"), policy);
        match turn.session {
            Some(id) => call.option("--resume", id),
            None => call.option("--session-id", uuid::Uuid::new_v4()),
        }
        job.model.as_ref().inspect(|model| call.option("--model", model));

        // Gemini's own prompt describes tools that are gone, and reads `@word` in ours as an import.
        let instructions = briefing::instructions(turn, true) + "\n\nGive tools absolute paths.";
        call.write(turn.input("system.md"), instructions);
        call.set_env("GEMINI_SYSTEM_MD", turn.input("system.md"));
        call.set_env("GEMINI_CLI_NO_RELAUNCH", "true");
        call.set_env("NO_COLOR", "1");
        let dirs: Vec<_> = turn.boundary.workspace().map(|dir| &**dir).chain([turn.cwd]).collect();
        call.stdin = [briefing::TASK_HEADING, &escape_file_references(turn.prompt, &dirs)].concat();
        // It leaves out an image that is named by `@path`, so the model has to open it.
        if !images.is_empty() && !turn.has(Tool::Read) {
            let why = "Gemini CLI shows an image only to an agent that may read files";
            return Err(Error::Unenforceable(why.to_owned()));
        }
        for (number, image) in (1..).zip(&images) {
            let path = escape_file_references(&image.to_string_lossy(), &dirs);
            call.stdin += &format!("\nImage {number} is {path}. Open it with read_file first.");
        }
        Ok(call)
    }

    fn activities(&self, event: Value) -> Vec<Activity> {
        events::activities(event)
    }

    fn saved(
        &self,
        _env: &Environment,
        folders: &Folders,
        session: &str,
        since: Timestamp,
    ) -> Saved {
        let saved = session_file::read(&private_dir(folders), session, since);
        match finish_reason::last(folders) {
            Some(reason) if reason.eq_ignore_ascii_case("stop") => {
                Saved { is_finished: true, ..saved }
            }
            cut_by => Saved { cut_by, ..saved },
        }
    }

    fn is_signed_in(&self, env: &Environment, _ask: &dyn Fn(&[&str]) -> Option<String>) -> bool {
        let keys = [
            "GEMINI_API_KEY",
            "GOOGLE_API_KEY",
            "GOOGLE_GENAI_USE_VERTEXAI",
            "GOOGLE_CLOUD_ACCESS_TOKEN",
            "GEMINI_CLI_USE_COMPUTE_ADC",
            "CLOUD_SHELL",
        ];
        // These take Google Cloud's own credentials, wherever those are.
        let user = sign_in::user_settings(env).unwrap_or_default();
        matches!(
            sign_in::chosen_way(&user),
            "vertex-ai" | "compute-default-credentials" | "gateway"
        ) || keys.into_iter().any(|key| env.get(key).is_some())
            || saved_variables(env, &[])
                .unwrap_or_default()
                .iter()
                .any(|(name, _)| keys.contains(&&**name))
            || SIGN_IN_FILES.iter().any(|name| user_dir(env).join(name).is_file())
    }

    fn server_arguments(&self, entry: &Entry) -> Vec<String> {
        let mut arguments = vec![entry.program()];
        arguments.extend(entry.env_flags());
        arguments.extend(entry.forwarded.iter().map(|name| format!("--env={name}=${name}")));
        [arguments, vec!["--".into()], entry.server.args.clone()].concat()
    }

    fn user_dir(&self, env: &Environment) -> Option<PathBuf> {
        Some(user_dir(env))
    }

    fn private_paths(&self, env: &Environment) -> Vec<PathBuf> {
        let within = |dir: PathBuf| {
            SIGN_IN_FILES
                .iter()
                .chain(&[".env", "mcp-oauth-tokens.json", "tmp", ""])
                .map(move |name| dir.join(name))
        };
        [env.home().join(".gemini"), user_dir(env)].into_iter().flat_map(within).collect()
    }

    fn personal_instructions(&self, env: &Environment) -> Vec<PathBuf> {
        let names = std::iter::once("GEMINI.md".to_owned()).chain(self.instruction_names(env));
        names.map(|name| user_dir(env).join(name)).collect()
    }

    fn instruction_names(&self, env: &Environment) -> Vec<String> {
        match sign_in::user_settings(env).unwrap_or_default()["context"]["fileName"].clone() {
            Value::String(name) => vec![name],
            names => serde_json::from_value(names).unwrap_or_default(),
        }
    }

    fn project_sign_in(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        Ok(sign_in::project_files(dir))
    }

    fn is_personal(&self, file: &Path) -> bool {
        sign_in::is_geminis_own(file)
    }

    fn trusts(&self, env: &Environment, dir: &Path) -> bool {
        let path = user_dir(env).join("trustedFolders.json");
        let known = settings_file::text(&path)
            .and_then(|text| settings_file::json(&path, &text))
            .unwrap_or_default();
        let verdict = dir.ancestors().find_map(|dir| known[&*dir.to_string_lossy()].as_str());
        verdict.is_some_and(|verdict| verdict.starts_with("TRUST"))
    }

    fn servers_file(&self, env: &Environment) -> Option<PathBuf> {
        Some(user_dir(env).join("settings.json"))
    }

    fn diagnostic(&self, line: &str) -> Vec<Activity> {
        events::diagnostic(line.trim())
    }

    /// An HTTP status comes only as the exit code, modulo 256.
    fn kind_of_exit(&self, code: i32) -> Option<FailureKind> {
        match code {
            41 | 145 | 147 => Some(FailureKind::Auth),
            53 => Some(FailureKind::TurnLimit),
            146 | 173 => Some(FailureKind::RateLimited),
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
