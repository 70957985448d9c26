//! macOS: Seatbelt. Of the rules on one operation, the last that matches holds.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Enclosure;
use crate::rules::{Access, Layout};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

const WRITE_NOTHING: &str = r#"(version 1) (allow default) (deny file-write*)
    (allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"#;

/// Each of these has a process outside the sandbox act: `open`, `osascript`, `launchctl submit`,
/// `defaults write` and `kill`.
const ASK_NOBODY: &str = "
    (deny lsopen appleevent-send job-creation user-preference-write)
    (deny signal) (allow signal (target same-sandbox))";

/// Every use of a keychain locks and may refresh the list of security modules in the user's cache.
/// The folder is matched by a pattern, since asking for its name may start threads in the caller.
const USE_KEYCHAINS: &str = r#"
    (allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/C/mds(/|$)"))"#;

/// What an enclosure refuses besides: the network, the system's services but for the list of users,
/// and a look at the variables of other processes.
const CLOSED: &str = r#"
    (allow file-read-data (literal "/"))
    (deny network* mach-lookup process-info*)
    (deny sysctl-read (sysctl-name-prefix "kern.procargs"))
    (allow process-info* (target same-sandbox))
    (allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))"#;

const USE_NETWORK: &str = r#"
    (allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
    (allow mach-lookup (global-name "com.apple.trustd.agent")
        (global-name "com.apple.SystemConfiguration.configd"))"#;

const OWN_SOCKETS: &str = "
    (allow network-bind network-inbound (local unix-socket (subpath PATH)))
    (allow network-outbound (remote unix-socket (subpath PATH)))";

/// What every program needs to start.
pub(crate) const SYSTEM: [&str; 12] = [
    "/usr",
    "/bin",
    "/sbin",
    "/etc",
    "/System",
    "/Library/Apple",
    "/var/db/timezone",
    "/var/select",
    "/dev/null",
    "/dev/random",
    "/dev/urandom",
    "/dev/fd",
];

/// Whether an enclosure with mounts is worth trying here.
pub fn has_namespaces() -> bool {
    false
}

/// How an enclosure without mounts falls short of one with them on this system.
pub fn enclosure_limits() -> String {
    "they can't serve on localhost".to_owned()
}

pub(crate) fn enclosed(
    enclosure: &Enclosure,
    _named: &[PathBuf],
    mut layout: Layout,
    program: &OsStr,
    cwd: &Path,
) -> io::Result<Command> {
    if enclosure.mounts.is_some() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // `/System` holds the user's own volume too.
    layout.0.insert("/System/Volumes/Data".into(), Access::Hidden);
    layout.0.extend(["/dev/null", "/dev/fd"].map(|device| (device.into(), Access::Write)));
    let network = if enclosure.network { USE_NETWORK } else { "" };
    let sockets = layout.with(Access::Write).map(|dir| (dir, OWN_SOCKETS.to_owned()));
    let last = [(Path::new("/"), [CLOSED, network].concat())].into_iter().chain(sockets);
    let mut command = sandboxed(program.as_ref(), &layout, last.collect());
    command.current_dir(cwd);
    Ok(command)
}

/// What this kernel confines a command with, if anything.
pub fn confinement() -> Option<String> {
    has_exceptions().then(|| "Seatbelt".to_owned())
}

/// Whether a path inside a writable one can be kept from change, and a hidden one from being listed.
pub fn has_exceptions() -> bool {
    Path::new(SANDBOX_EXEC).exists()
}

/// A hard link would give a file a second name under other rules, and a clone is a copy. A program
/// may look at the directories on its way to what it may read, so metadata stays readable.
fn rule(access: Access) -> String {
    let verb = |allowed| if allowed { "allow" } else { "deny" };
    let (read, write) = (verb(access >= Access::Read), verb(access == Access::Write));
    format!(
        "({read} file-read-data file-read-xattr file-clone (subpath PATH))
        ({read} network-outbound (remote unix-socket (subpath PATH)))
        ({write} file-write* file-link (subpath PATH))"
    )
}

pub(crate) fn command(
    program: &Path,
    _cwd: &Path,
    layout: &Layout,
    _replaceable: &Layout,
) -> io::Result<Command> {
    Ok(sandboxed(program, layout, Vec::new()))
}

/// `last` are rules that outrank the layout's, each with what its `PATH` stands for.
fn sandboxed<'a>(program: &Path, layout: &'a Layout, last: Vec<(&'a Path, String)>) -> Command {
    let mut profile = [WRITE_NOTHING, "(deny file-link)", ASK_NOBODY].concat();
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    if home.is_some_and(|home| layout.access(&home.join("Library/Keychains")) != Access::Hidden) {
        profile += USE_KEYCHAINS;
    }

    let accesses = layout.0.iter().map(|(path, access)| (path.as_path(), rule(*access)));
    // A rule on a directory covers that directory's own name, so it could be moved into another
    // writable one, away from the rules on its contents.
    let tops = layout.with(Access::Write).filter(|path| path.is_dir());
    let pins = tops.chain(layout.directories_to_pin());
    let pins = pins.map(|dir| (dir, "(deny file-write-unlink (literal PATH))".to_owned()));

    let mut command = Command::new(SANDBOX_EXEC);
    // Paths go in as parameters, so that none is ever read as part of the profile.
    for (number, (path, rule)) in accesses.chain(pins).chain(last).enumerate() {
        profile += &rule.replace("PATH", &format!("(param \"P{number}\")"));
        command
            .arg("-D")
            .arg(OsString::from_iter([format!("P{number}=").as_ref(), path.as_os_str()]));
    }
    command.arg("-p").arg(profile).arg(program);
    command
}
