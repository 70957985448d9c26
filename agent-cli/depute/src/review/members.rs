//! Who sits on a panel, and with which definition.

use std::collections::HashSet;
use std::path::Path;

use agent_def::Format;
use agent_discovery::find_agent;
use agent_policy::Agent;
use depute_review::{RECHECK_PROMPT, has_findings, recheck_schema};
use depute_worktree::BaseFiles;

use crate::{Depute, Kind, Problem, Result};

pub(super) const DEFAULT_REVIEWER: &str = "bundled:reviewer";

/// The agent as a reviewer: with a schema that has findings, and starting no other.
pub(super) fn as_reviewer(mut agent: Agent, depute: &Depute, cwd: &Path) -> Result<Agent> {
    if !agent.definition.output.as_ref().is_some_and(has_findings) {
        let ours = find_agent(&depute.roots(cwd), &Default::default(), DEFAULT_REVIEWER);
        agent.definition.output =
            ours.map_err(|miss| Problem::new(Kind::UnknownAgent, miss))?.entry.definition.output;
    }
    agent.definition.spawns = None;
    Ok(agent)
}

/// The same member for the second look, with its model and its limits.
pub(super) fn as_rechecker(mut agent: Agent) -> Agent {
    let definition = &mut agent.definition;
    (definition.system_prompt, definition.output) =
        (RECHECK_PROMPT.to_owned(), Some(recheck_schema()));
    definition.skills.clear();
    agent
}

/// The paths of the change, and its base, where a reviewer's own files are concerned.
pub(super) struct Rewrites<'a> {
    pub(super) project: &'a Path,
    pub(super) changed: &'a HashSet<&'a Path>,
    pub(super) is_gate: bool,
}

impl Rewrites<'_> {
    /// Gives an agent whose `file` the change touches the definition that the base has.
    pub(super) fn restore(
        &self,
        agent: &mut Agent,
        file: Option<&Path>,
        base: Option<&mut BaseFiles>,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let Some(path) = file.and_then(|file| self.touched(file)) else { return Ok(()) };
        let earlier = base
            .map(|base| base.fetch(vec![path.clone()]).map(|_| base.root().join(&path)))
            .transpose()?;
        let format = if path.extension().is_some_and(|own| own == "toml") {
            Format::Toml
        } else {
            Format::Markdown
        };
        let parsed =
            earlier.and_then(|file| agent_def::parse(&std::fs::read(file).ok()?, format).ok());
        match parsed.filter(|parsed| parsed.definition.name == agent.definition.name) {
            Some(parsed) => {
                agent.definition = parsed.definition;
                notes.push(format!(
                    "the change edits {}, so the base's version of it reviews",
                    path.display()
                ));
                Ok(())
            }
            None => self.object(&path, notes),
        }
    }

    /// Refuses a gate, and otherwise notes it, if the change touches `file`.
    pub(super) fn check(&self, file: &Path, notes: &mut Vec<String>) -> Result<()> {
        self.touched(file).map_or(Ok(()), |path| self.object(&path, notes))
    }

    /// The changed path that is at `file`, below it, or a link on the way to it.
    fn touched(&self, file: &Path) -> Option<std::path::PathBuf> {
        let forms = [Some(file.to_owned()), file.canonicalize().ok()];
        let mut inside = forms
            .into_iter()
            .flatten()
            .filter_map(|form| Some(form.strip_prefix(self.project).ok()?.to_owned()));
        inside.find(|own| {
            self.changed.iter().any(|path| path.starts_with(own) || own.starts_with(path))
        })
    }

    fn object(&self, path: &Path, notes: &mut Vec<String>) -> Result<()> {
        let what =
            format!("the change itself supplies {}, which instructs its reviewer", path.display());
        if self.is_gate {
            return Err(Problem::input(format!(
                "--fail-on can't vouch for this review, since {what}."
            ))
            .hint("Use another agent, such as bundled:reviewer."));
        }
        notes.push(what);
        Ok(())
    }
}
