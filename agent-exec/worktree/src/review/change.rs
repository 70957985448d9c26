//! A change, file by file.

use std::path::{Path, PathBuf};

use super::account::{Account, To};
use super::base::Commits;
use super::file_patch::{FilePatch, patches};
use super::{BaseFiles, Baseline, DiffSpec, Reason, ReviewOptions, Revision};
use crate::repository::Repository;
use crate::{ChangeSet, Error, parallel};

const MOST_MESSAGE_BYTES: usize = 20_000;

/// Each changed path is in `files`, `skipped` or `unchanged`, and starts at the repository's root.
/// The files of submodules count like any others.
#[derive(Default)]
pub struct Change {
    /// What was compared, such as `uncommitted changes` or `feature against main`.
    pub description: String,
    /// The patch of each file that can be sent.
    pub files: Vec<FilePatch>,
    /// The others, each with the reason.
    pub skipped: Vec<(PathBuf, Reason)>,
    /// Those that are as they were in [`ReviewOptions::since`].
    pub unchanged: Vec<PathBuf>,
    /// The commit that it starts from.
    pub base: Option<String>,
    /// The files under review, where those on disk are others.
    pub revision: Option<Revision>,
    /// Whether the commits under review are those that are checked out.
    pub is_checked_out: bool,
    /// The base from which the branch has commits that this leaves out.
    pub commits_left_out: Option<String>,
    /// Both sides of the files that can be sent.
    pub baseline: Baseline,
    /// The last of its commits.
    tip: Option<String>,
    repository: Option<Repository>,
}

impl Change {
    /// The change that `spec` selects in the whole repository around `cwd`.
    ///
    /// # Errors
    ///
    /// Outside a repository, where the base is not found, and when git fails.
    pub fn of(cwd: &Path, spec: &DiffSpec, options: &ReviewOptions) -> Result<Self, Error> {
        let (repository, _) = Repository::discover(cwd, options.deadline)?;
        let change = Self::select(&repository, spec, options)?;
        Ok(Self { repository: Some(repository), ..change })
    }

    /// What a run in `cwd` changed. Its base is the commit that is checked out there, if any is.
    ///
    /// # Errors
    ///
    /// When the set can't be read, and when git fails.
    pub fn of_change_set(
        cwd: &Path,
        set: &ChangeSet,
        description: String,
        options: &ReviewOptions,
    ) -> Result<Self, Error> {
        let repository = match Repository::discover(cwd, options.deadline) {
            Err(Error::NotARepository(_)) => None,
            found => Some(found?.0),
        };
        let base = repository.as_ref().map(|own| own.commit("HEAD")).transpose()?.flatten();
        Ok(Self {
            base,
            repository,
            ..Self::compare(Account::of_change_set(set, options)?, description, options)?
        })
    }

    fn select(
        repository: &Repository,
        spec: &DiffSpec,
        options: &ReviewOptions,
    ) -> Result<Self, Error> {
        let head = repository.commit("HEAD")?;
        let since = |base: Option<String>, to: To, description: String| {
            let account =
                Account::of(repository, &repository.or_empty_tree(base.clone())?, to, options)?;
            let tip = if let To::Commit(tip) = to { Some(tip.to_owned()) } else { head.clone() };
            let is_checked_out = tip == head;
            Ok::<_, Error>(Self {
                base,
                tip,
                is_checked_out,
                ..Self::compare(account, description, options)?
            })
        };
        let working_tree =
            |base: &str, description| since(Some(base.to_owned()), To::WorkingTree, description);
        let uncommitted = || since(head.clone(), To::WorkingTree, "uncommitted changes".into());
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
                let (base, deadline) = (Some(commits.merge_base.clone()), options.deadline);
                let (change, is_on_disk) = parallel::both(
                    || since(base, To::Commit(&commits.tip), commits.description()),
                    || {
                        let whole = ReviewOptions { deadline, ..ReviewOptions::default() };
                        let on_disk =
                            || Account::of(repository, &commits.tip, To::WorkingTree, &whole);
                        Ok(head.as_ref() == Some(&commits.tip) && on_disk()?.is_empty())
                    },
                )?;
                Ok(Self {
                    revision: (!is_on_disk).then_some(Revision::Commit(commits.tip)),
                    ..change
                })
            }
            DiffSpec::Staged(base) => {
                let commits = base
                    .as_ref()
                    .map(|base| Commits::between(repository, base, "HEAD"))
                    .transpose()?;
                let against = commits
                    .as_ref()
                    .map(|own| format!(" against {}", own.base_name))
                    .unwrap_or_default();
                let base = commits.map(|own| own.merge_base).or(head.clone());
                let change = since(base, To::Index, format!("staged changes{against}"))?;
                let is_clean = repository.git("diff-files").arg("--quiet").answer()?.is_some();
                let is_on_disk = is_clean && repository.untracked()?.0.is_empty();
                Ok(Self { revision: (!is_on_disk).then_some(Revision::Index), ..change })
            }
            DiffSpec::Base(base) => {
                let commits = Commits::between(repository, base, "HEAD")?;
                working_tree(
                    &commits.merge_base,
                    format!("the working tree against {}", commits.base_name),
                )
            }
            DiffSpec::Whole => {
                match branch()?.filter(|commits| commits.merge_base != commits.tip) {
                    None => uncommitted(),
                    Some(Commits { merge_base, tip_name, base_name, .. }) => working_tree(
                        &merge_base,
                        format!("{tip_name} and uncommitted work against {base_name}"),
                    ),
                }
            }
            DiffSpec::Bare => {
                let change = uncommitted()?;
                match (branch(), change.files.is_empty()) {
                    (Ok(Some(commits)), true) => {
                        working_tree(&commits.merge_base, commits.description())
                    }
                    (Ok(Some(commits)), false) if commits.merge_base != commits.tip => {
                        Ok(Self { commits_left_out: Some(commits.base_name), ..change })
                    }
                    (Err(error), is_empty) if is_empty || !error.is_input() => Err(error),
                    _ => Ok(change),
                }
            }
        }
    }

    fn compare(
        account: Account,
        description: String,
        options: &ReviewOptions,
    ) -> Result<Self, Error> {
        let (baseline, mut skipped) = (Baseline(account.sent), account.skipped);
        let mut pairs = baseline.pairs(options.since);
        for (path, reason) in &mut skipped {
            pairs.remove(path.as_path());
            if !(options.select)(path) {
                *reason = Reason::Excluded;
            }
        }
        let same = pairs.extract_if(.., |_, [old, new]| old == new);
        let unchanged = same.map(|(path, _)| path.to_owned()).collect();
        let files = patches(&pairs, options.deadline)?;
        skipped.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Self { description, files, skipped, unchanged, baseline, ..Self::default() })
    }

    /// The messages of its commits, the latest first, as far as they fit in 20,000 bytes.
    ///
    /// # Errors
    ///
    /// When git fails.
    pub fn messages(&self) -> Result<String, Error> {
        let (Some(repository), Some(base), Some(tip)) = (
            &self.repository,
            &self.base,
            self.tip.as_ref().filter(|tip| Some(*tip) != self.base.as_ref()),
        ) else {
            return Ok(String::new());
        };
        let git = repository.git("rev-list").args([
            "--format=%B",
            "--abbrev-commit",
            &format!("{base}..{tip}"),
            "--",
        ]);
        Ok(String::from_utf8_lossy(&git.first_bytes(MOST_MESSAGE_BYTES)?).trim().to_owned())
    }

    /// The branch that is checked out, if one is.
    ///
    /// # Errors
    ///
    /// When git fails.
    pub fn branch(&self) -> Result<Option<String>, Error> {
        let name = self.repository.as_ref().map(Repository::branch).transpose()?;
        Ok(name.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// The files of its base, if it has one.
    ///
    /// # Errors
    ///
    /// When git fails.
    pub fn base_files(&self) -> Result<Option<BaseFiles<'_>>, Error> {
        self.repository
            .as_ref()
            .zip(self.base.as_ref())
            .map(|(repository, base)| BaseFiles::of(repository, base))
            .transpose()
    }
}
