#![allow(unsafe_code, reason = "nix wraps neither proc_pidinfo, sysctl nor F_SETNOSIGPIPE")]

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::LazyLock;
use std::{mem, ptr};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::libc;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::time::ClockId;

use super::Process;

/// On macOS this clock keeps counting while the machine sleeps.
pub(super) const BOOT_CLOCK: ClockId = ClockId::from_raw(libc::CLOCK_MONOTONIC_RAW);

/// From `<sys/fcntl.h>`.
const F_SETNOSIGPIPE: libc::c_int = 73;

pub(crate) fn boot_id() -> Option<&'static str> {
    static ID: LazyLock<Option<String>> = LazyLock::new(|| {
        let mut id = [0u8; 64];
        let mut len = id.len();
        let name = c"kern.bootsessionuuid".as_ptr();
        // SAFETY: `name` ends in a NUL, `id` has room for `len` bytes, and no new value is passed.
        let status = unsafe {
            libc::sysctlbyname(name, id.as_mut_ptr().cast(), &mut len, ptr::null_mut(), 0)
        };
        Errno::result(status).ok()?;
        Some(CStr::from_bytes_until_nul(&id).ok()?.to_str().ok()?.to_owned())
    });
    ID.as_deref()
}

/// There is only one.
pub(crate) fn pid_namespace() -> Option<u64> {
    Some(0)
}

pub(crate) fn process(pid: u32) -> Process {
    // SAFETY: the structure holds only integers, for which zero is a valid value.
    let mut info: libc::proc_bsdinfo = unsafe { mem::zeroed() };
    let size = size_of_val(&info) as libc::c_int;
    let include_zombies = 1;
    let buffer = (&raw mut info).cast();
    // SAFETY: `buffer` points to `size` writable bytes, of the type that this flavour fills in.
    let filled = unsafe {
        libc::proc_pidinfo(
            pid as libc::c_int,
            libc::PROC_PIDTBSDINFO,
            include_zombies,
            buffer,
            size,
        )
    };
    if filled != size {
        let gone = filled <= 0 && Errno::last() == Errno::ESRCH;
        return if gone { Process::Gone } else { Process::Unreadable };
    }
    let start_time = info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec;
    match info.pbi_status {
        libc::SZOMB => Process::Zombie { start_time },
        _ => Process::Running { start_time },
    }
}

pub(crate) fn write_without_sigpipe(mut pipe: &File, bytes: &[u8]) -> io::Result<usize> {
    // SAFETY: the descriptor is open, and this command takes one integer.
    Errno::result(unsafe { libc::fcntl(pipe.as_raw_fd(), F_SETNOSIGPIPE, 1) })?;
    pipe.write(bytes)
}

/// A Unix socket that `exec` closes.
pub(crate) fn stream_socket() -> io::Result<OwnedFd> {
    let socket = socket(AddressFamily::Unix, SockType::Stream, SockFlag::empty(), None)?;
    fcntl(&socket, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    Ok(socket)
}
