//! `status`, `result`, `wait` and `cancel`, for runs and batches alike.

use depute::review::ReviewResult;
use depute::store::{Record, RunView, Store, Subject};
use depute::waiting::Until;
use depute::{Exit, Kind, Problem, Result, findings, span};
use serde_json::{Value, json};

use super::Globals;
use crate::args::Wait;
use crate::show;

pub(super) fn status(id: &str, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let store = runs.store();
    print_status(store, &runs.find(id)?, globals)
}

fn print_status(store: &Store, subject: &Subject, globals: &Globals) -> Result<Exit> {
    match subject {
        _ if globals.json => show::json(&to_json(store, subject)?.0),
        Subject::Batch(id) => show::line(show::batch::status(&store.batch(id)?)),
        Subject::Run(id) => {
            let record = store.record(id)?;
            show::line(show::run::status(&record, &store.summary(&record)));
        }
    }
    Ok(Exit::Done)
}

pub(super) fn result(id: &str, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let store = runs.store();
    print(store, &runs.find(id)?, globals)
}

pub(super) fn wait(args: &Wait, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let store = runs.store();
    let mut subjects = args.ids.iter().map(|id| runs.find(id)).collect::<Result<Vec<_>, _>>()?;
    let until = if args.any { Until::Any } else { Until::All };
    store.wait(&subjects, until, args.timeout.and_then(span::deadline), &[])?;
    if args.any
        && let Some(ended) = subjects.iter().find(|s| store.state(s).is_ok_and(|s| s.is_final()))
    {
        if !globals.json {
            show::remark(format!("{} has ended", ended.id()));
        }
        subjects = vec![ended.clone()];
    }

    if let [only] = &subjects[..] {
        return print(store, only, globals);
    }
    if globals.json {
        let each = subjects.iter().map(|subject| to_json(store, subject));
        let (values, exits): (Vec<_>, Vec<_>) = each.collect::<Result<_>>()?;
        show::json(&values);
        return Ok(Exit::worst(exits));
    }
    let exits = subjects.iter().map(|subject| match subject {
        Subject::Run(id) => {
            let record = store.record(id)?;
            Ok(show::batch::section(store, &record.title, &record))
        }
        Subject::Batch(_) => print(store, subject, globals),
    });
    Ok(Exit::worst(exits.collect::<Result<Vec<_>>>()?))
}

pub(super) fn cancel(id: &str, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let store = runs.store();
    let subject = runs.find(id)?;
    if !store.cancel(&subject)? {
        let message =
            format!("{} was told to end, and its processes are not gone yet.", subject.id());
        return Err(
            Problem::new(Kind::StillRunning, message).hint("`depute wait` blocks until they are.")
        );
    }
    if globals.json {
        return print_status(store, &subject, globals);
    }
    show::line(format!("{} {}", subject.id(), store.state(&subject)?.name()));
    Ok(Exit::Done)
}

/// Prints the answer or answers, and returns the exit code that they earn.
pub(super) fn print(store: &Store, subject: &Subject, globals: &Globals) -> Result<Exit> {
    match subject {
        _ if globals.json => {
            let (value, exit) = to_json(store, subject)?;
            show::json(&value);
            Ok(exit)
        }
        Subject::Run(id) => show::run::result(store, &store.record(id)?, 0, globals.format),
        Subject::Batch(id) => Ok(show::batch::results(store, &store.batch(id)?)),
    }
}

pub(super) fn to_json(store: &Store, subject: &Subject) -> Result<(Value, Exit)> {
    let mut exits = Vec::new();
    let value = match subject {
        Subject::Run(id) => {
            let record = store.record(id)?;
            if let Some(review) = ReviewResult::of(store, &record)? {
                return Ok((review.to_json(), review.exit()));
            }
            let (view, exit) = weighed(&record, store.view(&record)?);
            exits.push(exit);
            json!(view)
        }
        Subject::Batch(id) => show::batch::to_json(&store.batch(id)?, |record| {
            let (view, exit) = view_among_others(store, record);
            exits.push(exit);
            view
        }),
    };
    Ok((value, Exit::worst(exits)))
}

fn weighed(record: &Record, mut view: RunView) -> (RunView, Exit) {
    let (exit, why) = findings::verdict(record, view.output.as_ref());
    view.notes.extend(why);
    (view, exit)
}

/// An answer that can't be read costs no other task its result.
fn view_among_others(store: &Store, record: &Record) -> (RunView, Exit) {
    match store.view(record) {
        Ok(view) => weighed(record, view),
        Err(error) => {
            let mut view = store.summary(record);
            view.notes.push(error.to_string());
            (view, Exit::Failed)
        }
    }
}
