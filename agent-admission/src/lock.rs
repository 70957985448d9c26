use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(4);

/// The `flock` on a gate's directory. A lock file could be deleted, leaving two holders.
pub(crate) struct Lock(File);

impl Lock {
    /// Backs off under contention instead of blocking. A blocking `flock` has no deadline, so one
    /// process stopped inside an update would hang every other, even those trying to finish.
    pub(crate) fn acquire(dir: &Path, patience: Duration) -> Result<Self, Error> {
        let file = File::open(dir).map_err(Error::io("open", dir))?;
        let began = Instant::now();
        let mut pause = FIRST_PAUSE;
        while let Err(error) = fs2::FileExt::try_lock_exclusive(&file) {
            if error.kind() != io::ErrorKind::WouldBlock {
                return Err(Error::io("lock", dir)(error));
            }
            if began.elapsed() >= patience {
                return Err(Error::Locked { dir: dir.to_owned() });
            }
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough if another thread forked meanwhile: its child shares the lock.
        let _ = fs2::FileExt::unlock(&self.0);
    }
}
