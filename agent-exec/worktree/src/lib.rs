//! What a run needs from git: the change under review ([`review_diff`]), a checkout of its own
//! ([`Worktree`]) and the files that it changed in place ([`Baseline`]).
//!
//! Git 2.30 or newer is enough. It runs with hooks, `fsmonitor`, filters, `textconv` and external
//! diff off, so nothing that a child leaves in a directory gets a command run. The caller's index
//! is never written, and no thread outlives a call.

mod archive;
mod baseline;
mod capture;
mod checkout;
mod command;
mod diff_spec;
mod error;
mod landing;
mod merge;
mod parallel;
mod patch;
mod raw_path;
mod removal;
mod repository;
mod review;
mod stamp;
mod watch_list;
mod worktree;

pub use baseline::Baseline;
pub use capture::Captured;
pub use diff_spec::DiffSpec;
pub use error::Error;
pub use repository::project_root;
pub use review::{ReviewDiff, review_diff};
pub use worktree::Worktree;
