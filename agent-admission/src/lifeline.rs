use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::libc::{ENOENT, ENXIO, O_NOFOLLOW, O_NONBLOCK};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;

use crate::os;

/// A named pipe that stays open for as long as one of its holders lives.
///
/// It works as a lock that the kernel releases on death, in whichever PID namespace. Unlike
/// `flock`, its release can be awaited with `poll`, through a [`Tether`]. Forked children share
/// it, and `exec` closes it. It is also a bell: its descriptor is readable once somebody rang.
///
/// Dropping it leaves the file in place.
#[derive(Debug)]
pub struct Lifeline(File);

impl Lifeline {
    /// Makes the pipe at `path`, which must not exist, for the user alone, and holds it.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        // Being a writer too keeps `poll` from reporting a hang-up whenever a tether closes.
        write_end().read(true).open(path).map(Self).inspect_err(|_| drop(fs::remove_file(path)))
    }

    /// Silences the bell until the next ring. Never blocks.
    pub fn drain(&self) {
        let mut rings = [0; 256];
        while (&self.0).read(&mut rings).is_ok_and(|len| len == rings.len()) {}
    }

    pub(crate) fn is_unlinked(&self) -> bool {
        self.0.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
    }
}

impl AsFd for Lifeline {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The far end of a [`Lifeline`]. Polled for no events, its descriptor reports `POLLERR` once the
/// last holder is gone. It does not count as a holder.
#[derive(Debug)]
pub struct Tether(File);

impl Tether {
    /// Attaches to the lifeline at `path`. `None` means that nobody holds one there.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Option<Self>> {
        match Self::open_existing(path.as_ref()) {
            Err(error) if error.raw_os_error() == Some(ENOENT) => Ok(None),
            opened => opened,
        }
    }

    /// As [`Tether::open`], but a missing file is an error, since it proves nothing about a holder.
    pub(crate) fn open_existing(path: &Path) -> io::Result<Option<Self>> {
        match write_end().open(path) {
            Ok(file) if file.metadata()?.file_type().is_fifo() => Ok(Some(Self(file))),
            Ok(_) => Err(io::Error::new(io::ErrorKind::InvalidData, "not a named pipe")),
            Err(error) if error.raw_os_error() == Some(ENXIO) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Makes the lifeline readable. Never blocks, and never raises `SIGPIPE`.
    pub fn ring(&self) {
        // A full pipe is ringing already, and a holder that is gone needs no waking.
        let _ = os::write_without_sigpipe(&self.0, b"!");
    }
}

impl AsFd for Tether {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn write_end() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).custom_flags(O_NONBLOCK | O_NOFOLLOW);
    options
}
