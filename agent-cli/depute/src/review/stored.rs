//! What is stored of a review. A new field needs a default, so that older ones still open.

use agent_exec::Usage;
use depute_review::{Plan, Review};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct StoredReview {
    pub(super) review: Review,
    pub(super) usage: Usage,
    pub(super) terms: Terms,
}

/// What a follow-up takes over from the order, unless it says otherwise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Terms {
    pub(super) source: Source,
    /// The branch that was checked out, if the source depends on that.
    pub(super) branch: Option<String>,
    pub(super) prompt: String,
    pub(super) agents: Option<String>,
    pub(super) targets: Option<String>,
    pub(super) model: Option<String>,
    pub(super) thinking: Option<agent_policy::Thinking>,
    pub(super) timeout: Option<std::time::Duration>,
    pub(super) add_dirs: Vec<std::path::PathBuf>,
    /// Globs, each with the folder of the repository in which it was given.
    pub(super) paths: Vec<(String, String)>,
    pub(super) exclude: Vec<(String, String)>,
    pub(super) no_recheck: bool,
    pub(super) max_runs: Option<usize>,
}

/// Where the later side of a change is, and the revision that it starts from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    /// The branch and the uncommitted work.
    #[default]
    Branch,
    WorkingTree {
        base: String,
    },
    Staged {
        base: Option<String>,
    },
    Commits {
        base: String,
        tip: String,
    },
    Run {
        id: String,
    },
}

/// What the coordinator is told. It is gone when the review has ended.
#[derive(Serialize, Deserialize)]
pub(super) struct Input {
    pub(super) plan: Plan,
    pub(super) terms: Terms,
}
