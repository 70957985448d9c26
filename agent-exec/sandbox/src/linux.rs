//! Linux: Landlock.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr};
use nix::libc;

/// The first Landlock that stops truncation.
const NEEDED: ABI = ABI::V3;
const HARMLESS_DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

/// What this kernel confines a child's writes with, if anything.
pub fn confinement() -> Option<String> {
    // SAFETY: with no attributes and this flag, the call only returns a version.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, 1) };
    (abi >= NEEDED as libc::c_long).then(|| format!("Landlock ABI {abi}"))
}

fn ruleset(writable: &[PathBuf]) -> Result<Option<OwnedFd>, landlock::RulesetError> {
    let writes = AccessFs::from_write(NEEDED);
    let granted = writes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(writes)?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(landlock::Scope::Signal)?
        .create()?
        .add_rules(landlock::path_beneath_rules(HARMLESS_DEVICES, granted))?
        .add_rules(landlock::path_beneath_rules(writable, granted))?;
    Ok(ruleset.into())
}

/// A command that can write nowhere but in `writable`.
pub fn command(program: &Path, writable: &[PathBuf]) -> io::Result<Command> {
    let ruleset = ruleset(writable).map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported)?;
    let prepare = move || {
        nix::sys::prctl::set_no_new_privs()?;
        // SAFETY: the call takes a descriptor that is open, and no memory.
        let status =
            unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) };
        Ok(nix::errno::Errno::result(status).map(drop)?)
    };
    let mut command = Command::new(program);
    // SAFETY: `prepare` makes system calls and allocates nothing.
    unsafe { command.pre_exec(prepare) };
    Ok(command)
}
