//! Ctrl-C and `SIGTERM` as something to wait for.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use depute::waiting::Wake;
use nix::sys::signal::{SigSet, Signal};

pub(crate) struct Interrupts(UnixStream);

impl Interrupts {
    /// Catches them for the rest of the process's life.
    pub(crate) fn catch() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        let signals = [Signal::SIGINT, Signal::SIGTERM];
        for signal in signals {
            signal_hook::low_level::pipe::register(signal as i32, writer.try_clone()?)?;
        }
        SigSet::from_iter(signals).thread_unblock()?;
        Ok(Self(reader))
    }

    /// Is ready when one has come.
    pub(crate) fn wake(&self) -> Wake<'_> {
        Wake::Readable(self.0.as_fd())
    }

    /// Forgets those that have come, and says whether there were any.
    pub(crate) fn take(&self) -> bool {
        (&self.0).read(&mut [0; 1024]).is_ok()
    }
}
