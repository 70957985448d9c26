//! From orders to jobs: the one path that every start takes, from any front end.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use agent_discovery::{find_agent, find_command};
use agent_exec::{Options, Privacy, Record};
use agent_policy::{Access, Agent, DEFAULT_TIMEOUT, Grant, Parent, Refusal, Request, decide};
use depute_worktree::{DiffSpec, Reason, ReviewDiff, ReviewOptions, project_root, review_diff};

use crate::agents::for_policy;
use crate::briefing::Briefing;
use crate::material::{MAX_DIFF_BYTES, Material, omissions};
use crate::{Depute, Job, Kind, Order, Problem, Result, findings, projects, span};

const DEFAULT_AGENT: &str = "task";

const MOST_SKIPPED_NOTED: usize = 3;

/// Takes the orders of one call. They all see the same agents and the same diff.
pub(crate) struct Intake<'a> {
    pub(crate) depute: &'a Depute,
    pub(crate) parent: Rc<Parent>,
    agents: HashMap<(PathBuf, String), FoundAgent>,
    privacy: HashMap<PathBuf, Rc<Privacy>>,
    diffs: HashMap<(PathBuf, DiffSpec, bool), Rc<ReviewDiff>>,
}

/// An agent, the file that defines it, and what a run should note about finding it.
#[derive(Clone)]
pub(crate) struct FoundAgent {
    pub(crate) agent: Agent,
    pub(crate) file: Option<PathBuf>,
    pub(crate) notes: Vec<String>,
}

impl<'a> Intake<'a> {
    /// Refuses a caller that may start nothing.
    pub(crate) fn new(depute: &'a Depute) -> Result<Self> {
        let parent = Rc::new(depute.caller().parent());
        parent.check_depth(depute.host.max_depth)?;
        // No job may begin from files that an interrupted `apply` left half changed.
        depute.runs.store().settle();
        Ok(Self {
            depute,
            parent,
            agents: HashMap::new(),
            privacy: HashMap::new(),
            diffs: HashMap::new(),
        })
    }

    /// Checks an order against every rule, on its own target alone. It starts nothing, and takes no slot.
    pub(crate) fn authorize_without_fallback(&mut self, order: Order) -> Result<Job> {
        let (depute, parent, caller) =
            (self.depute, &*Rc::clone(&self.parent), self.depute.caller());
        let Order {
            agent,
            mut request,
            context,
            command,
            diff,
            attachments,
            resumes,
            queue,
            fail_on,
            review,
            fallback: _,
        } = order;
        if review != crate::ReviewOptions::default() {
            return Err(Problem::input("These options are for a review by a panel.")
                .hint("Use `authorize_review`."));
        }
        let names_a_directory = !request.cwd.as_os_str().is_empty();
        let asked_in = self.resolve(&mut request, fail_on)?;

        let resumes =
            resumes.map(|id| depute.runs.record(&depute.runs.find_in_project(&id)?)).transpose()?;
        let (agent, mut notes) = match &resumes {
            Some(earlier) if names_a_directory && asked_in != earlier.cwd => {
                return Err(Refusal::Unchangeable("directory").into());
            }
            Some(earlier) => (self.follow_up(earlier, agent, &mut request)?, Vec::new()),
            None => {
                let found =
                    self.agent(request.cwd.clone(), agent.as_deref().unwrap_or(DEFAULT_AGENT))?;
                (found.agent, found.notes)
            }
        };
        let mut options =
            Options { queue, parent: caller.run().cloned(), fail_on, ..Options::default() };
        if let Some(name) = command {
            let found = find_command(&depute.roots(&request.cwd), &name)
                .map_err(|miss| Problem::new(Kind::UnknownCommand, miss))?;
            let prompt = found.entry.definition.template.fill(&request.prompt);
            request.prompt =
                agent_def::with_plugin_root(&prompt, found.entry.plugin_root.as_deref());
            options.plugin_root = found.entry.plugin_root;
        }

        let privacy = self.privacy(&request.cwd)?;
        if resumes.is_none()
            && caller.run().is_none()
            && request.access == Some(Access::WorkspaceWrite)
        {
            let project = projects::settings_for(
                &depute.settings.projects,
                (&request.cwd, &privacy),
                &caller.environment().home(),
            );
            (request.check, options.setup) = (request.check.or(project.check), project.setup);
        }
        let deadline = span::deadline(request.timeout.unwrap_or(DEFAULT_TIMEOUT));
        let mut material = Material::new(std::mem::take(&mut request.prompt));
        let mut change = None;
        if let Some(spec) = diff {
            // Asked first without the diff, so that a refusal comes before git runs.
            request.prompt = "diff".to_owned();
            decide(&request, &agent, parent, &depute.host)?;
            let spec = match DiffSpec::parse(Some(&spec)) {
                DiffSpec::Bare if fail_on.is_some() => DiffSpec::Whole,
                spec => spec,
            };
            let cwd = resumes.as_ref().and_then(|earlier| earlier.worktree.as_ref());
            let diff = self.diff(
                cwd.unwrap_or(&request.cwd),
                (spec, fail_on.is_some()),
                &privacy,
                deadline,
            )?;
            material.add_diff(&diff);
            change = Some(diff);
        }
        for attachment in attachments {
            let (name, content) = attachment.load((caller, &asked_in), &privacy, deadline)?;
            material.attach(&name, content)?;
        }
        options.images = std::mem::take(&mut material.images);
        let (prompt, material_notes) = material.finish();
        options.title = Some(agent_exec::title_of(&prompt));
        request.prompt = match context.filter(|_| !prompt.trim().is_empty()) {
            Some(context) => format!("## Context\n\n{context}\n\n## Task\n\n{prompt}"),
            None => prompt,
        };
        notes.extend(material_notes);

        let grant = decide(&request, &agent, parent, &depute.host)?;
        if fail_on.is_some() {
            findings::check_gate(&grant, change.as_deref())?;
        }
        if let Some(diff) = &change {
            if diff.text.is_empty() {
                return Err(Problem::new(Kind::NothingToReview, nothing_to_review(diff)));
            }
            let secrets = diff.skipped.iter().filter(|(_, reason)| *reason == Reason::Secret);
            options.secrets =
                secrets.map(|(path, _)| project_root(grant.cwd()).join(path)).collect();
            match self.can_read_revision(&grant, diff, resumes.as_ref())? {
                true => options.revision.clone_from(&diff.revision),
                false if fail_on.is_some() => {
                    let message = "This run can't read the files of the revision under review, so --fail-on can't vouch for it.";
                    return Err(Problem::input(message).hint("Start a new, read-only review."));
                }
                false => notes.push(
                    "the files that it reads are not those of the diff's revision".to_owned(),
                ),
            }
        }
        let briefing = Briefing {
            grant: &grant,
            driver: depute.runner.targets.driver(grant.target()),
            env: &depute.runner.targets.environment(caller.environment(), grant.target()),
            privacy: &privacy,
            roots: &depute.roots(grant.cwd()),
            deadline,
        };
        (options.instructions, options.skills) =
            (briefing.instructions(&mut notes), briefing.skills(&mut notes));
        let options =
            Options { resumes, notes, privacy: Some(Privacy::clone(&privacy)), ..options };
        Ok(Job { prepared: depute.runner.prepare(&grant, options)?, grant: Box::new(grant) })
    }

    /// Makes the request's directories absolute, within the caller's reach, and returns its own.
    pub(crate) fn resolve(&self, request: &mut Request, fail_on: Option<u8>) -> Result<PathBuf> {
        let priority = fail_on.map(|priority| depute_review::parse_priority(&priority.to_string()));
        priority.transpose().map_err(Problem::input)?;
        let caller = self.depute.caller();
        request.cwd = caller.directory(&caller.dir()?, &request.cwd)?;
        for dir in &mut request.add_dirs {
            *dir = caller.directory(&request.cwd, dir)?;
        }
        Ok(request.cwd.clone())
    }

    /// A writer works on the files on disk, and a follow-up where its conversation began.
    fn can_read_revision(
        &self,
        grant: &Grant,
        diff: &ReviewDiff,
        earlier: Option<&Record>,
    ) -> Result<bool> {
        Ok(match earlier {
            Some(earlier) => {
                self.depute.runs.store().revision(earlier)?.is_some() == diff.revision.is_some()
            }
            None => diff.revision.is_none() || grant.access() == Access::ReadOnly,
        })
    }

    /// Holds `request` to the terms of the run that it continues, and returns that run's agent.
    fn follow_up(
        &self,
        earlier: &Record,
        agent: Option<String>,
        request: &mut Request,
    ) -> Result<Agent> {
        self.depute.caller().check_reach(&earlier.cwd)?;
        if earlier.is_coordinator {
            return Err(Problem::input(format!("{} is a review.", earlier.run_id))
                .hint("Resume it as a review."));
        }
        let terms = self.depute.runs.store().follow_up(earlier)?;
        if agent.is_some_and(|agent| agent != terms.agent.called && agent != earlier.agent) {
            return Err(Refusal::Unchangeable("agent").into());
        }
        if request.isolate && earlier.worktree.is_none() {
            return Err(Refusal::Unchangeable("directory for a worktree").into());
        }
        *request = terms.request(std::mem::take(request), &self.depute.host)?;
        Ok(terms.agent)
    }

    pub(crate) fn agent(&mut self, cwd: PathBuf, name: &str) -> Result<FoundAgent> {
        let slot = match self.agents.entry((cwd, name.to_owned())) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(slot) => slot,
        };
        let found =
            find_agent(&self.depute.roots(&slot.key().0), &self.depute.settings.agents, name)
                .map_err(|miss| Problem::new(Kind::UnknownAgent, miss))?;
        let skipped = found.skipped.iter().take(MOST_SKIPPED_NOTED);
        let mut notes: Vec<_> = skipped.map(|file| format!("skipped {file}")).collect();
        if let more @ 1.. = found.skipped.len() - notes.len() {
            notes.push(format!("skipped {more} more: `depute agents check` lists them"));
        }
        if let Some(warning) = found.warnings.first() {
            notes.push(format!("read with a warning: {warning}"));
        }
        let file = found.entry.path.clone();
        Ok(slot.insert(FoundAgent { agent: for_policy(found.entry, name), file, notes }).clone())
    }

    pub(crate) fn privacy(&mut self, cwd: &Path) -> Result<Rc<Privacy>> {
        Ok(Rc::clone(match self.privacy.entry(cwd.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(self.depute.runs.store().privacy(cwd, &self.parent.path_rules)?.into())
            }
        }))
    }

    fn diff(
        &mut self,
        cwd: &Path,
        (spec, is_gate): (DiffSpec, bool),
        privacy: &Privacy,
        deadline: Option<Instant>,
    ) -> Result<Rc<ReviewDiff>> {
        Ok(Rc::clone(match self.diffs.entry((cwd.to_owned(), spec, is_gate)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let options = ReviewOptions {
                    max_bytes: MAX_DIFF_BYTES,
                    deadline,
                    every_version: is_gate,
                    withhold: &|file| privacy.withhold(file),
                    ..ReviewOptions::default()
                };
                let diff = review_diff(cwd, &slot.key().1, &options)?;
                slot.insert(diff.into())
            }
        }))
    }
}

fn nothing_to_review(diff: &ReviewDiff) -> String {
    match omissions(&diff.skipped).join("; ") {
        none if none.is_empty() => {
            format!("Nothing to review: the diff is empty ({}).", diff.description)
        }
        skipped => format!(
            "Nothing to review ({}). These changed, and are not sent: {skipped}.",
            diff.description
        ),
    }
}
