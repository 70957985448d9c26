//! One job as any front end takes it down, before anything is looked up.

use std::fs::File;
use std::path::Path;

use agent_exec::Record;
use agent_policy::Request;
use serde_json::Value;

use crate::problem::{Problem, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Order {
    /// `task` when absent, unless the order resumes a run.
    pub(crate) agent: Option<String>,
    pub(crate) request: Request,
    /// A workflow command, for which the prompt holds the arguments.
    pub(crate) command: Option<String>,
    /// Empty for the change at hand, or else a base or a range.
    pub(crate) diff: Option<String>,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) resumes: Option<Record>,
    pub(crate) queue: bool,
    pub(crate) fail_on: Option<u8>,
}

#[derive(Clone, Debug)]
pub(crate) struct Attachment {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Attachment {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        Ok(Self { name, text: read_input(path)? })
    }
}

/// A file's text, or standard input's for `-`.
pub(crate) fn read_input(path: &Path) -> Result<String> {
    if path == "-" {
        let text = agent_exec::read_text(std::io::stdin().lock());
        return text
            .map_err(|error| Problem::input(format!("Cannot read standard input: {error}.")));
    }
    let text = File::open(path).and_then(agent_exec::read_text);
    text.map_err(|error| Problem::input(format!("Cannot read {}: {error}.", path.display())))
}

/// A file of JSON or YAML.
pub(crate) fn read_data(path: &Path) -> Result<Value> {
    parse_data(&read_input(path)?, path)
}

pub(crate) fn parse_data(text: &str, path: &Path) -> Result<Value> {
    serde_json::from_str(text).or_else(|_| agent_def::yaml_to_json(text)).map_err(|problem| {
        let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
        Problem::input(format!("{}{line}: {}", path.display(), problem.cause)).hint(problem.fix)
    })
}
