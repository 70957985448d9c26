//! `--dry-run`: what a job would get, and the process that it would start.

use serde_json::Value;

use crate::show::table::fields;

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
