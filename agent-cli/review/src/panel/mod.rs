//! The course of a review: which run comes next, and what the answers so far add up to.

mod readings;
mod rechecks;

use std::collections::BTreeMap;

use serde_json::Value;

use self::readings::Readings;
use self::rechecks::Rechecks;
use crate::{
    Answer, Conclusion, Finding, Plan, Report, Review, RunSummary, Tree, anchor, group, recheck,
};

/// A target is given nothing more once this many of its runs have failed for a lasting cause.
const MOST_OUTAGES: usize = 2;

/// One run to start.
#[derive(Clone, Debug)]
pub struct Task {
    /// Its place in [`Review::runs`].
    pub number: usize,
    /// Who takes it, as a place in [`Plan::members`].
    pub member: usize,
    /// It needs [`RECHECK_PROMPT`](crate::RECHECK_PROMPT) and its schema in place of the member's own.
    pub is_recheck: bool,
    /// What to call it.
    pub title: String,
    /// What it is asked.
    pub prompt: String,
}

/// Why a run gave no answer.
#[derive(Clone, Debug)]
pub struct Failure {
    /// In words.
    pub message: String,
    /// The cause will meet the target's next run too, as a bad sign-in or a spent quota does.
    pub is_lasting: bool,
}

enum Work {
    Reading { part: usize },
    Recheck { batch: usize },
}

/// Hands out tasks and takes their answers. It starts nothing itself.
pub struct Panel<'a> {
    plan: &'a Plan,
    readings: Readings<'a>,
    reports: Vec<Report>,
    /// From when every reading has ended.
    rechecks: Option<Rechecks>,
    /// Each task's member and work, beside its summary in `runs`.
    tasks: Vec<(usize, Work)>,
    runs: Vec<RunSummary>,
    /// For each member: how many of its runs failed, and how many of its target's for a lasting cause.
    failures: Vec<(usize, usize)>,
    reached_ceiling: bool,
}

impl<'a> Panel<'a> {
    /// Before any task.
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            readings: Readings::new(plan),
            reports: plan.earlier_reports.clone(),
            rechecks: None,
            tasks: Vec::new(),
            runs: Vec::new(),
            failures: vec![(0, 0); plan.members.len()],
            reached_ceiling: false,
        }
    }

    /// The next task that can start now. With none, and none running, the review is over.
    pub fn next_task(&mut self, tree: &Tree) -> Option<Task> {
        // For each member that can still be asked: how often it has failed.
        let record: Vec<_> = self
            .failures
            .iter()
            .map(|&(own, lasting)| (lasting < MOST_OUTAGES).then_some(own))
            .collect();
        let (member, work) = match self.readings.next(&record) {
            Some((member, part)) => (member, Work::Reading { part }),
            None if self.readings.is_running() => return None,
            None => {
                let rechecks = self.rechecks.get_or_insert_with(|| {
                    let earlier = &mut self.reports[..self.plan.earlier_reports.len()];
                    earlier.iter_mut().for_each(|report| anchor(report, tree));
                    Rechecks::new(group(self.reports.clone()), self.plan)
                });
                rechecks
                    .next(self.plan, &record)
                    .map(|(member, batch)| (member, Work::Recheck { batch }))?
            }
        };
        if self.tasks.len() >= self.plan.max_runs {
            self.reached_ceiling = true;
            return None;
        }
        let (title, prompt) = match (&work, &self.rechecks) {
            (&Work::Reading { part }, _) => {
                (format!("part {} of {}", part + 1, self.plan.parts.len()), self.plan.prompt(part))
            }
            (&Work::Recheck { batch }, rechecks) => (
                "recheck".to_owned(),
                recheck::task(
                    &self.plan.description,
                    rechecks.iter().flat_map(|all| all.findings_of(batch)),
                ),
            ),
        };
        let (number, is_recheck) = (self.tasks.len(), matches!(work, Work::Recheck { .. }));
        let reviewer = self.plan.members[member].name.clone();
        self.runs.push(RunSummary { reviewer, task: title.clone(), ..RunSummary::default() });
        self.tasks.push((member, work));
        Some(Task { number, member, is_recheck, title, prompt })
    }

    /// Notes the id of the task's run.
    pub fn name_run(&mut self, task: usize, run_id: String) {
        self.runs[task].run_id = run_id;
    }

    /// Takes the answer to a task, and returns its summary.
    pub fn finish(
        &mut self,
        task: usize,
        answer: Result<&Value, Failure>,
        tree: &Tree,
    ) -> &RunSummary {
        let ((member, work), run) = (&self.tasks[task], &mut self.runs[task]);
        let own = &self.plan.members[*member];
        (run.ended, run.error) =
            (true, answer.as_ref().err().map(|failure| failure.message.clone()));
        if answer.as_ref().is_err_and(|failure| failure.is_lasting) {
            let all = self.plan.members.iter().zip(&mut self.failures);
            all.filter(|(other, _)| other.target == own.target)
                .for_each(|(_, (_, lasting))| *lasting += 1);
        }
        match (work, &mut self.rechecks) {
            (&Work::Reading { part }, _) => {
                let mut answer =
                    answer.map(|value| Answer::read(value, &own.name)).unwrap_or_default();
                (run.error, run.explanation) =
                    (run.error.take().or(answer.flaw), answer.explanation);
                let unreviewed: Vec<_> =
                    answer.unreviewed.iter().map(|path| tree.relative(path)).collect();
                let outcome = run.error.clone().map_or(Ok(&unreviewed[..]), Err);
                run.error = self.readings.finish(*member, part, outcome);
                answer.reports.iter_mut().for_each(|report| anchor(report, tree));
                self.reports.append(&mut answer.reports);
            }
            (&Work::Recheck { batch }, Some(rechecks)) => {
                rechecks.finish(batch, answer.ok(), &own.name, tree)
            }
            (Work::Recheck { .. }, None) => {}
        }
        self.failures[*member].0 += usize::from(run.error.is_some());
        run
    }

    /// How far it has come, in a few words.
    pub fn progress(&self) -> String {
        let parts =
            format!("{} of {} parts done", self.readings.parts_done(), self.plan.parts.len());
        match self.rechecks.as_ref().map(Rechecks::counts) {
            Some((done, all @ 1..)) => format!("{parts}, {done} of {all} findings rechecked"),
            _ => parts,
        }
    }

    /// Whether every file that was to be sent has been read.
    pub fn has_read_all(&self) -> bool {
        self.readings.unread().next().is_none()
    }

    /// The review as it stands. What has not been read yet counts as unread.
    pub fn review(&self) -> Review {
        let mut findings: Vec<Finding> = self
            .rechecks
            .as_ref()
            .map_or_else(|| group(self.reports.clone()), |all| all.findings.clone());
        findings.sort_by_key(|finding| !finding.stands());
        let mut review = Review {
            verdict: Conclusion::Incomplete,
            change: self.plan.description.clone(),
            panel: self.plan.members.iter().map(|member| member.name.clone()).collect(),
            fail_on: self.plan.fail_on,
            findings,
            coverage: self.readings.coverage(),
            runs: self.runs.clone(),
            problems: self.problems(),
        };
        if !review.coverage.skipped.iter().any(|skipped| skipped.blocks) {
            let is_wrong = review.has_finding_of(self.plan.fail_on.unwrap_or(1).max(1));
            review.verdict = if is_wrong { Conclusion::Incorrect } else { Conclusion::Correct };
        }
        review
    }

    /// One line for each reviewer that failed, with its latest cause.
    fn problems(&self) -> Vec<String> {
        let mut failed = BTreeMap::new();
        for (run, error) in self.runs.iter().filter_map(|run| Some((run, run.error.as_ref()?))) {
            let count = failed.get(&run.reviewer).map_or(1, |(count, _, _)| count + 1);
            failed.insert(&run.reviewer, (count, run, error));
        }
        let line = |(count, run, error): (usize, &RunSummary, &String)| {
            let times = if count == 1 { String::new() } else { format!(" {count} times, last") };
            format!(
                "{} fell short{times} on {} (run {}): {error}",
                run.reviewer, run.task, run.run_id
            )
        };
        let ceiling = self
            .reached_ceiling
            .then(|| format!("the ceiling of {} runs was reached", self.plan.max_runs));
        failed.into_values().map(line).chain(ceiling).collect()
    }
}
