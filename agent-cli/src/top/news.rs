//! Sleeping until the board is out of date.

use std::collections::HashSet;

use depute::store::{RunId, Store, Subject};
use depute::waiting::{Until, Waiter, Wake, Watch};
use depute::{Result, span};

use super::board::Board;

/// A watch can't drop one directory, so it is replaced once it holds this many ended runs.
const MOST_STALE: usize = 64;

pub(super) struct News {
    watch: Watch,
    watched: HashSet<RunId>,
    /// The runs that may still have processes. A slot can outlast its run's last record.
    owned: Waiter,
}

impl News {
    pub(super) fn new(store: &Store) -> Result<Self> {
        let mut watch = Watch::new()?;
        store.watch_starts(&mut watch)?;
        Ok(Self { watch, watched: HashSet::new(), owned: store.waiter(&[]) })
    }

    /// Listens to the board's live runs. What happens to them from now on ends a wait.
    pub(super) fn cover(&mut self, store: &Store, board: &Board) -> Result<()> {
        if self.watched.len() > board.live().count() + MOST_STALE {
            *self = Self::new(store)?;
        }
        for run in board.live().filter(|run| self.watched.insert(run.run_id.clone())) {
            // A run that can't be watched is still seen at each tick, and at its end.
            let _ = store.watch_run(&mut self.watch, &run.run_id);
            self.owned.add(Subject::Run(run.run_id.clone()));
        }
        self.owned.take_ended();
        self.watch.drain();
        Ok(())
    }

    /// Returns at once if the board has a live run that is not covered yet.
    pub(super) fn wait(&mut self, board: &Board, others: &[Wake<'_>]) -> Result<()> {
        if board.live().all(|run| self.watched.contains(&run.run_id)) {
            let wakes = [others, &[self.watch.wake()]].concat();
            let deadline = board.shelf_life().and_then(span::deadline);
            self.owned.wait(Until::Any, deadline, &wakes)?;
        }
        Ok(())
    }
}
