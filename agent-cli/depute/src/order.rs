//! One job as any front end takes it down, before anything is looked up.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use agent_exec::{Image, Privacy};
use agent_policy::{Access, Request};

use crate::input::{read_text, read_with};
use crate::{Caller, Kind, Problem, Result};

/// It is above the limit on text, so that as much of a file shows whether it is past either.
const MAX_IMAGE_BYTES: usize = 5 << 20;

/// One job, as its caller gave it. By default it is read-only, in the caller's directory.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Order {
    /// `task` when absent, unless the order resumes a run.
    pub agent: Option<String>,
    /// What is asked of policy. Here `cwd` may be relative to the caller's directory, and
    /// `add_dirs` to that.
    pub request: Request,
    /// What other jobs are told as well. It goes before the prompt, where providers can cache it.
    pub context: Option<String>,
    /// A workflow command, for which the prompt holds the arguments.
    pub command: Option<String>,
    /// Empty for the change at hand, or else a base or a range.
    pub diff: Option<String>,
    /// Texts and images that go with the task.
    pub attachments: Vec<Attachment>,
    /// The id of the run that it follows up.
    pub resumes: Option<String>,
    /// Where it may go when its target is out of quota, signed out, missing or without a sandbox.
    /// When absent, the user's settings say.
    pub fallback: Option<Vec<String>>,
    /// Wait for a slot instead of being refused.
    pub queue: bool,
    /// Makes a review a gate, which a finding of this priority or a worse one stops.
    pub fail_on: Option<u8>,
    /// What only [`Depute::authorize_review`](crate::Depute::authorize_review) takes.
    pub review: ReviewOptions,
}

/// Which change a panel reviews, and how.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReviewOptions {
    /// Review what is staged.
    pub staged: bool,
    /// Review what the run with this id changed.
    pub run: Option<String>,
    /// Review only the files that match one of these globs, if there are any.
    pub paths: Vec<String>,
    /// Leave out the files that match one of these.
    pub exclude: Vec<String>,
    /// Skip the second look at each finding.
    pub no_recheck: bool,
    /// The ceiling on its runs, in place of [`MAX_RUNS`](crate::review::MAX_RUNS).
    pub max_runs: Option<usize>,
}

impl Order {
    /// A task for an agent.
    pub fn new(agent: impl Into<String>, prompt: impl Into<String>) -> Self {
        Self { agent: Some(agent.into()), request: Request::new(prompt, ""), ..Self::default() }
    }

    /// A review of the branch and the uncommitted work. Its `agent` and its request's `target` may be
    /// comma lists, which make a panel of each agent on each target.
    pub fn review() -> Self {
        Self::default()
    }

    /// More to do in the conversation of the run `id`, with no more rights than that had.
    pub fn follow_up(id: impl ToString, prompt: impl Into<String>) -> Self {
        Self { resumes: Some(id.to_string()), request: Request::new(prompt, ""), ..Self::default() }
    }

    /// The same job on each of `targets`, named after it. Writers are isolated, since each would
    /// otherwise build on, or overwrite, the work of the one before it.
    pub fn on_each_target(mut self, targets: &[String]) -> Vec<(String, Self)> {
        self.request.isolate |= self.request.access == Some(Access::WorkspaceWrite);
        // The same opinion twice is no use, so the settings' fallback is not taken.
        self.fallback.get_or_insert_default();
        let on = |target: &String| {
            let mut order = self.clone();
            order.request.target = Some(target.clone());
            (target.clone(), order)
        };
        targets.iter().map(on).collect()
    }
}

/// Something that goes with a task.
#[derive(Clone, Debug)]
pub enum Attachment {
    /// A file, from the job's directory. It is read when the order is authorized.
    File(PathBuf),
    /// What the caller has at hand.
    Given {
        /// What the child is told that it is.
        name: String,
        /// The text or the image.
        content: Content,
    },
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
    /// Reads a file now, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        Ok(Self::Given { name, content: Content::read(path)? })
    }

    /// Its name and its content, if `caller` may send them.
    pub(crate) fn load(
        self,
        (caller, cwd): (&Caller, &Path),
        privacy: &Privacy,
        deadline: Option<Instant>,
    ) -> Result<(String, Content)> {
        let (name, content) = match self {
            Self::Given { name, content } => (name, content),
            Self::File(path) if !caller.is_model() => {
                (path.display().to_string(), Content::read(&cwd.join(path))?)
            }
            // A model may pass on only what a child could open itself.
            Self::File(written) => {
                let name = written.display().to_string();
                let path = cwd.join(written).canonicalize();
                let path =
                    path.map_err(|error| Problem::input(format!("Cannot read {name}: {error}.")))?;
                caller.check_reach(&path)?;
                if !path.is_file() {
                    return Err(Problem::input(format!("Cannot attach {name}: it is not a file.")));
                }
                let content = Content::read(&path)?;
                if let Some(why) = privacy.objection(
                    &path,
                    content.text().unwrap_or_default().as_bytes(),
                    deadline,
                ) {
                    return Err(Problem::new(
                        Kind::Policy,
                        format!("Cannot attach {name} ({why})."),
                    ));
                }
                (name, content)
            }
        };
        if content.text().is_some_and(|text| text.trim().is_empty()) {
            let hint = "If a command was to fill it, that command has probably failed.";
            return Err(Problem::input(format!("Cannot attach {name}: it is empty.")).hint(hint));
        }
        Ok((name, content))
    }
}

impl Content {
    fn read(path: &Path) -> Result<Self> {
        read_with(path, |source| {
            let mut bytes = Vec::new();
            source.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            match Image::new(&bytes) {
                Some(_) if bytes.len() > MAX_IMAGE_BYTES => {
                    Err(io::Error::other("it is larger than the limit of 5 MiB for an image"))
                }
                Some(image) => Ok(Self::Image(image)),
                None => read_text(&bytes[..]).map(Self::Text),
            }
        })
    }

    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// Each name of a comma list, once.
pub fn names_in(list: Option<&str>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let names = list.into_iter().flat_map(|list| list.split(',')).map(str::trim);
    names.filter(|name| !name.is_empty() && seen.insert(*name)).map(str::to_owned).collect()
}
