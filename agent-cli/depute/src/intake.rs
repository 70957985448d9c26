//! From orders to jobs: the one path that every start takes, from any front end.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use agent_discovery::{find_agent, find_command};
use agent_exec::{Job, MAX_DIFF_BYTES, Material, Options, Privacy, Record, RunId, omissions};
use agent_policy::{Access, Agent, DEFAULT_TIMEOUT, Grant, Parent, Refusal, decide};
use depute_worktree::{DiffSpec, Reason, ReviewDiff, ReviewOptions, project_root, review_diff};

use crate::app::App;
use crate::briefing::Briefing;
use crate::order::{Content, Order};
use crate::problem::{Kind, Problem, Result};
use crate::{findings, span};

const DEFAULT_AGENT: &str = "task";
const MOST_IMAGES: usize = 8;
const MOST_SKIPPED_NOTED: usize = 3;

/// Takes the orders of one call. They all see the same agents and the same diff.
pub struct Intake<'a> {
    app: &'a App,
    parent: &'a Parent,
    parent_run: Option<RunId>,
    agents: HashMap<(PathBuf, String), (Agent, Vec<String>)>,
    privacy: HashMap<PathBuf, Rc<Privacy>>,
    diffs: HashMap<(PathBuf, DiffSpec, bool), Rc<ReviewDiff>>,
}

/// An order that passed every rule.
pub enum Prepared {
    /// It can start.
    Ready(Box<Grant>, Job),
    /// The diff is empty. This says so, as a sentence.
    NothingToReview(String),
}

impl<'a> Intake<'a> {
    /// Refuses a caller that may start nothing. `parent_run` is the caller, if that is a run.
    pub fn new(app: &'a App, parent: &'a Parent, parent_run: Option<RunId>) -> Result<Self> {
        parent.check_depth(app.host.max_depth)?;
        Ok(Self {
            app,
            parent,
            parent_run,
            agents: HashMap::new(),
            privacy: HashMap::new(),
            diffs: HashMap::new(),
        })
    }

    /// Checks an order against every rule. It starts nothing, and takes no slot.
    pub fn prepare(&mut self, order: Order) -> Result<Prepared> {
        let (app, parent) = (self.app, self.parent);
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
        } = order;
        let (agent, mut notes) = match &resumes {
            Some(earlier) => {
                let terms = app.store().follow_up(earlier)?;
                let names = [&terms.agent().called, &earlier.agent];
                if agent.as_ref().is_some_and(|agent| !names.contains(&agent)) {
                    return Err(Refusal::Unchangeable("agent").into());
                }
                if request.isolate && earlier.worktree.is_none() {
                    return Err(Refusal::Unchangeable("directory for a worktree").into());
                }
                request = terms.request(request)?;
                (terms.agent().clone(), Vec::new())
            }
            None => self.agent(request.cwd.clone(), agent.as_deref().unwrap_or(DEFAULT_AGENT))?,
        };
        let mut options =
            Options { queue, parent: self.parent_run.clone(), fail_on, ..Options::default() };
        if let Some(name) = command {
            let found = find_command(&app.roots(&request.cwd), &name)
                .map_err(|miss| Problem::new(Kind::UnknownCommand, miss))?;
            let prompt = found.entry.definition.template.fill(&request.prompt);
            request.prompt =
                agent_def::with_plugin_root(&prompt, found.entry.plugin_root.as_deref());
            options.plugin_root = found.entry.plugin_root;
        }

        let privacy = self.privacy(&request.cwd)?;
        let deadline = span::deadline(request.timeout.unwrap_or(DEFAULT_TIMEOUT));
        let mut material = Material::new(std::mem::take(&mut request.prompt));
        let mut change = None;
        if let Some(spec) = diff {
            // Asked first without the diff, so that a refusal comes before git runs.
            request.prompt = "diff".to_owned();
            decide(&request, &agent, parent, &app.host)?;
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
            attachment.check(&privacy, deadline)?;
            match attachment.content {
                Content::Text(text) => material.attach(&attachment.name, &text),
                Content::Image(image) => {
                    options.images.push(image);
                    material.name_image(options.images.len(), &attachment.name);
                }
            }
        }
        if options.images.len() > MOST_IMAGES {
            return Err(Problem::input(format!("A task takes at most {MOST_IMAGES} images.")));
        }
        let (prompt, material_notes) = material.finish();
        options.title = Some(agent_exec::title_of(&prompt));
        request.prompt = match context.filter(|_| !prompt.trim().is_empty()) {
            Some(context) => format!("## Context\n\n{context}\n\n## Task\n\n{prompt}"),
            None => prompt,
        };
        notes.extend(material_notes);

        let grant = decide(&request, &agent, parent, &app.host)?;
        if fail_on.is_some() {
            findings::check_gate(&grant, change.as_deref())?;
        }
        if let Some(diff) = &change {
            if diff.text.is_empty() {
                return Ok(Prepared::NothingToReview(nothing_to_review(diff)));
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
        let briefing =
            Briefing { grant: &grant, privacy: &privacy, roots: &app.roots(grant.cwd()), deadline };
        (options.instructions, options.skills) =
            (briefing.instructions(&mut notes), briefing.skills(&mut notes));
        let options =
            Options { resumes, notes, privacy: Some(Privacy::clone(&privacy)), ..options };
        let job = app.runner.prepare(&grant, options)?;
        Ok(Prepared::Ready(Box::new(grant), job))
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
                self.app.store().revision(earlier)?.is_some() == diff.revision.is_some()
            }
            None => diff.revision.is_none() || grant.access() == Access::ReadOnly,
        })
    }

    /// Checks every order before any can start. Those with nothing to review are left out.
    pub fn prepare_all(&mut self, orders: Vec<(String, Order)>) -> Result<Tasks> {
        let mut tasks = Tasks::default();
        for (id, order) in orders {
            match self.prepare(order).map_err(|problem| problem.within(format!("task {id}")))? {
                Prepared::Ready(grant, job) => tasks.ready.push((id, grant, job)),
                Prepared::NothingToReview(why) => tasks.skipped.push((id, why)),
            }
        }
        Ok(tasks)
    }

    fn agent(&mut self, cwd: PathBuf, name: &str) -> Result<(Agent, Vec<String>)> {
        let slot = match self.agents.entry((cwd, name.to_owned())) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(slot) => slot,
        };
        let found = find_agent(&self.app.roots(&slot.key().0), &self.app.settings.agents, name)
            .map_err(|miss| Problem::new(Kind::UnknownAgent, miss))?;
        let skipped = found.skipped.iter().take(MOST_SKIPPED_NOTED);
        let mut notes: Vec<_> = skipped.map(|file| format!("skipped {file}")).collect();
        if let more @ 1.. = found.skipped.len() - notes.len() {
            notes.push(format!("skipped {more} more: `depute agents check` lists them"));
        }
        if let Some(warning) = found.warnings.first() {
            notes.push(format!("read with a warning: {warning}"));
        }
        Ok(slot.insert((self.app.agent(found.entry, name), notes)).clone())
    }

    fn privacy(&mut self, cwd: &Path) -> Result<Rc<Privacy>> {
        Ok(Rc::clone(match self.privacy.entry(cwd.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(self.app.store().privacy(cwd, &self.parent.path_rules)?.into())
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
                };
                let diff = review_diff(cwd, &slot.key().1, &options)?;
                slot.insert(diff.into())
            }
        }))
    }
}

/// The checked tasks of a batch.
#[derive(Default)]
pub struct Tasks {
    /// Each id, with its grant and its job.
    pub ready: Vec<(String, Box<Grant>, Job)>,
    /// Each id, and why it starts nothing.
    pub skipped: Vec<(String, String)>,
}

impl Tasks {
    /// Why no task starts, if none does.
    pub fn nothing_to_do(&self) -> Option<&str> {
        self.skipped.first().filter(|_| self.ready.is_empty()).map(|(_, why)| why.as_str())
    }

    /// The jobs to start, by id.
    pub fn into_jobs(self) -> Vec<(String, Job)> {
        self.ready.into_iter().map(|(id, _, job)| (id, job)).collect()
    }
}

/// What stands in for a run's object when nothing was started.
pub fn skipped(why: &str) -> serde_json::Value {
    serde_json::json!({ "run_id": null, "state": "skipped", "notes": [why] })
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
