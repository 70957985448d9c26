//! Unix sockets at paths of any length.

use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{self, Path};

use nix::sys::resource::{Resource, getrlimit};
use nix::sys::socket::{self, UnixAddr};
use tempfile::TempDir;

use crate::os;

/// What an address holds on macOS. Linux allows four bytes more.
const LONGEST_PATH: usize = 103;
/// Well below the 10,240 descriptors that one `poll` takes on macOS.
const MOST_CONNECTIONS: u64 = 4096;

/// A new folder for the user alone, whose path leaves room in a socket's address for a name.
pub fn socket_dir() -> io::Result<TempDir> {
    // `TMPDIR` may be of any length.
    let private = Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("depute-").permissions(private).tempdir_in("/tmp")
}

/// Gives `with` a path to the same place that fits in an address.
fn shortened<T>(path: &Path, with: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    if path.as_os_str().len() <= LONGEST_PATH {
        return with(path);
    }
    let path = path::absolute(path)?;
    let (dir, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let short = socket_dir()?;
    let link = short.path().join("to");
    symlink(dir, &link)?;
    with(&link.join(name))
}

/// A listener for the user alone, on which `accept` never blocks.
pub(crate) fn listen(path: &Path) -> io::Result<UnixListener> {
    let listener = shortened(path, |path| UnixListener::bind(path))?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Never blocks, as the standard library's does on Linux while the listener's backlog is full.
pub(crate) fn connect(path: &Path) -> io::Result<UnixStream> {
    let stream = keep(os::stream_socket()?.into())?;
    shortened(path, |path| Ok(socket::connect(stream.as_raw_fd(), &UnixAddr::new(path)?)?))?;
    Ok(stream)
}

/// Readies a connection for a long stay. Fails once this process uses half of the files that it
/// may open, which is 256 by default on macOS.
pub(crate) fn keep(stream: UnixStream) -> io::Result<UnixStream> {
    let (limit, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
    // A new descriptor gets the lowest free number, so all below it are in use.
    if u64::from(stream.as_raw_fd().unsigned_abs()) >= (limit / 2).min(MOST_CONNECTIONS) {
        return Err(io::ErrorKind::QuotaExceeded.into());
    }
    stream.set_nonblocking(true)?;
    Ok(stream)
}

/// Whether the other end is still there. Neither end ever sends anything.
pub(crate) fn is_open(mut stream: &UnixStream) -> bool {
    stream.read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}
