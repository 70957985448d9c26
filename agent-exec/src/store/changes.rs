//! Looking at, applying and discarding the work of an isolated run.

use super::{Changes, Conversation, Memory, Store};
use crate::{Error, Record, Result};
use depute_worktree::{Captured, Worktree};

/// What [`Store::apply`] did.
#[derive(Clone, Debug)]
pub struct Applied {
    /// The paths that landed.
    pub paths: Vec<String>,
    /// Why the worktree is kept, if somebody has worked in it since the run ended.
    pub note: Option<String>,
}

impl Store {
    /// Where the work of an isolated run stands. `None` while there is none.
    pub fn changes(&self, record: &Record) -> Result<Option<Changes>> {
        if record.worktree.is_none() || record.ending.is_none() {
            return Ok(None);
        }
        Ok(self.memory(&record.conversation)?.changes)
    }

    /// The changes of the run's conversation as a patch, as they stood when its last run ended.
    pub fn diff(&self, record: &Record) -> Result<Vec<u8>> {
        let memory = self.memory(&record.conversation)?;
        let worktree = open_worktree(record, &memory)?;
        if memory.unfrozen {
            let (conversation, mut memory, _) = self.open_work(record)?;
            conversation.freeze(&mut memory)?;
        }
        Ok(worktree.diff()?)
    }

    /// Lands all of the changes in the caller's files, or none.
    pub fn apply(&self, record: &Record) -> Result<Applied> {
        let (conversation, mut memory, worktree) = self.open_work(record)?;
        conversation.freeze(&mut memory)?;
        // Writing the record first finds an unwritable state directory while nothing has changed.
        conversation.remember(&memory)?;
        let paths = worktree.apply()?;
        let note = match worktree.touched_since_capture() {
            Ok(touched) if touched.is_empty() => None,
            Ok(touched) => Some(format!(
                "changed in the worktree after the run ended, and left there: {}",
                touched.join(", ")
            )),
            Err(_) if !worktree.root().exists() => None,
            Err(error) => Some(format!("the worktree may hold later edits: {error}")),
        };
        memory.leftovers |= note.is_some();
        conversation.close_work(memory, Changes::Applied).map(|()| Applied { paths, note })
    }

    /// Drops the changes and their worktree, or a worktree that was kept when they were applied.
    pub fn discard(&self, record: &Record) -> Result<()> {
        let Memory { changes, worktree, .. } = self.memory(&record.conversation)?;
        let kept =
            worktree.filter(|tree| changes == Some(Changes::Applied) && tree.root().exists());
        if let Some(worktree) = kept {
            return Ok(worktree.remove()?);
        }
        let (conversation, memory, _) = self.open_work(record)?;
        conversation.close_work(memory, Changes::Discarded)
    }

    fn open_work(&self, record: &Record) -> Result<(Conversation, Memory, Worktree)> {
        if record.ending.is_none() {
            return Err(Error::Unfinished(record.run_id.to_string()));
        }
        let conversation = self.lock_conversation(&record.conversation)?;
        let memory = conversation.recall()?;
        let worktree = open_worktree(record, &memory)?;
        Ok((conversation, memory, worktree))
    }
}

fn open_worktree(record: &Record, memory: &Memory) -> Result<Worktree> {
    let why = match (memory.changes, &memory.worktree) {
        (_, None) => "only an isolated run keeps any".to_owned(),
        (None | Some(Changes::Pending), Some(worktree)) => return Ok(worktree.clone()),
        (Some(done), _) => format!("they were already {}", done.name()),
    };
    Err(Error::NoChanges { run: record.run_id.to_string(), why })
}

impl Conversation {
    /// Fixes the worktree's changes as they stand, unless that has been done since it was last used.
    pub(crate) fn freeze(&self, memory: &mut Memory) -> Result<Option<Captured>> {
        let Some(worktree) = memory.worktree.as_ref().filter(|_| memory.unfrozen) else {
            return Ok(None);
        };
        let captured = worktree.capture()?;
        memory.leftovers = !captured.ignored.is_empty();
        let any = !captured.changed.is_empty() || memory.leftovers;
        (memory.changes, memory.unfrozen) = (any.then_some(Changes::Pending), false);
        self.remember(memory).map(|()| Some(captured))
    }

    fn close_work(&self, mut memory: Memory, how: Changes) -> Result<()> {
        memory.changes = Some(how);
        self.remember(&memory)?;
        // The outcome stands either way, and the sweep removes whatever is left.
        if how == Changes::Discarded || !memory.leftovers {
            let _ = memory.worktree.as_ref().map(Worktree::remove);
        }
        Ok(())
    }
}
