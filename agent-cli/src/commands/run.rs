//! `run`, `start` and `resume`.

use agent_exec::{Detach, Mode, Signals};

use super::stored_runs::this_projects_run;
use super::{Globals, batch, dry_run, results, starting, typed_job};
use crate::args::{JobFlags, NewRun, Resume};
use crate::show;
use agent_policy::Access;
use depute::app::{self, App};
use depute::intake::{Intake, Prepared};
use depute::order::Order;
use depute::problem::{Exit, Result};

pub(super) fn new(args: NewRun, mode: Mode, globals: &Globals) -> Result<Exit> {
    let app = begin(&args.job)?;
    let parent = app::caller(args.job.caller.spawns.as_deref());
    let mut intake = Intake::new(&app, &parent, None)?;
    typed_job::check_agent(&args)?;
    let mut order = typed_job::order(&args.job, globals)?;
    (order.agent, order.request.isolate) = (Some(args.agent), args.isolate);

    let mut targets: Vec<_> = args.target.iter().map(|name| name.trim().to_owned()).collect();
    let mut seen = std::collections::HashSet::new();
    targets.retain(|name| seen.insert(name.clone()));
    if targets.len() <= 1 {
        order.request.target = targets.pop();
        return single(&app, intake.prepare(order)?, mode, args.job.dry_run, globals);
    }
    // Each would otherwise build on, or overwrite, the work of the one before it.
    order.request.isolate |= order.request.access == Some(Access::WorkspaceWrite);
    let opinions = targets.into_iter().map(|target| {
        let mut order = order.clone();
        order.request.target = Some(target.clone());
        (target, order)
    });
    let tasks = intake.prepare_all(opinions.collect())?;
    batch::start(&app, tasks, None, mode, args.job.dry_run, globals)
}

pub(super) fn resume(args: Resume, globals: &Globals) -> Result<Exit> {
    let app = begin(&args.job)?;
    let parent = app::caller(args.job.caller.spawns.as_deref());
    let mut intake = Intake::new(&app, &parent, None)?;
    let resumes = Some(this_projects_run(app.store(), &args.id, globals)?);
    let mut order = Order { resumes, ..typed_job::order(&args.job, globals)? };
    order.request.target = args.target;
    let prepared = intake.prepare(order)?;
    single(&app, prepared, starting::mode(args.detach), args.job.dry_run, globals)
}

fn begin(flags: &JobFlags) -> Result<App> {
    typed_job::check_arguments(flags)?;
    agent_exec::hide_arguments("depute run");
    App::load(Detach::Fork)
}

fn single(app: &App, prepared: Prepared, mode: Mode, dry: bool, globals: &Globals) -> Result<Exit> {
    let (grant, job) = match prepared {
        Prepared::Ready(grant, job) => (grant, job),
        Prepared::NothingToReview(why) => return Ok(starting::nothing_started(&why, globals)),
    };
    if dry {
        let report = dry_run::report(&grant, &job)?;
        return Ok(globals.print(&report, || dry_run::readable(&report)));
    }
    let (store, first) = (app.store(), job.record().clone());
    let interrupts = (mode == Mode::Attended).then(Signals::interrupts).transpose()?;
    let started = app.runner.start(job, mode)?;
    let subject = started.subject.clone();
    if !globals.json {
        show::remark(format!("run {}: {}", first.run_id, show::run::headline(&first)));
        show::run::notes(&first.notes);
    }

    let Some(interrupts) = interrupts else {
        let view = store.summary(&store.record(subject.id())?);
        return Ok(globals.print(&view, || view.run_id.to_string()));
    };
    starting::follow_to_end(store, started, &interrupts, show::aside)?;
    if globals.json {
        return results::print(store, &subject, globals);
    }
    let record = store.record(subject.id())?;
    let exit = show::run::result(store, &record, first.notes.len())?;
    let usage = show::run::usage(record.usage());
    if !usage.is_empty() {
        show::remark(format!("{}, {usage}", show::run::duration(&record)));
    }
    Ok(exit)
}
