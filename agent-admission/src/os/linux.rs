use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::time::ClockId;
use nix::unistd::{Pid, getpgid};
use procfs_core::{FromRead, process::Stat};

use super::Process;

pub(super) const BOOT_CLOCK: ClockId = ClockId::CLOCK_BOOTTIME;

pub(crate) fn boot_id() -> Option<&'static str> {
    static ID: LazyLock<Option<String>> =
        LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").ok());
    ID.as_deref().map(str::trim)
}

/// The caller's PID namespace, provided that `/proc` shows that one. A sandbox that keeps its
/// host's `/proc` would otherwise look its PIDs up among strangers.
pub(crate) fn pid_namespace() -> Option<u64> {
    let shown: u32 = fs::read_link("/proc/self").ok()?.to_str()?.parse().ok()?;
    let namespace = fs::metadata("/proc/self/ns/pid").ok()?.ino();
    (shown == std::process::id()).then_some(namespace)
}

pub(crate) fn process(pid: u32) -> Process {
    match Stat::from_file(format!("/proc/{pid}/stat")) {
        // A main thread that left before the others shows as a zombie while they still work.
        Ok(Stat { state: 'Z' | 'X', num_threads: ..=1, starttime, .. }) => {
            Process::Zombie { start_time: starttime }
        }
        Ok(stat) => Process::Running { start_time: stat.starttime },
        // With `hidepid` a live process has no entry either, so the kernel has the last word.
        Err(_) if getpgid(Some(Pid::from_raw(pid as i32))) == Err(Errno::ESRCH) => Process::Gone,
        Err(_) => Process::Unreadable,
    }
}

/// Linux has no such flag for pipes, so the signal is blocked in this thread and then consumed.
pub(crate) fn write_without_sigpipe(mut pipe: &File, bytes: &[u8]) -> io::Result<usize> {
    let sigpipe = SigSet::from(Signal::SIGPIPE);
    let mask = sigpipe.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let written = pipe.write(bytes);
    if written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        sigpipe.wait()?;
    }
    mask.thread_set_mask()?;
    written
}

/// A Unix socket that `exec` closes.
pub(crate) fn stream_socket() -> io::Result<OwnedFd> {
    Ok(socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?)
}
