//! The stored runs, as one caller may see and change them.

use std::path::PathBuf;

use agent_exec::{Applied, Error, Event, Landing, Record, RunId, Store, Subject};
use agent_policy::Access;
use depute_worktree::project_root;

use crate::{Caller, Places, Problem, Result};

/// Finds earlier runs and lands their changes. It reads no settings, so it works while those are
/// broken. An id is a whole one, a unique prefix, or `last`.
#[derive(Clone, Debug)]
pub struct Runs {
    caller: Caller,
    places: Places,
    pub(crate) store: Store,
}

impl Runs {
    /// Those in the caller's state directory.
    pub fn open(caller: Caller) -> Result<Self> {
        let places = Places::find(caller.environment())?;
        let store = Store::with_environment(&places.state, caller.environment().clone());
        Ok(Self { caller, places, store })
    }

    /// Who looks at them.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Where the settings and the state are.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// Reads records, answers and logs, and waits for and cancels runs.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The repository that holds the caller's directory, or else that directory.
    pub fn project(&self) -> Result<PathBuf> {
        Ok(project_root(&self.caller.dir()?))
    }

    /// The run or batch that `id` stands for.
    pub fn find(&self, id: &str) -> Result<Subject> {
        self.visible(self.store.resolve(id)?, id)
    }

    /// As [`Self::find`], but `last` is the latest of the caller's project. That is what it must
    /// mean wherever files are changed.
    pub fn find_in_project(&self, id: &str) -> Result<Subject> {
        self.visible(self.store.resolve_in(id, &self.caller.dir()?)?, id)
    }

    /// The subject's record, where a batch won't do.
    pub fn record(&self, subject: &Subject) -> Result<Record> {
        match subject {
            Subject::Run(id) => Ok(self.store.record(id)?),
            Subject::Batch(id) => {
                Err(Problem::input(format!("{id} is a batch, and this takes one run."))
                    .hint("Its status gives the id of each task's run."))
            }
        }
    }

    /// A run sees only the runs that it started.
    fn visible(&self, subject: Subject, id: &str) -> Result<Subject> {
        let run = self.caller.run();
        if run.is_some() && self.store.record(subject.id())?.parent.as_ref() != run {
            return Err(Error::NoSuchRun(id.to_owned()).into());
        }
        Ok(subject)
    }

    /// Lands an isolated run's changes, all or nothing: those at or below `paths`, or with none all.
    /// `force` changes the caller's project, though the run began in another or on another branch.
    pub fn apply(&self, run: &Record, paths: Vec<PathBuf>, force: bool) -> Result<Applied> {
        Ok(self.store.apply(run, &self.landing(run, paths, force)?)?)
    }

    /// Takes back what a run changed in place. The arguments are those of [`Self::apply`].
    pub fn undo(&self, run: &Record, paths: Vec<PathBuf>, force: bool) -> Result<Applied> {
        Ok(self.store.undo(run, &self.landing(run, paths, force)?)?)
    }

    /// Gives a live run a message, and says when its model gets that. A caller that can't write
    /// can't redirect a writer.
    pub fn send(&self, run: &Record, message: &str) -> Result<&'static str> {
        if run.access == Access::WorkspaceWrite {
            self.caller.parent().check_may_write()?;
        }
        self.caller.check_reach(&run.cwd)?;
        self.store.send(run, message)?;
        Ok(
            "The message follows the current turn within this run, or joins the task if none has begun.",
        )
    }

    /// Drops an isolated run's changes and its worktree.
    pub fn discard(&self, run: &Record) -> Result<()> {
        self.check_may_change(run)?;
        Ok(self.store.discard(run)?)
    }

    fn landing(&self, run: &Record, paths: Vec<PathBuf>, force: bool) -> Result<Landing> {
        self.check_may_change(run)?;
        // A model names paths as the run's result listed them.
        let here = if self.caller.is_model() { run.cwd.clone() } else { self.caller.dir()? };
        Ok(Landing { here, paths, force, by: self.caller.run().cloned() })
    }

    fn check_may_change(&self, run: &Record) -> Result<()> {
        self.caller.parent().check_may_write()?;
        self.caller.check_reach(&run.cwd)
    }

    /// The finished background runs of the caller's project that nobody has acknowledged.
    pub fn events(&self) -> Result<Vec<Event>> {
        let mut events = self.store.events(&self.project()?);
        events.retain(|event| self.visible(Subject::Run(event.run_id.clone()), "").is_ok());
        Ok(events)
    }

    /// Keeps an event from being listed again.
    pub fn acknowledge(&self, event_id: &str) -> Result<RunId> {
        if self.caller.run().is_some() {
            self.find(event_id)?;
        }
        Ok(self.store.acknowledge(&self.project()?, event_id)?)
    }
}
