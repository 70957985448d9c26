//! One verdict on a change of any size, from a panel of reviewers.
//!
//! ```no_run
//! use depute::review::Format;
//! use depute::{Depute, Mode, Order};
//!
//! fn main() -> depute::Result<()> {
//!     depute::serve_if_asked();
//!     let depute = Depute::new()?;
//!     let mut order = Order::review();
//!     order.request.target = Some("claude,codex".into());
//!     let result = depute.start_review(depute.authorize_review(order)?, Mode::Attended)?.wait()?;
//!     print!("{}", result.render(Format::Text));
//!     Ok(())
//! }
//! ```

mod coordinator;
mod job;
mod members;
mod planning;
mod result;
mod selection;
mod stored;

pub(crate) use coordinator::coordinate;
pub use depute_review::{
    Conclusion, Coverage, Finding, Format, Recheck, Report, Review, RunSummary, Skipped,
};
pub use job::ReviewJob;
pub use planning::MAX_RUNS;
pub use result::ReviewResult;
