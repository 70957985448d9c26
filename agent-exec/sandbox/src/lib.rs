//! Starts a command that the kernel holds to what it may read and write. It needs no root.
//!
//! [`Rules`] say what is writable, read-only and hidden. Everything else can be read and not
//! written. [`confinement`] says what this machine enforces them with, and
//! [`Rules::command`] gives a [`Command`](std::process::Command) whose whole process tree is bound.
//! An [`Enclosure`] is the stricter kind, for code that nobody has read.
//!
//! ```
//! use depute_sandbox::Rules;
//!
//! let dir = tempfile::tempdir()?;
//! let secret = dir.path().join("secret");
//! std::fs::write(&secret, "hunter2")?;
//!
//! let rules = Rules { hidden: vec![secret], ..Rules::default() };
//! let mut shell = rules.command("/bin/sh".as_ref(), dir.path())?;
//! let output = shell.args(["-c", "cat secret || touch new || echo refused"]).output()?;
//! assert_eq!(output.stdout, b"refused\n");
//! # Ok::<(), std::io::Error>(())
//! ```

mod enclosure;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod native;
mod rules;

pub use enclosure::{Enclosure, Mount};
pub use native::{confinement, enclosure_limits, has_exceptions, has_namespaces};
pub use rules::Rules;
