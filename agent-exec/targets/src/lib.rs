//! How to start each coding agent's CLI within a grant, and how to read what it prints.

mod activity;
mod assignment;
mod briefing;
mod catalog;
mod checkup;
mod claude;
mod codex;
mod custom;
pub mod diagnosis;
mod environment;
mod error;
mod failure;
mod gemini;
mod guarded;
mod invocation;
mod registration;
mod schema;
mod usage;
mod vendor;

pub use activity::{Activity, Lines, MAX_ANSWER_BYTES, shorten};
pub use assignment::Assignment;
pub use catalog::{Program, TargetSettings, Targets};
pub use checkup::Checkup;
pub use environment::DEPTH_VARIABLE;
pub use error::{Error, Result};
pub use failure::{Failure, FailureKind};
pub use invocation::{Folders, Invocation, Server, Turn};
pub use registration::Entry;
pub use schema::Schema;
pub use usage::Usage;
pub use vendor::{Facts, Vendor, vendor};
pub(crate) use vendor::{VENDORS, take_text, tool_call};
