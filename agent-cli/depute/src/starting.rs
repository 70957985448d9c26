//! From an order to a run.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use agent_exec::{Batch, Mode, RunView};

use crate::intake::Intake;
use crate::{Depute, Job, Kind, Order, Problem, Result, Started, Tasks};

impl Depute {
    /// Refuses a caller that may start nothing, before it goes to the trouble of an order.
    pub fn check_depth(&self) -> Result<()> {
        Ok(self.caller().parent().check_depth(self.host.max_depth)?)
    }

    /// Finds the order's agent, gathers its diff, attachments and instructions, and checks it
    /// against every rule. It starts nothing, and takes no slot.
    ///
    /// An empty diff gives a problem of the kind [`Kind::NothingToReview`].
    pub fn authorize(&self, order: Order) -> Result<Job> {
        Intake::new(self)?.authorize(order)
    }

    /// Checks every named order before any can start. They all see the same agents and the same diff.
    pub fn authorize_all(&self, orders: Vec<(String, Order)>) -> Result<Tasks> {
        let (mut intake, mut tasks) = (Intake::new(self)?, Tasks::default());
        if self.caller().run().is_some() {
            let message = "`tasks` go through the queue, which a run's own starts may not.";
            return Err(Problem::input(message).hint("Start them one by one."));
        }
        let mut ids = HashSet::new();
        if let Some((id, _)) = orders.iter().find(|(id, _)| !ids.insert(id)) {
            return Err(Problem::input(format!("Two tasks have the id \"{id}\".")));
        }
        for (id, order) in orders {
            match intake.authorize(order) {
                Ok(job) => tasks.ready.push((id, job)),
                Err(problem) if problem.kind == Kind::NothingToReview => {
                    tasks.skipped.push((id, problem.message))
                }
                Err(problem) => return Err(problem.within(format!("task {id}"))),
            }
        }
        match (tasks.ready.is_empty(), tasks.skipped.first()) {
            (true, Some((_, why))) => Err(Problem::new(Kind::NothingToReview, why)),
            (true, None) => Err(Problem::input("A batch needs at least one task.")),
            (false, _) => Ok(tasks),
        }
    }

    /// Returns as soon as the run has a slot, or a place in the queue if its order allows that.
    pub fn start(&self, job: Job, mode: Mode) -> Result<Started<RunView>> {
        Ok(Started::new(self.runs.store(), self.runner.start(job.prepared, mode)?))
    }

    /// Queues the tasks `at_once` at a time, which by default is the user's `max_active`.
    pub fn start_batch(
        &self,
        tasks: Tasks,
        at_once: Option<NonZeroUsize>,
        mode: Mode,
    ) -> Result<Started<Batch>> {
        let jobs = tasks.ready.into_iter().map(|(id, job)| (id, job.prepared)).collect();
        let at_once = at_once.map_or(self.runner.limits.max_active, NonZeroUsize::get);
        Ok(Started::new(self.runs.store(), self.runner.start_batch(jobs, at_once, mode)?))
    }
}
