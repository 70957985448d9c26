//! All that is decided about a review before any reviewer starts.

use serde::{Deserialize, Serialize};

use crate::{Part, Report, Skipped, fenced};

/// One agent on one target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// What findings call it.
    pub name: String,
    /// Its agent.
    pub agent: String,
    /// Its target.
    pub target: String,
    /// What it has in common with other targets that run the same CLI.
    pub vendor: String,
}

/// Who reads what.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// What is compared, in a few words.
    pub description: String,
    /// What every reading is told before its part.
    pub preface: String,
    /// Each member reads each of these.
    pub parts: Vec<Part>,
    /// The panel. It is never empty.
    pub members: Vec<Member>,
    /// The changed files that no part holds whole.
    pub skipped: Vec<Skipped>,
    /// The files that an earlier review read, and that have not changed since.
    pub read_earlier: Vec<String>,
    /// That review's reports, which are anchored and rechecked again.
    pub earlier_reports: Vec<Report>,
    /// Whether findings get a second look.
    pub recheck: bool,
    /// The most runs, with retries and rechecks.
    pub max_runs: usize,
    /// The mildest priority that fails the caller's gate.
    pub fail_on: Option<u8>,
}

impl Plan {
    /// The task of reading one part.
    pub fn prompt(&self, part: usize) -> String {
        let heading = match self.parts.len() {
            1 => "## The change\n\n".to_owned(),
            count => format!(
                "## Your part of the change ({} of {count})\n\nOthers review the rest. Report the defects that this part \
                 causes, and open any file that you need for that. `unreviewed` is only for this part.\n\n",
                part + 1
            ),
        };
        format!("{}\n{heading}{}", self.preface, fenced("diff", &self.parts[part].diff))
    }

    /// How many runs it takes for every member to read every part once.
    pub fn readings(&self) -> usize {
        self.parts.len() * self.members.len()
    }
}
