//! A project's settings that say where requests go. Only the user's own count, never a branch's.

use std::path::PathBuf;
use std::time::Instant;

use depute_targets::{Assignment, DRIVERS};
use depute_worktree::is_tracked;

use super::Privacy;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct ProjectSignIn {
    /// The files that the run's target takes its sign-in from, the stronger last.
    pub(crate) own: Vec<PathBuf>,
    /// Those, and the like of every other target. Each may hold a key.
    pub(crate) secret: Vec<PathBuf>,
    pub(crate) notes: Vec<String>,
}

impl ProjectSignIn {
    pub(crate) fn find(
        job: &Assignment,
        privacy: &Privacy,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let mut found = Self::default();
        // A folder above the project has its say on rules, which only take away, and not on this.
        let dirs = privacy.settings_dirs.iter().filter(|dir| {
            dir.starts_with(&privacy.root) || privacy.main_worktree.as_ref() == Some(dir)
        });
        for (dir, driver) in dirs.flat_map(|dir| DRIVERS.iter().map(move |driver| (dir, driver))) {
            let name = driver.facts().name;
            let is_target = job.driver().facts().name == name;
            for file in driver.project_sign_in(dir)? {
                let tracked = is_tracked(&file, deadline)?;
                if tracked == Some(true) {
                    let note = format!(
                        "git tracks {}, so it can't change the run's sign-in or endpoint",
                        file.display()
                    );
                    found.notes.extend(is_target.then_some(note));
                    continue;
                }
                if is_target && !driver.is_personal(&file) && !driver.trusts(&job.env, dir) {
                    found.notes.push(format!(
                        "{} doesn't trust this folder yet, so {} can't change the run's sign-in or endpoint",
                        name,
                        file.display()
                    ));
                    found.secret.push(file);
                    continue;
                }
                if is_target && tracked.is_none() && !driver.trusts(&job.env, dir) {
                    let why = format!(
                        "it changes where requests go, and outside git it may have come with the project. \
                         Trust the folder in {} first, or move the setting to your own",
                        name
                    );
                    return Err(Error::Forbidden { path: file, why });
                }
                found.own.extend(is_target.then(|| file.clone()));
                found.secret.push(file);
            }
        }
        Ok(found)
    }
}
