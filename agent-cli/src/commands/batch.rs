//! `batch`, and one job on several targets.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use agent_exec::{Detach, Mode, Signals};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use super::{Globals, dry_run, results, starting};
use crate::{args, show};
use depute::app::{self, App};
use depute::batch_file::{self, Locator};
use depute::intake::{Intake, Tasks};
use depute::order::{Attachment, parse_data, read_data, read_input};
use depute::problem::{Exit, Result};

/// Paths in a batch file start at the working directory.
struct From(PathBuf);

impl Locator for From {
    fn directory(&self, written: Option<&Path>) -> Result<PathBuf> {
        written.map_or(Ok(self.0.clone()), |dir| app::working_directory(Some(&self.0.join(dir))))
    }

    fn attachment(&self, cwd: &Path, written: &Path) -> Result<Attachment> {
        let name = written.display().to_string();
        Ok(Attachment { name, ..Attachment::read(&cwd.join(written))? })
    }

    fn schema(&self, written: &str) -> Result<Value> {
        read_data(&self.0.join(written))
    }
}

pub(super) fn file(args: args::Batch, globals: &Globals) -> Result<Exit> {
    let app = App::load(Detach::Exec)?;
    let parent = app::caller(args.caller.spawns.as_deref());
    let mut intake = Intake::new(&app, &parent, None)?;
    let text = read_input(&args.file)?;
    let batch = parse_data(&text, &args.file)?;
    batch_file::check_uncut(&text, &batch)
        .map_err(|problem| problem.within(args.file.display()))?;
    let orders = batch_file::orders(batch, &From(globals.cwd()?))?;
    let tasks = intake.prepare_all(orders)?;
    start(&app, tasks, args.jobs, starting::mode(args.detach), args.dry_run, globals)
}

pub(super) fn start(
    app: &App,
    tasks: Tasks,
    jobs: Option<NonZeroUsize>,
    mode: Mode,
    dry: bool,
    globals: &Globals,
) -> Result<Exit> {
    if let Some(why) = tasks.nothing_to_do() {
        return Ok(starting::nothing_started(why, globals));
    }
    tasks.skipped.iter().for_each(|(id, why)| show::remark(format!("task {id}: {why}")));
    if dry {
        let reports = tasks.ready.iter().map(|(id, grant, job)| {
            let mut report = dry_run::report(grant, job)?;
            report.as_object_mut().map(|all| all.shift_insert(0, "id".into(), id.clone().into()));
            Ok(report)
        });
        let reports = reports.collect::<Result<Vec<_>>>()?;
        let readable = || reports.iter().map(dry_run::readable).collect::<Vec<_>>().join("\n");
        return Ok(globals.print(&reports, readable));
    }

    let mut seen = std::collections::HashSet::new();
    let notes = tasks.ready.iter().flat_map(|(_, _, job)| &job.record().notes);
    let notes: Vec<_> = notes.filter(|note| seen.insert(*note)).cloned().collect();
    let count = tasks.ready.len();
    let at_once = jobs.map_or(app.runner.limits.max_active, NonZeroUsize::get);
    let interrupts = (mode == Mode::Attended).then(Signals::interrupts).transpose()?;
    let started = app.runner.start_batch(tasks.into_jobs(), at_once, mode)?;
    let (store, subject) = (app.store(), started.subject.clone());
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
