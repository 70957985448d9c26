//! `runs`.

use depute::store::{Record, Store, Usage};
use depute::{Exit, Result, span};
use jiff::Timestamp;

use super::Globals;
use crate::args::Runs;
use crate::show::{self, table::table};

pub(super) fn list(args: &Runs, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let store = runs.store();
    let project = args.project.as_ref().map(|dir| match dir {
        Some(dir) => depute::input::existing_directory(dir),
        None => globals.cwd(),
    });
    let project = project.transpose()?.map(|dir| depute::project_root(&dir));
    let now = Timestamp::now();
    let is_recent = |run: &Record| {
        args.since.is_none_or(|span| now.duration_since(run.created_at).unsigned_abs() <= span)
    };
    let is_wanted = |run: &Record| {
        (args.state.is_empty() || args.state.contains(&run.state()))
            && args.agent.as_ref().is_none_or(|agent| {
                *agent == run.agent || *agent == format!("{}:{}", run.source.name(), run.agent)
            })
            && args.target.as_ref().is_none_or(|target| *target == run.target)
            && project.as_ref().is_none_or(|project| *project == run.project)
            && is_recent(run)
    };
    let readable = store.records()?.filter_map(|record| {
        record.inspect_err(|error| show::remark(format!("warning: {error}"))).ok()
    });
    let limit = if args.all { usize::MAX } else { args.limit };
    let runs: Vec<_> = readable.filter(is_wanted).take(limit).collect();

    if globals.json {
        show::json(&runs.iter().map(|run| store.summary(run)).collect::<Vec<_>>());
    } else if runs.is_empty() {
        show::remark("No runs.");
    } else {
        let heading = ["ID", "STATE", "AGENT", "TARGET", "AGE", "TIME", "TOKENS", "COST", "TITLE"];
        let rows = table(heading, runs.iter().map(|run| row(store, run, now)).collect());
        show::line(rows + &totals(&runs, runs.len() == limit));
    }
    Ok(Exit::Done)
}

fn row(store: &Store, run: &Record, now: Timestamp) -> [String; 9] {
    let [tokens, cost] = show::run::spending(run);
    [
        run.run_id.to_string(),
        run.state().name().to_owned(),
        run.agent.clone(),
        run.target.clone(),
        span::brief(now.duration_since(run.created_at)),
        show::run::duration(run),
        tokens,
        cost,
        show::run::marked_title(store, run),
    ]
}

fn totals(runs: &[Record], page_is_full: bool) -> String {
    // A review's figures are those of its runs, which are listed too.
    let spenders = || runs.iter().filter(|run| !run.is_coordinator);
    let usage = spenders().map(Record::usage).fold(Usage::default(), Usage::plus);
    let time = spenders().filter_map(Record::duration).sum();
    let count = if runs.len() == 1 { "1 run".to_owned() } else { format!("{} runs", runs.len()) };
    let total = format!("Total: {count}, {}, {}", span::brief(time), show::run::usage(usage));
    let more = if page_is_full { " (--all lists every run)" } else { "" };
    format!("{}{more}", total.trim_end_matches(", "))
}
