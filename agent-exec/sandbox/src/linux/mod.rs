//! Linux. Landlock bounds writes. It can only allow, so a mount namespace makes the exceptions
//! where the system permits one, and a longer list of what is allowed stands in elsewhere.

#![allow(unsafe_code)]

mod allow_list;
mod anchors;
mod enclosed;
mod mounts;
mod namespaces;
mod private_root;
mod system_calls;
mod truncation;

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

pub(crate) use self::enclosed::{SYSTEM, enclosed};
pub use self::enclosed::{enclosure_limits, has_namespaces};
use self::mounts::Mounts;
use crate::rules::{Access, Layout};

/// What this kernel confines a command with, if anything.
pub fn confinement() -> Option<String> {
    allow_list::abi().map(|abi| format!("Landlock ABI {abi}"))
}

/// Whether a path inside a writable one can be kept from change, and a hidden one from being
/// listed. On Linux that takes a mount namespace, which Ubuntu 24.04 and Docker deny by default.
pub fn has_exceptions() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| allow_list::abi().is_some() && mounts::are_permitted())
}

impl Layout {
    fn access_around(&self, path: &Path) -> Access {
        path.parent().map_or(Access::Read, |parent| self.access(parent))
    }
}

pub(crate) fn command(
    program: &Path,
    cwd: &Path,
    layout: &Layout,
    replaceable: &Layout,
) -> io::Result<Command> {
    let abi = allow_list::abi().ok_or_else(|| io::Error::other("this kernel has no Landlock"))?;
    let mut mounts = has_exceptions().then(|| Mounts::plan(layout, cwd)).transpose()?;
    let mut read_only =
        layout.with(Access::Read).filter(|path| layout.access_around(path) == Access::Write);
    if let Some(path) = read_only.next().filter(|_| mounts.is_none()) {
        let message =
            format!("{} can't be kept read-only without a mount namespace", path.display());
        return Err(io::Error::other(message));
    }
    // A mount covers a file and not its name, so it comes off when the file is replaced.
    let ruleset = allow_list::ruleset(layout, if mounts.is_some() { replaceable } else { layout })?;
    let filter =
        (mounts.is_none() && abi < truncation::FIRST_ABI).then(truncation::filter).transpose()?;
    let confine = move || {
        mounts.as_mut().map(Mounts::enter).transpose()?;
        allow_list::enter(&ruleset)?;
        filter.as_ref().map_or(Ok(()), truncation::enter)
    };
    let mut command = Command::new(program);
    // SAFETY: `confine` makes system calls and allocates nothing.
    unsafe { command.pre_exec(confine) };
    Ok(command)
}
