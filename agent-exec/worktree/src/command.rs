//! The one place that starts git.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use crate::Error;
use crate::process::run;

/// These only say where git and the user's settings are. Every other `GIT_*` is dropped: a hook
/// that calls us exports some, and they would point git at another repository or index.
const KEPT_VARIABLES: [&str; 10] = [
    "GIT_ASKPASS",
    "GIT_CEILING_DIRECTORIES",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_KEY_",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_VALUE_",
    "GIT_EXEC_PATH",
    "GIT_SS",
];

const SETTINGS: [&str; 15] = [
    "core.hooksPath=/dev/null",
    // Older git would take `false` for the name of a program.
    "core.fsmonitor=",
    "core.abbrev=12",
    "core.bigFileThreshold=512m",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "diff.indentHeuristic=true",
    "diff.renameLimit=1000",
    "diff.suppressBlankEmpty=false",
    "index.sparse=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
];

/// For `diff-index` and `diff-tree`, which unlike `diff` pass over the user's display settings.
pub(crate) const DIFF_FLAGS: [&str; 5] =
    ["-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];

/// One run of git.
pub(crate) struct Git {
    name: &'static str,
    command: Command,
    input: Vec<u8>,
    deadline: Option<Instant>,
}

impl Git {
    /// `git OPTIONS NAME`, started in `dir`.
    pub(crate) fn new(dir: &Path, options: &[&OsStr], name: &'static str) -> Self {
        let mut command = Command::new("git");
        for (key, _) in std::env::vars_os() {
            let starts_with = |start: &str| key.as_bytes().starts_with(start.as_bytes());
            if starts_with("GIT_") && !KEPT_VARIABLES.into_iter().any(starts_with) {
                command.env_remove(key);
            }
        }
        command.envs([
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("GIT_FLUSH", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("LC_ALL", "C"),
        ]);
        command.arg("-C").arg(dir).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command.args(options).arg(name).stdin(Stdio::null());
        Self { name, command, input: Vec::new(), deadline: None }
    }

    pub(crate) fn until(self, deadline: Option<Instant>) -> Self {
        Self { deadline, ..self }
    }

    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(key, value);
        self
    }

    /// Lets a partial clone fetch the old versions that it lacks.
    pub(crate) fn may_fetch(mut self) -> Self {
        match std::env::var_os("GIT_ALLOW_PROTOCOL") {
            Some(users) => self.command.env("GIT_ALLOW_PROTOCOL", users),
            None => self.command.env_remove("GIT_ALLOW_PROTOCOL"),
        };
        self
    }

    pub(crate) fn stdin(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub(crate) fn input(mut self, input: Vec<u8>) -> Self {
        self.command.stdin(Stdio::piped());
        Self { input, ..self }
    }

    pub(crate) fn output(self) -> Result<Vec<u8>, Error> {
        self.first_bytes(usize::MAX)
    }

    /// The output, and the warnings that git gave though it succeeded.
    pub(crate) fn output_and_warnings(mut self) -> Result<(Vec<u8>, Vec<u8>), Error> {
        let output = self.run(usize::MAX)?;
        self.check(&output).map(|()| (output.stdout, output.stderr))
    }

    /// The output, or `None` if the exit code is one by which this command says no.
    pub(crate) fn output_unless(
        mut self,
        is_no: impl Fn(i32) -> bool,
    ) -> Result<Option<Vec<u8>>, Error> {
        let output = self.run(usize::MAX)?;
        if output.status.code().is_some_and(is_no) {
            return Ok(None);
        }
        self.check(&output).map(|()| Some(output.stdout))
    }

    /// A one-line answer, or `None` on exit code 1.
    pub(crate) fn answer(self) -> Result<Option<String>, Error> {
        let output = self.output_unless(|code| code == 1)?;
        Ok(output.map(|line| String::from_utf8_lossy(line.trim_ascii_end()).into_owned()))
    }

    /// At most `limit` bytes of the output. Git is stopped once it has given that many.
    pub(crate) fn first_bytes(mut self, limit: usize) -> Result<Vec<u8>, Error> {
        let output = self.run(limit)?;
        if output.stdout.len() < limit {
            self.check(&output)?;
        }
        Ok(output.stdout)
    }

    fn run(&mut self, limit: usize) -> Result<Output, Error> {
        run(&mut self.command, &self.input, limit, self.deadline).map_err(|cause| {
            match cause.kind() {
                std::io::ErrorKind::TimedOut => Error::TimedOut(self.name),
                std::io::ErrorKind::NotFound => Error::NoGit,
                _ => Error::Spawn(cause),
            }
        })
    }

    fn check(&self, Output { status, stderr, .. }: &Output) -> Result<(), Error> {
        if status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(stderr).trim().replace(char::is_control, " ");
        let message = if said.is_empty() { status.to_string() } else { said };
        Err(Error::Git { command: self.name, message })
    }
}
