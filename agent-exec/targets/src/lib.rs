//! How to start each coding agent's CLI within a grant, and how to read what it prints.
//!
//! A target is a name, a [`Driver`] and the user's settings, and [`Targets`] finds its program. The
//! driver turns a [`Turn`] into an [`Invocation`], which describes a process. Its [`Session`] reads
//! each event of that process as [`Activity`], and may reply.
//!
//! ```
//! use depute_targets::{Activity, driver};
//!
//! let claude = driver("claude").ok_or("it is built in")?;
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
pub mod diagnosis;
mod driver;
mod drivers;
mod environment;
mod error;
mod facts;
mod failure;
mod image;
mod inheritance;
mod invocation;
mod json_line;
mod protected;
mod registration;
mod saved;
mod schema;
mod server_entry;
mod session;
mod settings_file;
mod usage;
mod version;

pub use activity::{Activity, Lines, MAX_ANSWER_BYTES, event_in, shorten};
pub use answer_text::AnswerText;
pub use assignment::{Assignment, Program, Skill};
pub use boundary::{Boundary, Original};
pub use briefing::after_lost_task;
pub use catalog::{TargetSettings, Targets};
pub use checkup::Checkup;
pub use driver::Driver;
pub(crate) use driver::{take_text, tool_call};
pub use drivers::{COMMAND, DRIVERS, driver};
pub use environment::Environment;
pub use error::{Error, Result};
pub use facts::{Enforces, Facts, Registration};
pub use failure::{Failure, FailureKind};
pub use image::Image;
pub use inheritance::DEPTH_VARIABLE;
pub use invocation::{Folders, Invocation, Learned, Server, Turn};
pub use json_line::parse_json_line;
pub use protected::is_protected;
pub use saved::Saved;
pub use schema::Schema;
pub use server_entry::Entry;
pub use session::{Reply, Session};
pub use usage::Usage;
