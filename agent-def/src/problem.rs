//! What is wrong with a file, and what to do about it.

use std::fmt;

use serde::Serialize;

/// A fault in a file. As an error the file was not read; as a warning it was read all the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
pub struct Problem {
    /// Counted from 1. `None` when the whole file is meant.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// The next step.
    pub fix: String,
}

impl Problem {
    /// A problem with a file as a whole.
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into(), fix: fix.into() }
    }

    pub(crate) fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        write!(f, "{}; {}", self.cause, self.fix)
    }
}

/// Text from a file, cut to `limit` characters and with control characters escaped, so that a
/// message can quote it on one line of a terminal.
pub fn excerpt(text: &str, limit: usize) -> String {
    let mut shown = String::new();
    for (count, c) in text.chars().enumerate() {
        if count == limit {
            shown.push('…');
            break;
        } else if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The number of the line on which `before` ends.
pub(crate) fn line_after(before: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', before).count() + 1
}
