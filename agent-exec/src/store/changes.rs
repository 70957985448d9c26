//! Looking at, applying, undoing and discarding the work of a writer.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use agent_policy::Access;
use depute_worktree::{Captured, ChangeSet, GitDirs, Worktree, project_root};

use super::landed_paths::LandedPaths;
use super::landings::Purpose;
use super::writers::WritersLock;
use super::{Changes, Conversation, ConversationState, InPlace, Settled, Store};
use crate::boundary::Guarded;
use crate::{Error, Record, Result, RunId};

/// How to apply or undo. The default takes all of the changes, where the run began.
#[derive(Clone, Debug, Default)]
pub struct Landing {
    /// The caller's directory.
    pub here: PathBuf,
    /// Only the changes at or below these, from `here` or else from the project's root.
    pub paths: Vec<PathBuf>,
    /// Change the repository around `here`, though it or its branch is not the run's own.
    pub force: bool,
    /// The run that asks, if one does.
    pub by: Option<RunId>,
}

/// What [`Store::apply`] or [`Store::undo`] did.
#[derive(Clone, Debug, Default)]
pub struct Applied {
    /// The tree that was changed.
    pub root: PathBuf,
    /// The paths that landed, from there.
    pub paths: Vec<String>,
    /// What was left, and where.
    pub notes: Vec<String>,
}

impl Landing {
    /// The tree to change. `check` refuses the run's own.
    fn destination(
        &self,
        own: &Path,
        checkout: Option<&Path>,
        check: impl FnOnce() -> Result<(), depute_worktree::Error>,
    ) -> Result<PathBuf> {
        if !self.force {
            return Ok(check().map(|()| own.to_owned())?);
        }
        let here = project_root(&self.here);
        let is_another =
            GitDirs::of(&here).is_some() && Some(&*here) != checkout && !own.starts_with(&here);
        Ok(if is_another || !own.exists() && Some(&*here) != checkout {
            here
        } else {
            own.to_owned()
        })
    }

    /// The changes to land, and whether no others remain.
    fn select(&self, changes: ChangeSet, roots: &[&Path]) -> Result<(ChangeSet, bool)> {
        if self.paths.is_empty() {
            return Ok((changes, true));
        }
        let from_root = |written: &PathBuf| {
            let mut whole = PathBuf::new();
            for part in self.here.join(written).components() {
                if part == Component::ParentDir {
                    whole.pop();
                } else {
                    whole.push(part);
                }
            }
            let within = roots.iter().find_map(|root| whole.strip_prefix(root).ok());
            let is_changed = |wanted: &&Path| changes.paths().any(|path| path.starts_with(wanted));
            within.filter(is_changed).unwrap_or(written).to_owned()
        };
        let paths: Vec<_> = self.paths.iter().map(from_root).collect();
        let count = changes.paths().count();
        let selected = changes.only(&paths)?;
        let is_all = selected.paths().count() == count;
        Ok((selected, is_all))
    }
}

impl Store {
    /// Where the work of a run stands. `None` while there is nothing to apply, nor has been.
    pub fn changes(&self, record: &Record) -> Result<Option<Changes>> {
        match (&record.worktree, &record.ending) {
            (Some(_), Some(_)) => Ok(self.conversation_state(&record.conversation)?.changes),
            (None, Some(_)) if record.access == Access::WorkspaceWrite => {
                Ok(self.run_dir(&record.run_id).is_undone().then_some(Changes::Undone))
            }
            _ => Ok(None),
        }
    }

    /// As a patch: what an in-place run changed, or all that an isolated run's conversation did.
    /// Of a run that is still at work, it is what has changed so far.
    pub fn diff(&self, record: &Record) -> Result<Vec<u8>> {
        let changes = if record.ending.is_some() {
            self.change_set(record)?
        } else {
            self.changes_so_far(record)?
        };
        Ok(changes.diff()?)
    }

    fn changes_so_far(&self, record: &Record) -> Result<ChangeSet> {
        let worktree = self.conversation_state(&record.conversation)?.worktree;
        match (worktree, self.run_dir(&record.run_id).in_place()?) {
            (Some(worktree), _) => Ok(worktree.changes_so_far()?),
            (_, Some(start)) => Ok(start
                .snapshot
                .changes()
                .transpose()
                .unwrap_or_else(|| start.snapshot.changes_so_far())?),
            _ if record.access == Access::ReadOnly => Err(no_changes(record, "it is read-only")),
            _ => Err(Error::Unfinished(record.run_id.to_string())),
        }
    }

    /// The changes that [`Self::diff`] shows.
    pub fn change_set(&self, record: &Record) -> Result<ChangeSet> {
        if record.worktree.is_none() {
            return Ok(self.in_place_changes(record)?.1);
        }
        let state = self.conversation_state(&record.conversation)?;
        let worktree = open_worktree(record, &state)?;
        if state.unfrozen {
            let (conversation, mut state, _) = self.open_work(record)?;
            conversation.freeze(&mut state)?;
        }
        let landed = LandedPaths::of(self.run_dir(&record.conversation).path());
        Ok(worktree.changes()?.without(&landed.read()))
    }

    /// Lands an isolated run's changes in the caller's files: all that are asked for, or none.
    pub fn apply(&self, record: &Record, how: &Landing) -> Result<Applied> {
        self.with_reserve(|| {
            let lock = self.lock_writers()?;
            if let Some(done) = self.settled_just_now(&lock, record, Purpose::Apply) {
                return Ok(done);
            }
            let (conversation, mut state, worktree) = self.open_work(record)?;
            conversation.freeze(&mut state)?;
            let root = how.destination(worktree.origin(), Some(worktree.root()), || {
                worktree.check_origin()
            })?;
            self.check_no_writer(&lock, &root, how.by.as_ref())?;
            let landed = LandedPaths::of(&conversation.dir);
            let pending = worktree.changes()?.without(&landed.read());
            let (changes, is_all) = how.select(pending, &[worktree.root(), &root])?;
            let cwd = root.iter().chain(worktree.prefix()).collect::<PathBuf>();
            let guarded = Guarded::in_tree(&root, &self.privacy(&cwd, &[])?)?;
            let is_guarded = guarded.matcher();
            changes.check(|path| is_guarded(&root.join(path)))?;

            let (run, place) = (&record.run_id, (&*root, worktree.prefix()));
            let purpose = if is_all { Purpose::Apply } else { Purpose::Part };
            let mut note = self.land(&lock, (run, purpose), &changes, place)?;
            if !is_all {
                landed.add(changes.paths())?;
                note = Some("the other changes are still pending".to_owned());
            }
            let unproven = state.is_unproven.then(|| "these changes have not passed their check: the last one failed or did not finish".to_owned());
            Ok(Applied { paths: changes.names(), root, notes: unproven.into_iter().chain(note).collect() })
        })
    }

    /// Takes back what an in-place run changed, and keeps what has been edited since.
    pub fn undo(&self, record: &Record, how: &Landing) -> Result<Applied> {
        self.with_reserve(|| {
            let lock = self.lock_writers()?;
            if let Some(done) = self.settled_just_now(&lock, record, Purpose::Undo) {
                return Ok(done);
            }
            let (InPlace { snapshot, .. }, changes) = self.in_place_changes(record)?;
            if self.run_dir(&record.run_id).is_undone() {
                return Err(no_changes(record, "they were already undone"));
            }
            let root = how.destination(snapshot.root(), None, || snapshot.check_origin())?;
            self.check_no_writer(&lock, &root, how.by.as_ref())?;
            let kept: HashSet<_> = changes.paths().map(Path::to_owned).collect();
            let landed = LandedPaths::of(self.run_dir(&record.run_id).path());
            let (changes, is_all) = how.select(changes.without(&landed.read()), &[&root])?;
            let changes = changes.reversed();
            let purpose = if is_all { Purpose::Undo } else { Purpose::Part };
            self.land(&lock, (&record.run_id, purpose), &changes, (&root, snapshot.prefix()))?;
            if !is_all {
                landed.add(changes.paths())?;
            }

            let paths = changes.names();
            let named = record.ending.iter().flat_map(|ending| &ending.changed_files);
            let left = named.filter(|name| {
                purpose == Purpose::Undo && !kept.contains(&*snapshot.prefix().join(name))
            });
            let left = left.cloned().collect::<Vec<_>>().join(", ");
            let note = (!left.is_empty()).then(|| {
                format!("no copy of these was kept, so they are left as they are: {left}")
            });
            Ok(Applied { root, paths, notes: Vec::from_iter(note) })
        })
    }

    /// Somebody who repeats a command that was cut short is told that it has now succeeded.
    fn settled_just_now(
        &self,
        lock: &WritersLock,
        record: &Record,
        purpose: Purpose,
    ) -> Option<Applied> {
        let is_own = |settled: &Settled| {
            (&settled.run, settled.purpose, &settled.is_finished)
                == (&record.run_id, purpose, &Ok(true))
        };
        let settled = self.settle_locked(lock).into_iter().find(is_own)?;
        let paths =
            record.ending.as_ref().map(|ending| ending.changed_files.clone()).unwrap_or_default();
        Some(Applied { root: record.project.clone(), paths, notes: vec![settled.to_string()] })
    }

    /// Notes that the changes of `run` are in the caller's files, or gone from them. Safe to repeat.
    /// Returns why its worktree is kept, if it is.
    pub(super) fn record_landing(&self, run: &RunId, purpose: Purpose) -> Result<Option<String>> {
        let first = match (self.record(run), purpose) {
            (Err(Error::NoSuchRun(_)), _) | (_, Purpose::Part) => return Ok(None),
            (_, Purpose::Undo) => return self.run_dir(run).mark_undone().map(|()| None),
            (record, Purpose::Apply) => record?.conversation,
        };
        let mut state = self.conversation_state(&first)?;
        let Some(worktree) = state.worktree.clone() else { return Ok(None) };
        let note = match worktree.touched_since_capture() {
            _ if worktree.is_in_use() => {
                Some("a command is still running in the worktree, which is kept".to_owned())
            }
            Ok(touched) if !touched.is_empty() => Some(format!(
                "changed in the worktree after the run ended, and left there: {}",
                touched.join(", ")
            )),
            Err(error) => Some(format!("the worktree may hold later edits: {error}")),
            Ok(_) => (state.leftovers && worktree.root().exists()).then(|| {
                "files that git ignores are not applied. The run's notes name them".to_owned()
            }),
        };
        (state.changes, state.leftovers) = (Some(Changes::Applied), note.is_some());
        self.write_conversation_state(&first, &state)?;
        if note.is_none() {
            // The outcome stands either way, and the sweep removes whatever is left.
            let _ = worktree.remove();
        }
        Ok(note)
    }

    /// Drops the changes and their worktree, or a worktree that was kept when they were applied.
    pub fn discard(&self, record: &Record) -> Result<()> {
        let ConversationState { changes, worktree, .. } =
            self.conversation_state(&record.conversation)?;
        let kept =
            worktree.filter(|tree| changes == Some(Changes::Applied) && tree.root().exists());
        if let Some(worktree) = kept {
            return Ok(worktree.remove()?);
        }
        let (conversation, mut state, worktree) = self.open_work(record)?;
        state.changes = Some(Changes::Discarded);
        let remembered = self.with_reserve(|| conversation.remember(&state));
        // The sweep removes whatever is left. On a full disk, this makes room for the record.
        let _ = worktree.remove();
        remembered.or_else(|_| conversation.remember(&state))
    }

    fn open_work(&self, record: &Record) -> Result<(Conversation, ConversationState, Worktree)> {
        if record.ending.is_none() {
            return Err(Error::Unfinished(record.run_id.to_string()));
        }
        let conversation = self.lock_conversation(&record.conversation)?;
        let state = conversation.recall()?;
        let worktree = open_worktree(record, &state)?;
        Ok((conversation, state, worktree))
    }

    fn in_place_changes(&self, record: &Record) -> Result<(InPlace, ChangeSet)> {
        let ending =
            record.ending.as_ref().ok_or_else(|| Error::Unfinished(record.run_id.to_string()))?;
        let why = match (record.access, &record.worktree) {
            (Access::ReadOnly, _) => "it was read-only",
            (_, Some(_)) => "it was isolated, so it takes `apply` or `discard`",
            _ => "its start was not recorded",
        };
        let in_place =
            self.run_dir(&record.run_id).in_place()?.ok_or_else(|| no_changes(record, why))?;
        let changes =
            in_place.changes(ending.finished_at)?.ok_or_else(|| no_changes(record, why))?;
        Ok((in_place, changes))
    }
}

fn no_changes(record: &Record, why: &str) -> Error {
    Error::NoChanges { run: record.run_id.to_string(), why: why.to_owned() }
}

fn open_worktree(record: &Record, state: &ConversationState) -> Result<Worktree> {
    match (state.changes, &state.worktree) {
        (_, None) if record.access == Access::ReadOnly => {
            Err(no_changes(record, "it was read-only"))
        }
        (_, None) => Err(no_changes(record, "it wrote in place, so it takes `diff` or `undo`")),
        (None | Some(Changes::Pending), Some(worktree)) => Ok(worktree.clone()),
        (Some(done), _) => Err(no_changes(record, &format!("they were already {}", done.name()))),
    }
}

impl Conversation {
    /// Fixes the worktree's changes as they stand, unless that has been done since it was last used.
    pub(crate) fn freeze(&self, state: &mut ConversationState) -> Result<Option<Captured>> {
        let Some(worktree) = state.worktree.as_ref().filter(|_| state.unfrozen) else {
            return Ok(None);
        };
        LandedPaths::of(&self.dir).clear()?;
        let captured = worktree.capture()?;
        state.leftovers = !captured.ignored.is_empty();
        let any = !captured.changed.is_empty() || state.leftovers;
        (state.changes, state.unfrozen) = (any.then_some(Changes::Pending), false);
        self.remember(state).map(|()| Some(captured))
    }
}
