use std::collections::HashSet;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::lifeline_dir::LifelineDir;
use crate::lock::Lock;
use crate::rules::Rules;
use crate::state::{Job, State};
use crate::state_file::StateFile;
use crate::{Error, Limits, os};

/// How long a caller that wants an answer waits for the lock.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// A process killed before it asked for a slot leaves a lifeline that only a sweep finds.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// One set of limits, shared by every process that names the same directory.
#[derive(Debug, Clone)]
pub struct Gate {
    dir: PathBuf,
    limits: Limits,
    pub(crate) lifelines: LifelineDir,
}

/// How full a gate is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Live jobs that hold a slot.
    pub active: usize,
    /// Live jobs that wait for one.
    pub queued: usize,
    /// Starts within the window. While a damaged record counts as full, this is the limit.
    pub recent_starts: usize,
    /// The limits that the gate was made with.
    pub limits: Limits,
}

impl Gate {
    /// Names a gate. `dir` must be on a local file system, and is made on first use, for the user
    /// alone.
    pub fn new(dir: impl Into<PathBuf>, limits: Limits) -> Self {
        let dir = dir.into();
        Self { lifelines: LifelineDir::within(&dir), dir, limits }
    }

    /// Counts the live jobs, and clears away whatever dead ones left behind.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        let limits = self.limits;
        self.update(&self.create_and_lock()?, |rules| {
            rules.drop_dead();
            let State { slots, queue, starts, ledger_lost_at, .. } = &*rules.state;
            let recent_starts = ledger_lost_at.map_or(starts.len(), |_| limits.max_starts);
            Snapshot { active: slots.len(), queued: queue.len(), recent_starts, limits }
        })
    }

    pub(crate) fn lock(&self, patience: Duration) -> Result<Lock, Error> {
        Lock::acquire(&self.dir, patience)
    }

    /// Applies one decision to the state on disk. On an error nothing has changed.
    pub(crate) fn update<T>(
        &self,
        _: &Lock,
        decide: impl FnOnce(&mut Rules) -> T,
    ) -> Result<T, Error> {
        let now = os::uptime();
        let path = self.state_path();
        let (file, stored) = StateFile::open(&path).map_err(Error::io("open", &path))?;
        let mut state = stored.map_or_else(|| self.recover(now), Ok)?;
        state.advance(os::boot_id(), now, self.limits.window);

        let is_alive = |job: &Job| self.lifelines.is_alive(job);
        let mut rules = Rules::new(&mut state, self.limits, now, &is_alive);
        let decision = decide(&mut rules);
        let effects = rules.finish();

        let sweep = effects.sweep || now - state.swept_at >= SWEEP_INTERVAL;
        if sweep {
            state.swept_at = now;
        }
        // Ringing comes first, so that being killed here can't leave a change that nobody hears of.
        if effects.wake_waiters {
            state.queue.iter().for_each(|waiter| self.lifelines.ring(waiter.job.id));
        }
        file.save(&state).map_err(Error::io("write", &path))?;
        if sweep {
            self.sweep(&state);
        }
        Ok(decision)
    }

    fn state_path(&self) -> PathBuf {
        self.dir.join("state")
    }

    /// The folder of lifelines is made only once there is a state. So without that folder a
    /// missing state means a first use, and with it, damage.
    pub(crate) fn create_and_lock(&self) -> Result<Lock, Error> {
        let is_set_up = || self.lifelines.path().is_dir();
        if is_set_up() {
            return self.lock(PATIENCE);
        }
        create_private_dir(&self.dir)?;
        let lock = self.lock(PATIENCE)?;
        if !is_set_up() {
            let path = self.state_path();
            let (file, stored) = StateFile::open(&path).map_err(Error::io("create", &path))?;
            file.save(&stored.unwrap_or_default()).map_err(Error::io("write", &path))?;
            create_private_dir(self.lifelines.path())?;
        }
        Ok(lock)
    }

    /// Takes every held lifeline for a slot, and rings it so that waiters reclaim their places.
    fn recover(&self, now: Duration) -> Result<State, Error> {
        let mut held = self.lifelines.list()?;
        held.retain(|id| !self.lifelines.is_abandoned(*id));
        held.iter().for_each(|id| self.lifelines.ring(*id));
        Ok(State::presumed(held, now))
    }

    /// Spares the lifelines of dead jobs that the state still lists: they are the proof of death.
    fn sweep(&self, state: &State) {
        let listed: HashSet<_> = state.tickets().collect();
        for id in self.lifelines.list().unwrap_or_default() {
            if !listed.contains(&id) && self.lifelines.is_abandoned(id) {
                self.lifelines.remove(id);
            }
        }
    }
}

fn create_private_dir(path: &Path) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::io("create", path))
}
