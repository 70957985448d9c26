//! Spreads work on many files over the cores.

use std::num::NonZero;

use rayon::prelude::*;
use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::Error;

/// Past this the threads only queue for the file system's locks.
const MAX_THREADS: usize = 8;

/// Runs `work` on every item. A thread takes at least `batch` neighbouring items at a time, and all
/// threads are joined on return.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    batch: usize,
    work: impl Fn(&T) -> Result<R, Error> + Sync,
) -> Result<Vec<R>, Error> {
    let alone = || items.iter().map(&work).collect();
    if items.len() < 2 * batch {
        return alone();
    }
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let together = || items.par_iter().with_min_len(batch).with_max_len(batch).map(&work).collect();
    let pool = ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS));
    pool.build_scoped(ThreadBuilder::run, |pool| pool.install(together)).unwrap_or_else(|_| alone())
}
