//! The change under review, as text for a reader that cannot run git.

mod account;
mod base;
mod content;
mod listing;
mod loading;
mod options;
mod reason;
mod revision;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use base::DiffSpec;
pub use options::{ChangedFile, ReviewOptions};
pub use reason::Reason;
pub use revision::export_revision;

use self::account::Account;
use self::base::Commits;
use crate::Error;
use crate::patch::{FilePatch, Scratch, Version};
use crate::repository::Repository;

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

/// The change that `spec` selects in the whole repository around `cwd`.
///
/// # Errors
///
/// Outside a repository, where the base is not found, and when git fails.
pub fn review_diff(
    cwd: &Path,
    spec: &DiffSpec,
    options: &ReviewOptions,
) -> Result<ReviewDiff, Error> {
    let (repository, _) = &Repository::discover(cwd, options.deadline)?;
    let working_tree = |from: &str, description: String| {
        render(Account::of(repository, from, None, options)?, description, options)
    };
    let head = repository.commit("HEAD")?;
    let uncommitted =
        || working_tree(&repository.or_empty_tree(head.clone())?, "uncommitted changes".into());
    let branch = || {
        if head.is_some() {
            Commits::of_branch(repository, *spec == DiffSpec::Whole)
        } else {
            Ok(None)
        }
    };
    match spec {
        DiffSpec::Range { base, tip } => {
            let commits = Commits::between(repository, base, tip)?;
            let account =
                Account::of(repository, &commits.merge_base, Some(&commits.tip), options)?;
            let diff = render(account, commits.description(), options)?;
            let is_on_disk = head.as_ref() == Some(&commits.tip)
                && Account::of(repository, &commits.tip, None, options)?.is_empty();
            Ok(ReviewDiff { revision: (!is_on_disk).then_some(commits.tip), ..diff })
        }
        DiffSpec::Base(base) => {
            let commits = Commits::between(repository, base, "HEAD")?;
            working_tree(
                &commits.merge_base,
                format!("the working tree against {}", commits.base_name),
            )
        }
        DiffSpec::Whole => match branch()?.filter(|commits| commits.merge_base != commits.tip) {
            None => uncommitted(),
            Some(Commits { merge_base, tip_name, base_name, .. }) => working_tree(
                &merge_base,
                format!("{tip_name} and uncommitted work against {base_name}"),
            ),
        },
        DiffSpec::Bare => {
            let diff = uncommitted()?;
            match (branch(), diff.text.is_empty()) {
                (Ok(Some(commits)), true) => {
                    working_tree(&commits.merge_base, commits.description())
                }
                (Ok(Some(commits)), false) if commits.merge_base != commits.tip => {
                    Ok(ReviewDiff { commits_left_out: Some(commits.base_name), ..diff })
                }
                (Err(error), is_empty) if is_empty || !error.is_input() => Err(error),
                _ => Ok(diff),
            }
        }
    }
}

/// Takes each file that fits whole, and then the start of the first one that doesn't.
fn render(
    account: Account,
    description: String,
    options: &ReviewOptions,
) -> Result<ReviewDiff, Error> {
    let mut diff = ReviewDiff { description, skipped: account.skipped, ..ReviewDiff::default() };
    let side = |side: usize| {
        let versions = account.sent.iter().map(|(path, texts)| {
            let (kind, text) = &texts[side];
            Version {
                path,
                kind: *kind,
                len: text.len() as u64,
                content: Box::new(text.as_bytes()),
            }
        });
        versions.collect()
    };
    let patches = match account.sent.is_empty() {
        true => Vec::new(),
        false => Scratch::new(options.deadline)?.file_patches([side(0), side(1)])?,
    };
    let mut first_too_long = None;
    for FilePatch { paths, text } in patches {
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
    // Git leaves out a path that no checkout could hold, such as a file named `.git`.
    let listed: HashSet<_> =
        diff.sent.iter().chain(diff.skipped.iter().map(|(path, _)| path)).cloned().collect();
    let missed = account.sent.into_keys().filter(|path| !listed.contains(path));
    diff.skipped.extend(missed.map(|path| (path, Reason::Unreadable)));
    diff.skipped.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(diff)
}
