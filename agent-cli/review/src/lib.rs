//! Checks and renders a reviewer's findings. It reads no file and starts nothing.
//!
//! An answer is JSON with `overall_correctness`, `confidence` and `findings`, each with a
//! `priority` from 0, the worst, to 3. [`weigh`] says whether it lets a change pass, and
//! [`readable`] lays it out for a person.
//!
//! ```
//! use depute_review::{Verdict, weigh};
//!
//! let mut answer = serde_json::json!({ "overall_correctness": "correct", "confidence": 0.9 });
//! assert_eq!(weigh(&answer, 1), Verdict::Passes);
//!
//! answer["confidence"] = 0.into();
//! assert!(matches!(weigh(&answer, 1), Verdict::Incomplete(_)));
//! ```

mod gate;
mod priority;
mod text;

pub use gate::{Verdict, weigh};
pub use priority::{parse_priority, priority};
pub use text::readable;
