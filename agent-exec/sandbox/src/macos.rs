//! macOS: Seatbelt.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
const PROFILE: &str = r#"(version 1) (allow default) (deny file-write*)
    (allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"#;

/// What this kernel confines a child's writes with, if anything.
pub fn confinement() -> Option<String> {
    Path::new(SANDBOX_EXEC).exists().then(|| "Seatbelt".to_owned())
}

/// A command that, given `writable`, can write nowhere else.
pub fn command(program: &Path, writable: &[PathBuf]) -> io::Result<Command> {
    let mut command = Command::new(SANDBOX_EXEC);
    let mut profile = PROFILE.to_owned();
    // Paths go in as parameters, so that none is ever read as part of the profile.
    for (number, path) in writable.iter().flat_map(fs::canonicalize).enumerate() {
        profile += &format!(" (allow file-write* (subpath (param \"W{number}\")))");
        let mut parameter = OsString::from(format!("W{number}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
    }
    command.arg("-p").arg(profile).arg(program);
    Ok(command)
}
