//! How to start each coding agent's CLI within a grant, and how to read what it prints.
//!
//! [`Targets`] finds the programs. A [`Vendor`] turns a [`Turn`] into an [`Invocation`], and each
//! event of its CLI into [`Activity`].
//!
//! ```
//! use depute_targets::{Activity, vendor};
//!
//! let claude = vendor("claude").ok_or("it is built in")?;
//! let message = serde_json::json!({ "content": [{ "type": "text", "text": "Looks right." }] });
//! let event = serde_json::json!({ "type": "assistant", "message": message });
//! assert_eq!(claude.activities(event).pop(), Some(Activity::Said("Looks right.".into())));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
mod answer_text;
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
mod image;
mod invocation;
mod json_line;
mod registration;
mod saved;
mod schema;
mod server_entry;
mod settings_file;
mod usage;
mod vendor;
mod vendors;
mod version;

pub use activity::{Activity, Lines, MAX_ANSWER_BYTES, shorten};
pub use answer_text::AnswerText;
pub use assignment::{Assignment, Program, Skill};
pub use boundary::{Boundary, Original};
pub use briefing::after_lost_task;
pub use catalog::{TargetSettings, Targets};
pub use checkup::Checkup;
pub use claude::path_rules;
pub use environment::DEPTH_VARIABLE;
pub use error::{Error, Result};
pub use failure::{Failure, FailureKind};
pub use image::Image;
pub use invocation::{Folders, Invocation, Learned, Server, Turn};
pub use json_line::parse_json_line;
pub use saved::Saved;
pub use schema::Schema;
pub use server_entry::Entry;
pub use usage::Usage;
pub use vendor::{Enforces, Facts, Vendor};
pub(crate) use vendor::{take_text, tool_call};
pub use vendors::{VENDORS, vendor};
