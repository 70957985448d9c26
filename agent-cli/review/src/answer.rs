//! Reading a reviewer's answer, in our shape or in one that an agent file brings along.

use serde_json::{Map, Value};

use crate::gate::{Verdict, weigh};
use crate::{Report, priority};

/// What one reviewer made of one part.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// Its findings, not yet anchored.
    pub reports: Vec<Report>,
    /// The reason that it gave for its verdict.
    pub explanation: Option<String>,
    /// The files that it says it did not read, as it named them.
    pub unreviewed: Vec<String>,
    /// Why it vouches for nothing, if it doesn't.
    pub flaw: Option<String>,
}

/// Whether a schema, in JSON Schema or JTD, has answers list their `findings`.
pub fn has_findings(schema: &Value) -> bool {
    ["properties", "optionalProperties"].iter().any(|key| schema[key].get("findings").is_some())
}

impl Answer {
    /// Keeps every word of each finding. A member that it doesn't know goes into the body.
    pub fn read(answer: &Value, reviewer: &str) -> Self {
        let explanation = ["explanation", "overall_explanation", "summary"]
            .iter()
            .find_map(|key| words(&answer[key]));
        let mut reports: Vec<_> =
            items(&answer["findings"]).map(|finding| report(finding, reviewer)).collect();

        // The findings are weighed later, with the others'. This is about the rest of the answer.
        let mut rest = serde_json::json!({ "confidence": answer.get("confidence").or(answer.get("overall_confidence_score")) });
        if reports.is_empty() {
            rest["overall_correctness"] = answer["overall_correctness"].clone();
        }
        rest["findings"] = if answer["findings"].is_array() {
            Value::Array(Vec::new())
        } else {
            answer["findings"].clone()
        };
        let flaw = match weigh(&rest, 0) {
            Verdict::Passes => None,
            Verdict::Incomplete(why) => Some(why),
            Verdict::Fails => {
                let (title, body) = (
                    "The change is called incorrect, with no finding".into(),
                    explanation.clone().unwrap_or_default(),
                );
                reports.push(Report {
                    reviewer: reviewer.into(),
                    title,
                    body,
                    ..Report::default()
                });
                None
            }
        };
        let unreviewed = items(&answer["unreviewed"]).filter_map(words).collect();
        Self { reports, explanation, unreviewed, flaw }
    }
}

/// A lone value counts as a list of one.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter(|item| !item.is_null())
}

fn words(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        other => Some(other.to_string()),
    }
}

fn report(finding: &Value, reviewer: &str) -> Report {
    let mut members = Members(Map::new());
    members.add("title", finding);
    let title = members.take(&["title", "summary", "issue", "message"], words);
    let body =
        members.take(&["body", "description", "details", "explanation"], words).unwrap_or_default();
    let line = |value: &Value| {
        value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).map(|line| line as u32)
    };
    let mut report = Report {
        reviewer: reviewer.to_owned(),
        title: title.unwrap_or_else(|| body.lines().next().unwrap_or("(no title)").to_owned()),
        body,
        priority: members.take(&["priority", "severity"], rank),
        confidence: members.take(&["confidence", "confidence_score"], |value| {
            value.as_f64().filter(|own| (0.0..=1.0).contains(own))
        }),
        file_path: members.take(&["file_path", "absolute_file_path", "file", "path"], words),
        line_start: members.take(&["line_start", "start_line", "line", "start"], line),
        line_end: members.take(&["line_end", "end_line", "end"], line),
        quote: members.take(&["quote"], words),
        anchored: false,
    };
    for (key, value) in &members.0 {
        report.body.extend(words(value).map(|words| format!("\n{key}: {words}")));
    }
    report.body = report.body.trim().to_owned();
    report
}

fn rank(written: &Value) -> Option<u8> {
    match written.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("critical" | "blocker") => Some(0),
        Some("high" | "major" | "error") => Some(1),
        Some("medium" | "moderate" | "warning") => Some(2),
        Some("low" | "minor" | "nit" | "info") => Some(3),
        _ => (0..=3).find(|own| {
            priority(&serde_json::json!({ "priority": written })) == Some(f64::from(*own))
        }),
    }
}

/// The members of a finding, and of the objects in it, that have not been taken yet.
struct Members(Map<String, Value>);

impl Members {
    fn add(&mut self, key: &str, value: &Value) {
        match value.as_object() {
            // The outer members come first, so that an inner one of the same name yields.
            Some(inner) => {
                let (objects, plain): (Vec<_>, Vec<_>) =
                    inner.iter().partition(|(_, value)| value.is_object());
                plain.into_iter().chain(objects).for_each(|(key, value)| self.add(key, value));
            }
            None if self.0.contains_key(key) => self.add(&format!("{key}'"), value),
            None => drop(self.0.insert(key.to_owned(), value.clone())),
        }
    }

    /// The first of `keys` that `read` understands.
    fn take<T>(&mut self, keys: &[&str], read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let (key, value) = keys.iter().find_map(|key| Some((key, read(self.0.get(*key)?)?)))?;
        self.0.shift_remove(*key);
        Some(value)
    }
}
