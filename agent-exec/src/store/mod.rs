//! The state directory: every run's record, answer, log and changes.
//!
//! ```text
//! gate/             the limits
//! index             every run's and batch's id, oldest first
//! runs/ID/          one run; the first of a conversation also holds what they all share
//! batches/ID/       which runs make up a batch
//! events/PROJECT/   one empty file for each background run not yet acknowledged
//! ```

mod answer;
mod batch;
mod changes;
mod conversation;
mod events;
mod files;
mod index;
mod log;
mod progress;
mod retention;
mod run_dir;
mod view;
mod waiting;

use std::path::{Path, PathBuf};

use agent_admission::{Gate, Limits};

pub use batch::{Batch, BatchTask};
pub use changes::Applied;
pub use conversation::Changes;
pub use events::Event;
pub use log::LogReader;
pub use retention::{RETENTION, Swept};
pub use view::RunView;
pub use waiting::{CANCEL_PATIENCE, Subject, Until};
pub(crate) use {
    answer::AnswerWriter,
    conversation::{Conversation, Memory},
    files::{make_dir, private, write_private},
    log::LogWriter,
    progress::Progress,
    run_dir::RunDir,
};

use crate::{Error, Record, Result, RunId};

/// Reads runs and acts on them. Any number of processes may share one directory.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// Names a state directory, which is made when the first run starts. `root` must be absolute.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The gate that every run of this store passes.
    pub fn gate(&self, limits: Limits) -> Gate {
        Gate::new(self.root.join("gate"), limits)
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
            return self.latest()?.ok_or_else(missing);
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

    /// The latest run or batch that a caller started itself.
    fn latest(&self) -> Result<Option<Subject>> {
        for subject in self.listed()?.filter_map(|id| self.subject(id)) {
            let Subject::Run(id) = &subject else { return Ok(Some(subject)) };
            match self.record(id) {
                Ok(Record { parent: None, batch: None, .. }) => return Ok(Some(subject)),
                Ok(_) | Err(Error::NoSuchRun(_)) => {}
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

    fn runs_dir(&self) -> PathBuf {
        self.root.join("runs")
    }

    fn batches_dir(&self) -> PathBuf {
        self.root.join("batches")
    }
}
