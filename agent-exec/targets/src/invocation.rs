//! What a target is asked for, and the process that it describes in return.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use agent_policy::{Access, Tool};
use serde::{Deserialize, Serialize};

use crate::{Assignment, Boundary, Image};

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
    /// What it may read and change.
    pub boundary: &'a Boundary,
    /// Whether `cwd` is in a worktree.
    pub isolated: bool,
    /// What the child is asked.
    pub prompt: &'a str,
    /// The images that go with that.
    pub images: &'a [Image],
    /// The conversation to continue.
    pub session: Option<&'a str>,
    /// The MCP server through which it starts other runs, if it may.
    pub server: Option<Server>,
    /// What earlier processes of this run have shown of the CLI.
    pub learned: &'a Learned,
}

/// What a run has found out about its CLI.
#[derive(Clone, Debug, Default)]
pub struct Learned {
    /// What the command of [`Driver::list_servers`](crate::Driver::list_servers) printed.
    pub servers: String,
    /// What the command of [`Driver::list_models`](crate::Driver::list_models) printed.
    pub models: String,
    /// What the command of [`Driver::ask_version`](crate::Driver::ask_version) printed, if it was run.
    pub version: Option<String>,
    /// The [rejected](crate::Activity::Rejected) parts of a command line, to be left out. A driver
    /// names a switch only where a version that doesn't know it lacks what it switches off.
    pub rejected: Vec<String>,
}

impl Learned {
    /// Leaves `part` out from now on. Returns whether that is a change, and so worth another try.
    pub fn reject(&mut self, part: Option<String>) -> bool {
        let new = part.filter(|part| !self.rejected.contains(part));
        new.map(|part| self.rejected.push(part)).is_some()
    }
}

/// The name under which a provider's refusal of a schema is [`Learned`].
pub(crate) const SCHEMA: &str = "the schema";

impl Turn<'_> {
    pub(crate) fn has(&self, tool: Tool) -> bool {
        self.job.tools.contains(&tool)
    }

    /// Whether `part` of a command line has not been rejected.
    pub(crate) fn may_use(&self, part: &str) -> bool {
        !self.learned.rejected.iter().any(|rejected| rejected == part)
    }

    /// The folder of the conversation's images, which a follow-up may open again.
    pub(crate) fn image_dir(&self) -> PathBuf {
        self.folders.home.with_file_name("images")
    }

    /// Has `call` put the images there, and returns their paths.
    pub(crate) fn image_files(&self, call: &mut Invocation) -> Vec<PathBuf> {
        let write = |(number, image): (u32, &Image)| {
            let path =
                self.image_dir().join(format!("{}-{number}.{}", self.job.run_id, image.format));
            call.write(path.clone(), image.bytes());
            path
        };
        (1..).zip(self.images).map(write).collect()
    }

    /// Whether the child may change files in its directory.
    pub fn writes(&self) -> bool {
        self.job.access == Access::WorkspaceWrite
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
    /// Its standard input, or the start of that if its [`Session`](crate::Session) replies.
    pub stdin: String,
    /// Where it starts, if not where it works.
    pub start_in: Option<PathBuf>,
    pub(crate) env: Vec<(String, OsString)>,
    /// Variables from its own files, which count as the caller's unless the caller sets them.
    pub(crate) saved_env: Vec<(String, String)>,
    /// Patterns of the secret-looking variables that it signs in with.
    pub(crate) sign_in: Vec<String>,
    /// What the CLI must write for itself. A path that doesn't exist grants nothing.
    pub writable: Vec<PathBuf>,
    /// What the CLI must read for itself, though the model may not.
    pub readable: Vec<PathBuf>,
    /// It signs in through the user's own programs, which may need any of the user's secrets.
    pub runs_helpers: bool,
    /// Files outside the run's folders that must go when the run ends.
    pub to_remove: Vec<PathBuf>,
    /// Paths at which its sandbox may leave an empty file or directory behind.
    pub placeholders: Vec<PathBuf>,
    /// Empty directories that serve it as locks in its private home, where an earlier process may
    /// have left them. They are removed first.
    pub stale_locks: Vec<PathBuf>,
    /// Directories to make first.
    pub dirs: Vec<PathBuf>,
    /// Files to write first, for the user alone.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Links to make first, each with what it points to.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Invocation {
    /// Appends arguments.
    pub(crate) fn add<S: Into<String>>(&mut self, args: impl IntoIterator<Item = S>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    /// Appends one argument, `FLAG=VALUE`, so that no value can pass for a flag.
    pub(crate) fn option(&mut self, flag: &str, value: impl std::fmt::Display) {
        self.args.push(format!("{flag}={value}"));
    }

    /// Writes `content` to `path`, and gives that as an [`option`](Self::option).
    pub(crate) fn file_option(&mut self, flag: &str, path: PathBuf, content: String) {
        self.option(flag, path.display());
        self.write(path, content);
    }

    /// Has a file written before the process starts.
    pub(crate) fn write(&mut self, path: PathBuf, content: impl Into<Vec<u8>>) {
        self.files.push((path, content.into()));
    }

    /// Sets a variable, whatever the caller has.
    pub(crate) fn set_env(&mut self, name: impl Into<String>, value: impl Into<OsString>) {
        self.env.push((name.into(), value.into()));
    }

    /// Lets it inherit these variables though they look secret. A name may begin or end with `*`.
    pub(crate) fn keep<S: Into<String>>(&mut self, patterns: impl IntoIterator<Item = S>) {
        self.sign_in.extend(patterns.into_iter().map(Into::into));
    }
}
