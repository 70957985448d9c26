//! The result of a review. This is also how it is stored, so a new field needs a default.

use serde::{Deserialize, Serialize};

use crate::Finding;

/// One verdict on a change, with an account of what was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    /// The verdict.
    pub verdict: Conclusion,
    /// What was compared.
    pub change: String,
    /// The names of the panel's members.
    pub panel: Vec<String>,
    /// The mildest priority that fails the caller's gate.
    pub fail_on: Option<u8>,
    /// Those that stand, the worst first, and then those that were refuted.
    pub findings: Vec<Finding>,
    /// What became of each changed file.
    pub coverage: Coverage,
    /// Each run, in the order in which they began.
    pub runs: Vec<RunSummary>,
    /// What went wrong on the way.
    pub problems: Vec<String>,
}

/// What a review makes of a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Conclusion {
    /// All of it was read, and no finding that stands is worse than priority 2 or fails the gate.
    Correct,
    /// All of it was read, and such a finding stands.
    Incorrect,
    /// Some of it was not read, whatever was found in the rest.
    #[default]
    Incomplete,
}

/// Each changed path is in one of the two lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// Those whose whole change some reviewer read.
    pub reviewed: Vec<String>,
    /// The others.
    pub skipped: Vec<Skipped>,
}

/// A changed path that was not reviewed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    /// From the repository's root.
    pub path: String,
    /// Why.
    pub reason: String,
    /// Whether it makes the review incomplete. A binary, generated or excluded file does not.
    pub blocks: bool,
}

/// One run of a review.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSummary {
    /// Its id.
    pub run_id: String,
    /// The member of the panel.
    pub reviewer: String,
    /// What it was given, such as `part 2 of 5` or `recheck`.
    pub task: String,
    /// Whether it has ended.
    pub ended: bool,
    /// Why its answer is missing or vouches for nothing.
    pub error: Option<String>,
    /// The reason that it gave for its own verdict.
    pub explanation: Option<String>,
}

impl Conclusion {
    /// The word for it.
    pub fn name(self) -> &'static str {
        ["correct", "incorrect", "incomplete"][self as usize]
    }
}

impl Review {
    /// The findings that count.
    pub fn standing(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.stands())
    }

    /// Whether a finding of this priority, a worse one or an unknown one stands.
    pub fn has_finding_of(&self, priority: u8) -> bool {
        self.standing().any(|finding| finding.priority <= Some(priority))
    }

    /// Whether a gate that `fail_on` stops lets the change pass.
    pub fn passes(&self, fail_on: u8) -> bool {
        self.verdict != Conclusion::Incomplete && !self.has_finding_of(fail_on)
    }
}
