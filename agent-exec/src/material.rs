//! Adding a diff and attachments to a task, for a child that can't fetch them.

use std::io::{self, Read};

use agent_policy::MAX_PROMPT_BYTES;

use depute_worktree::ReviewDiff;

/// The most of a diff that is sent: about what fits a model's context beside the files that it
/// then reads, and within every target's limit on prompts.
pub const MAX_DIFF_BYTES: usize = 600_000;

/// A task, and what goes with it.
#[derive(Clone, Debug, Default)]
pub struct Material {
    text: String,
    notes: Vec<String>,
}

impl Material {
    /// Starts with the caller's own words.
    pub fn new(prompt: String) -> Self {
        Self { text: prompt, notes: Vec::new() }
    }

    /// Adds the change under review. With no words yet, the task is to review it.
    pub fn add_diff(&mut self, diff: &ReviewDiff) {
        if self.text.trim().is_empty() {
            self.text = format!("Review this change: {}.", diff.description);
        }
        self.add_block(&format!("The change ({})", diff.description), "diff", &diff.text);
        let files = diff.text.lines().filter(|line| line.starts_with("diff --git ")).count();
        let plural = if files == 1 { "" } else { "s" };
        self.notes.push(format!("the diff: {} ({files} file{plural})", diff.description));
        if diff.cut {
            self.notes
                .push(format!("the diff is cut at {MAX_DIFF_BYTES} bytes: part is not reviewed"));
        }
        if !diff.withheld.is_empty() {
            let names = diff.withheld.join(", ");
            self.text +=
                &format!("\nThese new files look like secrets. Don't open them: {names}\n");
            self.notes
                .push(format!("not sent, since they look like secrets or are unreadable: {names}"));
        }
    }

    /// Adds a text file or a log under its name.
    pub fn attach(&mut self, name: &str, text: &str) {
        self.add_block(&format!("Attached: {name}"), "", text);
    }

    /// The fence is longer than any run of backticks inside, so the content can't close it.
    fn add_block(&mut self, heading: &str, language: &str, content: &str) {
        let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let newline = if content.ends_with('\n') { "" } else { "\n" };
        self.text += &format!("\n\n## {heading}\n\n{fence}{language}\n{content}{newline}{fence}\n");
    }

    /// The whole prompt, and what the run's notes should say about it.
    pub fn finish(self) -> (String, Vec<String>) {
        (self.text, self.notes)
    }
}

/// Reads text that is to go into a prompt. It stops at once where that would be too long.
pub fn read_text(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_PROMPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_PROMPT_BYTES {
        return Err(io::Error::other("it is longer than the limit of 4 MiB"));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other("it is binary or UTF-16, and only UTF-8 text can be read"));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
