//! From an order to a review that can start.

use std::path::Path;

use agent_exec::{Coordinated, Files, Mode, Options, Privacy, Record};
use agent_policy::{Agent, DEFAULT_TIMEOUT, Refusal, Request, Role, decide};
use depute_review::{Member, Panel, Plan};
use depute_worktree::{BaseFiles, Baseline, Reason, project_root};
use serde_json::{Value, json};

use super::members::{DEFAULT_REVIEWER, Rewrites, as_rechecker, as_reviewer};
use super::selection::{Reading, check_paths};
use super::stored::{Input, Source, StoredReview, Terms};
use super::{MAX_RUNS, ReviewResult, planning};
use crate::briefing::Briefing;
use crate::intake::Intake;
use crate::{Depute, Order, Problem, Result, Started, names_in, span};

/// An authorized review. Nothing has been started or stored for it.
#[derive(Clone, Debug)]
pub struct ReviewJob {
    plan: Plan,
    terms: Terms,
    /// Without its input and its report. Each member has a job to read, and then one to recheck.
    work: Coordinated,
}

impl ReviewJob {
    /// What was narrowed, dropped or is otherwise worth knowing.
    pub fn notes(&self) -> &[String] {
        &self.work.notes
    }

    /// The parts, the runs and the bytes that it would take, as `--dry-run` prints them.
    pub fn preview(&self) -> Value {
        let plan = &self.plan;
        let parts =
            plan.parts.iter().map(|part| json!({ "bytes": part.diff.len(), "paths": part.paths }));
        let bytes: usize = (0..plan.parts.len())
            .map(|part| plan.preface.len() + plan.parts[part].diff.len())
            .sum();
        json!({
            "change": plan.description,
            "panel": plan.members.iter().map(|member| &member.name).collect::<Vec<_>>(),
            "parts": parts.collect::<Vec<_>>(),
            "runs": plan.readings(),
            "max_runs": plan.max_runs,
            "bytes": bytes * plan.members.len(),
            "recheck": plan.recheck,
            "earlier_reports": plan.earlier_reports.len(),
            "skipped": plan.skipped,
            "instructions": self.work.jobs.first().map(|job| job.instruction_names()),
            "notes": self.work.notes,
        })
    }
}

impl Depute {
    /// Makes the diff, splits it, and checks each member of the panel against every rule. It starts
    /// nothing. An order that `resumes` a review takes that one's findings and what has changed since.
    ///
    /// An empty diff gives a problem of the kind [`NothingToReview`](crate::Kind::NothingToReview).
    pub fn authorize_review(&self, mut order: Order) -> Result<ReviewJob> {
        let mut intake = Intake::new(self)?;
        self.check_review(&order)?;
        let earlier = order.resumes.as_deref().map(|id| self.earlier_review(id)).transpose()?;
        let mut cwd = intake.resolve(&mut order.request, order.fail_on)?;
        if let Some((record, stored)) = &earlier {
            cwd.clone_from(&record.cwd);
            order.fail_on = order.fail_on.or(stored.review.fail_on);
        }
        let (project, privacy) = (project_root(&cwd), intake.privacy(&cwd)?);
        let mut terms = terms(&order, earlier.as_ref().map(|(_, stored)| &stored.terms), &cwd)?;
        let deadline = span::deadline(terms.timeout.unwrap_or(DEFAULT_TIMEOUT));
        let mut request = Request {
            role: Some(Role::Reviewer),
            model: terms.model.clone(),
            thinking: terms.thinking,
            timeout: terms.timeout,
            add_dirs: terms.add_dirs.clone(),
            web: order.request.web,
            tools: order.request.tools.clone(),
            ..Request::new("diff", privacy.root())
        };

        // Asked first without the diff, so that a refusal comes before git runs.
        let (mut agents, mut notes) = (Vec::new(), Vec::new());
        let targets = names_in(terms.targets.as_deref()).into_iter().map(Some).collect::<Vec<_>>();
        let targets = if targets.is_empty() { vec![None] } else { targets };
        let names = Some(names_in(terms.agents.as_deref())).filter(|names| !names.is_empty());
        for name in names.unwrap_or_else(|| vec![DEFAULT_REVIEWER.to_owned()]) {
            let found = intake.agent(cwd.clone(), &name)?;
            for target in &targets {
                decide(
                    &Request { target: target.clone(), ..request.clone() },
                    &found.agent,
                    &intake.parent,
                    &self.host,
                )?;
            }
            notes.extend(found.notes);
            agents.push((found.agent, found.file));
        }

        let since = earlier.as_ref().map(|(record, stored)| self.read_by(record, stored));
        let is_gate = order.fail_on.is_some();
        let reading = Reading {
            runs: &self.runs,
            cwd: &cwd,
            privacy: &privacy,
            deadline,
            is_gate,
            since: since.as_ref(),
        };
        let (change, files) = reading.change(&mut terms)?;
        terms.source = terms.source.pinned(&change);
        let (changed, mut base) = (planning::changed_paths(&change), change.base_files()?);
        if earlier.is_none() {
            check_paths(
                &terms,
                changed.iter().copied().chain(base.iter().flat_map(BaseFiles::unfetched)),
            )?;
        }
        let mut plan = Plan {
            members: vec![Member::default(); agents.len() * targets.len()],
            earlier_reports: earlier
                .iter()
                .flat_map(|(_, stored)| planning::carried_over(&stored.review, &change))
                .collect(),
            recheck: !terms.no_recheck,
            max_runs: terms.max_runs.unwrap_or(MAX_RUNS),
            fail_on: order.fail_on,
            ..planning::parts(&change, base.as_mut())?
        };
        plan.description =
            earlier.as_ref().map_or(plan.description, |(_, stored)| stored.review.change.clone());
        planning::check_size(&plan, earlier.is_some())?;

        let mut material = planning::preface(&terms.prompt, &plan, &change, earlier.is_some())?;
        for attachment in order.attachments {
            let (name, content) = attachment.load((self.caller(), &cwd), &privacy, deadline)?;
            material.attach(&name, content)?;
        }
        let secrets = change.skipped.iter().filter(|(_, reason)| *reason == Reason::Secret);
        let shared = Options {
            images: std::mem::take(&mut material.images),
            secrets: secrets.map(|(path, _)| project.join(path)).collect(),
            privacy: Some(Privacy::clone(&privacy)),
            ..Options::default()
        };
        plan.preface = material.finish().0;
        // If a target takes the longest part, it takes every one.
        let longest = (0..plan.parts.len()).max_by_key(|&part| plan.parts[part].diff.len());
        request.prompt = longest.map_or(request.prompt, |part| plan.prompt(part));

        let rewrites = Rewrites { project: &project, changed: &changed, is_gate };
        let (mut jobs, roots, has_one_agent) = (Vec::new(), self.roots(&cwd), agents.len() == 1);
        plan.members.clear();
        for (mut agent, file) in agents {
            rewrites.restore(&mut agent, file.as_deref(), base.as_mut(), &mut notes)?;
            let agent = as_reviewer(agent, self, &cwd)?;
            for target in &targets {
                request.target.clone_from(target);
                let grant_for = |agent: &Agent| decide(&request, agent, &intake.parent, &self.host);
                let grant = grant_for(&agent)?;
                let driver = self.runner.targets.driver(grant.target());
                let briefing = Briefing {
                    grant: &grant,
                    driver,
                    env: &self
                        .runner
                        .targets
                        .environment(self.caller().environment(), grant.target()),
                    privacy: &privacy,
                    roots: &roots,
                    deadline,
                };
                let instructions = briefing.instructions_at(base.as_mut(), &changed, &mut notes)?;
                let skills = briefing.skills(&mut notes);
                skills.iter().try_for_each(|skill| rewrites.check(&skill.dir, &mut notes))?;

                let reader = self.runner.prepare(
                    &grant,
                    Options { instructions: instructions.clone(), skills, ..shared.clone() },
                )?;
                let options = Options { instructions, images: Vec::new(), ..shared.clone() };
                let rechecker =
                    self.runner.prepare(&grant_for(&as_rechecker(agent.clone()))?, options)?;
                notes.extend(reader.record().notes.iter().cloned());
                jobs.extend([reader, rechecker]);

                let target = grant.target().to_owned();
                let vendor = driver.map(|driver| driver.facts()).filter(|facts| !facts.is_custom());
                plan.members.push(Member {
                    name: if has_one_agent {
                        target.clone()
                    } else {
                        format!("{}@{target}", agent.called)
                    },
                    agent: agent.called.clone(),
                    vendor: vendor.map_or(target.clone(), |facts| facts.name.to_owned()),
                    target,
                });
            }
        }

        if !matches!(files, Files::OnDisk) {
            notes.push(
                "the reviewers read the files of the revision under review, not those on disk"
                    .into(),
            );
        }
        let mut seen = std::collections::HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        let title = agent_exec::title_of(&format!("Review of {}", plan.description));
        let (fail_on, kept) = (order.fail_on, change.baseline.to_bytes());
        let work = Coordinated {
            title,
            cwd,
            notes,
            fail_on,
            jobs,
            files,
            input: Vec::new(),
            report: Value::Null,
            kept,
        };
        Ok(ReviewJob { plan, terms, work })
    }

    /// Returns at once. The review waits its turn in the queue, and counts as one start.
    pub fn start_review(&self, job: ReviewJob, mode: Mode) -> Result<Started<ReviewResult>> {
        let ReviewJob { plan, terms, mut work } = job;
        let unsaved = |error| Problem::input(format!("The review can't be stored: {error}."));
        let first = StoredReview {
            review: Panel::new(&plan).review(),
            terms: terms.clone(),
            ..StoredReview::default()
        };
        work.report = serde_json::to_value(first).map_err(unsaved)?;
        work.input = serde_json::to_vec(&Input { plan, terms }).map_err(unsaved)?;
        Ok(Started::new(self.runs.store(), self.runner.start_coordinator(work, mode)?))
    }

    /// Refuses what only a single run can have.
    fn check_review(&self, order: &Order) -> Result<()> {
        if self.caller().run().is_some() {
            let message = "A review goes through the queue, which a run's own starts may not.";
            return Err(Problem::input(message).hint("Start the agent `reviewer` with a diff."));
        }
        let Request { access, isolate, schema, plan, .. } = &order.request;
        let unsuited = [
            ("access", *access == Some(crate::Access::WorkspaceWrite)),
            ("isolate", *isolate),
            ("schema", schema.is_some()),
            ("plan", *plan),
            ("check", order.request.check.is_some() || order.request.rounds.is_some()),
            ("shell", order.request.shell),
            ("command", order.command.is_some()),
            ("context", order.context.is_some()),
            ("fallback", order.fallback.is_some()),
        ];
        match unsuited.into_iter().find(|(_, is_given)| *is_given) {
            Some((key, _)) => Err(Problem::input(format!("A review takes no `{key}`."))),
            None => Ok(()),
        }
    }

    fn earlier_review(&self, id: &str) -> Result<(Record, StoredReview)> {
        let record = self.runs.record(&self.runs.find_in_project(id)?)?;
        self.caller().check_reach(&record.cwd)?;
        if !record.is_coordinator {
            return Err(Problem::input(format!("Run {} is not a review.", record.run_id)));
        } else if record.ending.is_none() {
            return Err(agent_exec::Error::Unfinished(record.run_id.to_string()).into());
        }
        let stored = self.runs.store().report(&record.run_id)?;
        Ok((record, stored))
    }

    /// The files that an earlier review read, as it saw them.
    fn read_by(&self, record: &Record, stored: &StoredReview) -> Baseline {
        let reviewed: std::collections::HashSet<_> =
            stored.review.coverage.reviewed.iter().map(Path::new).collect();
        let mut baseline = Baseline::from_bytes(&self.runs.store().kept(&record.run_id));
        baseline.retain(|path| reviewed.contains(path));
        baseline
    }
}

/// What the order says, and elsewhere what an `earlier` review's said.
fn terms(order: &Order, earlier: Option<&Terms>, cwd: &Path) -> Result<Terms> {
    let (request, options, source) = (order.request.clone(), &order.review, Source::of(order)?);
    if earlier.is_some()
        && (source.is_some() || !options.paths.is_empty() || !options.exclude.is_empty())
    {
        return Err(Refusal::Unchangeable("choice of files and commits").into());
    }
    let before = earlier.cloned().unwrap_or_default();
    let project = project_root(cwd);
    let dir = planning::name(cwd.strip_prefix(&project).unwrap_or(Path::new("")));
    let given = |globs: &[String], before: Vec<_>| {
        // A full path in the project starts at its root.
        let from_root = |glob: &String| {
            glob.strip_prefix(&*project.to_string_lossy())
                .filter(|rest| rest.starts_with('/'))
                .unwrap_or(glob)
                .to_owned()
        };
        globs.iter().map(|glob| (from_root(glob), dir.clone())).chain(before).collect()
    };
    Ok(Terms {
        source: source.unwrap_or(before.source),
        branch: before.branch,
        prompt: if request.prompt.trim().is_empty() { before.prompt } else { request.prompt },
        agents: order.agent.clone().or(before.agents),
        targets: request.target.or(before.targets),
        model: request.model.or(before.model),
        thinking: request.thinking.or(before.thinking),
        timeout: request.timeout.or(before.timeout),
        add_dirs: [before.add_dirs, request.add_dirs].concat(),
        paths: given(&options.paths, before.paths),
        exclude: given(&options.exclude, before.exclude),
        no_recheck: options.no_recheck || before.no_recheck,
        max_runs: options.max_runs.or(before.max_runs),
    })
}
