//! A batch, for a person and as JSON.

use depute::Exit;
use depute::store::{Batch, Record, Store, Usage};
use serde::Serialize;
use serde_json::{Value, json};

use super::run;
use super::table::table;

pub(crate) fn total(batch: &Batch) -> Usage {
    batch.tasks.iter().map(|task| task.record.usage()).fold(Usage::default(), Usage::plus)
}

/// Each task is a run's object with its `id`. One that never started has no `run_id`.
pub(crate) fn to_json<V: Serialize>(batch: &Batch, mut view: impl FnMut(&Record) -> V) -> Value {
    let tasks = batch.tasks.iter().map(|task| {
        let mut object = json!({ "id": task.id });
        if let (Value::Object(all), Value::Object(own)) = (&mut object, json!(view(&task.record))) {
            all.extend(own);
        }
        if !task.accepted {
            (object["run_id"], object["conversation"]) = (Value::Null, Value::Null);
        }
        object
    });
    let tasks: Vec<_> = tasks.collect();
    json!({ "batch_id": batch.batch_id, "state": batch.state(), "usage": total(batch), "tasks": tasks })
}

pub(crate) fn status(batch: &Batch) -> String {
    let rows = batch.tasks.iter().map(|task| {
        let record = &task.record;
        let id = if task.accepted { record.run_id.to_string() } else { String::new() };
        let state = record.state().name().to_owned();
        [
            task.id.clone(),
            id,
            state,
            record.target.clone(),
            run::duration(record),
            record.title.clone(),
        ]
    });
    let tasks = table(["TASK", "RUN", "STATE", "TARGET", "TIME", "TITLE"], rows.collect());
    format!("batch {}: {}\n{tasks}", batch.batch_id, batch.state().name())
}

/// One run among several: its answer or its trouble under a heading, all on standard output.
pub(crate) fn section(store: &Store, name: &str, record: &Record) -> Exit {
    let (state, id) = (record.state().name(), &record.run_id);
    let mut text =
        format!("## {name}: {state} ({} on {}, run {id})\n\n", record.agent, record.target);
    let (answer, exit, flaw) = run::answer(store, record)
        .unwrap_or_else(|problem| (problem.message.into_bytes(), Exit::Failed, None));
    let answer = String::from_utf8_lossy(&answer).trim_end().to_owned();
    let trouble = run::trouble(record).map(|(message, _)| message);
    let parts = [answer]
        .into_iter()
        .chain(trouble)
        .chain(flaw)
        .chain(run::aftermath(&store.summary(record)));
    text.extend(parts.filter(|part| !part.is_empty()).map(|part| part + "\n"));
    super::text(&(text + "\n"));
    exit
}

pub(crate) fn results(store: &Store, batch: &Batch) -> Exit {
    let sections = batch.tasks.iter().map(|task| section(store, &task.id, &task.record));
    let exit = Exit::worst(sections.collect::<Vec<_>>());
    let completed = batch.tasks.iter().filter(|task| run::trouble(&task.record).is_none()).count();
    let count = format!("{completed} of {} completed", batch.tasks.len());
    super::remark(format!("{count}, {}", run::usage(total(batch))).trim_end_matches(", "));
    run::gate(exit)
}
