//! macOS: Seatbelt, libproc and kqueue.

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::{fs::MetadataExt, net::UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::libc;
use nix::sys::event::{EvFlags, EventFilter, FilterFlag, KEvent, Kqueue};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::socket;
use nix::unistd::{Pid, getpid, getsid};

use super::Process;
pub(super) use super::close::close_each as close_range;
use crate::{Error, Result, Wake};
pub(crate) use std::env::current_exe as this_program;

/// Orphans go to `launchd`, so a run's processes are also known by their session.
pub(crate) const ADOPTS_ORPHANS: bool = false;
/// Seatbelt's rules are on paths, whichever file is there.
pub(crate) const HIDES_BY_NAME: bool = true;
const AT_ONCE: Option<libc::timespec> = Some(libc::timespec { tv_sec: 0, tv_nsec: 0 });

/// No signal can be asked for here.
pub(crate) fn end_with_parent(_command: &mut Command) {}

pub(crate) fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Names the main thread, which is the one name here that a process can change and others read.
pub(crate) fn name_self(name: &CStr) {
    // SAFETY: `name` ends with a zero byte, and is copied.
    unsafe { libc::pthread_setname_np(name.as_ptr()) };
}

/// One of libproc's plain C structures, for which all zeros is a value.
fn info<T>(pid: Pid, flavor: libc::c_int, argument: u64) -> Option<T> {
    let mut value = std::mem::MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as libc::c_int;
    // SAFETY: the call writes at most `size` bytes, and callers ask only for such structures.
    unsafe {
        let buffer = value.as_mut_ptr().cast();
        let written = libc::proc_pidinfo(pid.as_raw(), flavor, argument, buffer, size);
        (written == size).then(|| value.assume_init())
    }
}

pub(super) fn is_single_threaded() -> bool {
    let task = info::<libc::proc_taskinfo>(getpid(), libc::PROC_PIDTASKINFO, 0);
    task.is_some_and(|task| task.pti_threadnum == 1)
}

pub(crate) fn pids() -> Vec<Pid> {
    // The highest process id is 99,999.
    let mut pids: Vec<libc::pid_t> = vec![0; 100_000];
    let size = size_of_val(&pids[..]) as libc::c_int;
    // SAFETY: the call writes at most `size` bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    pids.sort_unstable();
    pids.into_iter().map(Pid::from_raw).collect()
}

fn thread_name(pid: Pid) -> Option<String> {
    const PROC_PIDLISTTHREADS: libc::c_int = 6;
    let first = info::<u64>(pid, PROC_PIDLISTTHREADS, 0)?;
    let thread = info::<libc::proc_threadinfo>(pid, libc::PROC_PIDTHREADINFO, first)?;
    let bytes = thread.pth_name.map(|byte| byte as u8);
    Some(CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy().into_owned())
}

pub(crate) fn process(pid: Pid) -> Option<Process> {
    let bsd = info::<libc::proc_bsdinfo>(pid, libc::PROC_PIDTBSDINFO, 0)?;
    Some(Process {
        pid,
        parent: Pid::from_raw(bsd.pbi_ppid as i32),
        group: Pid::from_raw(bsd.pbi_pgid as i32),
        session: getsid(Some(pid)).ok()?,
        name: thread_name(pid).unwrap_or_default(),
        started: bsd.pbi_start_tvsec * 1_000_000 + bsd.pbi_start_tvusec,
    })
}

pub(super) fn signal(process: &Process, signal: Signal) {
    if process.is_same(self::process(process.pid)) {
        let _ = kill(process.pid, signal);
    }
}

/// The process at the other end.
pub(crate) fn peer(stream: &UnixStream) -> Option<Pid> {
    socket::getsockopt(stream, socket::sockopt::LocalPeerPid).ok().map(Pid::from_raw)
}

/// Reports that something in some directories was written, made or removed.
#[derive(Debug)]
pub struct Watch {
    queue: Kqueue,
    /// Those whose files are watched as well, since a directory reports only its names.
    dirs: Vec<PathBuf>,
    /// By inode.
    open: HashMap<u64, File>,
}

impl Watch {
    /// Watches nothing yet.
    pub fn new() -> Result<Self> {
        let queue = Kqueue::new().map_err(Error::system("watch for changes"))?;
        Ok(Self { queue, dirs: Vec::new(), open: HashMap::new() })
    }

    /// Reports what is made or removed in `dir`, and maybe more.
    pub(crate) fn add_names(&mut self, dir: &Path) -> Result<()> {
        self.register(dir).map_err(Error::system("watch for changes"))
    }

    /// Also reports writes to its files.
    pub(crate) fn add(&mut self, dir: &Path) -> Result<()> {
        // The directory comes first, so that a file that is made meanwhile is reported.
        self.add_names(dir)?;
        if !self.dirs.iter().any(|known| known == dir) {
            self.dirs.push(dir.to_owned());
        }
        self.register_files(dir).map_err(Error::system("watch for changes"))
    }

    fn register_files(&mut self, dir: &Path) -> io::Result<()> {
        let entries = fs::read_dir(dir)?.flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())) {
            // One that was renamed since is found at the next drain, and an unreadable one is
            // nobody's news.
            match self.register(&entry.path()) {
                Err(error) if error.kind() == io::ErrorKind::QuotaExceeded => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn register(&mut self, path: &Path) -> io::Result<()> {
        let file = File::open(path)?;
        let inode = file.metadata()?.ino();
        if self.open.contains_key(&inode) {
            return Ok(());
        }
        // Each stays open, and the default limit is 256. Half of that is left for other work.
        if file.as_raw_fd() as u64 >= getrlimit(Resource::RLIMIT_NOFILE)?.0 / 2 {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let (flags, on) = (EvFlags::EV_ADD | EvFlags::EV_CLEAR, FilterFlag::NOTE_WRITE);
        let event = KEvent::new(file.as_raw_fd() as _, EventFilter::EVFILT_VNODE, flags, on, 0, 0);
        self.queue.kevent(&[event], &mut [], AT_ONCE)?;
        self.open.insert(inode, file);
        Ok(())
    }

    /// Ready when there is a change that has not been drained.
    pub fn wake(&self) -> Wake<'_> {
        Wake::Readable(self.queue.as_fd())
    }

    /// Forgets the changes so far. Call it before reading the files, so that none is missed.
    pub fn drain(&mut self) {
        let none =
            KEvent::new(0, EventFilter::EVFILT_VNODE, EvFlags::empty(), FilterFlag::empty(), 0, 0);
        while self.queue.kevent(&[], &mut [none; 16], AT_ONCE).is_ok_and(|count| count > 0) {}
        self.open.retain(|_, file| file.metadata().is_ok_and(|file| file.nlink() > 0));
        for dir in self.dirs.clone() {
            let _ = self.register_files(&dir);
        }
    }
}
