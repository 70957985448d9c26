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

/// Runs both at once, or one after the other where no thread can be started.
pub(crate) fn both<A, B: Send>(
    here: impl FnOnce() -> Result<A, Error>,
    beside: impl Fn() -> Result<B, Error> + Sync,
) -> Result<(A, B), Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, &beside);
        let first = here()?;
        let second = match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => beside(),
        };
        Ok((first, second?))
    })
}
