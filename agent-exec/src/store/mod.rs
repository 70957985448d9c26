//! The state directory: every run's record, answer, log and changes.
//!
//! ```text
//! gate/             the limits
//! index             every run's and batch's id, oldest first
//! runs/ID/          one run; the first of a conversation also holds what they all share
//! batches/ID/       which runs make up a batch
//! events/PROJECT/   one empty file for each background run not yet acknowledged
//! writers/          one link for each run that writes in place, or waits to
//! landings/         one link for each `apply` or `undo` that has not finished
//! history/          the commits that are known to hold no hidden file
//! reserve           room for those commands and `gc` on a full disk
//! ```

mod answer;
mod batch;
mod changes;
mod conversation;
mod events;
mod files;
mod in_place;
mod index;
mod interrupted;
mod landed_paths;
mod landings;
mod leftovers;
mod log;
mod messages;
mod progress;
mod quotas;
mod reports;
mod retention;
mod run_dir;
mod stored_terms;
mod subject;
mod view;
mod waiter;
mod waiting;
mod writers;

use std::path::{Path, PathBuf};

use agent_admission::{Gate, Limits};
use agent_policy::PathRule;

pub use batch::{Batch, BatchTask};
pub use changes::{Applied, Landing};
pub use conversation::Changes;
pub use events::Event;
pub(crate) use interrupted::OpenTask;
pub use landings::Settled;
pub use log::LogReader;
pub use retention::{RETENTION, Swept};
pub use subject::Subject;
pub use view::RunView;
pub use waiter::Waiter;
pub use waiting::{CANCEL_PATIENCE, Until};
pub(crate) use {
    answer::AnswerWriter,
    conversation::{Conversation, ConversationState},
    files::{make_dir, private, replace_bytes, write_private},
    in_place::InPlace,
    log::LogWriter,
    messages::Inbox,
    progress::Progress,
    run_dir::RunDir,
    stored_terms::StoredTerms,
};

use crate::{Environment, Error, Privacy, Record, Result, RunId};

/// Reads runs and acts on them. Any number of processes may share one directory.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Store {
    root: PathBuf,
    /// Never sent along: a run's own processes are started with these variables.
    #[serde(skip, default = "Environment::of_this_process")]
    env: Environment,
    /// The variables of the user's other accounts, and the files that hold those.
    #[serde(skip)]
    accounts: (Vec<Environment>, Vec<PathBuf>),
}

impl Store {
    /// Names a state directory, which is made when the first run starts. `root` must be absolute.
    /// Its runs get this process's variables.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self::with_environment(root, Environment::of_this_process())
    }

    /// As [`Self::new`], for the user whose home, CLIs and sign-ins `env` describes.
    pub fn with_environment(root: impl Into<PathBuf>, env: Environment) -> Self {
        Self { root: root.into(), env, accounts: Default::default() }
    }

    /// Has every run kept from the sign-ins of these further `accounts` too, and bound by their
    /// rules. `settings` is the file that holds their variables, which no run may then read.
    #[must_use]
    pub fn with_accounts(self, accounts: Vec<Environment>, settings: &Path) -> Self {
        let hidden = Vec::from_iter(settings.canonicalize().ok().filter(|_| !accounts.is_empty()));
        Self { accounts: (accounts, hidden), ..self }
    }

    /// The variables of its user.
    pub fn environment(&self) -> &Environment {
        &self.env
    }

    /// The directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The gate that every run of this store passes.
    pub fn gate(&self, limits: Limits) -> Gate {
        Gate::new(self.root.join("gate"), limits)
    }

    /// The rules for work in `cwd`. `inherited` are those of a calling run.
    pub fn privacy(&self, cwd: &Path, inherited: &[PathRule]) -> Result<Privacy> {
        Privacy::read(&self.env, &self.accounts, cwd, &self.root, inherited)
    }

    /// The run as it stands. One whose guard and supervisor both died is ended here, as lost.
    pub fn record(&self, id: &RunId) -> Result<Record> {
        self.run_dir(id).read()
    }

    /// Runs from the newest back, read only as far as the iterator is taken.
    pub fn records(&self) -> Result<impl Iterator<Item = Result<Record>> + '_> {
        let records = self.listed()?.map(|id| self.record(&id));
        Ok(records.filter(|record| !matches!(record, Err(Error::NoSuchRun(_)))))
    }

    /// The run or batch that a whole id, a unique prefix or `last` stands for.
    pub fn resolve(&self, text: &str) -> Result<Subject> {
        let missing = || Error::NoSuchRun(text.to_owned());
        if text == "last" {
            return self.latest(None)?.ok_or_else(missing);
        }
        let mut found: Vec<_> = match RunId::parse(text) {
            Some(id) => self.subject(id).into_iter().collect(),
            None if text.is_empty() => Vec::new(),
            None => {
                let ids = self.listed()?.filter(|id| id.as_str().starts_with(text));
                ids.filter_map(|id| self.subject(id)).take(6).collect()
            }
        };
        if found.len() > 1 {
            let matches = found.iter().map(|subject| subject.id().to_string()).collect();
            return Err(Error::Ambiguous { prefix: text.to_owned(), matches });
        }
        found.pop().ok_or_else(missing)
    }

    /// As [`Self::resolve`], but `last` is the latest of the project that holds `dir`. That is what
    /// a command that changes files must take it for.
    pub fn resolve_in(&self, text: &str, dir: &Path) -> Result<Subject> {
        if text != "last" {
            return self.resolve(text);
        }
        let project = depute_worktree::project_root(dir);
        // Outside git, a folder below belongs to the project too.
        let is_below = |run: &Record| {
            run.project.starts_with(&project)
                && depute_worktree::GitDirs::of(&run.project).is_none()
        };
        let is_here = |run: &Record| {
            run.project == project || run.worktree.as_ref() == Some(&project) || is_below(run)
        };
        match self.latest(Some(&is_here))? {
            Some(subject) => Ok(subject),
            None => Err(Error::NoRunHere { project, last: self.resolve(text)?.id().to_string() }),
        }
    }

    /// The latest run or batch that a caller started itself, among any that are `wanted`.
    fn latest(&self, wanted: Option<&dyn Fn(&Record) -> bool>) -> Result<Option<Subject>> {
        for subject in self.listed()?.filter_map(|id| self.subject(id)) {
            let is_wanted = match (&subject, wanted) {
                (Subject::Batch(_), None) => Ok(true),
                (Subject::Batch(id), Some(wanted)) => self
                    .batch_dir(id)
                    .tasks()
                    .map(|tasks| tasks.iter().any(|task| wanted(&task.record))),
                (Subject::Run(id), _) => self.record(id).map(|run| {
                    run.parent.is_none()
                        && run.batch.is_none()
                        && wanted.is_none_or(|wanted| wanted(&run))
                }),
            };
            match is_wanted {
                Ok(true) => return Ok(Some(subject)),
                Ok(false) | Err(Error::NoSuchRun(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    fn subject(&self, id: RunId) -> Option<Subject> {
        if self.run_dir(&id).path().is_dir() {
            return Some(Subject::Run(id));
        }
        self.batch_dir(&id).path().is_dir().then_some(Subject::Batch(id))
    }

    pub(crate) fn history_dir(&self) -> PathBuf {
        self.root.join("history")
    }

    fn runs_dir(&self) -> PathBuf {
        self.root.join("runs")
    }

    fn batches_dir(&self) -> PathBuf {
        self.root.join("batches")
    }
}
