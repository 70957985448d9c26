//! A private view of the file system: read-only but for what is writable, with hidden paths covered.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;

use nix::errno::Errno;
use nix::libc::{self, c_long, c_uint};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, getegid, geteuid};

use crate::rules::{Access, Layout};

const CAP_DAC_READ_SEARCH: u32 = 2;
const CAP_SYS_ADMIN: u32 = 21;

/// What is mounted at one path.
enum Cover {
    /// What is there already, with these attributes added.
    Itself(u64),
    /// A device node that can't be opened.
    ClosedFile,
    /// An empty file system with these options, holding only the ways to what is mounted below it.
    EmptyDirectory(&'static CStr),
}

struct Mount {
    path: CString,
    cover: Cover,
    /// The directories to make for it, and whether a file is to be made too.
    mount_point: (Vec<CString>, bool),
    source: RawFd,
}

/// Everything is worked out before the fork, since nothing may be allocated after it.
pub(super) struct Mounts {
    mounts: Vec<Mount>,
    root_is_writable: bool,
    cwd: CString,

    id_maps: Option<[String; 2]>,
}

/// Tries the first steps in a short-lived process. Some systems let a namespace be made, and then
/// refuse every mount in it.
pub(super) fn are_permitted() -> bool {
    extern "C" fn attempt(mounts: *mut libc::c_void) -> libc::c_int {
        // SAFETY: the parent passes a `Mounts`, and is suspended until this process has exited.
        unsafe { &mut *mounts.cast::<Mounts>() }.enter().is_err().into()
    }
    let Ok(mut mounts) = Mounts::plan(&Layout(BTreeMap::new()), Path::new("/")) else {
        return false;
    };
    let mut stack = vec![0_u128; 4096];
    // Sharing the memory spares the copy of a fork, but a user namespace can't be made then.
    let sharing = if mounts.id_maps.is_none() { libc::CLONE_VM } else { 0 };
    // SAFETY: the child runs on its own stack, and only makes system calls. It sends no signal
    // when it exits, so the caller's own handling of children never sees it.
    let child = unsafe {
        let top = stack.as_mut_ptr_range().end.cast();
        libc::clone(attempt, top, sharing | libc::CLONE_VFORK, (&raw mut mounts).cast())
    };
    let flag = Some(nix::sys::wait::WaitPidFlag::__WCLONE);
    let mut waits = std::iter::repeat_with(|| waitpid(Pid::from_raw(child), flag));
    child > 0
        && matches!(
            waits.find(|status| *status != Err(Errno::EINTR)),
            Some(Ok(WaitStatus::Exited(_, 0)))
        )
}

impl Mounts {
    pub(super) fn plan(layout: &Layout, cwd: &Path) -> io::Result<Self> {
        let name = |path: &Path| CString::new(path.as_os_str().as_bytes());
        // A mount point can't be renamed.
        let paths: BTreeSet<_> =
            layout.0.keys().map(|path| &**path).chain(layout.directories_to_pin()).collect();
        let mut mounts = Vec::new();
        for &path in paths.iter().filter(|path| path.parent().is_some()) {
            let leads_on = || layout.0.keys().any(|other| other != path && other.starts_with(path));
            let cover = match layout.access(path) {
                Access::Write => Cover::Itself(0),
                Access::Read => Cover::Itself(libc::MOUNT_ATTR_RDONLY),
                Access::Hidden if !path.is_dir() => Cover::ClosedFile,
                Access::Hidden => {
                    Cover::EmptyDirectory(if leads_on() { c"mode=555" } else { c"mode=0" })
                }
            };
            let is_covered = |part: &&Path| layout.access_around(part) == Access::Hidden;
            let missing = path.ancestors().take_while(is_covered).filter(|part| part.is_dir());
            let mut directories = missing.map(name).collect::<Result<Vec<_>, _>>()?;
            directories.reverse();
            let mount_point = (directories, is_covered(&path) && !path.is_dir());
            mounts.push(Mount { path: name(path)?, cover, mount_point, source: -1 });
        }
        Ok(Self {
            mounts,
            root_is_writable: layout.access(Path::new("/")) == Access::Write,
            cwd: name(cwd)?,
            id_maps: id_maps(),
        })
    }

    /// Moves this process into the view.
    pub(super) fn enter(&mut self) -> io::Result<()> {
        unshare(0, self.id_maps.as_ref())?;

        // These are taken first, while each still shows as it does outside.
        for mount in &mut self.mounts {
            if let Cover::Itself(attributes) = mount.cover {
                mount.source = copy_of(&mount.path, attributes)?;
            }
        }
        if !self.root_is_writable {
            add_attributes(libc::AT_FDCWD, c"/", libc::AT_RECURSIVE, libc::MOUNT_ATTR_RDONLY)?;
        }
        self.mounts.iter().try_for_each(Mount::attach)?;
        for mount in
            self.mounts.iter().filter(|mount| matches!(mount.cover, Cover::EmptyDirectory(_)))
        {
            add_attributes(libc::AT_FDCWD, &mount.path, 0, libc::MOUNT_ATTR_RDONLY)?;
        }
        // With these, root could look under a mount. Any other user loses them at `exec`.
        for capability in [CAP_SYS_ADMIN, CAP_DAC_READ_SEARCH] {
            // SAFETY: the call takes no memory.
            checked(unsafe {
                libc::prctl(libc::PR_CAPBSET_DROP, libc::c_ulong::from(capability), 0, 0, 0)
            })?;
        }
        // The old working directory lies under the new mounts.
        Ok(nix::unistd::chdir(&*self.cwd)?)
    }
}

impl Mount {
    fn attach(&self) -> io::Result<()> {
        let (path, (directories, is_file)) = (self.path.as_ptr(), &self.mount_point);
        // SAFETY: each path ends with a zero byte. A failure shows when the mount is attached.
        unsafe {
            directories.iter().for_each(|dir| _ = libc::mkdir(dir.as_ptr(), 0o555));
            is_file.then(|| libc::mknod(path, libc::S_IFREG, 0));
        }
        let source = match self.cover {
            Cover::Itself(_) => self.source,
            Cover::ClosedFile => closed_file()?,
            Cover::EmptyDirectory(options) => {
                let (kind, flags) = (c"tmpfs".as_ptr(), libc::MS_NOSUID | libc::MS_NODEV);
                // SAFETY: each string ends with a zero byte.
                return checked(unsafe {
                    libc::mount(kind, path, kind, flags, options.as_ptr().cast())
                })
                .map(drop);
            }
        };
        attach(source, &self.path)
    }
}

/// The lines for `uid_map` and `gid_map`. Root needs no user namespace.
pub(super) fn id_maps() -> Option<[String; 2]> {
    let own = [geteuid().as_raw(), getegid().as_raw()];
    (own[0] != 0).then(|| own.map(|id| format!("{id} {id} 1")))
}

/// Gives this process mounts of its own, and the namespaces in `flags`.
pub(super) fn unshare(flags: libc::c_int, id_maps: Option<&[String; 2]>) -> io::Result<()> {
    let user = if id_maps.is_some() { libc::CLONE_NEWUSER } else { 0 };
    // SAFETY: the call takes no memory.
    checked(unsafe { libc::unshare(user | libc::CLONE_NEWNS | flags) })?;
    if let Some([uid, gid]) = id_maps {
        write_to(c"/proc/self/setgroups", "deny")?;
        write_to(c"/proc/self/uid_map", uid)?;
        write_to(c"/proc/self/gid_map", gid)?;
    }
    // SAFETY: the path ends with a zero byte, and the other pointers may be null.
    checked(unsafe {
        libc::mount(null(), c"/".as_ptr(), null(), libc::MS_REC | libc::MS_PRIVATE, null())
    })
    .map(drop)
}

/// A mount of a device node that can't be opened.
pub(super) fn closed_file() -> io::Result<RawFd> {
    copy_of(c"/dev/null", libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV)
}

/// Puts a mount from [`copy_of`] at `path`, and closes it.
pub(super) fn attach(source: RawFd, path: &CStr) -> io::Result<()> {
    // SAFETY: each path ends with a zero byte, and the descriptor is not used again.
    unsafe {
        let flag = libc::MOVE_MOUNT_F_EMPTY_PATH;
        checked(libc::syscall(
            libc::SYS_move_mount,
            source,
            c"".as_ptr(),
            libc::AT_FDCWD,
            path.as_ptr(),
            flag,
        ))?;
        libc::close(source);
    }
    Ok(())
}

/// A mount of `path`, and of all that is mounted below it, that is not attached anywhere yet.
pub(super) fn copy_of(path: &CStr, attributes: u64) -> io::Result<RawFd> {
    let flags = libc::OPEN_TREE_CLONE
        | libc::OPEN_TREE_CLOEXEC
        | (libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW) as c_uint;
    // SAFETY: the path ends with a zero byte.
    let copy = checked(unsafe {
        libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), flags)
    })? as RawFd;
    add_attributes(copy, c"", libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, attributes).map(|()| copy)
}

pub(super) fn add_attributes(
    at: RawFd,
    path: &CStr,
    flags: libc::c_int,
    attr_set: u64,
) -> io::Result<()> {
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: the path ends with a zero byte, and the size is that of `change`.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            at,
            path.as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    };
    checked(status).map(drop)
}

fn write_to(path: &CStr, text: &str) -> io::Result<()> {
    let flags = nix::fcntl::OFlag::O_WRONLY | nix::fcntl::OFlag::O_CLOEXEC;
    let file = nix::fcntl::open(path, flags, nix::sys::stat::Mode::empty())?;
    Ok(nix::unistd::write(file, text.as_bytes()).map(drop)?)
}

pub(super) fn checked(status: impl Into<c_long>) -> io::Result<c_long> {
    Ok(Errno::result(status.into())?)
}
