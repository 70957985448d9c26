//! What a target is asked for, and the process that it describes in return.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use agent_policy::{Access, Tool};
use serde::{Deserialize, Serialize};

use super::custom;
use super::guarded::Guarded;
use crate::plan::Plan;
use crate::store::{make_dir, write_private};

/// The name under which a child sees depute's MCP server. `setup` has taken "depute", and Gemini
/// CLI misreads a name with an underscore.
pub(super) const SERVER_NAME: &str = "deputy";

/// The command line of a stdio MCP server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    /// Its absolute path.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<String>,
}

/// One call of a target: a run's first, or the repair of its answer.
pub(crate) struct Turn<'a> {
    pub(crate) plan: &'a Plan,
    /// Where the child works, which for an isolated run is in its worktree.
    pub(crate) cwd: &'a Path,
    pub(crate) prompt: &'a str,
    /// The conversation to continue.
    pub(crate) session: Option<&'a str>,
    pub(crate) server: Option<Server>,
    pub(crate) survey: &'a str,
}

impl Turn<'_> {
    pub(crate) fn invocation(&self) -> Result<Invocation, String> {
        self.plan.vendor().map_or_else(|| Ok(custom::invocation(self)), |v| v.invocation(self))
    }

    pub(super) fn has(&self, tool: Tool) -> bool {
        self.plan.tools.contains(&tool)
    }

    pub(super) fn writes(&self) -> bool {
        self.plan.record.access == Access::WorkspaceWrite
    }

    /// What a writer must be kept from, among the things that are there now.
    pub(super) fn guarded(&self) -> Guarded {
        Guarded::under(self.cwd)
    }

    /// The target's own names for the granted tools.
    pub(super) fn tool_names(&self, names: &[(Tool, &'static str)]) -> Vec<&'static str> {
        names.iter().filter(|(tool, _)| self.has(*tool)).map(|(_, name)| *name).collect()
    }

    /// A place for a file that the child reads and can't write. It goes when the run ends.
    pub(super) fn input(&self, name: &str) -> PathBuf {
        self.plan.store.run_dir(&self.plan.record.run_id).inputs().join(name)
    }
}

/// A process to start, and the files that it needs.
#[derive(Debug, Default)]
pub(crate) struct Invocation {
    pub(crate) args: Vec<String>,
    pub(crate) stdin: String,
    /// Where it starts, if not where it works.
    pub(crate) start_in: Option<PathBuf>,
    pub(crate) env: Vec<(&'static str, OsString)>,
    /// Patterns of the secret-looking variables that it signs in with.
    pub(crate) sign_in: Vec<String>,
    /// What the CLI must write for itself. A path that doesn't exist grants nothing.
    pub(crate) writable: Vec<PathBuf>,
    pub(super) dirs: Vec<PathBuf>,
    pub(super) files: Vec<(PathBuf, String)>,
    /// Each link, and what it points to.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
}

impl Invocation {
    pub(super) fn add<S: Into<String>>(&mut self, args: impl IntoIterator<Item = S>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    /// Joined by `=`, so that no value can pass for a flag.
    pub(super) fn option(&mut self, flag: &str, value: impl std::fmt::Display) {
        self.args.push(format!("{flag}={value}"));
    }

    pub(super) fn file_option(&mut self, flag: &str, path: PathBuf, content: String) {
        self.option(flag, path.display());
        self.files.push((path, content));
    }

    pub(super) fn keep<S: Into<String>>(&mut self, patterns: impl IntoIterator<Item = S>) {
        self.sign_in.extend(patterns.into_iter().map(Into::into));
    }

    /// Puts its directories, files and links in place.
    pub(crate) fn lay_out(&self) -> crate::Result<()> {
        let parents = self.files.iter().filter_map(|(path, _)| path.parent());
        self.dirs.iter().map(PathBuf::as_path).chain(parents).try_for_each(make_dir)?;
        for (link, original) in &self.links {
            let _ = std::fs::remove_file(link);
            std::os::unix::fs::symlink(original, link).map_err(crate::Error::io("link", link))?;
        }
        self.files.iter().try_for_each(|(path, content)| write_private(path, content.as_bytes()))
    }
}

/// A variable of the caller's that is set and not empty.
pub(super) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub(super) fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

/// A settings file's text, which is empty when there is no such regular file.
pub(super) fn read_settings(path: &Path) -> String {
    let file = path.is_file().then(|| std::fs::File::open(path).ok()).flatten();
    file.and_then(|file| crate::read_text(file).ok()).unwrap_or_default()
}
