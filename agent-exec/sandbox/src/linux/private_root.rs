//! A root directory that holds only what is mounted in it.

use std::ffi::CString;
use std::fs;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Path, PathBuf};

use nix::libc::{self, MOUNT_ATTR_RDONLY};
use nix::mount::{MntFlags, MsFlags, mount, umount2};

use super::mounts::{add_attributes, attach, closed_file, copy_of};
use crate::Mount;
use crate::rules::{Access, Layout};

pub(super) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "fd/0"),
    ("/dev/stdout", "fd/1"),
    ("/dev/stderr", "fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// File systems that are new for each command, and that it may write: path, type and options.
const SCRATCH: [(&str, &str, &str); 3] = [
    ("/tmp", "tmpfs", "mode=1777"),
    ("/dev/shm", "tmpfs", "mode=1777"),
    ("/dev/pts", "devpts", "newinstance,ptmxmode=666"),
];

impl Mount {
    fn at(&self) -> &Path {
        let (Self::Moved { at, .. }
        | Self::Overlay { at, .. }
        | Self::Link { at, .. }
        | Self::ReadOnly { at }
        | Self::Hidden { at }) = self;
        at
    }
}

/// All mounts, each after those above it. `named` are the readable paths with their links.
pub(super) fn plan(layout: &Layout, named: &[PathBuf], own: &[Mount]) -> Vec<Mount> {
    let same =
        |path: &Path, writable| Mount::Moved { at: path.into(), from: path.into(), writable };
    let mut mounts = Vec::from_iter(
        DEVICES
            .map(Path::new)
            .into_iter()
            .filter(|path| path.exists())
            .map(|path| same(path, true)),
    );
    mounts.extend(DEVICE_LINKS.map(|(at, to)| Mount::Link { at: at.into(), to: to.into() }));
    mounts.extend(layout.0.iter().skip(1).map(|(path, access)| match access {
        Access::Hidden => Mount::Hidden { at: path.clone() },
        _ => same(path, *access == Access::Write),
    }));
    let links = named.iter().flat_map(|path| path.ancestors()).filter(|part| part.is_symlink());
    mounts.extend(links.filter_map(|link| {
        let at = link.parent()?.canonicalize().ok()?.join(link.file_name()?);
        Some(Mount::Link { at, to: link.canonicalize().ok()? })
    }));
    mounts.extend_from_slice(own);
    mounts.extend(covers_for_sockets(&mounts));
    // A later mount on the same path takes the place of a cover.
    let is_replaced =
        |path: &Path| own.iter().any(|own| matches!(own, Mount::Moved { at, .. } if at == path));
    mounts.retain(|mount| !matches!(mount, Mount::Hidden { at } if is_replaced(at)));
    // The devices come first, since a file's cover is made of one.
    mounts.sort_by_cached_key(|mount| (!mount.at().starts_with("/dev"), mount.at().to_owned()));
    mounts
}

/// A socket takes connections even on a read-only mount, and older kernels can't forbid those.
fn covers_for_sockets(mounts: &[Mount]) -> Vec<Mount> {
    let table =
        String::from_utf8_lossy(&fs::read("/proc/net/unix").unwrap_or_default()).into_owned();
    let names = std::collections::BTreeSet::from_iter(
        table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])),
    );
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|file| file.file_type().is_socket());
    let sockets = names.into_iter().flat_map(fs::canonicalize).filter(is_socket);
    let cover = |socket: PathBuf| {
        mounts.iter().filter_map(move |mount| match mount {
            Mount::Moved { at, from, .. } => Some(Mount::Hidden {
                at: at.iter().chain(socket.strip_prefix(from).ok()?).collect(),
            }),
            _ => None,
        })
    };
    sockets.flat_map(cover).collect()
}

/// Where the command may write. An overlay lies in a folder that decides this.
pub(super) fn writable(mounts: &[Mount]) -> Vec<PathBuf> {
    let own = mounts.iter().filter(|mount| matches!(mount, Mount::Moved { writable: true, .. }));
    own.map(Mount::at).chain(SCRATCH.map(|(at, ..)| Path::new(at))).map(Path::to_owned).collect()
}

/// The host's side of each mount is taken first. All other paths are looked up in the new root, so
/// a link that an earlier command planted leads to nothing of the host's.
pub(super) fn enter(mounts: &[Mount]) -> io::Result<()> {
    let sources = mounts.iter().map(|mount| source_of(mount).map_err(at(mount.at())));
    let sources = sources.collect::<io::Result<Vec<_>>>()?;
    mount_new("/tmp", "tmpfs", "mode=755")?;
    std::env::set_current_dir("/tmp")?;
    // The kernel allows a new one only while the host's is still in sight.
    mount_new("proc", "proc", "")?;
    make_read_only(Path::new("proc"))?;
    nix::unistd::pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    std::env::set_current_dir("/")?;

    SCRATCH.into_iter().try_for_each(|(at, kind, options)| mount_new(at, kind, options))?;
    let mut covers = vec![Path::new("/")];
    for (mount, source) in mounts.iter().zip(sources) {
        place(mount, source, &mut covers).map_err(at(mount.at()))?;
    }
    // Until now they had to take mount points.
    covers.into_iter().try_for_each(make_read_only)
}

/// A mount that is not attached yet, and whether it is a directory.
type Source = Option<(RawFd, bool)>;

fn source_of(own: &Mount) -> io::Result<Source> {
    Ok(match own {
        Mount::Moved { from, writable, .. } => {
            let attributes = if *writable { 0 } else { MOUNT_ATTR_RDONLY };
            Some((copy_of(&c_path(from)?, attributes)?, from.is_dir()))
        }
        Mount::Overlay { from, changes, .. } => {
            ["upper", "work", "merged"]
                .into_iter()
                .try_for_each(|name| fs::create_dir_all(changes.join(name)))?;
            // With relative names and a link, no path has to be escaped in the options.
            std::env::set_current_dir(changes)?;
            _ = fs::remove_file("lower");
            symlink(from, "lower")?;
            // `volatile` spares a sync of the whole disk at the end, and leaves a mark to remove.
            _ = fs::remove_dir_all("work/work/incompat");
            let options = "lowerdir=lower,upperdir=upper,workdir=work,userxattr,index=off,volatile";
            mount_new("merged", "overlay", options)?;
            Some((copy_of(c"merged", 0)?, true))
        }
        _ => None,
    })
}

fn place<'a>(own: &'a Mount, source: Source, covers: &mut Vec<&'a Path>) -> io::Result<()> {
    let (path, name) = (own.at(), &c_path(own.at())?);
    let (parent, exists) = (path.parent().unwrap_or(path), path.symlink_metadata().is_ok());
    match (own, source) {
        (Mount::Overlay { .. }, _) if !parent.is_dir() => Ok(()),
        (_, Some((source, is_dir))) => {
            fs::create_dir_all(if is_dir { path } else { parent })?;
            if !is_dir && !exists {
                fs::File::create_new(path)?;
            }
            attach(source, name)
        }
        (Mount::Link { to, .. }, _) if !exists => {
            fs::create_dir_all(parent).and_then(|()| symlink(to, path))
        }
        (Mount::ReadOnly { .. }, _) if exists => attach(copy_of(name, MOUNT_ATTR_RDONLY)?, name),
        (Mount::Hidden { .. }, _) if path.is_dir() => {
            covers.push(path);
            mount_new(path, "tmpfs", "mode=755")
        }
        (Mount::Hidden { .. }, _) if exists => attach(closed_file()?, name),
        _ => Ok(()),
    }
}

fn mount_new(path: impl AsRef<Path>, kind: &str, options: &str) -> io::Result<()> {
    let path = path.as_ref();
    fs::create_dir_all(path)?;
    let mounted = mount(Some(kind), path, Some(kind), MsFlags::MS_NOSUID, Some(options));
    mounted.map_err(|errno| io::Error::other(format!("cannot mount {kind}: {}", errno.desc())))
}

fn make_read_only(path: &Path) -> io::Result<()> {
    add_attributes(libc::AT_FDCWD, &c_path(path)?, 0, MOUNT_ATTR_RDONLY)
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// An adapter for `map_err` that names the path.
pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |cause| io::Error::other(format!("{}: {cause}", path.display()))
}
