//! What a command printed, kept within bounds, and how it ended.

use std::time::Duration;

const START_BYTES: usize = 8000;
const END_BYTES: usize = 16_000;

/// Keeps the start and the end of a stream of any length.
#[derive(Default)]
pub(crate) struct BoundedOutput {
    start: Vec<u8>,
    end: Vec<u8>,
    left_out: usize,
}

impl BoundedOutput {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(START_BYTES - self.start.len()));
        self.start.extend_from_slice(first);
        self.end.extend_from_slice(rest);
        self.left_out += self.end.drain(..self.end.len().saturating_sub(END_BYTES)).len();
    }

    pub(crate) fn text(&self) -> String {
        let gap = if self.left_out > 0 {
            format!("\n[{} bytes are left out]\n", self.left_out)
        } else {
            String::new()
        };
        String::from_utf8_lossy(&[&self.start, gap.as_bytes(), &self.end].concat()).into_owned()
    }
}

/// A command that has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ran {
    /// `None` if it was ended before it exited.
    pub exit_code: Option<i32>,
    /// Both of its streams. Of more than 24,000 bytes, the start and the end.
    pub output: String,
    /// How long it took.
    pub duration: Duration,
}

impl Ran {
    /// Its output and its ending, for a model.
    pub fn report(&self) -> String {
        let newline = if self.output.is_empty() || self.output.ends_with('\n') { "" } else { "\n" };
        format!("{}{newline}[{}]\n", self.output, self.ending())
    }

    /// The same for a log, in which no line of it can pass for an event.
    pub fn for_log(&self) -> String {
        let lines = self.output.lines().map(|line| format!("  | {line}\n"));
        lines.chain([format!("  {}\n", self.ending())]).collect()
    }

    pub(crate) fn ending(&self) -> String {
        let seconds = self.duration.as_secs_f64();
        match self.exit_code {
            Some(code) => format!("exit code {code}, after {seconds:.1} s"),
            None => format!("stopped unfinished, after {seconds:.1} s"),
        }
    }
}

/// A command as a log shows it.
pub(crate) fn heading(command: &str) -> String {
    format!("$ {}\n", command.trim_end().replace('\n', "\n> "))
}
