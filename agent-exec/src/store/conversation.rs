//! What a run shares with its follow-ups. It lives in the first run's directory.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use agent_policy::FollowUp;
use serde::{Deserialize, Serialize};

use super::{Store, StoredTerms, files};
use crate::{Error, Record, Result, RunId, Usage};
use depute_worktree::Worktree;

/// Where the work of a writer stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changes {
    /// It waits to be applied or discarded, and is kept until then.
    Pending,
    /// It is in the caller's files.
    Applied,
    /// It is gone.
    Discarded,
    /// It was done in place, and has been taken back.
    Undone,
}

impl Changes {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Applied => "applied",
            Self::Discarded => "discarded",
            Self::Undone => "undone",
        }
    }
}

/// What passes from one run of a conversation to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ConversationState {
    /// The terms of its latest run. A target without conversations has none.
    pub(crate) terms: Option<StoredTerms>,
    /// The target's own id for it.
    pub(crate) session: Option<String>,
    /// The running totals that the target last reported.
    pub(crate) totals: Usage,
    pub(crate) worktree: Option<Worktree>,
    pub(crate) changes: Option<Changes>,
    /// The worktree has been written to since its changes were last frozen.
    pub(crate) unfrozen: bool,
    /// The worktree holds ignored files or later edits. They are never applied, so it outlasts that.
    pub(crate) leftovers: bool,
    /// The commit whose files its runs read in place of the working tree.
    #[serde(default)]
    pub(crate) revision: Option<String>,
    /// Its latest writer had a check, and has not passed it.
    #[serde(default)]
    pub(crate) is_unproven: bool,
}

/// The right to a conversation, which one run or command has at a time.
pub(crate) struct Conversation {
    pub(super) dir: PathBuf,
    lock: File,
}

impl Store {
    pub(crate) fn lock_conversation(&self, first: &RunId) -> Result<Conversation> {
        let dir = self.run_dir(first).path().to_owned();
        let lock = File::open(&dir).map_err(|_| Error::NoSuchRun(first.to_string()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Conversation { dir, lock }),
            Err(TryLockError::WouldBlock) => Err(Error::InUse(first.to_string())),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", &dir)(error)),
        }
    }

    pub(crate) fn conversation_state(&self, first: &RunId) -> Result<ConversationState> {
        read(self.run_dir(first).path())
    }

    /// For the holder of the conversation, or one who finishes what a holder that died began.
    pub(super) fn write_conversation_state(
        &self,
        first: &RunId,
        state: &ConversationState,
    ) -> Result<()> {
        write(self.run_dir(first).path(), state)
    }

    /// The commit whose files the runs of this conversation read in place of the working tree.
    pub fn revision(&self, record: &Record) -> Result<Option<String>> {
        Ok(self.conversation_state(&record.conversation)?.revision)
    }

    /// The terms within which `record` can be followed up, or why it can't be.
    pub fn follow_up(&self, record: &Record) -> Result<FollowUp> {
        if record.ending.is_none() {
            return Err(Error::Unfinished(record.run_id.to_string()));
        }
        self.conversation_state(&record.conversation)?.resumable(&record.run_id)
    }
}

impl ConversationState {
    pub(crate) fn resumable(self, run: &RunId) -> Result<FollowUp> {
        let why = match (self.changes, self.terms) {
            (Some(done @ (Changes::Applied | Changes::Discarded)), _) => {
                format!("its changes were {}", done.name())
            }
            (_, None) => "its target keeps no conversation, or was never started".to_owned(),
            _ if self.session.is_none() => "it ended before a conversation began".to_owned(),
            (_, Some(StoredTerms(terms))) => return Ok(terms),
        };
        Err(Error::NotResumable { run: run.to_string(), why })
    }
}

pub(super) fn read(dir: &Path) -> Result<ConversationState> {
    Ok(files::read(&dir.join("conversation.json"))?.unwrap_or_default())
}

fn write(dir: &Path, state: &ConversationState) -> Result<()> {
    files::replace(&dir.join("conversation.json"), state)
}

impl Conversation {
    pub(crate) fn revision_dir(&self) -> PathBuf {
        self.dir.join("revision")
    }

    pub(crate) fn worktree_dir(&self) -> PathBuf {
        self.dir.join("work")
    }

    pub(crate) fn recall(&self) -> Result<ConversationState> {
        read(&self.dir)
    }

    pub(crate) fn remember(&self, state: &ConversationState) -> Result<()> {
        write(&self.dir, state)
    }

    /// Lets go, on behalf of every process that shares the lock through `fork`.
    pub(crate) fn release(&self) {
        let _ = self.lock.unlock();
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.release();
    }
}
