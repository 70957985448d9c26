//! `batch`, and one job on several targets.

use std::num::NonZeroUsize;

use depute::{Depute, Exit, Mode, Result, Tasks, batch_file};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Globals, dry_run, results, starting};
use crate::interrupts::Interrupts;
use crate::{args, show};

pub(super) fn file(args: args::Batch, globals: &Globals) -> Result<Exit> {
    let depute = starting::open(&args.caller, globals)?;
    let tasks = depute.authorize_all(batch_file::read(&args.file, depute.runs().caller())?)?;
    start(&depute, tasks, args.jobs, starting::mode(args.detach), args.dry_run, globals)
}

pub(super) fn start(
    depute: &Depute,
    tasks: Tasks,
    jobs: Option<NonZeroUsize>,
    mode: Mode,
    dry: bool,
    globals: &Globals,
) -> Result<Exit> {
    tasks.skipped.iter().for_each(|(id, why)| show::remark(format!("task {id}: {why}")));
    if dry {
        let reports = tasks.ready.iter().map(|(id, job)| {
            let mut report = job.preview()?;
            report.as_object_mut().map(|all| all.shift_insert(0, "id".into(), id.clone().into()));
            Ok(report)
        });
        let reports = reports.collect::<Result<Vec<_>>>()?;
        let readable = || reports.iter().map(dry_run::readable).collect::<Vec<_>>().join("\n");
        return Ok(globals.print(&reports, readable));
    }

    let mut seen = std::collections::HashSet::new();
    let notes = tasks.ready.iter().flat_map(|(_, job)| &job.record().notes);
    let notes: Vec<_> = notes.filter(|note| seen.insert(*note)).cloned().collect();
    let count = tasks.ready.len();
    let at_once = jobs.map_or(depute.settings().limits().max_active, NonZeroUsize::get);
    let interrupts = (mode == Mode::Attended).then(Interrupts::catch).transpose()?;
    let started = depute.start_batch(tasks, jobs, mode)?;
    let (store, subject) = (depute.runs().store(), started.subject().clone());
    if !globals.json {
        show::remark(format!(
            "batch {}: {count} {}, {} at a time",
            subject.id(),
            if count == 1 { "task" } else { "tasks" },
            at_once.min(count)
        ));
        show::run::notes(&notes);
    }

    let Some(interrupts) = interrupts else {
        let batch = show::batch::to_json(&store.batch(subject.id())?, |run| store.summary(run));
        return Ok(globals.print(&batch, || subject.id().to_string()));
    };
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} ended");
    let bar =
        ProgressBar::new(count as u64).with_style(style.unwrap_or(ProgressStyle::default_bar()));
    bar.tick();
    starting::follow_to_end(store, started, &interrupts, |ids| {
        bar.inc(ids.matches('\n').count() as u64)
    })?;
    bar.finish_and_clear();
    results::print(store, &subject, globals)
}
