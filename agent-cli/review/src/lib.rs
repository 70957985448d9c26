#![doc = include_str!("../README.md")]

mod anchor;
mod answer;
mod finding;
mod format;
mod gate;
mod generated;
mod group;
mod hunks;
mod markup;
mod panel;
mod plan;
mod priority;
mod readable;
mod recheck;
mod related;
mod review;
mod split;

pub use anchor::{Tree, anchor};
pub use answer::{Answer, has_findings};
pub use finding::{Finding, Recheck, Report};
pub use format::Format;
pub use gate::{Verdict, weigh};
pub use generated::is_generated;
pub use group::group;
pub use markup::fenced;
pub use panel::{Failure, Panel, Task};
pub use plan::{Member, Plan};
pub use priority::{parse_priority, priority};
pub use readable::readable;
pub use recheck::{RECHECK_PROMPT, recheck_schema};
pub use review::{Conclusion, Coverage, Review, RunSummary, Skipped};
pub use split::{FileDiff, PART_BYTES, Part, Split, split};
