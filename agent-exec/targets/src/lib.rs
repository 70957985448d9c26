//! How to start each coding agent's CLI within a grant, and how to read what it prints.
//!
//! [`Targets`] finds the programs. A [`Vendor`] turns a [`Turn`] into an [`Invocation`], and each
//! event of its CLI into [`Activity`].
//!
//! ```
//! use depute_targets::{Activity, vendor};
//!
//! let claude = vendor("claude").ok_or("it is built in")?;
//! let event = serde_json::json!({ "type": "result", "is_error": false, "result": "Looks right." });
//! let last = claude.activities(event).pop();
//! assert!(matches!(last, Some(Activity::Succeeded(Some(answer))) if answer == "Looks right."));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
mod assignment;
mod boundary;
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
mod invocation;
mod registration;
mod schema;
mod settings_file;
mod usage;
mod vendor;

pub use activity::{Activity, Lines, MAX_ANSWER_BYTES, shorten};
pub use assignment::Assignment;
pub use boundary::Boundary;
pub use catalog::{Program, TargetSettings, Targets};
pub use checkup::Checkup;
pub use claude::path_rules;
pub use environment::DEPTH_VARIABLE;
pub use error::{Error, Result};
pub use failure::{Failure, FailureKind};
pub use invocation::{Folders, Invocation, Server, Turn};
pub use registration::Entry;
pub use schema::Schema;
pub use usage::Usage;
pub use vendor::{Enforces, Facts, VENDORS, Vendor, vendor};
pub(crate) use vendor::{take_text, tool_call};
