//! Moving a forked process into namespaces of its own.
//!
//! ```text
//! the fork, which waits ─ process 1, which waits ─ the command
//! ```
//!
//! When the command exits so does process 1, and the kernel then kills all that is left.

use std::io;
use std::os::fd::AsRawFd;

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::Signal;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};

use super::mounts::{checked, id_maps, unshare};

/// Returns in the process that is to become the command. The caller must have one thread.
pub(super) fn enter(network: bool, mount: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let own_network = if network { 0 } else { libc::CLONE_NEWNET };
    unshare(libc::CLONE_NEWPID | libc::CLONE_NEWIPC | own_network, id_maps().as_ref())?;
    continue_in_a_child()?;
    if !network {
        start_loopback()?;
    }
    mount()?;
    continue_in_a_child()
}

/// This process only waits for that child, and exits as it did.
fn continue_in_a_child() -> io::Result<()> {
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    // SAFETY: there is one thread.
    let ForkResult::Parent { child } = (unsafe { fork() })? else { return Ok(()) };
    // Whoever starts the command waits until one of these has closed.
    // SAFETY: this process never returns to the owners of those descriptors.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
    let code = loop {
        match waitpid(None, None) {
            Ok(WaitStatus::Exited(pid, code)) if pid == child => break code,
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == child => break 128 + signal as i32,
            Err(Errno::ECHILD) => break 128,
            _ => {}
        }
    };
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

fn start_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: all zeros are a valid request, and the call reads one.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request))
            .map(drop)
    }
}
