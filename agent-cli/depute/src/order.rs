//! One job as any front end takes it down, before anything is looked up.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use agent_exec::{Image, Privacy, Record};
use agent_policy::Request;
use serde_json::Value;

use crate::problem::{Kind, Problem, Result};

/// It is above the limit on text, so that as much of a file shows whether it is past either.
const MAX_IMAGE_BYTES: usize = 5 << 20;

/// One job, as its caller gave it.
#[derive(Clone, Debug, Default)]
pub struct Order {
    /// `task` when absent, unless the order resumes a run.
    pub agent: Option<String>,
    /// What is asked of policy.
    pub request: Request,
    /// What other jobs are told as well. It goes before the prompt, where providers can cache it.
    pub context: Option<String>,
    /// A workflow command, for which the prompt holds the arguments.
    pub command: Option<String>,
    /// Empty for the change at hand, or else a base or a range.
    pub diff: Option<String>,
    /// Texts and images that go with the task.
    pub attachments: Vec<Attachment>,
    /// The run that it follows up.
    pub resumes: Option<Record>,
    /// Wait for a slot instead of being refused.
    pub queue: bool,
    /// Makes a review a gate, which a finding of this priority or a worse one stops.
    pub fail_on: Option<u8>,
}

/// A file that goes with a task.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// What the child is told that it is.
    pub name: String,
    /// Its content.
    pub content: Content,
    /// The file, with links resolved, when a model chose it. A model may pass on only what a child
    /// could open itself.
    pub chosen_by_model: Option<PathBuf>,
}

/// What an attachment holds.
#[derive(Clone, Debug)]
pub enum Content {
    /// It becomes part of the prompt.
    Text(String),
    /// It goes beside the prompt.
    Image(Image),
}

impl Attachment {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        let content = read_with(path, |source| {
            let mut bytes = Vec::new();
            source.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            match Image::new(&bytes) {
                Some(_) if bytes.len() > MAX_IMAGE_BYTES => {
                    Err(io::Error::other("it is larger than the limit of 5 MiB for an image"))
                }
                Some(image) => Ok(Content::Image(image)),
                None => agent_exec::read_text(&bytes[..]).map(Content::Text),
            }
        })?;
        Ok(Self { name, content, chosen_by_model: None })
    }

    pub(crate) fn check(&self, privacy: &Privacy, deadline: Option<Instant>) -> Result<()> {
        let name = &self.name;
        let text = if let Content::Text(text) = &self.content { Some(text.as_str()) } else { None };
        if text.is_some_and(|text| text.trim().is_empty()) {
            let hint = "If a command was to fill it, that command has probably failed.";
            return Err(Problem::input(format!("Cannot attach {name}: it is empty.")).hint(hint));
        }
        match self
            .chosen_by_model
            .as_ref()
            .and_then(|path| privacy.objection(path, text.unwrap_or_default().as_bytes(), deadline))
        {
            Some(why) => Err(Problem::new(Kind::Policy, format!("Cannot attach {name} ({why})."))),
            None => Ok(()),
        }
    }
}

/// A file's text, or standard input's for `-`.
pub fn read_input(path: &Path) -> Result<String> {
    read_with(path, |source| agent_exec::read_text(source))
}

fn read_with<T>(path: &Path, read: impl FnOnce(&mut dyn Read) -> io::Result<T>) -> Result<T> {
    let (name, outcome) = match path == "-" {
        true => ("standard input".to_owned(), read(&mut io::stdin().lock())),
        false => {
            (path.display().to_string(), File::open(path).and_then(|mut file| read(&mut file)))
        }
    };
    outcome.map_err(|error| Problem::input(format!("Cannot read {name}: {error}.")))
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
