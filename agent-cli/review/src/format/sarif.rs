//! A review as a SARIF 2.1.0 log. Refuted findings are left out, since viewers would show them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::wording;
use crate::markup::inert;
use crate::{Conclusion, Finding, Review};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const RULES: [(&str, &str); 5] = [
    ("P0", "Breaks ordinary use, loses data or opens a security hole"),
    ("P1", "Fails in a case that will really occur"),
    ("P2", "Fails in a rare case, or does limited harm"),
    ("P3", "Real but minor"),
    ("P?", "A defect of unknown priority"),
];

pub(super) fn log(review: &Review) -> Value {
    let rules = RULES.map(|(id, about)| json!({ "id": id, "shortDescription": { "text": about } }));
    let notification =
        |level: &str, text: &str| json!({ "level": level, "message": message(text) });
    let skipped = wording::not_reviewed(review).into_iter();
    let skipped = skipped.map(|(line, blocks)| {
        notification(if blocks { "error" } else { "note" }, &format!("Not reviewed: {line}"))
    });
    let problems = review.problems.iter().map(|problem| notification("warning", problem));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "depute", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{
                "executionSuccessful": review.verdict != Conclusion::Incomplete,
                "toolExecutionNotifications": skipped.chain(problems).collect::<Vec<_>>(),
            }],
            "results": review.standing().map(|finding| result(finding, review)).collect::<Vec<_>>(),
            "properties": { "verdict": review.verdict },
        }],
    })
}

fn result(finding: &Finding, review: &Review) -> Value {
    let text =
        [finding.title.clone(), wording::details(finding), wording::standing(finding, review)]
            .join("\n");
    let is_relative = |path: &&String| path.split('/').all(|part| !["", ".."].contains(&part));
    // Code scanning refuses a whole log in which one result has no place.
    let path = finding.file_path.as_ref().filter(is_relative).or(review.coverage.reviewed.first());
    let location = path.map(|path| {
        let mut place = json!({ "artifactLocation": { "uri": utf8_percent_encode(path, ESCAPED_IN_A_PATH).to_string() } });
        if finding.anchored {
            place["region"] = json!({ "startLine": finding.line_start, "endLine": finding.line_end });
        }
        json!({ "physicalLocation": place })
    });
    let level = ["error", "warning", "note"][wording::level(finding)];
    json!({
        "ruleId": wording::priority(finding),
        "level": level,
        "message": message(&text),
        "locations": Vec::from_iter(location),
        "properties": { "found_by": finding.found_by, "recheck": finding.recheck, "confidence": finding.confidence, "anchored": finding.anchored },
    })
}

/// In SARIF's plain text, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escaped = inert(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": escaped.replace('{', "{{").replace('}', "}}") })
}
