//! Many jobs written as data: a batch file, or the `tasks` of an MCP call.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use crate::data::{Fields, wrong};
use crate::fields::FIELDS;
use crate::input::{parse_data, read_input};
use crate::{Caller, Order, Problem, Result};

const MOST_TASKS: usize = 10_000;

/// The orders in a file of YAML or JSON, each with its id. `-` is standard input.
pub fn read(path: &Path, caller: &Caller) -> Result<Vec<(String, Order)>> {
    parse(&read_input(path)?, path, caller)
}

/// As [`read`], for the `text` of that file.
pub fn parse(text: &str, path: &Path, caller: &Caller) -> Result<Vec<(String, Order)>> {
    let batch = parse_data(text, path)?;
    check_uncut(text, &batch).map_err(|problem| problem.within(path.display()))?;
    orders(batch, caller)
}

/// The orders of `tasks`, each of which takes the other top-level fields as its defaults.
pub fn orders(batch: Value, caller: &Caller) -> Result<Vec<(String, Order)>> {
    let shape = "A batch is a mapping with a list of `tasks`, each with a `prompt`.";
    let Value::Object(mut shared) = batch else { return Err(Problem::input(shape)) };
    let tasks = match shared.shift_remove("tasks") {
        Some(Value::Array(tasks)) if !tasks.is_empty() => tasks,
        _ => return Err(Problem::input(shape)),
    };
    if tasks.len() > MOST_TASKS {
        return Err(Problem::input(format!("A batch holds at most {MOST_TASKS} tasks.")));
    }
    if shared.contains_key("jobs") {
        return Err(Problem::input("Unknown key `jobs`.").hint("Pass --jobs to `depute batch`."));
    }

    let each = |(number, task): (usize, Value)| {
        let mut fields = shared.clone();
        match task {
            Value::Object(own) => fields.extend(own.into_iter().filter(|(_, v)| !v.is_null())),
            Value::String(_) => drop(fields.insert("prompt".into(), task)),
            _ => return Err(Problem::input(shape).within(format!("task {number}"))),
        }
        if fields.get("id").is_some_and(Value::is_f64) {
            let problem = wrong("id", "as a number, 1.10 would be 1.1").hint("Put it in quotes.");
            return Err(problem.within(format!("task {number}")));
        }
        let id = Fields(fields.shift_remove_entry("id").into_iter().collect())
            .text("id")?
            .unwrap_or_else(|| number.to_string());
        let (fields, keys) = (Fields(fields), FIELDS.iter().filter(|field| field.is_in_batches));
        let known = fields.check_keys(["id"].into_iter().chain(keys.map(|field| field.key)));
        let order = known.and_then(|()| fields.into_order(FIELDS, caller));
        Ok((id.clone(), order.map_err(|problem| problem.within(format!("task {id}")))?))
    };
    (1..).zip(tasks).map(each).collect()
}

/// YAML takes the rest of `prompt: Fix issue #12` for a comment, which its author didn't mean.
fn check_uncut(text: &str, batch: &Value) -> Result<()> {
    let tasks = batch["tasks"].as_array().into_iter().flatten().chain([batch]);
    let words = tasks.flat_map(|task| [task, &task["prompt"], &task["context"]]);
    let words: HashSet<_> = words.filter_map(Value::as_str).collect();
    for (number, line) in (1..).zip(text.lines()) {
        let Some((kept, lost)) = line.split_once(" #") else { continue };
        let kept = kept.trim().trim_start_matches("- ");
        let value = kept.strip_prefix("prompt:").or(kept.strip_prefix("context:")).unwrap_or(kept);
        if lost.starts_with(|c: char| !c.is_whitespace()) && words.contains(value.trim()) {
            let message = format!("on line {number}, YAML drops \"#{lost}\" as a comment.");
            return Err(Problem::input(message).hint("Put the text in quotes."));
        }
    }
    Ok(())
}
