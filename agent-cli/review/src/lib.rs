//! Checks and renders a reviewer's findings.

mod priority;
mod text;

pub use priority::{parse_priority, priority};
pub use text::readable;
