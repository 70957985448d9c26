//! A structured answer, for a person.

use std::path::Path;

use serde_json::Value;

use crate::priority;

/// The fields that a list of findings shows. An answer with others is shown whole, as JSON.
const OF_A_REVIEW: [&str; 5] =
    ["overall_correctness", "explanation", "confidence", "findings", "unreviewed"];
const OF_A_FINDING: [&str; 8] =
    ["title", "body", "priority", "confidence", "file_path", "line_start", "line_end", "quote"];

/// A review as a list, worst first, with paths relative to `cwd`. Anything else as JSON.
pub fn readable(output: &Value, cwd: &Path) -> String {
    let mut findings: Vec<_> = output["findings"].as_array().into_iter().flatten().collect();
    let is_review = output["overall_correctness"].is_string()
        && has_only(output, &OF_A_REVIEW)
        && findings.iter().all(|finding| has_only(finding, &OF_A_FINDING));
    if !is_review {
        return format!("{output:#}\n");
    }
    let rank = |finding: &Value| priority(finding).unwrap_or(0.0);
    findings.sort_by(|a, b| rank(a).total_cmp(&rank(b)));

    let count = match findings.len() {
        0 => "no findings".to_owned(),
        1 => "1 finding".to_owned(),
        many => format!("{many} findings"),
    };
    let (verdict, explanation) =
        (plain(&output["overall_correctness"]), plain(&output["explanation"]));
    let mut text = format!("Verdict: {verdict}, {count}{}\n{explanation}\n", confidence(output));
    let unread: Vec<_> = output["unreviewed"].as_array().into_iter().flatten().map(plain).collect();
    if !unread.is_empty() {
        text += &format!("Not reviewed: {}\n", unread.join(", "));
    }
    for finding in findings {
        let body = plain(&finding["body"]).trim().replace('\n', "\n     ");
        let (title, place) = (plain(&finding["title"]), place(finding, cwd));
        text += &format!(
            "\n[P{}] {place}  {title}{}\n     {body}\n",
            rank(finding),
            confidence(finding)
        );
    }
    text
}

fn has_only(value: &Value, keys: &[&str]) -> bool {
    value.as_object().is_some_and(|members| members.keys().all(|key| keys.contains(&key.as_str())))
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn confidence(of: &Value) -> String {
    of.get("confidence").map(|sure| format!(" (confidence {})", plain(sure))).unwrap_or_default()
}

fn place(finding: &Value, cwd: &Path) -> String {
    let file = plain(&finding["file_path"]);
    let file = Path::new(&file).strip_prefix(cwd).unwrap_or(Path::new(&file)).display();
    match [&finding["line_start"], &finding["line_end"]].map(plain) {
        [start, _] if start.is_empty() => file.to_string(),
        [start, end] if end.is_empty() || end == start => format!("{file}:{start}"),
        [start, end] => format!("{file}:{start}-{end}"),
    }
}
