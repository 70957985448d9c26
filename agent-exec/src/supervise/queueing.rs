//! Starting one of many runs from the process that feeds or coordinates them.

use std::time::Duration;

use agent_admission::Busy;

use super::starter::Caller;
use super::{daemon, guard};
use crate::run_spec::RunSpec;
use crate::{Error, FailureKind, Outcome};

/// A queue that others have filled announces nothing when it has room again.
pub(super) const FULL_QUEUE_PAUSE: Duration = Duration::from_secs(2);

/// Queues the run, or ends it as failed.
pub(super) fn queue(spec: &RunSpec) -> Result<Option<Caller>, Busy> {
    match daemon::fork(|starter| guard::serve(spec, starter)) {
        Ok(caller) => Ok(caller),
        Err(Error::Busy(busy)) => Err(busy),
        Err(error) => {
            end_unstarted(spec, error.to_string());
            Ok(None)
        }
    }
}

/// A run that can't start gets an ending like any other, and the rest go on.
pub(super) fn end_unstarted(spec: &RunSpec, why: String) {
    let (store, id) = (&spec.store, &spec.record.run_id);
    let record = spec.record.clone().ended(Outcome::failed(FailureKind::StartFailed, why));
    let dir = store.run_dir(id);
    if let Ok(_held) = dir.create()
        && (!record.background || store.promise_event(&record).is_ok())
        && dir.draft_ending(&record).is_ok()
        && dir.publish_ending().is_ok()
    {
        let _ = store.add_to_index(id);
    }
}
