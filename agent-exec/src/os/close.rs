//! Closing a range of descriptors, where the system has no call for it.

use std::os::fd::RawFd;

use nix::libc;

/// Closes a range of descriptors where no one call does.
pub(super) fn close_each(first: RawFd, last: RawFd) {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for fd in open.filter(|fd| (first..=last).contains(fd)).collect::<Vec<RawFd>>() {
        // SAFETY: the caller never uses those descriptors again.
        unsafe { libc::close(fd) };
    }
}
