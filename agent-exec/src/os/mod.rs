//! What differs between operating systems, and all of this crate's `unsafe`.

#![allow(unsafe_code)]

mod close;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod posix;
mod process;

#[cfg(target_os = "linux")]
use linux as native;
#[cfg(target_os = "macos")]
use macos as native;

pub use native::Watch;
pub(crate) use native::{
    ADOPTS_ORPHANS, HIDES_BY_NAME, adopt_orphans, end_with_parent, name_self, peer, pids, process,
    this_program,
};
pub(crate) use posix::{Side, exit, fork, keep_only};
pub(crate) use process::Process;

impl Process {
    /// Signals it, unless its id has passed to another process.
    pub(crate) fn signal(&self, signal: nix::sys::signal::Signal) {
        native::signal(self, signal);
    }
}
