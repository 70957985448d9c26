//! macOS: Seatbelt, in whose profiles the last rule that matches holds.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::rules::{Access, Layout};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
const PROFILE: &str = r#"(version 1) (allow default) (deny file-write*)
    (allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"#;

/// What this kernel confines a command with, if anything.
pub fn confinement() -> Option<String> {
    has_exceptions().then(|| "Seatbelt".to_owned())
}

/// Whether a path inside a writable one can be kept from change, and a hidden one from being listed.
pub fn has_exceptions() -> bool {
    Path::new(SANDBOX_EXEC).exists()
}

pub(crate) fn command(
    program: &Path,
    _cwd: &Path,
    layout: &Layout,
    _replaceable: &Layout,
) -> io::Result<Command> {
    // A program may look at the directories on its way to what it may read, so hiding leaves their
    // metadata readable.
    let rule = |access| match access {
        Access::Write => "(allow file-read-data file-write* (subpath PATH))",
        Access::Read => "(allow file-read-data (subpath PATH)) (deny file-write* (subpath PATH))",
        Access::Hidden => "(deny file-read-data file-write* (subpath PATH))",
    };
    let accesses = layout.0.iter().map(|(path, access)| (path.as_path(), rule(*access)));
    let pins =
        layout.directories_to_pin().map(|dir| (dir, "(deny file-write-unlink (literal PATH))"));

    let (mut command, mut profile) = (Command::new(SANDBOX_EXEC), PROFILE.to_owned());
    // Paths go in as parameters, so that none is ever read as part of the profile.
    for (number, (path, rule)) in accesses.chain(pins).enumerate() {
        profile += &rule.replace("PATH", &format!("(param \"P{number}\")"));
        command
            .arg("-D")
            .arg(OsString::from_iter([format!("P{number}=").as_ref(), path.as_os_str()]));
    }
    command.arg("-p").arg(profile).arg(program);
    Ok(command)
}
