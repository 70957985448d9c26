//! What a driver for a vendor's CLI must say and do.

use std::path::{Path, PathBuf};

use agent_policy::TargetKind;
use jiff::Timestamp;
use serde_json::Value;

use crate::activity::is_event;
use crate::{
    Activity, Entry, FailureKind, Folders, Invocation, Result, Saved, Turn, Usage, parse_json_line,
};

/// What doesn't change about a vendor's CLI.
pub struct Facts {
    /// The target's name, and its program's.
    pub(crate) name: &'static str,
    pub(crate) kind: TargetKind,
    pub(crate) tested_version: &'static str,
    pub(crate) oldest_version: &'static str,
    /// How to sign in, as a sentence.
    pub(crate) sign_in: &'static str,
    pub(crate) model_names: &'static [&'static str],
    pub(crate) providers: &'static [&'static str],
    /// What `pi/smol` stands for, unless the user says otherwise.
    pub(crate) small_model: &'static str,
    pub(crate) max_prompt_chars: usize,
    /// Variables by which this CLI, as a parent, would change how a child behaves.
    pub(crate) markers: &'static [&'static str],
    /// The flags that make its `mcp add` and `mcp remove` act for the user, not one project.
    pub(crate) user_scope: &'static [&'static str],
    pub(crate) strips_servers_environment: bool,
    pub(crate) enforces: Enforces,
    /// It has a limit on turns of its own. Otherwise they are counted in what it has [`Saved`].
    pub limits_turns: bool,
    /// When it reports a result, its stream has told all that it has [`Saved`].
    pub stream_is_complete: bool,
}

/// What a target's own rules hold it to. The kernel, or a look at its changes, must do the rest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Enforces {
    /// It neither opens nor searches a hidden path.
    pub hiding: bool,
    /// It changes no existing path that must stay as it is.
    pub read_only: bool,
    /// It makes no new path that is protected.
    pub new_protected_paths: bool,
    /// It makes no new path that matches one of the user's rules.
    pub new_denied_paths: bool,
    /// It has no shell, so it can't unpack git's history.
    pub no_shell: bool,
}

/// How to call one vendor's CLI, and how to read it.
pub trait Vendor: Sync {
    /// What doesn't change about it.
    fn facts(&self) -> &'static Facts;

    /// The target's name.
    fn name(&self) -> &'static str {
        self.facts().name
    }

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

    /// Where it keeps the user's sign-in and conversations: its folders, and the files in them
    /// that stay hidden even from a child that works there.
    fn private_paths(&self) -> Vec<PathBuf>;

    /// The user's own instructions for it, unless it reads them by itself.
    fn personal_instructions(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// More names for a project's instruction files, from the user's settings.
    fn instruction_names(&self) -> Vec<String> {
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
    fn trusts(&self, _dir: &Path) -> bool {
        false
    }

    /// The file in which its `mcp add` keeps the user's servers.
    fn servers_file(&self) -> PathBuf;

    /// Reads the user's settings at most, and writes nothing.
    fn invocation(&self, turn: &Turn) -> Result<Invocation>;

    /// What one line of its standard output means. An unknown event means nothing.
    fn activities(&self, event: Value) -> Vec<Activity>;

    /// What one line of its standard error means. Only the CLI's own fixed forms mean anything.
    fn diagnostic(&self, line: &str) -> Vec<Activity>;

    /// What its own files hold of the conversation `session`, from `since` on.
    fn saved(&self, folders: &Folders, session: &str, since: Timestamp) -> Saved;

    /// What its exit code says about a failure.
    fn kind_of_exit(&self, _code: i32) -> Option<FailureKind> {
        None
    }

    /// The share of `reported` that is this call's, given the conversation's totals before it.
    fn own_usage(&self, reported: Usage, _before: Usage) -> Usage {
        reported
    }

    /// Whether the user is signed in, without a model call. `ask` runs the CLI with some
    /// arguments, and returns what it printed if it succeeded.
    fn is_signed_in(&self, ask: &dyn Fn(&[&str]) -> Option<String>) -> bool;

    /// What follows the name in its `mcp add`.
    fn server_arguments(&self, entry: &Entry) -> Vec<String> {
        let command = ["--".to_owned(), entry.program()];
        entry.env_flags().chain(command).chain(entry.server.args.clone()).collect()
    }

    /// Sets what its `mcp add` has no flag for.
    fn complete_entry(&self, _entry: &Entry) -> Result<()> {
        Ok(())
    }
}

impl Activity {
    /// What one line of the CLI's standard output means. `None` for a line that is no event.
    pub fn of_line(vendor: &dyn Vendor, line: &[u8]) -> Option<Vec<Self>> {
        if !is_event(line) {
            return None;
        }
        Some(vendor.activities(parse_json_line(line).ok()?))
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
    let telling = ["file_path", "pattern", "dir_path", "path", "url", "query", "agent"];
    let subject = telling.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default();
    Activity::Did(format!("{} {subject}", name.as_str().unwrap_or("tool")))
}
