//! The change under review, as text for a reader that cannot run git.

mod account;
mod base;
mod base_files;
mod baseline;
mod change;
mod content;
mod file_patch;
mod listing;
mod loading;
mod options;
mod reason;
mod revision;

use std::path::{Path, PathBuf};

pub use base::DiffSpec;
pub use base_files::BaseFiles;
pub use baseline::Baseline;
pub use change::Change;
pub use content::text_of;
pub use file_patch::FilePatch;
pub use options::{ChangedFile, ReviewOptions};
pub use reason::Reason;
pub use revision::{Revision, export_revision};

use crate::Error;

/// A change to review. Each changed path is in `sent` or in `skipped`, and starts at the
/// repository's root. The files of submodules count like any others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReviewDiff {
    /// The patch.
    pub text: String,
    /// What was compared, such as `uncommitted changes` or `feature against main`.
    pub description: String,
    /// The paths whose whole change is in the text. A rename is both its names.
    pub sent: Vec<PathBuf>,
    /// The other paths, each with the reason.
    pub skipped: Vec<(PathBuf, Reason)>,
    /// The commit under review, where the files on disk are not that commit's.
    pub revision: Option<String>,
    /// The base from which the branch has commits that this leaves out.
    pub commits_left_out: Option<String>,
}

/// The change that `spec` selects in the whole repository around `cwd`, as one text.
///
/// # Errors
///
/// Outside a repository, where the base is not found, and when git fails.
pub fn review_diff(
    cwd: &Path,
    spec: &DiffSpec,
    options: &ReviewOptions,
) -> Result<ReviewDiff, Error> {
    let Change { description, files, skipped, revision, commits_left_out, .. } =
        Change::of(cwd, spec, options)?;
    let revision = if let Some(Revision::Commit(id)) = revision { Some(id) } else { None };
    let mut diff =
        ReviewDiff { description, skipped, revision, commits_left_out, ..ReviewDiff::default() };

    // Each file that fits is taken whole, and then the start of the first one that doesn't.
    let mut first_too_long = None;
    for FilePatch { paths, text } in files {
        if diff.text.len() + text.len() <= options.max_bytes {
            diff.text += &text;
            diff.sent.extend(paths);
        } else {
            diff.skipped.extend(paths.into_iter().map(|path| (path, Reason::TooLong)));
            first_too_long.get_or_insert(text);
        }
    }
    if let Some(text) = first_too_long {
        let room = &text.as_bytes()[..text.len().min(options.max_bytes - diff.text.len())];
        diff.text += &text[..memchr::memrchr(b'\n', room).map_or(0, |newline| newline + 1)];
    }
    diff.skipped.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(diff)
}
