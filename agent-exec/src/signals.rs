//! Signals as something to wait for, in the processes that own a run or a batch.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use nix::sys::signal::{SigSet, Signal};
use signal_hook::{SigId, flag, low_level};

use crate::Wake;

const INTERRUPTS: [Signal; 2] = [Signal::SIGINT, Signal::SIGTERM];
const OTHERS: [Signal; 4] = [Signal::SIGCHLD, Signal::SIGHUP, Signal::SIGPIPE, Signal::SIGXFSZ];

/// The actions of the latest [`Signals`], and the end of its pipe that they need to stay open.
static REGISTERED: Mutex<(Vec<SigId>, Option<Arc<UnixStream>>)> = Mutex::new((Vec::new(), None));

/// Catches signals for the whole process. A process has one at a time: the latest.
#[derive(Debug)]
pub(crate) struct Signals {
    arrivals: Arc<UnixStream>,
    is_interrupted: Arc<AtomicBool>,
}

impl Signals {
    /// Catches interrupts and news of children, and survives hang-ups and file size limits.
    pub(crate) fn of_an_owner() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        let signals = Self { arrivals: reader.into(), is_interrupted: Arc::default() };
        let (all, mut actions) = (INTERRUPTS.iter().chain(&OTHERS).copied(), Vec::new());
        // Actions run in this order, so whoever is woken finds the flag set.
        for signal in INTERRUPTS {
            actions.push(flag::register(signal as i32, Arc::clone(&signals.is_interrupted))?);
        }
        for signal in all.clone() {
            actions.push(low_level::pipe::register(signal as i32, writer.try_clone()?)?);
        }
        replace_registered(actions, Some(Arc::clone(&signals.arrivals)));
        all.collect::<SigSet>().thread_unblock()?;
        Ok(signals)
    }

    /// Is ready when a signal has come.
    pub(crate) fn wake(&self) -> Wake<'_> {
        Wake::Readable(self.arrivals.as_fd())
    }

    /// Forgets the signals that have come, and says whether one of them asked for an end.
    pub(crate) fn interrupted(&self) -> bool {
        let _ = (&*self.arrivals).read(&mut [0; 1024]);
        self.is_interrupted.swap(false, Ordering::SeqCst)
    }
}

/// For a forked process that is about to close its parent's files. The signals then do nothing.
pub(crate) fn release() {
    replace_registered(Vec::new(), None);
}

fn replace_registered(actions: Vec<SigId>, reader: Option<Arc<UnixStream>>) {
    let mut registered = REGISTERED.lock().unwrap_or_else(PoisonError::into_inner);
    let (earlier, _reader) = std::mem::replace(&mut *registered, (actions, reader));
    for action in earlier {
        low_level::unregister(action);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A write to a pipe with no reader would raise `SIGPIPE`, whose action writes again.
    #[test]
    fn a_signal_is_still_taken_once_nobody_waits_for_it() {
        let pipe = Arc::downgrade(&Signals::of_an_owner().expect("signals can be caught").arrivals);
        nix::sys::signal::raise(Signal::SIGCHLD).expect("the handler returns");
        assert_eq!((&*pipe.upgrade().expect("it is kept open")).read(&mut [0; 8]).ok(), Some(1));
    }
}
