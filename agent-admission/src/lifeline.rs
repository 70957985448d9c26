use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use nix::libc::{ENOENT, ENXIO, O_NOFOLLOW, O_NONBLOCK};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;

use crate::{os, socket};

/// The most connections that macOS keeps waiting for `accept`.
const BACKLOG: usize = 128;

/// A named pipe that stays open for as long as one of its holders lives.
///
/// It works as a lock that the kernel releases on death, in whichever PID namespace. Unlike
/// `flock`, its release can be awaited with `poll`, through a [`Lookout`](crate::Lookout), for
/// which a socket listens beside the pipe. Forked children share both, and `exec` closes them. It
/// is also a bell: its descriptor is readable once somebody rang.
///
/// Dropping it leaves the files in place.
#[derive(Debug)]
pub struct Lifeline {
    /// Closed first, so that a lookout finds it closed when it wakes.
    pipe: File,
    /// `None` where no socket can be made, which leaves lookouts to their timers.
    listener: Option<UnixListener>,
    accepted: Mutex<Vec<UnixStream>>,
    cannot_accept: AtomicBool,
}

impl Lifeline {
    /// Makes the pipe at `path`, which must not exist, for the user alone, and holds it.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        let listener = socket::listen(&socket_beside(path)).ok();
        // Being a writer too keeps `poll` from reporting a hang-up whenever a tether closes.
        let pipe = write_end().read(true).open(path).inspect_err(|_| Self::remove(path))?;
        Ok(Self { pipe, listener, accepted: Mutex::default(), cannot_accept: false.into() })
    }

    /// Removes the files of the lifeline at `path`, as far as it can.
    pub(crate) fn remove(path: &Path) {
        let _ = fs::remove_file(socket_beside(path));
        let _ = fs::remove_file(path);
    }

    /// Is readable when there is a lookout to [`accept`](Self::accept).
    pub fn arrivals(&self) -> Option<BorrowedFd<'_>> {
        let listener = self.listener.as_ref();
        listener.filter(|_| !self.cannot_accept.load(Ordering::Relaxed)).map(AsFd::as_fd)
    }

    /// Takes over the connections of new lookouts, and drops those of lookouts that left. Never
    /// blocks.
    ///
    /// This is optional, and is for a holder that lives long. A connection stays in the socket's
    /// backlog until it is accepted, even a closed one, and a full backlog leaves later lookouts
    /// to their timers.
    pub fn accept(&self) {
        let Some(listener) = &self.listener else { return };
        let mut accepted = self.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        accepted.retain(socket::is_open);
        for arrival in listener.incoming().take(BACKLOG) {
            match arrival.map_err(|error| error.kind()) {
                Ok(stream) => accepted.extend(socket::keep(stream).ok().filter(socket::is_open)),
                Err(io::ErrorKind::ConnectionAborted) => {}
                Err(io::ErrorKind::WouldBlock) => return,
                // The listener stays readable, so a holder that went on watching it would spin.
                Err(_) => return self.cannot_accept.store(true, Ordering::Relaxed),
            }
        }
    }

    /// Silences the bell until the next ring. Never blocks.
    pub fn drain(&self) {
        let mut rings = [0; 256];
        while (&self.pipe).read(&mut rings).is_ok_and(|len| len == rings.len()) {}
    }

    pub(crate) fn is_unlinked(&self) -> bool {
        self.pipe.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
    }
}

impl AsFd for Lifeline {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}

/// The far end of a [`Lifeline`]'s pipe, which shows that it is held and rings its bell. It does not
/// count as a holder.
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

pub(crate) fn socket_beside(pipe: &Path) -> PathBuf {
    pipe.with_added_extension("sock")
}

fn write_end() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).custom_flags(O_NONBLOCK | O_NOFOLLOW);
    options
}
