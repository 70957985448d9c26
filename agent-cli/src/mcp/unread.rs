//! The runs that this connection started and whose ending it has not seen.

use std::sync::{Mutex, MutexGuard, PoisonError};

use depute::store::{RunId, Store, Subject};

const MOST_MENTIONED: usize = 50;

/// Each with whether it is known to have ended.
#[derive(Default)]
pub(super) struct Unread(Mutex<Vec<(Subject, bool)>>);

impl Unread {
    fn all(&self) -> MutexGuard<'_, Vec<(Subject, bool)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, subject: Subject) {
        self.all().push((subject, false));
    }

    pub(super) fn forget(&self, read: &[RunId]) {
        self.all().retain(|(subject, _)| !read.contains(subject.id()));
    }

    /// Those that have ended, oldest first, but for the ones about to be `read`.
    pub(super) fn finished(&self, store: &Store, read: &[RunId]) -> Vec<RunId> {
        let mut all = self.all();
        let others = all.iter_mut().filter(|(subject, _)| !read.contains(subject.id()));
        let finished = others.filter_map(|(subject, ended)| {
            *ended = *ended || store.state(subject).is_ok_and(|state| state.is_final());
            ended.then(|| subject.id().clone())
        });
        finished.take(MOST_MENTIONED).collect()
    }
}
