//! `run`, `start` and `resume`.

use std::path::Path;

use agent_exec::git::{DiffSpec, review_diff};
use agent_exec::{CANCEL_PATIENCE, Detach, Mode, Signals, Started, Store, Until, block_on};
use agent_policy::Request;

use super::{Globals, batch, dry_run, one_run, results};
use crate::app::{self, App};
use crate::args::{JobFlags, NewRun, Resume};
use crate::intake::{Intake, Prepared, skipped};
use crate::order::{Attachment, Order, read_data, read_input};
use crate::problem::{Exit, Kind, Problem, Result};
use crate::{show, span};

pub(super) fn new(args: NewRun, mode: Mode, globals: &Globals) -> Result<Exit> {
    let app = begin(&args.job)?;
    let parent = app::caller(args.job.caller.spawns.as_deref());
    let mut intake = Intake::new(&app, &parent, None)?;
    let mut order = order(&args.job, globals)?;
    (order.agent, order.request.isolate) = (Some(args.agent), args.isolate);

    let mut targets: Vec<_> = args.target.iter().map(|name| name.trim().to_owned()).collect();
    let mut seen = std::collections::HashSet::new();
    targets.retain(|name| seen.insert(name.clone()));
    if targets.len() <= 1 {
        order.request.target = targets.pop();
        return single(&app, intake.prepare(order)?, mode, args.job.dry_run, globals);
    }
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
    let resumes = Some(one_run(app.store(), &args.id)?);
    let prepared = intake.prepare(Order { resumes, ..order(&args.job, globals)? })?;
    single(&app, prepared, super::mode(args.detach), args.job.dry_run, globals)
}

fn begin(flags: &JobFlags) -> Result<App> {
    // A prompt may begin with a dash, but one that is a lone `--word` is a mistyped flag.
    let is_flag = |text: &&String| text.starts_with("--") && !text.contains(char::is_whitespace);
    if let Some(flag) = flags.prompt.as_ref().filter(is_flag)
        && !std::env::args_os().any(|argument| argument == "--")
    {
        let hint =
            "`depute run --help` lists the flags. To send it as the prompt, put `--` before it.";
        return Err(Problem::new(Kind::Usage, format!("Unknown flag {flag}.")).hint(hint));
    }
    agent_exec::hide_arguments("depute run");
    App::load(Detach::Fork)
}

fn order(flags: &JobFlags, globals: &Globals) -> Result<Order> {
    let cwd = globals.cwd()?;
    let piped_prompt = flags.prompt.as_deref() == Some("-") && flags.words.is_empty();
    let piped_files = flags.attach.iter().chain(&flags.schema).filter(|path| *path == "-").count();
    if usize::from(piped_prompt) + piped_files > 1 {
        return Err(Problem::input("Standard input can be read only once, and `-` stands twice."));
    }
    let prompt = if piped_prompt { read_input(Path::new("-"))? } else { typed_prompt(flags) };
    if prompt.trim().is_empty() && flags.diff.is_none() && flags.command.is_none() {
        return Err(agent_policy::Refusal::EmptyPrompt.into());
    }
    if flags.diff.as_deref() == Some("") && flags.command.is_none() {
        refuse_base_as_prompt(&prompt, &cwd)?;
    }
    Ok(Order {
        request: Request {
            role: flags.role,
            access: flags.access,
            model: flags.model.clone(),
            thinking: flags.thinking,
            tools: flags.tools.as_deref().map(agent_def::tool_list),
            timeout: flags.timeout,
            plan: flags.plan,
            schema: flags.schema.as_deref().map(read_data).transpose()?,
            web: flags.web,
            ..Request::new(prompt, cwd)
        },
        command: flags.command.clone(),
        diff: flags.diff.clone(),
        attachments: flags
            .attach
            .iter()
            .map(|path| Attachment::read(path))
            .collect::<Result<_>>()?,
        queue: flags.queue,
        fail_on: flags.fail_on,
        ..Order::default()
    })
}

fn typed_prompt(flags: &JobFlags) -> String {
    // A template splits its arguments again, so one that holds a space needs its quotes back.
    let several_arguments = flags.command.is_some() && !flags.words.is_empty();
    let word = |word: &String| match word.contains(char::is_whitespace) && several_arguments {
        true if word.contains('"') => format!("'{word}'"),
        true => format!("\"{word}\""),
        false => word.clone(),
    };
    flags.prompt.iter().chain(&flags.words).map(word).collect::<Vec<_>>().join(" ")
}

/// `--diff main` would review another change than was meant, with "main" as its task.
fn refuse_base_as_prompt(prompt: &str, cwd: &Path) -> Result<()> {
    let one_word = !prompt.is_empty() && !prompt.contains(char::is_whitespace);
    if one_word && review_diff(cwd, &DiffSpec::parse(Some(prompt)), 0).is_ok() {
        let message = format!("\"{prompt}\" is a revision, and would be taken for the prompt.");
        return Err(Problem::new(Kind::Usage, message).hint(format!("Write --diff={prompt}.")));
    }
    Ok(())
}

fn single(app: &App, prepared: Prepared, mode: Mode, dry: bool, globals: &Globals) -> Result<Exit> {
    let (grant, job) = match prepared {
        Prepared::Ready(grant, job) => (grant, job),
        Prepared::NothingToReview(why) => return Ok(nothing_started(&why, globals)),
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
    attend(store, started, &interrupts, show::aside)?;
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

pub(super) fn nothing_started(why: &str, globals: &Globals) -> Exit {
    if globals.json {
        show::json(&skipped(why));
    } else {
        show::remark(why);
    }
    Exit::Done
}

/// Passes activity on until the work has ended. An interrupt cancels it.
pub(super) fn attend(
    store: &Store,
    Started { subject, mut caller }: Started,
    interrupts: &Signals,
    mut on_activity: impl FnMut(&str),
) -> Result<()> {
    let subjects = std::slice::from_ref(&subject);
    let mut interrupted = false;
    while let Some(line) = caller.as_mut().filter(|_| !interrupted) {
        let woken = block_on(&[interrupts.wake(), line.wake()], None);
        interrupted = woken[0];
        match woken[1].then(|| line.activity()) {
            Some(Some(activity)) => on_activity(&activity),
            Some(None) => caller = None,
            None => {}
        }
    }
    if !interrupted && store.wait(subjects, Until::All, None, &[interrupts.wake()])? {
        return Ok(());
    }
    interrupts.interrupted();
    store.request_cancel(&subject)?;
    // A second interrupt stops the waiting. The run's owners finish the cancel by themselves.
    store.wait(subjects, Until::All, span::deadline(CANCEL_PATIENCE), &[interrupts.wake()])?;
    Ok(())
}
