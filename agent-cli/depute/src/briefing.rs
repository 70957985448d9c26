//! The instruction files and the skills that a run is sent. No link or import in a project leads
//! to a file that the child could not open itself.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::Instant;

use agent_def::excerpt;
use agent_discovery::{Instructions, MAX_INSTRUCTION_BYTES, Roots, find_skill};
use agent_exec::{Privacy, Skill};
use agent_policy::Grant;
use depute_targets::{Driver, Environment};
use depute_worktree::{BaseFiles, project_root, tracked_files};

/// What decides which files one run may be sent.
pub(crate) struct Briefing<'a> {
    pub(crate) grant: &'a Grant,
    pub(crate) driver: Option<&'static dyn Driver>,
    pub(crate) env: &'a Environment,
    pub(crate) privacy: &'a Privacy,
    pub(crate) roots: &'a Roots,
    pub(crate) deadline: Option<Instant>,
}

impl Briefing<'_> {
    /// The user's own for the run's vendor, then the project's: what each is called, and its text.
    pub(crate) fn instructions(&self, notes: &mut Vec<String>) -> Vec<(String, String)> {
        let mut instructions = self.personal();
        let (root, main) = (self.privacy.root(), self.privacy.main_worktree());
        instructions
            .add_project(root, self.grant.cwd(), &|path, content| self.objection(path, content));
        if let Some(main) = main {
            self.add_untracked(main, &|below| root.join(below).exists(), &mut instructions);
        }
        self.named(&instructions, root, notes)
    }

    /// As [`Self::instructions`], with the project's files as the base of a change has them. Each
    /// folder that holds a `changed` path adds its own.
    pub(crate) fn instructions_at(
        &self,
        base: Option<&mut BaseFiles>,
        changed: &HashSet<&Path>,
        notes: &mut Vec<String>,
    ) -> crate::Result<Vec<(String, String)>> {
        let (root, mut instructions) = (self.privacy.root(), self.personal());
        let project = project_root(root);
        let mut copy = project.clone();
        if let Some(base) = base {
            copy = base.root().to_owned();
            let touched: HashSet<_> = changed.iter().flat_map(|path| path.ancestors()).collect();
            let with_own = base
                .unfetched()
                .filter(|file| instructions.is_named_so(file))
                .filter_map(Path::parent);
            let mut dirs: BTreeSet<_> =
                with_own.filter(|dir| touched.contains(dir)).map(|dir| copy.join(dir)).collect();
            dirs.insert(
                copy.iter()
                    .chain(self.grant.cwd().strip_prefix(&project).unwrap_or(Path::new("")))
                    .collect(),
            );
            let objection = |path: &Path, content: &[u8]| {
                self.objection(
                    &path.strip_prefix(&copy).map_or(path.to_owned(), |below| project.join(below)),
                    content,
                )
            };
            // Each round finds the imports of the files that the one before it fetched.
            instructions = loop {
                let mut found = instructions.clone();
                dirs.iter().for_each(|dir| found.add_project(&copy, dir, &objection));
                let missing = found
                    .missing
                    .iter()
                    .filter_map(|path| Some(path.strip_prefix(&copy).ok()?.to_owned()));
                if !base.fetch(missing.collect())? {
                    break found;
                }
            };
        }
        let is_the_changes =
            |below: &Path| changed.contains(below) || copy != project && copy.join(below).exists();
        for tree in std::iter::once(root).chain(self.privacy.main_worktree()) {
            self.add_untracked(tree, &is_the_changes, &mut instructions);
        }
        Ok(self.named(&instructions, &copy, notes))
    }

    fn personal(&self) -> Instructions {
        let mut instructions = Instructions::new(&self.roots.home);
        if let Some(driver) = self.driver {
            instructions.more_names = driver.instruction_names(self.env);
            for path in driver.personal_instructions(self.env) {
                instructions.add(&path, &|_, _| None);
                instructions.add_rules(&path, &|_, _| None);
            }
        }
        instructions
    }

    /// A project's file is called by its path from the root, which may be that of a `copy`.
    fn named(
        &self,
        instructions: &Instructions,
        copy: &Path,
        notes: &mut Vec<String>,
    ) -> Vec<(String, String)> {
        let name = |path: &Path| {
            let mut trees =
                [copy, self.privacy.root()].into_iter().chain(self.privacy.main_worktree());
            trees
                .find_map(|tree| path.strip_prefix(tree).ok())
                .unwrap_or(path)
                .display()
                .to_string()
        };
        let skipped = instructions.skipped.iter();
        notes.extend(
            skipped.map(|(path, why)| {
                format!("the instructions in {} are not sent: {why}", name(path))
            }),
        );
        instructions.files.iter().map(|(path, text)| (name(path), text.clone())).collect()
    }

    /// Adds the untracked files of the working tree `main`, such as `CLAUDE.local.md`, which a linked
    /// worktree and a commit lack. It passes over those that `is_taken`, by their path from the root.
    fn add_untracked(
        &self,
        main: &Path,
        is_taken: &dyn Fn(&Path) -> bool,
        instructions: &mut Instructions,
    ) {
        let root = self.privacy.root();
        let tracked = LazyCell::new(|| tracked_files(main, self.deadline).ok());
        // An empty reason leaves a file out without a note.
        let objection = |path: &Path, content: &[u8]| {
            let below = path.strip_prefix(main).unwrap_or(path);
            let is_the_branchs =
                || is_taken(below) || tracked.as_ref().is_none_or(|all| all.contains(below));
            let is_unwanted = !path.starts_with(main) || (path.is_file() && is_the_branchs());
            is_unwanted
                .then(String::new)
                .or_else(|| self.privacy.objection(path, content, self.deadline))
        };
        let skipped = instructions.skipped.len();
        let below = self.grant.cwd().strip_prefix(root).unwrap_or(Path::new(""));
        instructions.add_project(main, &main.join(below), &objection);
        let reported = instructions.skipped.split_off(skipped).into_iter();
        instructions.skipped.extend(reported.filter(|(_, why)| !why.is_empty()));
    }

    /// Those that the agent's file names. One that can't be had is noted.
    pub(crate) fn skills(&self, notes: &mut Vec<String>) -> Vec<Skill> {
        let (mut skills, mut room) = (Vec::<Skill>::new(), MAX_INSTRUCTION_BYTES);
        for name in &self.grant.agent().definition.skills {
            match self.skill(name) {
                Ok(skill) if skills.iter().any(|known| known.text == skill.text) => {}
                Ok(skill) if skill.text.len() <= room => {
                    room -= skill.text.len();
                    skills.push(skill);
                }
                Ok(_) => notes.push(not_sent(name, "skills are limited to 256 KiB in all")),
                Err(note) => notes.push(note),
            }
        }
        skills
    }

    fn skill(&self, name: &str) -> Result<Skill, String> {
        let own_plugin = self.grant.agent().plugin_root.as_deref();
        let mut found =
            find_skill(self.roots, own_plugin, name).map_err(|problem| problem.cause)?;
        let real =
            |path: &Path| path.canonicalize().map_err(|error| not_sent(name, &error.to_string()));
        found.dir = real(&found.dir)?;
        let text = found.text().map_err(|problem| not_sent(name, &problem.cause))?;
        let file = real(&found.file)?;
        let objection = match found.is_projects {
            true => {
                self.objection(&found.dir, &[]).or_else(|| self.objection(&file, text.as_bytes()))
            }
            false => self.privacy.check_added(&found.dir).err().map(|error| error.to_string()),
        };
        let skill =
            Skill { name: name.to_owned(), dir: found.dir, plugin_root: found.plugin_root, text };
        objection.map_or(Ok(skill), |why| Err(not_sent(name, &why)))
    }

    /// Why a file that the project names must not be sent, if it must not.
    fn objection(&self, path: &Path, content: &[u8]) -> Option<String> {
        let mut readable =
            self.grant.add_dirs().iter().map(|dir| &**dir).chain([self.privacy.root()]);
        match readable.any(|dir| path.starts_with(dir)) {
            true => self.privacy.objection(path, content, self.deadline),
            false => Some("it leads out of the project".to_owned()),
        }
    }
}

fn not_sent(skill: &str, why: &str) -> String {
    format!("the skill `{}` is not sent: {why}", excerpt(skill, 80))
}
