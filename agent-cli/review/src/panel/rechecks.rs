//! Who takes the second look at which findings.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use crate::{Finding, Plan, Tree, recheck};

/// The most findings in one run.
const BATCH: usize = 8;

pub(super) struct Rechecks {
    pub(super) findings: Vec<Finding>,
    batches: Vec<Batch>,
    waiting: VecDeque<usize>,
}

/// Findings that the same reviewers made, so that the same member suits them all.
struct Batch {
    findings: Vec<usize>,
    tried_by: Vec<usize>,
    is_done: bool,
}

impl Rechecks {
    pub(super) fn new(findings: Vec<Finding>, plan: &Plan) -> Self {
        let mut by_finders = BTreeMap::<_, Vec<_>>::new();
        // Only a second look can clear a finding of an earlier review, so those always get one.
        let is_earlier = |finding: &Finding| {
            let mut reports = finding.reports.iter();
            reports.any(|own| {
                plan.earlier_reports
                    .iter()
                    .any(|old| (&old.title, &old.body) == (&own.title, &own.body))
            })
        };
        for (place, finding) in
            findings.iter().enumerate().filter(|(_, finding)| plan.recheck || is_earlier(finding))
        {
            by_finders.entry(&finding.found_by).or_default().push(place);
        }
        let mut batches: Vec<_> = by_finders
            .values()
            .flat_map(|places| places.chunks(BATCH))
            .map(<[_]>::to_vec)
            .collect();
        // The worst go first, should the ceiling on runs be reached.
        batches.sort();
        let batches: Vec<_> = batches
            .into_iter()
            .map(|findings| Batch { findings, tried_by: Vec::new(), is_done: false })
            .collect();
        Self { findings, waiting: (0..batches.len()).collect(), batches }
    }

    /// The member and the batch of the next run. A vendor that did not make the finding comes first.
    pub(super) fn next(&mut self, plan: &Plan, record: &[Option<usize>]) -> Option<(usize, usize)> {
        let number = self.waiting.pop_front()?;
        let batch = &mut self.batches[number];
        let finding = &self.findings[batch.findings[0]];
        let is_vendor_of = |member: usize, name: &String| {
            plan.members
                .iter()
                .any(|finder| finder.name == *name && finder.vendor == plan.members[member].vendor)
        };
        let member = (0..plan.members.len())
            .filter(|&member| record[member].is_some())
            .min_by_key(|&member| {
                let found_it = finding.found_by.iter().any(|name| is_vendor_of(member, name));
                (
                    batch.tried_by.contains(&member),
                    found_it,
                    is_vendor_of(member, &finding.reports[0].reviewer),
                    finding.found_by.contains(&plan.members[member].name),
                    record[member],
                )
            })?;
        batch.tried_by.push(member);
        Some((member, number))
    }

    pub(super) fn findings_of(&self, batch: usize) -> impl Iterator<Item = &Finding> {
        self.batches[batch].findings.iter().map(|&place| &self.findings[place])
    }

    /// A batch with no answer is tried once more, and after that its findings stand as they are.
    pub(super) fn finish(
        &mut self,
        number: usize,
        answer: Option<&Value>,
        reviewer: &str,
        tree: &Tree,
    ) {
        let batch = &mut self.batches[number];
        let Some(answer) = answer else {
            return self.waiting.extend((batch.tried_by.len() == 1).then_some(number));
        };
        for (id, &place) in (1..).zip(&batch.findings) {
            recheck::settle(&mut self.findings[place], (answer, id), reviewer, tree);
        }
        batch.is_done = true;
    }

    /// How many findings have been rechecked, and how many are to be.
    pub(super) fn counts(&self) -> (usize, usize) {
        let count = |only_done: bool| {
            self.batches
                .iter()
                .filter(|batch| batch.is_done || !only_done)
                .map(|batch| batch.findings.len())
                .sum()
        };
        (count(true), count(false))
    }
}
