//! One job as any front end takes it down, before anything is looked up.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use agent_exec::{Privacy, Record};
use agent_policy::Request;
use serde_json::Value;

use crate::problem::{Kind, Problem, Result};

/// One job, as its caller gave it.
#[derive(Clone, Debug, Default)]
pub struct Order {
    /// `task` when absent, unless the order resumes a run.
    pub agent: Option<String>,
    /// What is asked of policy.
    pub request: Request,
    /// A workflow command, for which the prompt holds the arguments.
    pub command: Option<String>,
    /// Empty for the change at hand, or else a base or a range.
    pub diff: Option<String>,
    /// Texts that go with the task.
    pub attachments: Vec<Attachment>,
    /// The run that it follows up.
    pub resumes: Option<Record>,
    /// Wait for a slot instead of being refused.
    pub queue: bool,
    /// Makes a review a gate, which a finding of this priority or a worse one stops.
    pub fail_on: Option<u8>,
}

/// A text that goes with a task.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// What the child is told that it is.
    pub name: String,
    /// Its content.
    pub text: String,
    /// The file, with links resolved, when a model chose it. A model may pass on only what a child
    /// could open itself.
    pub chosen_by_model: Option<PathBuf>,
}

impl Attachment {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        Ok(Self { name, text: read_input(path)?, chosen_by_model: None })
    }

    pub(crate) fn check(&self, privacy: &Privacy, deadline: Option<Instant>) -> Result<()> {
        let name = &self.name;
        if self.text.trim().is_empty() {
            let hint = "If a command was to fill it, that command has probably failed.";
            return Err(Problem::input(format!("Cannot attach {name}: it is empty.")).hint(hint));
        }
        match self
            .chosen_by_model
            .as_ref()
            .and_then(|path| privacy.objection(path, self.text.as_bytes(), deadline))
        {
            Some(why) => Err(Problem::new(Kind::Policy, format!("Cannot attach {name} ({why})."))),
            None => Ok(()),
        }
    }
}

/// A file's text, or standard input's for `-`.
pub fn read_input(path: &Path) -> Result<String> {
    if path == "-" {
        let text = agent_exec::read_text(std::io::stdin().lock());
        return text
            .map_err(|error| Problem::input(format!("Cannot read standard input: {error}.")));
    }
    let text = File::open(path).and_then(agent_exec::read_text);
    text.map_err(|error| Problem::input(format!("Cannot read {}: {error}.", path.display())))
}

/// A file of JSON or YAML.
pub fn read_data(path: &Path) -> Result<Value> {
    parse_data(&read_input(path)?, path)
}

/// JSON or YAML that was read from `path`.
pub fn parse_data(text: &str, path: &Path) -> Result<Value> {
    serde_json::from_str(text).or_else(|_| agent_def::yaml_to_json(text)).map_err(|problem| {
        let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
        Problem::input(format!("{}{line}: {}", path.display(), problem.cause)).hint(problem.fix)
    })
}
