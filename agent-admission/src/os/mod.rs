//! What is particular to an operating system. Each has one file, with the same items.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod process;

use std::time::Duration;

#[cfg(target_os = "linux")]
use linux as this;
#[cfg(target_os = "macos")]
use macos as this;
pub(crate) use process::Process;
pub(crate) use this::{boot_id, pid_namespace, process, stream_socket, write_without_sigpipe};

/// Time since boot, sleep included. Unlike the wall clock, nobody can set it.
pub(crate) fn uptime() -> Duration {
    this::BOOT_CLOCK.now().expect("every supported kernel has this clock").into()
}
