//! One reading boundary for every target.
//!
//! [`Privacy`] holds the rules, and is read before a run starts. [`Scope::scan`] then finds the
//! paths that they cover, which gives the [`Boundary`](depute_targets::Boundary). Each driver puts
//! that in its CLI's terms, and [`kernel_rules`] in the kernel's.

mod guarded;
mod history;
mod home;
mod kernel;
mod privacy;
mod project_sign_in;
mod scan;
mod scope;

pub(crate) use guarded::Guarded;
pub(crate) use kernel::kernel_rules;
pub use privacy::Privacy;
pub(crate) use project_sign_in::ProjectSignIn;
pub(crate) use scope::Scope;
