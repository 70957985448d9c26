//! A reviewer's findings, and the gate that `--fail-on` makes of them.

use agent_exec::{Record, State};
use agent_policy::Grant;
use depute_review::priority;
use serde_json::Value;

use crate::problem::{Exit, Problem, Result};

/// A gate must be able to see the whole change, and to say what it found.
pub fn check_gate(grant: &Grant, diff_is_cut: bool) -> Result<()> {
    let declares = |schema: &Value| {
        ["properties", "optionalProperties"].iter().any(|key| schema[key].get("findings").is_some())
    };
    if !grant.schema().is_some_and(declares) {
        let name = &grant.agent().called;
        let message = format!("--fail-on needs `findings`, and the answer of \"{name}\" has none.");
        return Err(Problem::input(message).hint("Use the agent bundled:reviewer."));
    }
    if diff_is_cut {
        let message = "The diff is too long to send whole, so --fail-on can't vouch for it.";
        return Err(Problem::input(message).hint("Review it in parts, with --diff=A...B."));
    }
    Ok(())
}

/// The exit code for a run. What can't be weighed stops any gate: a finding without a readable
/// priority, or a verdict of `incorrect` without a finding.
pub fn verdict(record: &Record, output: Option<&Value>) -> Exit {
    let findings = output.and_then(|output| output["findings"].as_array()).into_iter().flatten();
    let is_unexplained = findings.clone().next().is_none()
        && output.is_some_and(|output| output["overall_correctness"] == "incorrect");
    let stops = |limit: u8| {
        is_unexplained || findings.clone().any(|f| priority(f).is_none_or(|p| p <= limit.into()))
    };
    match record.state() {
        State::Completed if record.fail_on.is_some_and(stops) => Exit::Finding,
        state => state.into(),
    }
}
