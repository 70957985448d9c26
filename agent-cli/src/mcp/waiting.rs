//! Blocking a call until runs end, and passing their activity on meanwhile.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use depute::store::{Store, Subject};
use depute::text::shorten;
use depute::waiting::{Until, Wake, Watch, poll_any};
use depute::{Result, span};

use super::calls::{Call, Update};

/// The least time before a progress notification, so that a quick or a chatty run sends few.
const QUIET: Duration = Duration::from_millis(250);

impl Call {
    /// Returns when the runs have ended, the time is up or the call is abandoned.
    pub(super) fn block(
        &self,
        subjects: &[Subject],
        until: Until,
        patience: Duration,
    ) -> Result<()> {
        let (store, deadline) = (self.runs.store(), span::deadline(patience));
        let abandoned = Wake::Readable(self.abandoned.as_fd());
        let is_over = |ended: bool| {
            let now = Instant::now();
            ended
                || deadline.is_some_and(|at| at <= now)
                || poll_any([abandoned], Some(now)) == [true]
        };
        let (mut watch, mut told) = (None, String::new());
        let mut waiter = store.waiter(subjects);
        loop {
            let pause = self.wants_progress.then(|| Instant::now() + QUIET);
            let pause = pause.into_iter().chain(deadline).min();
            if is_over(waiter.wait(until, pause, &[abandoned])?) {
                break;
            }
            watch = watch.or_else(|| watching(store, subjects));
            watch.iter_mut().for_each(Watch::drain);
            let news: Vec<_> =
                subjects.iter().filter_map(|subject| latest(store, subject)).collect();
            if news.join("\n") != told {
                told = news.join("\n");
                let _ = self.updates.send(Update::Progress(told.clone()));
            }
            let changed = watch.as_ref().map_or(Wake::Never, Watch::wake);
            if is_over(waiter.wait(until, deadline, &[abandoned, changed])?) {
                break;
            }
        }
        // The kernel takes milliseconds to close a watch, which the reply needn't wait for.
        if let Some(watch) = watch {
            let _ = std::thread::Builder::new().spawn(move || drop(watch));
        }
        Ok(())
    }
}

/// `None` where the system has no watch to spare, which costs only the notifications.
fn watching(store: &Store, subjects: &[Subject]) -> Option<Watch> {
    let mut watch = Watch::new().ok()?;
    for subject in subjects {
        match subject {
            Subject::Run(id) => store.watch_run(&mut watch, id).ok()?,
            Subject::Batch(_) => store.watch_starts(&mut watch).ok()?,
        }
    }
    Some(watch)
}

fn latest(store: &Store, subject: &Subject) -> Option<String> {
    let news = match subject {
        Subject::Run(id) => {
            let view = store.summary(&store.record(id).ok()?);
            shorten(view.progress.lines().next_back().unwrap_or(view.state.name()), 200)
        }
        Subject::Batch(id) => {
            let tasks = store.batch(id).ok()?.tasks;
            let ended = tasks.iter().filter(|task| task.record.ending.is_some()).count();
            format!("{ended} of {} ended", tasks.len())
        }
    };
    Some(format!("{}: {news}", subject.id()))
}
