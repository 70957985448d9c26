//! Adding a diff and attachments to a task, for a child that can't fetch them.

use std::path::PathBuf;

use agent_exec::Image;
use depute_worktree::{Reason, ReviewDiff};

use crate::{Content, Problem, Result};

/// The most of a diff that is sent: about what fits a model's context beside the files that it
/// then reads, and within every target's limit on prompts.
pub(crate) const MAX_DIFF_BYTES: usize = 600_000;

const MOST_IMAGES: usize = 8;
const MOST_PATHS_NAMED: usize = 50;

/// A task, and what goes with it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Material {
    text: String,
    notes: Vec<String>,
    /// They go beside the text.
    pub(crate) images: Vec<Image>,
}

impl Material {
    /// Starts with the caller's own words.
    pub(crate) fn new(prompt: String) -> Self {
        Self { text: prompt, ..Self::default() }
    }

    /// Adds the change under review, and tells the reviewer and the caller alike what it leaves out.
    /// With no words yet, the task is to review it.
    pub(crate) fn add_diff(&mut self, diff: &ReviewDiff) {
        if self.text.trim().is_empty() {
            self.text = format!("Review this change: {}.", diff.description);
        }
        self.add_block(&format!("The change ({})", diff.description), "diff", &diff.text);
        let files = diff.text.lines().filter(|line| line.starts_with("diff --git ")).count();
        let plural = if files == 1 { "" } else { "s" };
        self.notes.push(format!("the diff: {} ({files} file{plural})", diff.description));
        self.notes.extend(diff.commits_left_out.iter().map(|base| {
            format!("the branch's commits are not in the diff: --diff={base} adds them")
        }));
        let omissions = omissions(&diff.skipped);
        if !omissions.is_empty() {
            self.text += &format!(
                "\nThese paths changed too, and the diff lacks all or part of each:\n- {}\n",
                omissions.join("\n- ")
            );
            self.notes
                .extend(omissions.iter().map(|omission| format!("not in the diff: {omission}")));
        }
    }

    /// Adds a text under its name, or says where an image came from.
    pub(crate) fn attach(&mut self, name: &str, content: Content) -> Result<()> {
        match content {
            Content::Text(text) => self.add_block(&format!("Attached: {name}"), "", &text),
            Content::Image(_) if self.images.len() == MOST_IMAGES => {
                return Err(Problem::input(format!("A task takes at most {MOST_IMAGES} images.")));
            }
            Content::Image(image) => {
                self.images.push(image);
                self.text += &format!("\n\n## Attached as image {}: {name}\n", self.images.len());
            }
        }
        Ok(())
    }

    /// Adds text that is no instruction, under a heading.
    pub(crate) fn add_block(&mut self, heading: &str, language: &str, content: &str) {
        self.text += &format!("\n\n## {heading}\n\n{}", depute_review::fenced(language, content));
    }

    /// The whole prompt, and what the run's notes should say about it.
    pub(crate) fn finish(self) -> (String, Vec<String>) {
        (self.text, self.notes)
    }
}

/// One line for each reason: the paths that a diff leaves out for it, and the reason.
pub(crate) fn omissions(skipped: &[(PathBuf, Reason)]) -> Vec<String> {
    let mut reasons = Vec::new();
    for (_, reason) in skipped {
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    let line = |reason: &Reason| {
        // Quoted, since a branch chooses these names.
        let mut paths =
            skipped.iter().filter(|(_, own)| own == reason).map(|(path, _)| format!("{path:?}"));
        let named = paths.by_ref().take(MOST_PATHS_NAMED).collect::<Vec<_>>().join(", ");
        match paths.count() {
            0 => format!("{named} ({reason})"),
            more => format!("{named} and {more} more ({reason})"),
        }
    };
    reasons.into_iter().map(line).collect()
}
