//! Starts a command that the kernel holds to what it may write.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod native;

pub use native::{command, confinement};
