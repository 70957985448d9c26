//! When each target's quota returns, as far as a failed run has told.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use jiff::Timestamp;

use super::{Store, files};
use crate::Outcome;

impl Store {
    /// A target's name may hold any character.
    fn quota_path(&self, target: &str) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        target.hash(&mut hasher);
        self.root().join(format!("quotas/{:016x}", hasher.finish()))
    }

    /// `None` unless it is known to be used up.
    pub(crate) fn quota_returns_at(&self, target: &str) -> Option<Timestamp> {
        files::read(&self.quota_path(target)).ok()?.filter(|time| *time > Timestamp::now())
    }

    /// Takes what the outcome of a run on `target` says. Losing that only costs a later run one try.
    pub(crate) fn note_quota(&self, target: &str, outcome: &Outcome) {
        let path = self.quota_path(target);
        match outcome {
            Outcome::Completed => drop(std::fs::remove_file(path)),
            Outcome::Failed(failure) if let Some(time) = failure.retry_at => {
                drop(
                    files::make_dir(&self.root().join("quotas"))
                        .and_then(|()| files::replace(&path, &time)),
                );
            }
            _ => {}
        }
    }
}
