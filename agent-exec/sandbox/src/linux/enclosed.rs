//! An [`Enclosure`] on Linux: namespaces if it has them, then Landlock and a system call filter.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access as _, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use nix::libc;

use super::mounts::{are_permitted, checked};
use super::private_root::{self, DEVICES};
use super::system_calls::{self, SCOPES_ABI};
use super::{allow_list, anchors, namespaces};
use crate::Enclosure;
use crate::rules::{Access, Layout};

/// What every program needs to start.
pub(crate) const SYSTEM: [&str; 11] = [
    "/usr",
    "/etc",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/sys",
    "/run/current-system",
    "/etc/resolv.conf",
];

/// Whether an enclosure with mounts is worth trying here.
pub fn has_namespaces() -> bool {
    are_permitted()
}

/// How an enclosure without mounts falls short of one with them on this system.
pub fn enclosure_limits() -> String {
    let signals = match allow_list::abi() {
        Some(SCOPES_ABI..) => "",
        _ => ", can't send any signal",
    };
    format!(
        "they can't serve on localhost{signals}, and can change the modes and times of your files"
    )
}

/// The paths that Landlock allows.
struct Allowed {
    listed: Vec<PathBuf>,
    read: Vec<PathBuf>,
    written: Vec<PathBuf>,
}

pub(crate) fn enclosed(
    enclosure: &Enclosure,
    named: &[PathBuf],
    layout: Layout,
    program: &OsStr,
    cwd: &Path,
) -> io::Result<Command> {
    // A directory has two links, and one more for each directory in it.
    if std::fs::metadata("/proc/self/task")?.nlink() != 3 {
        return Err(io::Error::other("the process has several threads"));
    }
    let (abi, has_mounts) = (allow_list::abi().unwrap_or(0), enclosure.mounts.is_some());
    if abi == 0 && !has_mounts {
        return Err(io::Error::other("this kernel has no Landlock"));
    }
    let (network, cwd) = (enclosure.network, cwd.to_owned());
    let filters = system_calls::filters(abi, has_mounts, network)?;
    let mounts = enclosure.mounts.as_ref().map(|own| private_root::plan(&layout, named, own));
    let allowed = match &mounts {
        Some(mounts) => Allowed {
            listed: Vec::new(),
            read: vec!["/".into()],
            written: private_root::writable(mounts),
        },
        None => Allowed {
            listed: layout.with(Access::Read).map(Path::to_owned).collect(),
            read: [allow_list::all_but_hidden(&layout), vec!["/proc".into()]].concat(),
            written: layout
                .with(Access::Write)
                .chain(DEVICES.map(Path::new))
                .map(Path::to_owned)
                .collect(),
        },
    };
    let anchors = anchors::hold(allowed.read.iter().chain(&allowed.written).map(PathBuf::as_path));
    let enter = move || {
        let _held_while_the_command_lives = &anchors;
        if let Some(mounts) = &mounts {
            namespaces::enter(network, || private_root::enter(mounts))?;
        }
        std::env::set_current_dir(&cwd).map_err(private_root::at(&cwd))?;
        drop_privileges()?;
        restrict(&allowed).map_err(io::Error::other)?;
        filters.iter().try_for_each(system_calls::enter)
    };
    let explained = move || {
        enter()
            .inspect_err(|cause| _ = writeln!(io::stderr(), "the sandbox can't be set up: {cause}"))
    };
    let mut command = Command::new(program);
    // SAFETY: the process has one thread, so its fork may run any code.
    unsafe { command.pre_exec(explained) };
    Ok(command)
}

/// No capability is left, even to root, and no open file but the standard three.
fn drop_privileges() -> io::Result<()> {
    const THIRD_VERSION: u32 = 0x2008_0522;
    let (header, none) = ([THIRD_VERSION, 0], [0_u32; 6]);
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: both arrays have the size that this version of `capset` reads.
    unsafe {
        checked(libc::syscall(libc::SYS_capset, header.as_ptr(), none.as_ptr()))?;
        checked(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))
            .map(drop)
    }
}

/// An older kernel enforces those of the rights that it knows.
fn restrict(allowed: &Allowed) -> Result<(), landlock::RulesetError> {
    let all = AccessFs::from_all(ABI::V9);
    Ruleset::default()
        .handle_access(all)?
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(
            allowed.listed.iter().filter(|path| path.is_dir()),
            AccessFs::ReadDir,
        ))?
        .add_rules(path_beneath_rules(&allowed.read, AccessFs::from_read(ABI::V1)))?
        .add_rules(path_beneath_rules(
            &allowed.written,
            all & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        ))?
        .restrict_self()
        .map(drop)
}
