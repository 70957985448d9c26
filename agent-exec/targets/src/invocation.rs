//! What a target is asked for, and the process that it describes in return.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use agent_policy::{Access, Tool};
use serde::{Deserialize, Serialize};

use crate::Assignment;
use crate::custom;
use crate::guarded::Guarded;

/// The name under which a child sees depute's MCP server. `setup` has taken "depute", and Gemini
/// CLI misreads a name with an underscore.
pub(crate) const SERVER_NAME: &str = "deputy";

/// The command line of a stdio MCP server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    /// Its absolute path.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<String>,
}

/// A run's own folders.
#[derive(Clone, Debug)]
pub struct Folders {
    /// The child's `TMPDIR`.
    pub tmp: PathBuf,
    /// For files that the child reads and can't write. It must go when the run ends.
    pub inputs: PathBuf,
    /// For the CLI's own state. It must last as long as the conversation.
    pub home: PathBuf,
}

/// One call of a target: a run's first, or the repair of its answer.
pub struct Turn<'a> {
    /// The job.
    pub job: &'a Assignment,
    /// Where its files go.
    pub folders: &'a Folders,
    /// Where the child works, which for an isolated run is in its worktree.
    pub cwd: &'a Path,
    /// Whether `cwd` is in a worktree.
    pub isolated: bool,
    /// What the child is asked.
    pub prompt: &'a str,
    /// The conversation to continue.
    pub session: Option<&'a str>,
    /// The MCP server through which it starts other runs, if it may.
    pub server: Option<Server>,
    /// What the command of [`Vendor::survey`](crate::Vendor::survey) printed.
    pub survey: &'a str,
}

impl Turn<'_> {
    /// The process that takes this turn.
    pub fn invocation(&self) -> Result<Invocation, String> {
        self.job.vendor().map_or_else(|| Ok(custom::invocation(self)), |v| v.invocation(self))
    }

    pub(crate) fn has(&self, tool: Tool) -> bool {
        self.job.tools.contains(&tool)
    }

    pub(crate) fn writes(&self) -> bool {
        self.job.access == Access::WorkspaceWrite
    }

    /// What a writer must be kept from, among the things that are there now.
    pub(crate) fn guarded(&self) -> Guarded {
        Guarded::under(self.cwd)
    }

    /// The target's own names for the granted tools.
    pub(crate) fn tool_names(&self, names: &[(Tool, &'static str)]) -> Vec<&'static str> {
        names.iter().filter(|(tool, _)| self.has(*tool)).map(|(_, name)| *name).collect()
    }

    /// A place for a file that the child reads and can't write. It goes when the run ends.
    pub(crate) fn input(&self, name: &str) -> PathBuf {
        self.folders.inputs.join(name)
    }
}

/// A process to start, and the files that it needs.
#[derive(Debug, Default)]
pub struct Invocation {
    /// Its arguments.
    pub args: Vec<String>,
    /// Its whole standard input.
    pub stdin: String,
    /// Where it starts, if not where it works.
    pub start_in: Option<PathBuf>,
    pub(crate) env: Vec<(&'static str, OsString)>,
    /// Patterns of the secret-looking variables that it signs in with.
    pub(crate) sign_in: Vec<String>,
    /// What the CLI must write for itself. A path that doesn't exist grants nothing.
    pub writable: Vec<PathBuf>,
    /// Directories to make first.
    pub dirs: Vec<PathBuf>,
    /// Files to write first, for the user alone.
    pub files: Vec<(PathBuf, String)>,
    /// Links to make first, each with what it points to.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Invocation {
    pub(crate) fn add<S: Into<String>>(&mut self, args: impl IntoIterator<Item = S>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    /// Joined by `=`, so that no value can pass for a flag.
    pub(crate) fn option(&mut self, flag: &str, value: impl std::fmt::Display) {
        self.args.push(format!("{flag}={value}"));
    }

    pub(crate) fn file_option(&mut self, flag: &str, path: PathBuf, content: String) {
        self.option(flag, path.display());
        self.files.push((path, content));
    }

    pub(crate) fn keep<S: Into<String>>(&mut self, patterns: impl IntoIterator<Item = S>) {
        self.sign_in.extend(patterns.into_iter().map(Into::into));
    }
}

/// A variable of the caller's that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

/// A settings file's text, which is empty when there is no such regular file.
pub(crate) fn read_settings(path: &Path) -> String {
    let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
}
