//! Diffs, snapshots and copies of a git working tree, and landing changes in one.
//!
//! - A [`Change`] has a patch for each file, and [`review_diff`] one text. Each has an account of every changed path.
//! - A [`Worktree`] is a copy to work in, and a [`Snapshot`] records a directory that is worked in
//!   directly. Each ends in a [`ChangeSet`], which can be shown, landed or reversed.
//! - [`inventory`], [`hooks_and_settings`] and [`history_holds`] say what a tree holds.
//!
//! Git 2.30 or newer is enough. It runs with hooks, `fsmonitor`, filters, `textconv` and external
//! diff off, so nothing that is left in a directory gets a command run. The caller's index is never
//! written, and no thread outlives a call.
//!
//! ```
//! use depute_worktree::Snapshot;
//!
//! let (project, own) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let file = project.path().join("notes.txt");
//! std::fs::write(&file, "mine\n")?;
//!
//! let snapshot = Snapshot::take(project.path(), own.path(), &[])?;
//! std::fs::write(&file, "overwritten\n")?;
//! assert_eq!(snapshot.capture(&|_| false)?.changed, ["notes.txt"]);
//!
//! let undo = snapshot.changes()?.ok_or("not captured")?.reversed();
//! undo.land(snapshot.root(), snapshot.prefix(), &own.path().join("marker"))?.close()?;
//! assert_eq!(std::fs::read_to_string(&file)?, "mine\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod blobs;
mod change_set;
mod checkout;
mod checkpoint;
mod command;
mod dependencies;
mod differences;
mod error;
mod history;
mod hooks;
mod index;
mod installed;
mod inventory;
mod landing;
mod noted_paths;
mod origin;
mod parallel;
mod patch;
mod process;
mod raw_path;
mod recording;
mod removal;
mod repository;
mod review;
mod scan;
mod snapshot;
mod stamp;
mod withholding;
mod worktree;

pub use change_set::{Captured, ChangeSet};
pub use checkpoint::Keep;
pub use error::Error;
pub use history::{PathSet, history_holds};
pub use hooks::hooks_and_settings;
pub use inventory::{Item, inventory, is_tracked, tracked_files};
pub use landing::{Landed, recover};
pub use removal::remove_tree;
pub use repository::{GitDirs, project_root};
pub use review::{
    BaseFiles, Baseline, Change, ChangedFile, DiffSpec, FilePatch, Reason, ReviewDiff,
    ReviewOptions, Revision, export_revision, review_diff, text_of,
};
pub use snapshot::{REFUSED_SUFFIX, Snapshot};
pub use worktree::Worktree;
