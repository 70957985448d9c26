//! A sandbox for commands as it is stored, and the process that runs one in it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use depute_sandbox::Enclosure;
use depute_worktree::Worktree;
use serde::{Deserialize, Serialize};

use crate::store::write_private;
use crate::{Environment, Error, Result};

/// The first argument of that process. Then come the plan's file, a [`Purpose`] and an [`Output`] as
/// JSON, and the command.
pub(crate) const RUN_A_COMMAND: &str = "--run-a-depute-command-in-its-sandbox";
const PLAN_FILE: &str = "sandbox.json";

/// Settings without which common tools would try the network or write in home. Python's compiled
/// modules are off, since one can outlast an edit that is made within the same second.
const SETTINGS: [(&str, &str); 2] =
    [("PYTHONDONTWRITEBYTECODE", "1"), ("npm_config_update_notifier", "false")];
const OFFLINE: [(&str, &str); 2] = [("CARGO_NET_OFFLINE", "true"), ("UV_OFFLINE", "1")];
const CACHES: [&str; 4] = ["GOCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache"];

/// Only a project's setup has the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Work,
    Setup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Output {
    /// Standard error goes to standard output, in the order in which both were written.
    Merged,
    Apart,
}

/// All that a command is started with. Its paths are as the command sees them.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CommandPlan {
    pub(crate) enclosure: Enclosure,
    pub(crate) cwd: PathBuf,
    pub(super) tmp: PathBuf,
    pub(crate) worktree: Option<Worktree>,
}

impl CommandPlan {
    pub(crate) fn read(file: &Path) -> std::io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(file)?)?)
    }

    /// The variables to set, or with `None` to remove, for a command that would otherwise get `env`.
    pub(crate) fn variables(&self, env: &Environment) -> Vec<(OsString, Option<OsString>)> {
        let mut all = Vec::new();
        if let Some(worktree) = self.worktree.as_ref().filter(|_| self.enclosure.mounts.is_none()) {
            let moved =
                |value: &OsStr| OsString::from_vec(worktree.with_paths_moved(value.as_bytes()));
            all.extend(env.iter().map(|(name, value)| (name.clone(), Some(moved(value)))));
        }
        let settings = SETTINGS.iter().chain(OFFLINE.iter().filter(|_| !self.enclosure.network));
        all.extend(settings.map(|(name, value)| (name.into(), Some(value.into()))));
        let paths = [("TMPDIR", self.tmp.clone()), ("PWD", self.cwd.clone())];
        let paths = paths.into_iter().chain(CACHES.map(|name| (name, self.tmp.join(name))));
        all.extend(paths.map(|(name, path)| (name.into(), Some(path.into()))));
        // It would name a folder that the command can't write.
        all.push(("CARGO_TARGET_DIR".into(), None));
        all
    }
}

/// Starts commands in a sandbox that has been prepared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CommandSandbox {
    /// Its own folder, with its plan and its `TMPDIR`.
    pub(super) dir: PathBuf,
    /// A program that begins with [`serve_if_asked`](crate::serve_if_asked).
    pub(super) program: PathBuf,
}

impl CommandSandbox {
    pub(super) fn is_prepared(&self) -> bool {
        self.dir.join(PLAN_FILE).exists()
    }

    /// Whether it was last prepared with namespaces.
    pub(super) fn had_namespaces(&self) -> bool {
        CommandPlan::read(&self.dir.join(PLAN_FILE))
            .is_ok_and(|plan| plan.enclosure.mounts.is_some())
    }

    /// In one step, since another command may be reading the earlier one.
    pub(super) fn save(&self, plan: &CommandPlan) -> Result<()> {
        let (draft, file) =
            (self.dir.join(format!("draft-{}", crate::RunId::random())), self.dir.join(PLAN_FILE));
        write_private(
            &draft,
            &serde_json::to_vec(plan).map_err(Error::system("store the sandbox"))?,
        )?;
        std::fs::rename(draft, &file).map_err(Error::io("write", &file))
    }

    /// The process that runs a program with its arguments, and exits as that did. On TERM it ends
    /// the command with all of its processes.
    pub(crate) fn command(
        &self,
        env: &Environment,
        how: (Purpose, Output),
        words: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Command {
        let mut command = Command::new(&self.program);
        command.arg0("depute-command").arg(RUN_A_COMMAND).arg(self.dir.join(PLAN_FILE));
        command.arg(serde_json::json!(how).to_string()).args(words);
        command.env_clear().envs(env.for_commands(how.0 == Purpose::Setup)).current_dir("/");
        command
    }

    /// As [`Self::command`], for a line that a shell reads. It has no input.
    pub(crate) fn line(&self, env: &Environment, purpose: Purpose, line: &str) -> Command {
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        let mut command = self.command(env, (purpose, Output::Merged), [shell, "-c", "--", line]);
        command.stdin(Stdio::null());
        command
    }

    /// Proves that a command starts. The error is the cause.
    pub(super) fn try_out(&self, env: &Environment) -> Result<(), String> {
        let output =
            self.command(env, (Purpose::Work, Output::Merged), ["/bin/sh", "-c", ""]).output();
        let output = output.map_err(|error| error.to_string())?;
        let said = String::from_utf8_lossy(&output.stdout);
        if output.status.success() {
            Ok(())
        } else {
            Err(said.lines().next().unwrap_or("no cause was given").to_owned())
        }
    }
}
