//! Keeping waiting calls from using up the files that this process may open.

use std::sync::Arc;

use depute::{Kind, Problem, Result};
use rustix::process::{Resource, getrlimit};
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::tools::Tool;

/// A waiting call holds a pipe to its request, a watch, and one more for each run.
const FILES_OF_A_WAIT: usize = 3;
/// Each call has a thread, too.
const MOST_FILES: u64 = 8192;
/// Any other call holds a few files for a moment, and more while it starts a process.
const FILES_OF_A_CALL: usize = 16;

/// Half of the files are for calls that wait, so that a cancel always has some.
pub(super) struct Budget {
    waiting: Arc<Semaphore>,
    brief: Arc<Semaphore>,
}

impl Budget {
    pub(super) fn of_this_process() -> Self {
        let half = (getrlimit(Resource::Nofile).current.unwrap_or(MOST_FILES).min(MOST_FILES) / 2)
            as usize;
        let calls = (half / FILES_OF_A_CALL).saturating_sub(1).max(1);
        Self { waiting: Semaphore::new(half).into(), brief: Semaphore::new(calls).into() }
    }

    /// Holds the call's share. A brief call waits its turn, and one that may wait long is refused.
    pub(super) async fn take(
        &self,
        tool: Tool,
        arguments: &Map<String, Value>,
    ) -> Result<OwnedSemaphorePermit> {
        let files = match (tool, arguments.get("wait")) {
            (Tool::Wait, _) => {
                FILES_OF_A_WAIT
                    + arguments
                        .get("run_ids")
                        .and_then(Value::as_array)
                        .map_or(1, |ids| ids.len().min(super::page::MOST_RUNS))
            }
            (Tool::Start | Tool::Review, Some(wait)) if !wait.is_null() && *wait != 0 => {
                FILES_OF_A_WAIT + 3
            }
            _ => {
                return Arc::clone(&self.brief)
                    .acquire_owned()
                    .await
                    .map_err(|error| Problem::new(Kind::System, error));
            }
        };
        Arc::clone(&self.waiting).try_acquire_many_owned(files as u32).map_err(|_| {
            Problem::new(
                Kind::Busy,
                "Too many calls are waiting at once for this server's limit on open files.",
            )
            .hint("Wait for up to 20 runs in one call, or call again when another has returned.")
        })
    }
}
