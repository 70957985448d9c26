//! Hands one bounded job to another coding agent, with every safety rule on.
//!
//! An [`Intake`](intake::Intake) checks an [`Order`](order::Order) against the user's settings, and
//! gives a job for the [`App`](app::App)'s runner.
//!
//! ```no_run
//! use agent_exec::{Detach, Mode};
//! use depute::app::{App, caller};
//! use depute::intake::{Intake, Prepared};
//! use depute::order::Order;
//!
//! fn review(project: &std::path::Path) -> depute::problem::Result<()> {
//!     let (app, parent) = (App::load(Detach::Exec)?, caller(None));
//!     let order = Order {
//!         agent: Some("bundled:reviewer".into()),
//!         request: agent_policy::Request::new("Mind the edge cases", project),
//!         diff: Some(String::new()),
//!         ..Order::default()
//!     };
//!     if let Prepared::Ready(_, job) = Intake::new(&app, &parent, None)?.prepare(order)? {
//!         println!("{}", app.runner.start(job, Mode::Background)?.subject.id());
//!     }
//!     Ok(())
//! }
//! ```

pub mod app;
pub mod batch_file;
mod briefing;
pub mod findings;
pub mod intake;
pub mod order;
pub mod problem;
pub mod settings;
pub mod span;
