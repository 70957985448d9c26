//! The Landlock rules: a list of all that is allowed.

use std::collections::HashSet;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules,
};
use nix::errno::Errno;
use nix::libc;

use super::anchors;
use crate::rules::{Access, Layout};

const HARMLESS_DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

/// The rules, ready to be entered.
pub(super) struct AllowList {
    ruleset: OwnedFd,
    _anchors: Vec<OwnedFd>,
}

/// The kernel's version of Landlock.
pub(super) fn abi() -> Option<libc::c_long> {
    // SAFETY: with no attributes and this flag, the call only returns a version.
    Some(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, 1) })
        .filter(|&abi| abi > 0)
}

/// Writes are bounded by `layout`, and reads by what `unreadable` hides. An older kernel enforces
/// those of the rights that it knows.
pub(super) fn ruleset(layout: &Layout, unreadable: &Layout) -> io::Result<AllowList> {
    let writes = AccessFs::from_write(ABI::V3);
    let granted = writes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let hides = unreadable.with(Access::Hidden).next().is_some();
    let (reads, readable) = if hides {
        (AccessFs::ReadFile.into(), all_but_hidden(unreadable))
    } else {
        (BitFlags::EMPTY, Vec::new())
    };
    let named = layout.with(Access::Write).chain(readable.iter().map(PathBuf::as_path));
    let _anchors = anchors::hold(named);
    let build = || {
        Ruleset::default()
            .handle_access(writes | reads)?
            .scope(landlock::Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(HARMLESS_DEVICES, granted))?
            .add_rules(path_beneath_rules(layout.with(Access::Write), granted))?
            .add_rules(path_beneath_rules(readable, reads))
    };
    let ruleset: Result<_, landlock::RulesetError> = build();
    let ruleset =
        Option::from(ruleset.map_err(io::Error::other)?).ok_or(io::ErrorKind::Unsupported)?;
    Ok(AllowList { ruleset, _anchors })
}

/// The largest trees with nothing hidden in them.
pub(super) fn all_but_hidden(layout: &Layout) -> Vec<PathBuf> {
    let to_divide: HashSet<&Path> = layout.with(Access::Hidden).flat_map(Path::ancestors).collect();
    let open = to_divide.iter().filter(|dir| layout.access(dir) != Access::Hidden);
    let entries = open.flat_map(fs::read_dir).flatten().flatten();
    // A link is judged by where it leads.
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let named = layout.0.keys().filter(|path| !path.is_symlink()).cloned();
    entries
        .map(|entry| entry.path())
        .chain(named)
        .filter(|path| !to_divide.contains(&**path))
        .collect()
}

pub(super) fn enter(list: &AllowList) -> io::Result<()> {
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: the call takes a descriptor that is open, and no memory.
    Ok(Errno::result(unsafe {
        libc::syscall(libc::SYS_landlock_restrict_self, list.ruleset.as_raw_fd(), 0)
    })
    .map(drop)?)
}
