//! What a driver must say and do.

use std::path::{Path, PathBuf};

use agent_policy::PathRule;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Activity, Entry, Environment, Facts, FailureKind, Folders, Invocation, Result, Saved, Session,
    Turn, Usage,
};

/// How to start one kind of CLI, and how to talk to it. Only the first two methods are required.
///
/// A driver sees a [`Turn`] and the user's own files for its CLI. It starts nothing and writes
/// nothing: an [`Invocation`] describes the process and the files that it needs.
pub trait Driver: Sync {
    /// What doesn't change about it.
    fn facts(&self) -> &'static Facts;

    /// The process that takes a turn.
    fn invocation(&self, turn: &Turn) -> Result<Invocation>;

    // Talking to the process.

    /// The exchange with that process. By default it only reads, through [`Self::activities`].
    fn session(&'static self, _turn: &Turn) -> Box<dyn Session> {
        Box::new(|event| self.activities(event))
    }

    /// What one event means by itself, as a log shows it. An unknown event means nothing.
    fn activities(&self, _event: Value) -> Vec<Activity> {
        Vec::new()
    }

    /// What one line of its standard error means. Only the CLI's own fixed forms mean anything.
    fn diagnostic(&self, _line: &str) -> Vec<Activity> {
        Vec::new()
    }

    /// What its exit code says about a failure.
    fn kind_of_exit(&self, _code: i32) -> Option<FailureKind> {
        None
    }

    /// What its own files hold of the conversation `session`, from `since` on.
    fn saved(
        &self,
        _env: &Environment,
        _folders: &Folders,
        _session: &str,
        _since: Timestamp,
    ) -> Saved {
        Saved::default()
    }

    /// The share of `reported` that is this call's, given the conversation's totals before it.
    fn own_usage(&self, reported: Usage, _before: Usage) -> Usage {
        reported
    }

    // Commands that run before the first turn.

    /// A command to run first, if the real one must name the user's MCP servers.
    fn list_servers(&self, _turn: &Turn) -> Result<Option<Invocation>> {
        Ok(None)
    }

    /// A command to run first, if the real one depends on what its model can do.
    fn list_models(&self, _turn: &Turn) -> Result<Option<Invocation>> {
        Ok(None)
    }

    /// A command to run first, if a version that can't be restricted would not say so itself.
    fn ask_version(&self, _turn: &Turn) -> Option<Invocation> {
        None
    }

    /// A command that fails if the CLI's own sandbox can't start for this turn.
    fn sandbox_check(&self, _turn: &Turn) -> Result<Option<Invocation>> {
        Ok(None)
    }

    /// What of the CLI's own files that command lacked, by its standard error. Behind a wrapper
    /// script, nothing else says where they are.
    fn missing_in_sandbox(&self, _stderr: &str) -> Option<PathBuf> {
        None
    }

    /// The arguments with which it fails if its own sandbox can't start at all.
    fn sandbox_probe(&self) -> Option<&'static [&'static str]> {
        None
    }

    // The user's and the project's files.

    /// The user's folder for it, which holds their agents and commands.
    fn user_dir(&self, _env: &Environment) -> Option<PathBuf> {
        None
    }

    /// Where it keeps the user's sign-in and conversations: its folders, and the files in them
    /// that stay hidden even from a child that works there.
    fn private_paths(&self, env: &Environment) -> Vec<PathBuf> {
        Vec::from_iter(self.user_dir(env))
    }

    /// What the user's settings for it, and those in `dirs`, forbid. It holds on every target.
    /// Relative patterns are anchored for a run in `cwd`, inside the project `root`.
    fn path_rules(
        &self,
        _env: &Environment,
        _dirs: &[PathBuf],
        _root: &Path,
        _cwd: &Path,
    ) -> Result<Vec<PathRule>> {
        Ok(Vec::new())
    }

    /// The user's own instructions for it, unless it reads them by itself.
    fn personal_instructions(&self, _env: &Environment) -> Vec<PathBuf> {
        Vec::new()
    }

    /// More names for a project's instruction files, from the user's settings.
    fn instruction_names(&self, _env: &Environment) -> Vec<String> {
        Vec::new()
    }

    /// The files in the project's directory `dir` that would change where a run's requests go.
    fn project_sign_in(&self, _dir: &Path) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Whether such a file is by its name one person's, and not meant to come with the project.
    fn is_personal(&self, _file: &Path) -> bool {
        true
    }

    /// Whether the user has told the CLI to trust `dir`.
    fn trusts(&self, _env: &Environment, _dir: &Path) -> bool {
        false
    }

    /// Whether the user is signed in, without a model call. `ask` runs the CLI with some
    /// arguments, and returns what it printed if it succeeded.
    fn is_signed_in(&self, env: &Environment, _ask: &dyn Fn(&[&str]) -> Option<String>) -> bool {
        self.facts().keys.iter().any(|key| env.get(key).is_some())
    }

    // The CLI as a caller of an MCP server.

    /// The file in which its `mcp add` keeps the user's servers. A failed edit of it is undone.
    fn servers_file(&self, _env: &Environment) -> Option<PathBuf> {
        None
    }

    /// What follows the name in its `mcp add`.
    fn server_arguments(&self, entry: &Entry) -> Vec<String> {
        let command = ["--".to_owned(), entry.program()];
        entry.env_flags().chain(command).chain(entry.server.args.clone()).collect()
    }

    /// Sets what its `mcp add` has no flag for.
    fn complete_entry(&self, _env: &Environment, _entry: &Entry) -> Result<()> {
        Ok(())
    }

    /// Whether a tool call comes from this CLI while it may not write, by the name that the client
    /// gave and the call's `_meta`.
    fn is_read_only_caller(&self, _client: &str, _meta: &Value) -> bool {
        false
    }
}

/// Takes a string out of an event without copying it, since it may be a whole answer.
pub(crate) fn take_text(event: &mut Value, pointer: &str) -> Option<String> {
    match event.pointer_mut(pointer)?.take() {
        Value::String(text) => Some(text),
        _ => None,
    }
}

/// A tool call in a few words: its name, and the argument that says what it works on.
pub(crate) fn tool_call(name: &Value, arguments: &Value) -> Activity {
    let telling = ["file_path", "pattern", "dir_path", "path", "url", "query", "agent", "command"];
    let subject = telling.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default();
    Activity::Did(format!("{} {subject}", name.as_str().unwrap_or("tool")))
}
