//! What starting a run and starting a batch have in common.

use depute::store::Store;
use depute::waiting::{CANCEL_PATIENCE, Until};
use depute::{Depute, Mode, Result, Started, span};

use super::{Globals, typed_job};
use crate::args::{CallerFlags, JobFlags};
use crate::interrupts::Interrupts;
use crate::{process_title, program};

/// A caller that may start nothing is refused before its input is read.
pub(super) fn open(flags: &CallerFlags, globals: &Globals) -> Result<Depute> {
    let depute = program::open(globals.caller_with(flags))?;
    depute.check_depth().map(|()| depute)
}

pub(super) fn mode(detach: bool) -> Mode {
    if detach { Mode::Background } else { Mode::Attended }
}

/// Passes activity on until the work has ended. An interrupt cancels it.
pub(super) fn follow_to_end<T>(
    store: &Store,
    mut started: Started<T>,
    interrupts: &Interrupts,
    on_activity: impl FnMut(&str),
) -> Result<()> {
    if started.follow(interrupts.wake(), on_activity)? {
        return Ok(());
    }
    interrupts.take();
    store.request_cancel(started.subject())?;
    // A second interrupt stops the waiting. The run's owners finish the cancel by themselves.
    let (subjects, deadline) = ([started.subject().clone()], span::deadline(CANCEL_PATIENCE));
    store.wait(&subjects, Until::All, deadline, &[interrupts.wake()])?;
    Ok(())
}

/// As [`open`], for a job on the command line. Its prompt is then hidden from the process list.
pub(super) fn begin<const R: bool>(flags: &JobFlags<R>, globals: &Globals) -> Result<Depute> {
    typed_job::check_arguments(flags)?;
    process_title::replace_arguments(if R { "depute review" } else { "depute run" });
    open(&flags.caller, globals)
}
