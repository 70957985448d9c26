//! The other targets that a job may go to. Each is authorized like the first, before anything starts.

use agent_exec::{Attempt, Failure, FailureKind};
use agent_policy::Refusal;

use crate::intake::Intake;
use crate::{Job, Order, Problem, Result};

impl Intake<'_> {
    /// Checks an order against every rule. It starts nothing, and takes no slot.
    pub(crate) fn authorize(&mut self, mut order: Order) -> Result<Job> {
        let (depute, named) = (self.depute, order.fallback.take());
        if order.resumes.is_some() {
            return match named.is_some_and(|names| !names.is_empty()) {
                true => Err(Refusal::Unchangeable("target, so it takes no fallback").into()),
                false => self.authorize_without_fallback(order),
            };
        }
        let (names, targets) =
            (named.unwrap_or_else(|| depute.settings.fallback.clone()), &depute.host.targets);
        if names.is_empty() {
            return self.authorize_without_fallback(order);
        } else if let Some(name) =
            names.iter().find(|name| targets.iter().all(|target| target.name != **name))
        {
            let known = targets.iter().map(|target| target.name.clone()).collect();
            return Err(Problem::from(Refusal::UnknownTarget { name: name.clone(), known })
                .within("fallback"));
        }

        let (mut job, mut first_problem) = (None::<Job>, None);
        let (mut notes, mut attempts) = (Vec::new(), Vec::new());
        for (place, target) in [order.request.target.clone()]
            .into_iter()
            .chain(names.into_iter().map(Some))
            .enumerate()
        {
            let mut own = order.clone();
            own.request.target.clone_from(&target);
            match (self.authorize_without_fallback(own), &mut job) {
                (Ok(other), None) => job = Some(other),
                (Ok(other), Some(job)) => {
                    let name = other.grant.target();
                    if name != job.grant.target() && !job.prepared.fallbacks().contains(&name) {
                        job.prepared.fall_back_to(other.prepared);
                    }
                }
                (Err(problem), None)
                    if let Some(missing) = targets.iter().find(|own| {
                        problem.message == Refusal::NotInstalled(own.name.clone()).to_string()
                    }) =>
                {
                    notes.push(format!("{} is not installed, so the job falls back", missing.name));
                    let error = Some(Failure::new(FailureKind::StartFailed, &problem.message));
                    attempts.push(Attempt { target: missing.name.clone(), error });
                    first_problem.get_or_insert(problem);
                }
                (Err(problem), _) if place == 0 => return Err(problem),
                (Err(problem), _) => notes.push(format!(
                    "it can't fall back to {}: {}",
                    target.unwrap_or_default(),
                    problem.message
                )),
            }
        }
        let mut job = job.ok_or_else(|| {
            first_problem.unwrap_or_else(|| Problem::input("No target can take this job."))
        })?;
        job.prepared.add_history(notes, attempts);
        Ok(job)
    }
}
