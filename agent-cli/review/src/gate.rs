//! Whether a reviewer's answer lets a change pass.

use serde_json::Value;

use crate::priority;

/// A verdict that its reviewer trusts less than this is more likely wrong than right.
const LEAST_CONFIDENCE: f64 = 0.5;

/// What a gate makes of an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The change was reviewed, and nothing bad enough was found.
    Passes,
    /// A finding is bad enough, or the change is called incorrect without any.
    Fails,
    /// The answer can't vouch for the change. This says why.
    Incomplete(String),
}

/// Weighs `answer` for a gate that a finding of priority `fail_on`, or a worse one, stops.
pub fn weigh(answer: &Value, fail_on: u8) -> Verdict {
    let findings = answer["findings"].as_array().map(Vec::as_slice).unwrap_or_default();
    let is_bad =
        |finding| priority(finding).is_some_and(|own| (0.0..=fail_on.into()).contains(&own));
    if findings.iter().any(is_bad)
        || (findings.is_empty() && answer["overall_correctness"] == "incorrect")
    {
        return Verdict::Fails;
    }
    flaw(answer, findings).map_or(Verdict::Passes, Verdict::Incomplete)
}

fn flaw(answer: &Value, findings: &[Value]) -> Option<String> {
    let is_priority = |own: f64| (0.0..=3.0).contains(&own) && own.fract() == 0.0;
    let confidences = || {
        findings.iter().chain([answer]).map(|part| &part["confidence"]).filter(|own| !own.is_null())
    };
    let is_confidence = |own: &Value| own.as_f64().is_some_and(|own| (0.0..=1.0).contains(&own));
    let (verdict, unread) = (&answer["overall_correctness"], &answer["unreviewed"]);

    if !answer["findings"].is_array() && (!answer["findings"].is_null() || verdict.is_null()) {
        Some("the answer has no list of findings".to_owned())
    } else if let Some(finding) =
        findings.iter().find(|finding| !priority(finding).is_some_and(is_priority))
    {
        Some(format!("a finding's priority is {}, and must be 0, 1, 2 or 3", finding["priority"]))
    } else if let Some(confidence) = confidences().find(|own| !is_confidence(own)) {
        Some(format!("a confidence is {confidence}, and must be from 0 to 1"))
    } else if findings.is_empty()
        && !verdict.is_null()
        && !verdict.as_str().is_some_and(is_approval)
    {
        Some(format!("the verdict is {verdict}, and there is no finding"))
    } else if !unread.is_null() && unread.as_array().is_none_or(|paths| !paths.is_empty()) {
        Some(format!("the reviewer says that it did not read {unread}"))
    } else {
        let confidence = answer["confidence"].as_f64().filter(|own| *own < LEAST_CONFIDENCE)?;
        Some(format!(
            "the reviewer's confidence in its verdict is {confidence}, below {LEAST_CONFIDENCE}"
        ))
    }
}

/// Codex's own review prompt, which agent files copy, has the longer wording.
fn is_approval(verdict: &str) -> bool {
    ["correct", "patch is correct"].iter().any(|word| verdict.eq_ignore_ascii_case(word))
}
