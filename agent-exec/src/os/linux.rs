//! Linux: Landlock, subreapers, `/proc` and inotify.

use std::ffi::CStr;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::{fs::MetadataExt, net::UnixStream, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use nix::libc;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::{Signal, kill};
use nix::sys::{prctl, socket};
use nix::unistd::{Pid, getpid, getppid};
use procfs_core::{FromRead, process::Stat};

use super::Process;
use crate::{Error, Result, Wake};

pub(crate) const ADOPTS_ORPHANS: bool = true;
/// A mount covers a file, and comes off when that is replaced.
pub(crate) const HIDES_BY_NAME: bool = false;

/// Has the command's process told when its parent dies.
pub(crate) fn end_with_parent(command: &mut Command) {
    let parent = getpid();
    let prepare = move || {
        prctl::set_pdeathsig(Signal::SIGTERM)?;
        // A parent that died before that request sends no signal.
        if getppid() == parent { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    };
    // SAFETY: `prepare` makes system calls and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// Makes every descendant whose parent dies a child of this process.
pub(crate) fn adopt_orphans() -> io::Result<()> {
    Ok(prctl::set_child_subreaper(true)?)
}

pub(crate) fn name_self(name: &CStr) {
    let _ = prctl::set_name(name);
}

pub(super) fn is_single_threaded() -> bool {
    // A directory has two links, and one more for each directory in it.
    fs::metadata("/proc/self/task").is_ok_and(|threads| threads.nlink() == 3)
}

pub(super) fn close_range(first: RawFd, last: RawFd) {
    if first > last {
        return;
    }
    // SAFETY: the caller never uses those descriptors again.
    if unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } != 0 {
        super::close::close_each(first, last);
    }
}

pub(crate) fn pids() -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .map(Pid::from_raw)
        .collect()
}

pub(crate) fn process(pid: Pid) -> Option<Process> {
    let stat = Stat::from_file(format!("/proc/{pid}/stat")).ok()?;
    let [parent, group, session] = [stat.ppid, stat.pgrp, stat.session].map(Pid::from_raw);
    Some(Process { pid, parent, group, session, name: stat.comm, started: stat.starttime })
}

pub(super) fn signal(process: &Process, signal: Signal) {
    use rustix::process::{self as calls, PidfdFlags};
    // Opened before the check, the handle can't come to mean another process after it.
    let pid = calls::Pid::from_raw(process.pid.as_raw());
    let handle = pid.and_then(|pid| calls::pidfd_open(pid, PidfdFlags::empty()).ok());
    if !process.is_same(self::process(process.pid)) {
        return;
    }
    match handle.zip(calls::Signal::from_named_raw(signal as i32)) {
        Some((handle, signal)) => drop(calls::pidfd_send_signal(handle, signal)),
        None => drop(kill(process.pid, signal)),
    }
}

/// The process at the other end.
pub(crate) fn peer(stream: &UnixStream) -> Option<Pid> {
    let credentials = socket::getsockopt(stream, socket::sockopt::PeerCredentials).ok()?;
    Some(Pid::from_raw(credentials.pid()))
}

/// Reports that something in some directories was written, made or removed.
#[derive(Debug)]
pub struct Watch(Inotify);

impl Watch {
    /// Watches nothing yet.
    pub fn new() -> Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK);
        inotify.map(Self).map_err(Error::system("watch for changes"))
    }

    /// Reports what is made or removed in `dir`, and maybe more.
    pub(crate) fn add_names(&mut self, dir: &Path) -> Result<()> {
        self.add(dir)
    }

    /// Also reports writes to its files.
    pub(crate) fn add(&mut self, dir: &Path) -> Result<()> {
        use AddWatchFlags as On;
        let events = On::IN_MODIFY | On::IN_CREATE | On::IN_MOVED_TO | On::IN_DELETE;
        self.0.add_watch(dir, events).map(drop).map_err(Error::system("watch for changes"))
    }

    /// Ready when there is a change that has not been drained.
    pub fn wake(&self) -> Wake<'_> {
        Wake::Readable(self.0.as_fd())
    }

    /// Forgets the changes so far. Call it before reading the files, so that none is missed.
    pub fn drain(&mut self) {
        while self.0.read_events().is_ok() {}
    }
}

/// This very program, even if an upgrade has replaced its file.
pub(crate) fn this_program() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}
