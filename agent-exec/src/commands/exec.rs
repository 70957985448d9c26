//! A person's own command in the sandbox of an isolated run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use super::plan::{Place, examine, prepare};
use super::sandbox::{CommandSandbox, Output, Purpose};
use crate::boundary::Scope;
use crate::{Error, Record, Result, Store};

impl Store {
    /// The process that runs `words` there, and what its user should know. `program` must begin with
    /// [`serve_if_asked`](crate::serve_if_asked).
    pub fn command_in(
        &self,
        record: &Record,
        program: PathBuf,
        words: &[OsString],
    ) -> Result<(Command, Vec<String>)> {
        let refuse = |why: &str| {
            Error::Unenforceable(format!(
                "Run {} has no worktree to run a command in: {why}.",
                record.run_id
            ))
        };
        if record.worktree.is_none() {
            return Err(refuse("it is not isolated"));
        }
        let (sandbox, notes) = if record.ending.is_none() {
            let live = CommandSandbox { dir: self.run_dir(&record.run_id).commands(), program };
            (
                Some(live)
                    .filter(CommandSandbox::is_prepared)
                    .ok_or(Error::Unfinished(record.run_id.to_string()))?,
                Vec::new(),
            )
        } else {
            let conversation = self.lock_conversation(&record.conversation)?;
            let mut state = conversation.recall()?;
            // What the command writes must not count as the run's.
            conversation.freeze(&mut state)?;
            let worktree = state
                .worktree
                .as_ref()
                .filter(|own| own.root().exists())
                .ok_or_else(|| refuse("it has been removed"))?;
            let added = state
                .terms
                .as_ref()
                .map(|terms| terms.0.terms.add_dirs.clone())
                .unwrap_or_default();
            let scope = Scope::of_a_person(&self.privacy(&record.cwd, &[])?, added);
            let place = Place {
                cwd: &worktree.cwd(),
                copy: Some(worktree.root()),
                worktree: Some(worktree),
            };
            prepare(self, &scope, place, (worktree.dir().join("commands"), program))?
        };
        Ok((sandbox.command(self.environment(), (Purpose::Work, Output::Apart), words), notes))
    }

    /// Starts a command that does nothing. Returns why commands get no namespaces here, if they don't.
    pub fn examine_sandbox(&self, program: PathBuf) -> Result<Option<String>> {
        let dir = tempfile::tempdir().map_err(Error::system("make a temporary folder"))?;
        examine(self, dir.path(), program)
    }
}
