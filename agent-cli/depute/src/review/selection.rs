//! Which change a review is about, and which of its files.

use std::path::Path;
use std::time::Instant;

use agent_exec::{Files, Privacy, Record};
use depute_worktree::{Baseline, Change, DiffSpec, ReviewOptions, project_root};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::stored::{Source, Terms};
use crate::{Order, Problem, Result, Runs};

impl Source {
    /// The one that an order names, if it names any.
    pub(super) fn of(order: &Order) -> Result<Option<Self>> {
        let spec = DiffSpec::parse(order.diff.as_deref());
        Ok(match (spec, order.review.staged, &order.review.run) {
            (DiffSpec::Bare, false, None) => None,
            (DiffSpec::Bare, false, Some(id)) => Some(Self::Run { id: id.clone() }),
            (DiffSpec::Bare, true, None) => Some(Self::Staged { base: None }),
            (DiffSpec::Base(base), true, None) => Some(Self::Staged { base: Some(base) }),
            (DiffSpec::Base(base), false, None) => Some(Self::WorkingTree { base }),
            (DiffSpec::Range { base, tip }, false, None) => Some(Self::Commits { base, tip }),
            _ => {
                return Err(Problem::input(
                    "A review takes one change: a diff, what is staged, or a run.",
                ));
            }
        })
    }

    /// The same change as a follow-up is to take it: from the same commit, to the files as they then are.
    pub(super) fn pinned(self, change: &Change) -> Self {
        match (self, change.base.clone()) {
            (Self::Staged { .. }, base) => Self::Staged { base },
            (Self::Commits { tip, .. }, Some(base)) => {
                // A tip that was given as a commit's id would never gain the fixes.
                Self::Commits { base, tip: if change.is_checked_out { "HEAD".into() } else { tip } }
            }
            (run @ Self::Run { .. }, _) | (run, None) => run,
            (_, Some(base)) => Self::WorkingTree { base },
        }
    }
}

/// What a change is read with.
pub(super) struct Reading<'a> {
    pub(super) runs: &'a Runs,
    pub(super) cwd: &'a Path,
    pub(super) privacy: &'a Privacy,
    pub(super) deadline: Option<Instant>,
    pub(super) is_gate: bool,
    pub(super) since: Option<&'a Baseline>,
}

impl Reading<'_> {
    /// The change, and the files that its reviewers are to see. A run's id in `terms` becomes a whole one.
    pub(super) fn change(&self, terms: &mut Terms) -> Result<(Change, Files)> {
        let (wanted, unwanted) = (globs(&terms.paths)?, globs(&terms.exclude)?);
        let select = |path: &Path| {
            (wanted.is_empty() || covers(&wanted, path))
                && (unwanted.is_empty() || !covers(&unwanted, path))
        };
        let options = ReviewOptions {
            deadline: self.deadline,
            every_version: self.is_gate,
            withhold: &|file| self.privacy.withhold(file),
            select: &select,
            since: self.since,
            ..ReviewOptions::default()
        };
        let spec = match terms.source.clone() {
            Source::Branch => DiffSpec::Whole,
            Source::WorkingTree { base } => DiffSpec::Base(base),
            Source::Staged { base } => DiffSpec::Staged(base),
            Source::Commits { base, tip } => DiffSpec::Range { base, tip },
            Source::Run { id } => {
                let run = self.runs.record(&self.runs.find_in_project(&id)?)?;
                terms.source = Source::Run { id: run.run_id.to_string() };
                return self.of_run(&run, &options);
            }
        };
        let change = Change::of(self.cwd, &spec, &options)?;
        let branch = change.is_checked_out.then(|| change.branch()).transpose()?.flatten();
        if let Some(then) = terms.branch.as_ref().filter(|then| Some(*then) != branch.as_ref()) {
            let message =
                format!("That review is of the branch {then:?}, which is not checked out.");
            return Err(Problem::input(message).hint("Switch back to it, or start a new review."));
        }
        terms.branch = branch;
        let files = change.revision.clone().map_or(Files::OnDisk, Files::Of);
        Ok((change, files))
    }

    fn of_run(&self, run: &Record, options: &ReviewOptions) -> Result<(Change, Files)> {
        let id = &run.run_id;
        if run.project != project_root(self.cwd) {
            let message = format!("Run {id} is another project's.");
            return Err(
                Problem::input(message).hint(format!("Review it in {}.", run.project.display()))
            );
        }
        let set = self.runs.store().change_set(run)?;
        let gone = |_| {
            Problem::input(format!(
                "The worktree of run {id} is gone, so no reviewer could read it."
            ))
            .hint("Apply its changes, and review those.")
        };
        let copy =
            run.worktree.as_ref().map(|root| root.canonicalize()).transpose().map_err(gone)?;
        let change =
            Change::of_change_set(self.cwd, &set, format!("the changes of run {id}"), options)?;
        Ok((change, copy.map_or(Files::OnDisk, Files::In)))
    }
}

/// Refuses a `--path` that names none of `files`. A gate would otherwise pass on a typing mistake.
pub(super) fn check_paths<'a>(terms: &Terms, files: impl Iterator<Item = &'a Path>) -> Result<()> {
    if terms.paths.is_empty() {
        return Ok(());
    }
    let files = Vec::from_iter(files);
    for pattern in terms.paths.chunks(1) {
        let set = globs(pattern)?;
        if !files.iter().any(|file| covers(&set, file)) {
            let message = format!("The path {:?} matches no file of the repository.", pattern[0].0);
            return Err(
                Problem::input(message).hint("Check its spelling. Give each glob its own --path.")
            );
        }
    }
    Ok(())
}

fn covers(set: &GlobSet, path: &Path) -> bool {
    // The path of an untracked repository ends in a slash.
    path.components().as_path().ancestors().any(|part| set.is_match(part))
}

/// As in `.gitignore`, a lone name counts at any depth, and a folder stands for all in it. A path
/// starts at the root, or at the folder in which it was given.
fn globs(patterns: &[(String, String)]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for (written, dir) in patterns {
        let bad = |why: &dyn std::fmt::Display| {
            Problem::input(format!("The glob {written:?} can't be used: {why}."))
        };
        let pattern = written.trim().trim_end_matches('/');
        if pattern.is_empty() {
            return Err(bad(&"it is empty"));
        }
        let mut parts: Vec<_> =
            dir.split('/').filter(|part| !part.is_empty()).map(globset::escape).collect();
        for part in pattern.split('/').filter(|part| !["", "."].contains(part)) {
            if part == ".." {
                drop(parts.pop().ok_or_else(|| bad(&"it leads out of the repository"))?)
            } else {
                parts.push(part.to_owned())
            }
        }
        let from_here = if parts.is_empty() { "**".to_owned() } else { parts.join("/") };
        let from_root = match pattern.strip_prefix('/') {
            Some(rest) => rest.to_owned(),
            None if pattern.contains('/') => pattern.to_owned(),
            None => format!("**/{pattern}"),
        };
        for form in [from_here, from_root].into_iter().skip(usize::from(pattern.starts_with('/'))) {
            // `app/[id]/page.tsx` may well be meant as it is written.
            let glob = |form: &str| GlobBuilder::new(form).literal_separator(true).build();
            set.add(glob(&form).map_err(|error| bad(error.kind()))?);
            glob(&globset::escape(&form)).into_iter().for_each(|literal| _ = set.add(literal));
        }
    }
    set.build().map_err(Problem::input)
}
