//! What is left of a call that did not come to its end.

use std::fs;
use std::path::PathBuf;

use depute_targets::{Folders, Image};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Conversation, RunDir, conversation, files};
use crate::{Ending, Environment, Outcome, Record, Result};

/// A task that the CLI's own conversation may lack, if the CLI was ended early.
#[derive(Serialize, Deserialize)]
pub(crate) struct OpenTask {
    pub(crate) prompt: String,
    pub(crate) images: Vec<Image>,
    pub(crate) sent_at: Timestamp,
    /// Without it the CLI has no conversation to resume.
    pub(crate) is_first: bool,
}

impl Conversation {
    fn open_task_path(&self) -> PathBuf {
        self.dir.join("open-task.json")
    }

    pub(crate) fn open_task(&self) -> Result<Option<OpenTask>> {
        files::read(&self.open_task_path())
    }

    pub(crate) fn keep_open_task(&self, task: &OpenTask) -> Result<()> {
        files::replace(&self.open_task_path(), task)
    }

    pub(crate) fn forget_open_task(&self) {
        let _ = fs::remove_file(self.open_task_path());
    }
}

impl RunDir {
    fn conversation_dir(&self, record: &Record) -> PathBuf {
        self.path().with_file_name(record.conversation.as_str())
    }

    /// The folders of the run's target.
    pub(crate) fn folders(&self, record: &Record) -> Folders {
        let home = self.conversation_dir(record).join("home");
        Folders { tmp: self.tmp(), inputs: self.inputs(), home }
    }

    /// The ending of a run whose supervisor is gone, with what its CLI saved.
    pub(crate) fn salvaged_ending(
        &self,
        env: &Environment,
        record: &Record,
        outcome: Outcome,
    ) -> Ending {
        let saved = || {
            let session = conversation::read(&self.conversation_dir(record)).ok()?.session?;
            Some(record.driver()?.saved(env, &self.folders(record), &session, record.started_at?))
        };
        let saved = saved().unwrap_or_default();
        Ending {
            progress: self.progress(),
            usage: saved.usage,
            model: saved.model,
            ..Ending::new(outcome)
        }
    }
}
