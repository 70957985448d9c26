//! Decides what a delegated agent may do, before anything starts.
//!
//! [`decide`] takes a [`Request`], the [`Agent`] that it names, the [`Parent`] that asks and the
//! [`Host`] that would run it, and returns a [`Grant`] or a [`Refusal`]. It reads no file, clock or
//! variable. Nothing else can make a `Grant`, so code that holds one knows that every rule passed.
//!
//! ```
//! use agent_policy::{Access, Agent, Definition, Host, Parent, Request, Source, TargetProfile, decide};
//!
//! let definition = Definition { name: "critic".into(), role: Some("reviewer".into()), ..Definition::default() };
//! let agent = Agent::new(definition, Source::User);
//! let host = Host::new(vec![TargetProfile::custom("local")]);
//!
//! let mut request = Request::new("Look over the parser.", "/srv/app");
//! request.target = Some("local".into());
//! let grant = decide(&request, &agent, &Parent::default(), &host)?;
//! assert_eq!(grant.access(), Access::ReadOnly);
//!
//! request.access = Some(Access::WorkspaceWrite);
//! assert!(decide(&request, &agent, &Parent::default(), &host).is_err());
//! # Ok::<(), agent_policy::Refusal>(())
//! ```

mod commands;
mod credential;
mod decide;
mod follow_up;
mod grant;
mod host;
mod limits;
mod model;
mod needs;
mod parent;
mod path_rules;
mod protected;
mod refusal;
mod request;
mod rights;
mod schema;
mod secret_file;
mod target_choice;
mod tool;
mod words;
mod workspace;

pub use agent_def::{Definition, Family, Source, Spawns, Unsupported};
pub use commands::{Check, DEFAULT_ROUNDS, Shell};
pub use credential::holds_credential;
pub use decide::decide;
pub use follow_up::FollowUp;
pub use grant::{Grant, PLAN_MODE_PREFIX};
pub use host::{Host, TargetKind, TargetProfile};
pub use limits::{DEFAULT_TIMEOUT, MAX_PROMPT_BYTES, MAX_TIMEOUT};
pub use parent::Parent;
pub use path_rules::{Forbids, PathRule, PathRules};
pub use protected::{PROTECTED, has_part_among, is_protected};
pub use refusal::{Refusal, RefusalKind};
pub use request::{Agent, Preferences, Request};
pub use rights::NOT_NESTED;
pub use secret_file::{has_secret_name, is_secret_file};
pub use tool::{Tool, Tools};
pub use words::{Access, Role, Thinking, UnknownWord};
