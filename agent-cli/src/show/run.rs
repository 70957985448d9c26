//! One run, for a person.

use depute::review::{Format, ReviewResult};
use depute::store::{
    Attempt, Changes, CheckRound, FailureKind, Record, RunView, State, Store, Usage,
};
use depute::{Exit, Result, findings, span};
use serde_json::Value;

use super::remark;
use super::table::fields;

const MOST_FILES_NAMED: usize = 20;

/// Who runs where, and by whose definition.
pub(crate) fn headline(record: &Record) -> String {
    let Record { agent, source, target, access, .. } = record;
    let model = record.answering_model().map(|model| format!(" ({model})")).unwrap_or_default();
    format!("{agent} ({}) on {target}{model}, {access}", source.name())
}

pub(crate) fn notes(notes: &[String]) {
    // That one is true of most runs, and would teach people to skip the others.
    let news = notes.iter().filter(|note| *note != depute::NOT_NESTED);
    news.for_each(|note| remark(format!("note: {note}")));
}

pub(crate) fn usage(usage: Usage) -> String {
    let tokens = [(usage.input_tokens, "in"), (usage.output_tokens, "out")];
    let tokens =
        tokens.into_iter().filter_map(|(count, way)| Some(format!("{} tokens {way}", count?)));
    tokens.chain(usage.cost_usd.map(dollars)).collect::<Vec<_>>().join(", ")
}

fn dollars(cost: f64) -> String {
    if cost < 0.1 { format!("${cost:.4}") } else { format!("${cost:.2}") }
}

pub(crate) fn duration(record: &Record) -> String {
    record.duration().map(span::brief).unwrap_or_default()
}

/// The tokens in and out together, and the cost, as the cells of a list.
pub(crate) fn spending(record: &Record) -> [String; 2] {
    let usage = record.usage();
    let tokens = usage.input_tokens.map(|input| input + usage.output_tokens.unwrap_or(0));
    [tokens.map(|tokens| tokens.to_string()), usage.cost_usd.map(dollars)]
        .map(Option::unwrap_or_default)
}

/// The title, marked with a live run's latest check, or while its changes wait to be applied.
pub(crate) fn marked_title(store: &Store, record: &Record) -> String {
    let pending = store.changes(record).is_ok_and(|changes| changes == Some(Changes::Pending));
    if record.ending.is_none()
        && let Some(last) = record.checks.last()
    {
        let result = if last.exit_code.is_some_and(|code| code != 0) { " failed" } else { "" };
        return format!("[check {}{result}] {}", record.checks.len(), record.title);
    }
    if pending { format!("[to apply] {}", record.title) } else { record.title.clone() }
}

pub(crate) fn failure_kind(kind: FailureKind) -> String {
    serde_json::json!(kind).as_str().unwrap_or_default().to_owned()
}

fn files(paths: &[String]) -> String {
    let named = paths[..paths.len().min(MOST_FILES_NAMED)].join(", ");
    match paths.len().saturating_sub(MOST_FILES_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

fn fell_back(Attempt { target, error }: &Attempt) -> String {
    format!(
        "{target} ({})\n",
        error.as_ref().map(|error| failure_kind(error.kind)).unwrap_or_default()
    )
}

/// A line for each round.
fn checks(view: &RunView) -> String {
    let line = |(round, check): (u32, &CheckRound)| {
        let result = match check.exit_code {
            Some(0) => "passed".to_owned(),
            Some(code) => format!("failed with exit code {code}"),
            None if view.state.is_final() => "did not finish".to_owned(),
            None => "is running".to_owned(),
        };
        format!("{round} {result}: {}\n", depute::text::shorten(&check.command, 100))
    };
    (1..).zip(&view.checks).map(line).collect()
}

/// Everything but the answer.
pub(crate) fn status(record: &Record, view: &RunView) -> String {
    let error = view.error.as_ref().map(|e| format!("{}: {}", failure_kind(e.kind), e.message));
    let lines: Vec<_> = view.progress.lines().collect();
    fields([
        ("run", view.run_id.to_string()),
        ("state", view.state.name().to_owned()),
        ("task", view.title.clone()),
        ("agent", headline(record)),
        ("fell back from", view.attempts.iter().rev().skip(1).rev().map(fell_back).collect()),
        ("directory", view.cwd.display().to_string()),
        ("time", duration(record)),
        ("usage", usage(view.usage)),
        ("checks", checks(view)),
        ("error", error.unwrap_or_default()),
        ("changed", files(&view.changed_files)),
        ("worktree", view.worktree.as_ref().map(|p| p.display().to_string()).unwrap_or_default()),
        ("changes", view.changes.map(Changes::name).unwrap_or_default().to_owned()),
        ("notes", view.notes.join("\n")),
        ("progress", lines[lines.len().saturating_sub(10)..].join("\n")),
    ])
}

/// A run's answer as it is printed, the exit code that it earns, and why a gate finds it incomplete.
pub(crate) fn answer(store: &Store, record: &Record) -> Result<(Vec<u8>, Exit, Option<String>)> {
    if let Some(review) = ReviewResult::of(store, record)? {
        let text =
            if review.run.state.is_final() { review.render(Format::Text) } else { String::new() };
        return Ok((text.into_bytes(), review.exit(), None));
    }
    let bytes = store.answer(record)?.unwrap_or_default();
    let structured = record.ending.as_ref().is_some_and(|ending| ending.structured);
    let output: Option<Value> = structured.then(|| serde_json::from_slice(&bytes).ok()).flatten();
    let (exit, flaw) = findings::verdict(record, output.as_ref());
    Ok((
        output.map_or(bytes, |output| findings::readable(&output, &record.cwd).into_bytes()),
        exit,
        flaw,
    ))
}

/// Why there is no answer, and what to do. `None` for a completed run.
pub(crate) fn trouble(record: &Record) -> Option<(String, String)> {
    let id = &record.run_id;
    let logs = format!("`depute logs {id}` shows what it did.");
    Some(match (record.state(), record.failure()) {
        (State::Completed, _) => return None,
        (_, Some(failure)) => {
            (format!("Run {id} failed ({}): {}", failure_kind(failure.kind), failure.message), logs)
        }
        (State::TimedOut, _) => (
            format!("Run {id} timed out, and was ended after {}.", duration(record)),
            format!("Raise --timeout. {logs}"),
        ),
        (State::Cancelled, _) => (format!("Run {id} was cancelled."), logs),
        (state, _) => (
            format!("Run {id} is still {}.", state.name()),
            format!("`depute wait {id}` blocks until it ends."),
        ),
    })
}

/// What a writer left behind, and the next step.
pub(crate) fn aftermath(view: &RunView) -> Vec<String> {
    let id = &view.run_id;
    let mut lines = Vec::from_iter(checks(view).lines().last().map(|last| format!("check {last}")));
    if !view.changed_files.is_empty() {
        lines.push(format!("changed: {}", files(&view.changed_files)));
    }
    match (&view.worktree, view.changes) {
        (Some(worktree), Some(Changes::Pending)) => {
            lines.push(format!("worktree: {}", worktree.display()));
            lines.push(match view.changed_files.is_empty() {
                true => format!("next: take what you need from there, then depute discard {id}"),
                false => {
                    format!("next: depute diff {id}, then depute apply {id} or depute discard {id}")
                }
            });
        }
        (Some(_), None) if view.state.is_final() => lines.push("no file was changed".to_owned()),
        (None, None) if !view.changed_files.is_empty() => {
            lines.push(format!("next: depute diff {id}, and depute undo {id} to take it back"))
        }
        _ => {}
    }
    lines
}

/// The answer on standard output, and all else on standard error, less the notes `already` shown.
pub(crate) fn result(
    store: &Store,
    record: &Record,
    already: usize,
    format: Format,
) -> Result<Exit> {
    let view = store.summary(record);
    notes(view.notes.get(already..).unwrap_or_default());
    if let Some(review) = ReviewResult::of(store, record)? {
        return Ok(of_a_review(record, &review, format));
    }
    let (answer, exit, flaw) = answer(store, record)?;
    if !answer.is_empty() {
        super::data(&answer);
    }
    if let Some((message, hint)) = trouble(record) {
        super::error(&message, Some(&hint));
    }
    flaw.inspect(|flaw| super::error(flaw, None));
    aftermath(&view).into_iter().for_each(remark);
    Ok(gate(exit))
}

/// The review comes last, so that its verdict is the last line on the screen.
fn of_a_review(record: &Record, result: &ReviewResult, format: Format) -> Exit {
    let (exit, spent) = (result.exit(), usage(result.run.usage));
    if !spent.is_empty() {
        remark(format!("{}, {spent}", duration(record)));
    }
    let resume = format!("`depute resume {}` reviews what was not read.", record.run_id);
    match trouble(record) {
        Some((message, hint)) => {
            super::error(&message, Some(if record.ending.is_some() { &resume } else { &hint }))
        }
        None if exit == Exit::Failed => {
            let hint = "Remove the cause, as by committing. Or read those files yourself, and leave them out with --exclude.";
            super::error("The review is incomplete, so it does not pass --fail-on.", Some(hint));
        }
        None => {}
    }
    gate(exit);
    if record.ending.is_some() {
        super::text(&result.render(format));
    }
    exit
}

/// Says why the exit code is what it is, where the runs themselves completed.
pub(crate) fn gate(exit: Exit) -> Exit {
    if exit == Exit::Finding {
        super::error("The review does not pass --fail-on.", None);
    }
    exit
}
