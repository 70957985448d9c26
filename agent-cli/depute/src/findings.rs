//! A reviewer's findings, and the gate that `--fail-on` makes of them.

use std::collections::BTreeSet;

use agent_exec::{Record, State};
use agent_policy::Grant;
pub use depute_review::readable;
use depute_review::{Verdict, weigh};
use depute_worktree::ReviewDiff;
use serde_json::Value;

use crate::material::omissions;
use crate::{Exit, Problem, Result};

/// A gate must be able to see the whole change, and to say what it found.
pub(crate) fn check_gate(grant: &Grant, diff: Option<&ReviewDiff>) -> Result<()> {
    if !grant.schema().is_some_and(depute_review::has_findings) {
        let name = &grant.agent().called;
        let message = format!("--fail-on needs `findings`, and the answer of \"{name}\" has none.");
        return Err(Problem::input(message).hint("Use the agent bundled:reviewer."));
    }
    let skipped = diff.iter().flat_map(|diff| &diff.skipped);
    let unread: Vec<_> =
        skipped.filter(|(_, reason)| reason.leaves_code_unread()).cloned().collect();
    if !unread.is_empty() {
        let message = format!(
            "--fail-on can't vouch for this change, since these can't be reviewed: {}.",
            omissions(&unread).join("; ")
        );
        let remedies: BTreeSet<_> = unread.iter().map(|(_, reason)| reason.remedy()).collect();
        return Err(Problem::input(message).hint(Vec::from_iter(remedies).join(" ")));
    }
    Ok(())
}

/// The exit code for a run, and why its review can't vouch for the change if that is the reason.
pub fn verdict(record: &Record, output: Option<&Value>) -> (Exit, Option<String>) {
    let fail_on = record.fail_on.filter(|_| record.state() == State::Completed);
    match fail_on.map(|fail_on| weigh(output.unwrap_or(&Value::Null), fail_on)) {
        None | Some(Verdict::Passes) => (record.state().into(), None),
        Some(Verdict::Fails) => (Exit::Finding, None),
        Some(Verdict::Incomplete(why)) => {
            let advice = "Run it again, or on another target.";
            (
                Exit::Failed,
                Some(format!(
                    "The review is incomplete, so it does not pass --fail-on: {why}. {advice}"
                )),
            )
        }
    }
}
