//! `run`, `start` and `resume`.

use depute::{Depute, Exit, Job, Mode, Result};

use super::{Globals, batch, dry_run, results, review, starting, typed_job};
use crate::args::{NewRun, Resume};
use crate::interrupts::Interrupts;
use crate::show;

pub(super) fn new(args: NewRun, mode: Mode, globals: &Globals) -> Result<Exit> {
    let depute = starting::begin(&args.job, globals)?;
    typed_job::check_agent(&args)?;
    let mut order = typed_job::order(&args.job, false, globals)?;
    order.agent = Some(args.agent);

    let mut targets = depute::names_in(order.request.target.as_deref());
    if targets.len() <= 1 {
        order.request.target = targets.pop();
        return single(&depute, depute.authorize(order)?, mode, args.job.dry_run, globals);
    }
    let tasks = depute.authorize_all(order.on_each_target(&targets))?;
    batch::start(&depute, tasks, None, mode, args.job.dry_run, globals)
}

pub(super) fn resume(args: Resume, globals: &Globals) -> Result<Exit> {
    let depute = starting::begin(&args.job, globals)?;
    let earlier = depute.runs().record(&depute.runs().find_in_project(&args.id)?)?;
    let mut order = typed_job::order(&args.job, earlier.is_coordinator, globals)?;
    order.resumes = Some(earlier.run_id.to_string());
    if earlier.is_coordinator {
        return review::start(
            &depute,
            order,
            starting::mode(args.detach),
            args.job.dry_run,
            globals,
        );
    }
    single(
        &depute,
        depute.authorize(order)?,
        starting::mode(args.detach),
        args.job.dry_run,
        globals,
    )
}

fn single(depute: &Depute, job: Job, mode: Mode, dry: bool, globals: &Globals) -> Result<Exit> {
    if dry {
        let report = job.preview()?;
        return Ok(globals.print(&report, || dry_run::readable(&report)));
    }
    let (store, first) = (depute.runs().store(), job.record().clone());
    let interrupts = (mode == Mode::Attended).then(Interrupts::catch).transpose()?;
    let started = depute.start(job, mode)?;
    let subject = started.subject().clone();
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
    let exit = show::run::result(store, &record, first.notes.len(), globals.format)?;
    let usage = show::run::usage(record.usage());
    if !usage.is_empty() {
        show::remark(format!("{}, {usage}", show::run::duration(&record)));
    }
    Ok(exit)
}
