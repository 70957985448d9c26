//! Keeping Landlock's rules in force on 9p, which is how WSL2 mounts Windows drives.
//!
//! A rule belongs to an inode. Without a cache, 9p forgets a name once nothing has it open, and
//! makes a new inode at the next lookup, which no rule matches.

use std::os::fd::OwnedFd;
use std::path::Path;

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use nix::sys::statfs::{FsType, statfs};

/// From `<linux/magic.h>`.
const V9FS_MAGIC: FsType = FsType(0x0102_1997);

/// Opens those of `paths` that are on 9p. Call it before making their rules, and keep the result
/// for as long as those must match.
pub(super) fn hold<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<OwnedFd> {
    paths
        .filter(|path| statfs(*path).is_ok_and(|system| system.filesystem_type() == V9FS_MAGIC))
        .flat_map(|path| open(path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty()))
        .collect()
}
