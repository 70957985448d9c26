//! The runs worth showing and the gate's counts, read without going through the history.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use depute::Result;
use depute::store::{Error, Limits, Record, Snapshot, State, Store};
use jiff::Timestamp;
use serde_json::{Value, json};

const MOST_FINISHED: usize = 50;
const TICK: Duration = Duration::from_secs(1);

pub(super) struct Board {
    pub(super) gate: Snapshot,
    /// Running, then queued, each oldest first. Then finished, latest first.
    pub(super) runs: Vec<Record>,
    /// Why some runs could not be read.
    pub(super) warnings: Vec<String>,
}

impl Board {
    /// `known` are the runs of the last reading, behind which nothing new can be.
    pub(super) fn read(store: &Store, limits: Limits, known: &[Record]) -> Result<Self> {
        let gate = store.gate(limits).snapshot().map_err(Error::from)?;
        let mut unseen: HashSet<_> = known.iter().map(|run| &run.run_id).collect();
        let (mut runs, mut warnings) = (Vec::new(), Vec::new());
        let (mut live, mut finished, mut met_known) = (0, 0, false);
        for record in store.records()? {
            let Ok(run) = record.inspect_err(|error| warnings.push(error.to_string())) else {
                continue;
            };
            met_known |= unseen.remove(&run.run_id);
            let has_ended = run.ending.is_some();
            *(if has_ended { &mut finished } else { &mut live }) += 1;
            if !has_ended || finished <= MOST_FINISHED {
                runs.push(run);
            }
            // A long run may lie behind any number of short ones. The gate knows if one is left.
            if finished >= MOST_FINISHED && (met_known || live >= gate.active + gate.queued) {
                break;
            }
        }
        runs.extend(unseen.into_iter().filter_map(|id| store.record(id).ok()));
        runs.sort_by_key(|run| {
            let ended = run.ending.as_ref().map(|ending| Reverse(ending.finished_at));
            (ended, run.started_at.is_none(), run.created_at)
        });
        runs.truncate(runs.partition_point(|run| run.ending.is_none()) + MOST_FINISHED);
        Ok(Self { gate, runs, warnings })
    }

    pub(super) fn live(&self) -> impl Iterator<Item = &Record> {
        self.runs.iter().take_while(|run| run.ending.is_none())
    }

    /// How long until time alone makes it wrong: a clock moves, or a start leaves the window.
    pub(super) fn shelf_life(&self) -> Option<Duration> {
        if self.live().any(|run| run.state() == State::Running) {
            return Some(TICK);
        }
        let (now, window) = (Timestamp::now(), self.gate.limits.window);
        let ages = self.runs.iter().filter_map(|run| Some(now.duration_since(run.started_at?)));
        let left = ages.filter_map(|age| window.checked_sub(age.unsigned_abs())).min();
        (self.gate.recent_starts > 0).then(|| left.unwrap_or(window).max(TICK))
    }

    pub(super) fn to_json(&self, store: &Store) -> Value {
        let Snapshot { active, queued, recent_starts, limits } = self.gate;
        json!({
            "active": active,
            "queued": queued,
            "recent_starts": recent_starts,
            "limits": {
                "max_active": limits.max_active,
                "max_queued": limits.max_queued,
                "max_starts": limits.max_starts,
                "window_seconds": limits.window.as_secs(),
            },
            "runs": self.runs.iter().map(|run| store.summary(run)).collect::<Vec<_>>(),
            "warnings": self.warnings,
        })
    }
}
