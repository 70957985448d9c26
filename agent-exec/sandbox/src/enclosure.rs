//! The stricter kind of sandbox, in which all is closed that is not listed.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::Rules;
use crate::rules::Layout;

/// A command in it has no network, reaches no socket and signals no process outside, and has no
/// capability. Of the files it has the system's programs and libraries, and what its rules name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Enclosure {
    /// What it can read and write. `read_only` and `replaceable` are not used.
    pub rules: Rules,
    /// Gives it the host's IP network.
    pub network: bool,
    /// With this it has namespaces of its own, and so its own loopback, `/tmp` and processes, all of
    /// which end with it. These are mounted there, over what the rules show.
    pub mounts: Option<Vec<Mount>>,
}

/// What a command with namespaces finds at a path.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant says what its fields hold")]
pub enum Mount {
    /// The host's file or folder `from`.
    Moved { at: PathBuf, from: PathBuf, writable: bool },
    /// The host's folder `from`, with what the command writes there kept in the folder `changes`.
    /// Only one command at a time may use that. It is left out if the folder above `at` is gone.
    Overlay { at: PathBuf, from: PathBuf, changes: PathBuf },
    /// A link, unless something is there.
    Link { at: PathBuf, to: PathBuf },
    /// Whatever is there, and it can't be changed.
    ReadOnly { at: PathBuf },
    /// Whatever is there can't be read.
    Hidden { at: PathBuf },
}

impl Mount {
    /// Where the `changes` of a [`Mount::Overlay`] keep the files that were written.
    pub fn written_in(changes: &Path) -> PathBuf {
        changes.join("upper")
    }
}

impl Enclosure {
    /// A command that starts in `cwd`, as it sees that. Start it from a process with one thread. If
    /// the enclosure can't be set up, `spawn` fails, and the command's standard error has the cause.
    ///
    /// # Errors
    ///
    /// Where the system has nothing to enforce it with, and in a process with several threads.
    pub fn command(&self, program: &OsStr, cwd: &Path) -> io::Result<Command> {
        let mut rules = Rules { read_only: Vec::new(), ..self.rules.clone() };
        rules.readable.extend(crate::native::SYSTEM.iter().map(PathBuf::from));
        rules.hidden.push("/".into());
        crate::native::enclosed(self, &rules.readable, Layout::of(&rules), program, cwd)
    }
}
