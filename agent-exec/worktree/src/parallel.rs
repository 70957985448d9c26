//! Spreads work on many files over the cores.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::Error;

/// Past this the threads only queue for the file system's locks.
const MAX_THREADS: usize = 8;

/// Runs `work` on every item and returns the results in no set order. A thread takes `batch`
/// neighbouring items at a time, and all threads are joined on return.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    batch: usize,
    work: impl Fn(&T) -> Result<R, Error> + Sync,
) -> Result<Vec<R>, Error> {
    let batches: Vec<_> = items.chunks(batch).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        let mut results = Vec::new();
        while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
            for item in *batch {
                let stop = |_: &Error| next.store(batches.len(), Ordering::Relaxed);
                results.push(work(item).inspect_err(stop)?);
            }
        }
        Ok(results)
    };
    if batches.len() < 2 {
        return drain();
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        // A thread that cannot be started only leaves more for the others.
        let others: Vec<_> = (1..cores.min(MAX_THREADS).min(batches.len()))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok())
            .collect();
        let mut parts = vec![drain()];
        for other in others {
            parts.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        let parts: Vec<_> = parts.into_iter().collect::<Result<_, Error>>()?;
        Ok(parts.into_iter().flatten().collect())
    })
}
