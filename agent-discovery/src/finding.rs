//! A problem, and the file that has it.

use std::fmt;
use std::path::{Path, PathBuf};

use agent_def::{Problem, excerpt};
use serde::{Serialize, Serializer};

/// How much a problem matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file was skipped.
    Error,
    /// Nothing was skipped that was meant to load.
    Warning,
}

/// A problem in one file. It displays as `PATH:LINE: cause; fix`, safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The file or folder.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Whether it was skipped.
    pub severity: Severity,
    /// Line, cause and fix.
    #[serde(flatten)]
    pub problem: Problem,
}

impl Finding {
    pub(crate) fn error(path: &Path, problem: Problem) -> Self {
        Self { path: path.to_owned(), severity: Severity::Error, problem }
    }

    pub(crate) fn warning(path: &Path, problem: Problem) -> Self {
        Self { path: path.to_owned(), severity: Severity::Warning, problem }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.path))?;
        if let Some(line) = self.problem.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}; {}", self.problem.cause, self.problem.fix)
    }
}

pub(crate) fn shown(path: &Path) -> String {
    excerpt(&path.to_string_lossy(), 4096)
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
