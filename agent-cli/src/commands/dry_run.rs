//! `--dry-run`: what a job would get, and the process that it would start.

use agent_exec::Job;
use agent_policy::Grant;
use serde_json::{Value, json};

use crate::show::table::fields;
use depute::problem::Result;

pub(super) fn report(grant: &Grant, job: &Job) -> Result<Value> {
    let (record, preview) = (job.record(), job.preview()?);
    Ok(json!({
        "agent": record.agent,
        "source": record.source,
        "target": record.target,
        "model": record.model,
        "thinking": grant.thinking(),
        "role": record.role,
        "access": record.access,
        "tools": grant.tools(),
        "spawns": grant.spawns(),
        "plan": grant.plan(),
        "isolate": grant.isolate(),
        "cwd": record.cwd,
        "timeout_seconds": grant.timeout().as_secs_f64(),
        "confined": preview.confined,
        "readable": preview.readable,
        "hidden": preview.hidden,
        "writable": preview.writable,
        "protected": preview.protected,
        "instructions": preview.instructions,
        "skills": preview.skills,
        "max_turns": grant.agent().definition.max_turns,
        "removed_env": preview.removed_env,
        "command": preview.command,
        "notes": record.notes,
        "schema": grant.schema(),
        "system_prompt": grant.system_prompt(),
        "prompt": grant.prompt(),
    }))
}

pub(super) fn readable(report: &Value) -> String {
    let rows = report.as_object().into_iter().flatten().map(|(key, value)| {
        let words = value.as_array().into_iter().flatten().filter_map(Value::as_str);
        let shown = match (key.as_str(), value) {
            ("command", _) => words.map(quoted).collect::<Vec<_>>().join(" "),
            ("notes", _) => words.collect::<Vec<_>>().join("\n"),
            ("system_prompt", Value::String(text)) => format!("{} bytes", text.len()),
            ("schema", Value::Object(_)) => "yes".to_owned(),
            (_, Value::Array(_)) => words.collect::<Vec<_>>().join(", "),
            (_, Value::String(text)) => text.clone(),
            (_, Value::Null | Value::Bool(false)) => String::new(),
            (_, other) => other.to_string(),
        };
        (key.as_str(), shown)
    });
    fields(rows)
}

/// As a shell would need it.
fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_=./,:".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
