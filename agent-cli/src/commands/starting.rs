//! What starting a run and starting a batch have in common.

use agent_exec::{CANCEL_PATIENCE, Mode, Signals, Started, Store, Until, poll_any};
use depute::intake::skipped;
use depute::problem::{Exit, Result};
use depute::span;

use super::Globals;
use crate::show;

pub(super) fn mode(detach: bool) -> Mode {
    if detach { Mode::Background } else { Mode::Attended }
}

pub(super) fn nothing_started(why: &str, globals: &Globals) -> Exit {
    if globals.json {
        show::json(&skipped(why));
    } else {
        show::remark(why);
    }
    Exit::Done
}

/// Passes activity on until the work has ended. An interrupt cancels it.
pub(super) fn follow_to_end(
    store: &Store,
    Started { subject, mut caller }: Started,
    interrupts: &Signals,
    mut on_activity: impl FnMut(&str),
) -> Result<()> {
    let subjects = std::slice::from_ref(&subject);
    let mut interrupted = false;
    while let Some(line) = caller.as_mut().filter(|_| !interrupted) {
        let [signalled, has_activity] = poll_any([interrupts.wake(), line.wake()], None);
        interrupted = signalled;
        match has_activity.then(|| line.activity()) {
            Some(Some(activity)) => on_activity(&activity),
            Some(None) => caller = None,
            None => {}
        }
    }
    if !interrupted && store.wait(subjects, Until::All, None, &[interrupts.wake()])? {
        return Ok(());
    }
    interrupts.interrupted();
    store.request_cancel(&subject)?;
    // A second interrupt stops the waiting. The run's owners finish the cancel by themselves.
    store.wait(subjects, Until::All, span::deadline(CANCEL_PATIENCE), &[interrupts.wake()])?;
    Ok(())
}
